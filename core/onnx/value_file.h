#pragma once

#include <filesystem>

#include "core/graph/runtime_value.h"
#include "core/graph/value_type.h"

namespace opscope {

/// Reads a TensorProto, or a SequenceProto, OptionalProto or MapProto as `type` specifies. The file itself does not
/// identify its message type.
NamedRuntimeValue readValueProto(const std::filesystem::path& path, const ValueType& type = {});
void saveTensorProto(const Tensor& tensor, const std::string& name, const std::filesystem::path& path);

}  // namespace opscope
