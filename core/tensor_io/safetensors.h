#pragma once

#include "core/graph/runtime_value.h"
#include "core/graph/weight.h"
#include "core/io/source_file.h"

namespace opscope {

std::vector<NamedRuntimeValue> readSafetensors(const SourceFile& file);
/// A type that the format lacks is widened losslessly. Throws for strings and complex128.
void saveSafetensors(std::vector<NamedWeight> weights, const std::filesystem::path& path);

}  // namespace opscope
