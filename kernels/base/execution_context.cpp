#include "kernels/base/execution_context.h"

#include <optional>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include "kernels/base/parallel.h"

namespace opscope {
namespace {

/// Calls `function` in a new task group that only `stopToken` can cancel.
void executeInTaskGroup(const std::stop_token& stopToken, FunctionRef<void()> function) {
    tbb::task_group_context groupContext(tbb::task_group_context::isolated);
    // TBB skips the tasks of a cancelled group and discards their exceptions, so both are handled inside the task.
    std::exception_ptr exception;
    tbb::task_group(groupContext).run_and_wait([&] {
        const std::stop_callback cancel(stopToken, [&] { groupContext.cancel_group_execution(); });
        try {
            function();
        } catch (...) {
            exception = std::current_exception();
        }
    });
    if (exception) std::rethrow_exception(exception);
}

}  // namespace

struct ThreadPool::Arena {
    explicit Arena(int threadCount) : arena(threadCount) {
        // TBB starts no more workers than there are cores, unless its process-wide maximum is raised.
        if (threadCount > tbb::info::default_concurrency())
            oversubscription.emplace(tbb::global_control::max_allowed_parallelism, threadCount);
    }

    std::optional<tbb::global_control> oversubscription;
    tbb::task_arena arena;
};

ThreadPool::ThreadPool(int threadCount) : arena_(threadCount > 0 ? std::make_shared<Arena>(threadCount) : nullptr) {}

int ThreadPool::getThreadCount() const {
    return arena_ ? arena_->arena.max_concurrency() : kernels::getThreadCount();
}

void ThreadPool::execute(FunctionRef<void()> function) const {
    if (arena_)
        arena_->arena.execute(function);
    else
        function();
}

void ExecutionContext::execute(FunctionRef<void()> function) const {
    if (stopToken.stop_possible())
        threadPool.execute([&] { executeInTaskGroup(stopToken, function); });
    else
        threadPool.execute(function);
}

bool ExecutionContext::isCancelled() const {
    return stopToken.stop_requested() || tbb::is_current_task_group_canceling();
}

void executeUncancellable(FunctionRef<void()> function) {
    if (tbb::task::current_context())
        executeInTaskGroup({}, function);
    else
        function();
}

}  // namespace opscope
