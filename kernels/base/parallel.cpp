#include "kernels/base/parallel.h"

#include <algorithm>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task.h>
#include <oneapi/tbb/task_arena.h>

#include "kernels/base/execution_context.h"

namespace opscope::kernels {

void parallelFor(Index count, Index itemCost, FunctionRef<void(Index, Index)> body) {
    if (count <= 0) return;
    const Index grainSize = ceilDiv(elementsPerTask, std::max<Index>(itemCost, 1));
    if (count < 2 * grainSize) {
        body(0, count);
        return;
    }
    // Inside a task group the work can be cancelled, so it is checked between chunks of a few milliseconds.
    constexpr Index elementsPerChunk = 4096 * elementsPerTask;
    const Index chunkSize =
        tbb::task::current_context() ? std::max<Index>(elementsPerChunk / std::max<Index>(itemCost, 1), 1) : count;
    tbb::task_group_context group;
    const auto runRange = [&](const tbb::blocked_range<Index>& range) {
        for (Index begin = range.begin(); begin < range.end() && !group.is_group_execution_cancelled();
             begin += chunkSize)
            body(begin, std::min(begin + chunkSize, range.end()));
    };
    tbb::parallel_for(tbb::blocked_range<Index>(0, count, grainSize), runRange, group);
    if (group.is_group_execution_cancelled()) throw Cancelled{};
}

int getThreadCount() {
    return tbb::this_task_arena::max_concurrency();
}

}  // namespace opscope::kernels
