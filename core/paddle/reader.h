#pragma once

#include <optional>

#include "core/graph/model.h"

namespace opscope {

class WeightRecord;

/// Reads the Paddle model at `path`: a graph file, a weights file, a YAML file, a directory or a tar archive of one.
/// Returns nullopt if `path` is not a Paddle file. Throws with a hint for a checkpoint or a Lite model. Tensors in
/// `weightsFile` replace the model's own here, as lowerings compute from weights, which prevents replacing them later.
std::optional<Model> readPaddle(const std::filesystem::path& path, const WeightRecord* weightsFile = nullptr);

/// Throws the same error as `readPaddle` if `directory` contains a checkpoint or a Lite model.
void rejectUnrunnablePaddleFiles(const std::filesystem::path& directory);

}  // namespace opscope
