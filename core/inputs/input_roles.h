#pragma once

#include "core/graph/model.h"
#include "core/shapes/symbolic_info.h"

/// Infers an input's role from its name and its consumers.
namespace opscope {

constexpr Index defaultSampleRate = 16000;

/// Case-insensitive; `substrings` must be lowercase.
bool containsAny(const std::string& name, std::initializer_list<std::string_view> substrings);

/// Whether the input holds a decoder's past keys or values.
bool isKeyValueCache(const Value& input);
bool isImageInput(const Value& input, std::size_t rank);

/// How the graph uses an input, directly or through data movement and Cast nodes.
struct InputUses {
    bool isIndex = false;
    /// The smallest known size of an axis that the input indexes, and the tensor with that axis. The size is 0 if
    /// unknown.
    Index tableSize = 0;
    ValueId table = noId;
    bool isDivisor = false;
};

/// `infos` is indexed by ValueId. If `infos` is empty, `tableSize` is 0.
InputUses findInputUses(const Model& model, ValueId input, const std::vector<SymbolicInfo>& infos);

/// Returns the operators whose index inputs `findInputUses` recognizes.
std::vector<std::string_view> listIndexingOperators();

}  // namespace opscope
