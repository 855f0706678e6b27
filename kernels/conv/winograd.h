#pragma once

#include "kernels/conv/window.h"
#include "kernels/elementwise/fused_kernel.h"

namespace opscope::kernels {

/// Returns whether Winograd supports this ungrouped convolution and is faster than direct convolution.
bool shouldUseWinograd(const Tensor& x, const Window& window, Index filterCount);

/// Fills the channels-last `result` with a quarter of the multiplications of direct convolution. `weights` has the
/// direct layout: K runs over channels, then taps. Returns false, leaving `result` invalid, if the transforms would
/// propagate a NaN, an infinity or the rounding error of a much larger neighbor to elements that do not depend on it.
bool convolveWinograd(const Tensor& x, const Window& window, const PackedMatrices& weights, const Tensor& bias,
                      const FusedKernel& fusedKernel, const Tensor& result);

}  // namespace opscope::kernels
