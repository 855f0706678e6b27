#pragma once

#include <iostream>

#include <unistd.h>

#include "core/support/stopwatch.h"
#include "kernels/base/execution_context.h"
#include "kernels/tensor/error.h"

namespace opscope::app {

/// Shows a percentage on stderr if stderr is a terminal, and clears the line on destruction.
class ProgressIndicator {
public:
    ProgressIndicator() = default;
    ProgressIndicator(const ProgressIndicator&) = delete;
    ProgressIndicator& operator=(const ProgressIndicator&) = delete;
    ~ProgressIndicator() {
        if (isVisible_) std::cerr << "\r\033[K";
    }

    /// Returns `context` with its progress reported to this indicator, which must outlive the result.
    ExecutionContext attachTo(const ExecutionContext& context) {
        return context.withProgress([this](double fraction) { showProgress(fraction); });
    }

private:
    void showProgress(double fraction) {
        constexpr double refreshIntervalMilliseconds = 300;
        elapsedMilliseconds_ += stopwatch_.takeLapMilliseconds();
        if (elapsedMilliseconds_ < refreshIntervalMilliseconds || !isTerminal_) return;
        elapsedMilliseconds_ = 0;
        isVisible_ = true;
        std::cerr << formatText("\r{:.0f}% done; Ctrl+C cancels", 100 * fraction) << std::flush;
    }

    Stopwatch stopwatch_;
    double elapsedMilliseconds_ = 0;
    bool isTerminal_ = isatty(STDERR_FILENO) != 0;
    bool isVisible_ = false;
};

}  // namespace opscope::app
