#pragma once

#include <cstdint>

namespace opscope {

using Index = std::int64_t;

/// Requires `value >= 0` and `divisor > 0`.
constexpr Index ceilDiv(Index value, Index divisor) {
    return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr Index roundUp(Index value, Index multiple) {
    return ceilDiv(value, multiple) * multiple;
}

}  // namespace opscope
