#pragma once

#include "kernels/base/function_ref.h"
#include "kernels/tensor/index.h"

namespace opscope::kernels {

/// The approximate number of elements that justifies a task on another thread.
constexpr Index elementsPerTask = 8192;

/// Calls `body(begin, end)` on ranges that together cover [0, count); small jobs stay on the calling thread. `itemCost`
/// is roughly the number of elements that one item touches. The ranges vary between calls, so an item's result must not
/// depend on its range. Throws Cancelled if the enclosing ExecutionContext is cancelled.
void parallelFor(Index count, Index itemCost, FunctionRef<void(Index, Index)> body);

/// Returns the number of threads that `parallelFor` would use here.
int getThreadCount();

}  // namespace opscope::kernels
