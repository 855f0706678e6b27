#pragma once

#include <filesystem>

#include "core/graph/weight.h"

namespace opscope {

constexpr std::string_view weightsFileExtensions = ".mpk, .mpk.gz, .json, .safetensors or .npz";

bool hasWeightsFileExtension(const std::filesystem::path& path);
/// The extension of `path` selects the format. Weights are read one at a time.
void saveWeights(const std::vector<NamedWeight>& weights, const std::filesystem::path& path);

/// Returns a weight that lazily converts floats of 16 bits or more to float16. Reading the result throws, naming the
/// tensor, if a finite value overflows.
WeightPtr toFloat16Weight(const NamedWeight& entry);

}  // namespace opscope
