#pragma once

#include "core/compare/comparison.h"

namespace opscope {

/// Writes the culprit's nodes as a test case in ONNX's test layout, with their actual inputs and the reference's
/// result. `directory` is written atomically, and must be empty or not exist.
void saveReproducer(const Culprit& culprit, const std::filesystem::path& directory);

}  // namespace opscope
