#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "kernels/simd/kernel_set.h"

/// Scalar arithmetic that is defined for every input: integers wrap around, and NaN propagates.
namespace opscope::kernels::scalar {

template <typename T>
bool isNaN(T value) {
    if constexpr (std::is_floating_point_v<T>)
        return std::isnan(value);
    else
        return false;
}

/// Maps an integer `T` to an unsigned type that is never promoted to a signed one.
template <typename T>
using Wrapping =
    std::conditional_t<std::is_integral_v<T>, std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>, T>;

template <typename T>
T add(T left, T right) {
    return static_cast<T>(static_cast<Wrapping<T>>(left) + static_cast<Wrapping<T>>(right));
}

template <typename T>
T subtract(T left, T right) {
    return static_cast<T>(static_cast<Wrapping<T>>(left) - static_cast<Wrapping<T>>(right));
}

template <typename T>
T multiply(T left, T right) {
    return static_cast<T>(static_cast<Wrapping<T>>(left) * static_cast<Wrapping<T>>(right));
}

template <typename T>
T maximum(T left, T right) {
    return isNaN(left) || left > right ? left : right;
}

template <typename T>
T minimum(T left, T right) {
    return isNaN(left) || left < right ? left : right;
}

template <typename T>
constexpr T getLowest() {
    using Limits = std::numeric_limits<T>;
    return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
}

template <typename T>
constexpr T getHighest() {
    using Limits = std::numeric_limits<T>;
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
}

template <typename T>
struct Reducer {
    T identity;
    T (*combine)(T, T);
};

template <typename T>
Reducer<T> getReducer(simd::Reduction reduction) {
    switch (reduction) {
        case simd::Reduction::Sum: return {0, add};
        case simd::Reduction::Max: return {getLowest<T>(), maximum};
        case simd::Reduction::Min: return {getHighest<T>(), minimum};
        case simd::Reduction::Product: break;
    }
    return {1, multiply};
}

/// An out-of-range float wraps around in an integer type, as in NumPy. NaN gives 0, and values beyond int64 saturate.
template <typename To, typename From>
To convert(From value) {
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
        constexpr From twoTo63 = 0x1p63;
        if (std::abs(value) < twoTo63) return static_cast<To>(static_cast<Index>(value));
        if (std::isnan(value)) return 0;
        if (std::is_same_v<To, std::uint64_t> && value > 0 && value < 2 * twoTo63) return static_cast<To>(value);
        return value > 0 ? getHighest<To>() : getLowest<To>();
    } else {
        return static_cast<To>(value);
    }
}

}  // namespace opscope::kernels::scalar
