#pragma once

#include "core/graph/inference_config.h"

namespace opscope::paddle {

/// The file names under which Paddle's model suites save preprocessing and postprocessing settings next to a model.
constexpr auto configFileNames = std::to_array<std::string_view>({"inference.yml", "infer_cfg.yml", "deploy.yaml"});

/// Never throws: an error is stored in `InferenceConfig::error`.
InferenceConfig readInferenceConfig(const std::string& name, const std::string& text);

}  // namespace opscope::paddle
