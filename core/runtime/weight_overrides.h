#pragma once

#include "core/runtime/plan.h"
#include "core/runtime/tensor_override.h"

namespace opscope {

/// Returns a plan whose model stores the overridden weights and constants. Other overrides are ignored.
PlanPtr applyWeightOverrides(const PlanPtr& plan, const OverridesByValue& overrides);

}  // namespace opscope
