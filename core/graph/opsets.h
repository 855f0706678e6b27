#pragma once

#include "core/graph/model.h"

namespace opscope {

/// Returns the newest supported opset version of `domain`; 0 for an unknown domain.
int getMaxSupportedOpset(std::string_view domain);
/// Returns whether `opset` belongs to a known domain and is newer than the newest supported version.
bool isNewerOpset(const Opset& opset);

}  // namespace opscope
