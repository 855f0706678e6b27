#pragma once

namespace opscope {

/// Defers SIGINT, SIGTERM and SIGHUP until the last instance is destroyed, so that destructors can remove temporary
/// files. Signals that the program handles or ignores are unaffected.
class DeferredTermination {
public:
    DeferredTermination();
    DeferredTermination(const DeferredTermination&) = delete;
    DeferredTermination& operator=(const DeferredTermination&) = delete;
    ~DeferredTermination();

    /// Throws if a signal is pending. Long-running operations call this to unwind promptly.
    static void throwIfPending();
};

}  // namespace opscope
