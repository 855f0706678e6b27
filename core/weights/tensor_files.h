#pragma once

#include <filesystem>

#include "core/graph/runtime_value.h"
#include "core/graph/value_type.h"

namespace opscope {

/// Reads the tensors of an npy, npz, TensorProto, Polygraphy or weights file, detecting the format by content. The
/// tensor of an npy file has no name. `type` selects the message type of a protobuf file.
std::vector<NamedRuntimeValue> readTensorFile(const std::filesystem::path& path, const ValueType& type = {});

/// Returns the files PREFIX_0.pb, PREFIX_1.pb and so on of a `directory` in ONNX's test layout, in order.
std::vector<std::filesystem::path> listNumberedFiles(const std::filesystem::path& directory, std::string_view prefix);

}  // namespace opscope
