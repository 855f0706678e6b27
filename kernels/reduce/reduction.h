#pragma once

#include "kernels/simd/kernel_set.h"
#include "kernels/tensor/tensor.h"

/// Reductions over resolved axes, which stay in the result with size 1.
namespace opscope::kernels {

using simd::Reduction;

Tensor reduce(Reduction reduction, const Tensor& x, const Shape& axes);
Tensor mean(const Tensor& x, const Shape& axes);
Tensor logSumExp(const Tensor& x, const Shape& axes);
/// Like `logSumExp`, for floats whose maximum over `axes` is 0. Preserves results far below the machine epsilon.
Tensor computeShiftedLogSumExp(const Tensor& shifted, const Shape& axes);
/// Returns the log-sum-exp of each inclusive prefix along `axis`, accumulated in float64.
Tensor accumulateLogSumExp(const Tensor& x, Index axis);
/// Returns cumulative sums or products along `axis`. `isExclusive` omits each element from its own result.
Tensor accumulate(Reduction reduction, const Tensor& x, Index axis, bool isExclusive, bool isReversed);
/// Returns the index of the maximum or minimum along `axis`. NaN counts as both.
Tensor argMinMax(const Tensor& x, Index axis, bool isMax, bool selectsLastIndex);

}  // namespace opscope::kernels
