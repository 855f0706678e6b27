#pragma once

#include <filesystem>

#include "core/graph/runtime_value.h"
#include "core/io/source_file.h"
#include "kernels/base/function_ref.h"

namespace opscope {

/// Reads stored or compressed arrays, in the archive's order.
std::vector<NamedRuntimeValue> readNpz(const SourceFile& file);

/// Writes uncompressed arrays. A sequence's items are saved as NAME.0, NAME.1 and so on, a map as NAME.keys and
/// NAME.values, and an empty optional not at all.
void saveNpz(std::span<const NamedRuntimeValue> arrays, const std::filesystem::path& path);

using ArraySink = FunctionRef<void(const std::string&, const RuntimeValue&)>;
/// Overload for arrays that are not all in memory at once: `writeArrays` passes each array to the sink.
void saveNpz(FunctionRef<void(ArraySink)> writeArrays, const std::filesystem::path& path);

}  // namespace opscope
