#pragma once

#include <map>

#include "core/graph/model.h"
#include "core/graph/runtime_value.h"
#include "core/shapes/symbolic_info.h"

/// Generates the inputs that the user did not provide, based on how the graph uses them. Uniform noise would fail or
/// mislead: ids must be within their table, a mask of zeros produces NaN, and a random length silently truncates the
/// sequence.
namespace opscope {

struct GeneratedTensor {
    Tensor tensor;
    /// Describes the values and why they were chosen.
    std::string reason;
};

/// The data that an input's generated values depend on, apart from the model and the seed.
struct GenerationContext {
    /// The shapes of all inputs.
    std::map<ValueId, Shape> shapes;
    /// Inferred from `shapes`, and indexed by ValueId. Empty if no input needs them.
    std::vector<SymbolicInfo> infos;
    bool hasProvidedIds = false;
};

GeneratedTensor generateTensor(const Model& model, ValueId input, const GenerationContext& context, std::uint64_t seed);

/// Generates a sequence of three tensors, or an optional that has its element.
RuntimeValue generateContainer(const Value& input, const std::map<std::string, Index>& dimensions, std::uint64_t seed);

/// For an integer `type`, the range includes `maximum`.
Tensor generateUniform(double minimum, double maximum, ElementType type, const Shape& shape, std::uint64_t seed);

}  // namespace opscope
