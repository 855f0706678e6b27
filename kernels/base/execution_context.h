#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "kernels/base/function_ref.h"

namespace opscope {

/// Thrown by cancelled work. Not derived from std::exception, so error handlers do not catch a cancellation.
struct Cancelled {};

/// The threads that kernels run on. Copies share them, and separate pools do not limit each other.
class ThreadPool {
public:
    /// A `threadCount` of 0 uses the caller's threads, which by default are one for each core.
    explicit ThreadPool(int threadCount = 0);

    int getThreadCount() const;
    void execute(FunctionRef<void()> function) const;

private:
    struct Arena;
    std::shared_ptr<Arena> arena_;
};

/// The threads, cancellation and progress reporting of one piece of work.
struct ExecutionContext {
    ThreadPool threadPool = ThreadPool();
    std::stop_token stopToken;
    /// Called with the completed fraction; may be empty.
    std::function<void(double)> onProgress;

    /// Calls `function` in a TBB task group of `threadPool`. The kernels that it calls inherit that group, and throw
    /// Cancelled soon after `stopToken` requests a stop.
    void execute(FunctionRef<void()> function) const;

    /// Also true inside the `execute` of an enclosing context that is cancelled.
    bool isCancelled() const;
    void throwIfCancelled() const {
        if (isCancelled()) throw Cancelled{};
    }
    void reportProgress(double fraction) const {
        if (onProgress) onProgress(fraction);
    }
    ExecutionContext withProgress(std::function<void(double)> callback) const {
        return {threadPool, stopToken, std::move(callback)};
    }
};

/// Calls `function` so that an enclosing ExecutionContext cannot cancel its kernels.
void executeUncancellable(FunctionRef<void()> function);

}  // namespace opscope
