#pragma once

#include <filesystem>
#include <span>

#include "core/graph/model.h"

namespace opscope {

/// Writes an ONNX test case into the existing `directory`, with a tensor for each required input and each output.
void writeTestCase(const Model& model, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                   const std::filesystem::path& directory);

}  // namespace opscope
