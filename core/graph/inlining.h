#pragma once

#include "core/graph/model.h"

namespace opscope {

/// Replaces each call of a function or lowering with the nodes of its body; the call node then belongs to no graph. A
/// call whose body passes a value through unchanged is not inlined. Call `resolveGraph` afterwards.
void inlineCalls(Model& model);

}  // namespace opscope
