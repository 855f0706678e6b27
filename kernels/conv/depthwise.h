#pragma once

#include "kernels/conv/window.h"

namespace opscope::kernels {

/// Reduces each window's taps per channel and returns a channels-last result. `weights` is [taps, C]. Taps in the
/// padding are skipped, so non-finite weights require `x` to be padded already.
Tensor applyDepthwiseWindow(simd::WindowKind kind, const Tensor& x, const Window& window, const Tensor& weights = {},
                            const GemmOptions& gemmOptions = {});

}  // namespace opscope::kernels
