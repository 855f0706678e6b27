#pragma once

#include "core/graph/model.h"

namespace opscope {

/// Writes `model`, a result of `toOnnx`, as a .cpp file and a header that rebuild it with Builder. The weights are
/// saved to `weightsPath`, or embedded in the source if that path is empty. Returns the files written.
std::vector<std::filesystem::path> saveCppSource(const Model& model, const std::filesystem::path& path,
                                                 const std::filesystem::path& weightsPath, bool convertsToFloat16);

}  // namespace opscope
