#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// Returns the discrete Fourier transform along `axis`, which is truncated or padded to `length`. The last axis holds
/// the real part and optionally the imaginary part. A one-sided transform returns half the spectrum; its inverse takes
/// half a spectrum and returns a real signal.
Tensor computeDft(const Tensor& x, Index axis, Index length, bool isInverse, bool isOneSided);

}  // namespace opscope::kernels
