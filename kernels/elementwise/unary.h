#pragma once

#include "kernels/base/function_ref.h"
#include "kernels/simd/kernel_set.h"
#include "kernels/tensor/tensor.h"

/// Unary elementwise functions. The result has the input's memory order.
namespace opscope::kernels {

using simd::Unary;

Tensor unary(Unary function, const Tensor& x, simd::UnaryParameters parameters = {});

/// Applies `function` in double and rounds to the type of `x`. Used for functions that are too rare to vectorize.
Tensor mapAsDouble(const Tensor& x, FunctionRef<double(double)> function);
/// Returns the boolean result of `predicate` for each element.
Tensor mapFloatPredicate(const Tensor& x, FunctionRef<bool(double)> predicate);

Tensor sign(const Tensor& x);
/// `low` and `high` may be null. If `low` exceeds `high`, the result is `high`.
Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high);
/// Clips floats to the range of an integer type.
Tensor clipToType(const Tensor& x, ElementType type);

}  // namespace opscope::kernels
