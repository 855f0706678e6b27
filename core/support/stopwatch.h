#pragma once

#include <chrono>
#include <utility>

namespace opscope {

class Stopwatch {
public:
    /// Returns the milliseconds since construction or the previous call.
    double takeLapMilliseconds() {
        const Clock::time_point previous = std::exchange(start_, Clock::now());
        return std::chrono::duration<double, std::milli>(start_ - previous).count();
    }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

}  // namespace opscope
