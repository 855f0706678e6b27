#pragma once

#include "kernels/gemm/gemm.h"

namespace opscope::kernels {

/// NumPy's matmul, on inputs of any layout. int16 inputs give int32.
Tensor matMul(const Tensor& a, const Tensor& b);

/// Returns a view with the last two axes swapped.
Tensor transposeMatrices(const Tensor& x);

/// Like `matMul`, with a prepacked `b`.
Tensor matMul(const Tensor& a, const PackedMatrices& b, const GemmOptions& options = {});

/// result[m, s] = input[m] * weights[groupIndices[m, s]], for `input` [M, K], `weights` [G, K, N] and `groupIndices`
/// [M, S].
Tensor groupedMatMul(const Tensor& input, const Tensor& weights, const Tensor& groupIndices);

}  // namespace opscope::kernels
