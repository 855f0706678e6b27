#pragma once

#include "kernels/tensor/error.h"
#include "kernels/tensor/index.h"

/// Arithmetic for sizes, offsets and attributes that come from a file. Each function throws an Error on overflow, with
/// `name` saying what was being computed.
namespace opscope {

inline Index checkedAdd(Index lhs, Index rhs, std::string_view name) {
    Index sum = 0;
    if (__builtin_add_overflow(lhs, rhs, &sum)) fail("{} overflows int64: {} + {}", name, lhs, rhs);
    return sum;
}

inline Index checkedMultiply(Index lhs, Index rhs, std::string_view name) {
    Index product = 0;
    if (__builtin_mul_overflow(lhs, rhs, &product)) fail("{} overflows int64: {} * {}", name, lhs, rhs);
    return product;
}

}  // namespace opscope
