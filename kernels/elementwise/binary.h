#pragma once

#include <optional>

#include "kernels/simd/kernel_set.h"
#include "kernels/tensor/tensor.h"

/// Broadcasting arithmetic on two tensors. The result has the memory order of the larger input.
namespace opscope::kernels {

using simd::Binary;

/// Integers wrap around, and integer division rounds toward zero.
Tensor binary(Binary function, const Tensor& left, const Tensor& right);
/// `right` is first rounded to the type of `left`.
Tensor binaryWithScalar(Binary function, const Tensor& left, double right);

/// Returns the unary function for an `exponent` that is faster to compute by multiplication, if any.
std::optional<simd::Unary> findUnaryForExponent(const Tensor& exponent);
/// The result has the type of `base`; `exponent` may have a different type.
Tensor power(const Tensor& base, const Tensor& exponent);

/// The result has the sign of `dividend` if `isTruncated`, as in C, and otherwise the sign of `divisor`.
Tensor remainder(const Tensor& dividend, const Tensor& divisor, bool isTruncated);

}  // namespace opscope::kernels

namespace opscope {

inline Tensor operator+(const Tensor& left, const Tensor& right) {
    return kernels::binary(kernels::Binary::Add, left, right);
}

inline Tensor operator+(const Tensor& left, double right) {
    return kernels::binaryWithScalar(kernels::Binary::Add, left, right);
}

inline Tensor operator-(const Tensor& left, const Tensor& right) {
    return kernels::binary(kernels::Binary::Sub, left, right);
}

inline Tensor operator-(const Tensor& left, double right) {
    return kernels::binaryWithScalar(kernels::Binary::Sub, left, right);
}

inline Tensor operator*(const Tensor& left, const Tensor& right) {
    return kernels::binary(kernels::Binary::Mul, left, right);
}

inline Tensor operator*(const Tensor& left, double right) {
    return kernels::binaryWithScalar(kernels::Binary::Mul, left, right);
}

inline Tensor operator/(const Tensor& left, const Tensor& right) {
    return kernels::binary(kernels::Binary::Div, left, right);
}

inline Tensor operator/(const Tensor& left, double right) {
    return kernels::binaryWithScalar(kernels::Binary::Div, left, right);
}

}  // namespace opscope
