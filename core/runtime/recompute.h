#pragma once

#include "core/runtime/executor.h"

/// Recomputes the values that a trace evicted to stay within its memory budget. Runs are bitwise reproducible, so the
/// recomputed values are identical.
namespace opscope {

/// Returns the value of `valueId`. An evicted value is recomputed from the nearest retained values.
RuntimeValue recomputeValue(const Trace& trace, ValueId valueId);

/// Visits the outputs of the main graph's executed nodes, in execution order. Recomputes all evicted values in one run.
void visitNodeOutputs(const Trace& trace, FunctionRef<void(ValueId, const RuntimeValue&)> visit);

}  // namespace opscope
