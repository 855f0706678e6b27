#pragma once

#include <filesystem>

#include "core/graph/model.h"

namespace opscope {

/// Reads a model's graph and records the file locations of its weights. Throws only if the file contains no readable
/// ONNX graph; other errors become `Model::diagnostics`.
Model readOnnx(const std::filesystem::path& path);

}  // namespace opscope
