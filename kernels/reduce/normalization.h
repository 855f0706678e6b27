#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

Tensor softmax(const Tensor& x, Index axis, bool isLogSoftmax);

struct NormalizationResult {
    Tensor values;
    Tensor mean;
    Tensor inverseStdDev;
};

/// Normalizes over `axis` and the following axes, then applies `scale` and `bias`, which broadcast and may be null.
NormalizationResult layerNorm(const Tensor& x, Index axis, const Tensor& scale, const Tensor& bias, float epsilon);

/// Divides by the root mean square over `axis` and the following axes, then applies `scale`. The result's `mean` is
/// null.
NormalizationResult rmsNorm(const Tensor& x, Index axis, const Tensor& scale, float epsilon);

/// Returns (x - mean) * scale + bias, with broadcasting.
Tensor shiftAndScale(const Tensor& x, const Tensor& mean, const Tensor& scale, const Tensor& bias);

/// Throws unless `x` is [N, C, ...].
void requireChannelAxis(const Tensor& x);

/// Reshapes `values`, one per channel of `x`, to broadcast over `x`. `name` is used in the error message.
Tensor reshapePerChannel(const Tensor& values, const Tensor& x, std::string_view name);

/// Returns the factor that batch normalization applies after subtracting the mean.
Tensor computeBatchNormScale(const Tensor& scale, const Tensor& variance, float epsilon);
/// The parameters are shaped to broadcast over `x`.
Tensor batchNorm(const Tensor& x, const Tensor& scale, const Tensor& bias, const Tensor& mean, const Tensor& variance,
                 float epsilon);

/// Normalizes each group of channels in each sample. `scale` and `bias` have one value per channel.
Tensor groupNorm(const Tensor& x, Index groupCount, const Tensor& scale, const Tensor& bias, float epsilon);

/// Returns the mean of the squared deviations from `mean` over `axes`.
Tensor computeVariance(const Tensor& x, const Tensor& mean, const Shape& axes);

}  // namespace opscope::kernels
