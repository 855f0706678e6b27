#pragma once

#include <filesystem>

#include "core/graph/model.h"

namespace opscope {

/// Reads the model at `path`, a model file or a directory that contains one. If `weightsPath` is set, the
/// tensors of that weights file replace the model's weights, which may then be missing.
Model loadModel(const std::filesystem::path& path, const std::filesystem::path& weightsPath = {},
                bool allowsNewerOpset = false);

}  // namespace opscope
