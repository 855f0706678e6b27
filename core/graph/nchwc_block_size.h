#pragma once

#include "core/graph/model.h"

namespace opscope {

constexpr std::string_view nchwcDomain = "com.microsoft.nchwc";

/// The com.microsoft.nchwc operators block channels by the vector width of the CPU that saved the model: 16 with
/// AVX-512, else 8. The file does not record the block size. Infers it and adds it to the metadata, so that exported
/// and extracted models keep it, and adds a note if it is uncertain. The nodes must be in topological order.
void resolveNchwcBlockSize(Model& model);

/// Returns the block size in the model's metadata, or 8 if there is none.
Index getNchwcBlockSize(const Model& model);

}  // namespace opscope
