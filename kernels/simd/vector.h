#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include <Eigen/Core>

#include "kernels/simd/kernel_set.h"

// Every loop operates on full vectors, even at the end of a row. An element's result therefore never depends on its
// address or on task boundaries, as it would if Eigen peeled the loop.
namespace opscope::simd {

constexpr Index laneCount = Eigen::internal::packet_traits<float>::size;
using Packet = Eigen::internal::packet_traits<float>::type;
using Vector = Eigen::Array<float, laneCount, 1>;

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Unrolls a loop over an array that must stay in registers. Nested lambdas would leave the array in memory.
#define UNROLLED _Pragma("GCC unroll 32")

/// Calls `body` with 0 ... Count - 1 as constants, so that arrays indexed by them stay in registers.
template <int Count, typename Body>
EIGEN_ALWAYS_INLINE void unroll(Body body) {
    [&]<int... Indices>(std::integer_sequence<int, Indices...>) {
        (body(std::integral_constant<int, Indices>{}), ...);
    }(std::make_integer_sequence<int, Count>{});
}

EIGEN_ALWAYS_INLINE Vector splat(float value) {
    return Vector::Constant(value);
}

/// The compiler's built-in vector type.
template <typename T>
using Native [[gnu::vector_size(laneCount * sizeof(T))]] = T;

EIGEN_ALWAYS_INLINE Native<float> toNative(const Vector& value) {
    return std::bit_cast<Native<float>>(Eigen::internal::pload<Packet>(value.data()));
}

EIGEN_ALWAYS_INLINE Vector toVector(Native<float> native) {
    Vector value;
    Eigen::internal::pstore<float, Packet>(value.data(), native);
    return value;
}

/// Loads `count` floats, at most `laneCount`, and sets the other lanes to zero.
template <typename Traits = Eigen::internal::unpacket_traits<Packet>>
EIGEN_ALWAYS_INLINE Vector load(const float* source, Index count = laneCount) {
    if (count >= laneCount) return Vector::Map(source);
    if constexpr (Traits::masked_load_available) {
        return toVector(
            Eigen::internal::ploadu<Packet>(source, static_cast<typename Traits::mask_t>((1U << count) - 1)));
    } else {
        Vector value = splat(0);
        std::memcpy(value.data(), source, count * sizeof(float));
        return value;
    }
}

/// Sets the lanes past `count` to `fill`.
EIGEN_ALWAYS_INLINE Vector load(const float* source, Index count, float fill) {
    if (count >= laneCount) return load(source);
    const Vector positions = toVector(Eigen::internal::plset<Packet>(0));
    return positions.cwiseTypedLess(splat(static_cast<float>(count))).select(load(source, count), splat(fill));
}

template <typename Traits = Eigen::internal::unpacket_traits<Packet>>
EIGEN_ALWAYS_INLINE void store(float* target, const Vector& value, Index count = laneCount) {
    if (count >= laneCount) {
        Vector::Map(target) = value;
    } else if constexpr (Traits::masked_store_available) {
        Eigen::internal::pstoreu<float, Packet>(target, toNative(value),
                                                static_cast<typename Traits::mask_t>((1U << count) - 1));
    } else {
        const Native<float> copy = toNative(value);
        std::memcpy(target, &copy, count * sizeof(float));
    }
}

/// Calls `body(index, count)` for each vector of a row; `count` is below `laneCount` only for the last.
template <typename Body>
EIGEN_ALWAYS_INLINE void forEachVector(Index length, Body body) {
    Index index = 0;
    for (; index + laneCount <= length; index += laneCount) body(index, laneCount);
    if (index < length) body(index, length - index);
}

/// Propagates a NaN from either operand.
EIGEN_ALWAYS_INLINE Vector maximum(const Vector& left, const Vector& right) {
    return left.max<Eigen::PropagateNaN>(right);
}

EIGEN_ALWAYS_INLINE Vector minimum(const Vector& left, const Vector& right) {
    return left.min<Eigen::PropagateNaN>(right);
}

}  // namespace opscope::simd
