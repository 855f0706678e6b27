#pragma once

#include "kernels/gemm/gemm.h"
#include "kernels/simd/kernel_set.h"

/// The sliding window that convolution and pooling share. Inputs are [N, C, spatial axes...].
namespace opscope::kernels {

enum class AutoPad : std::uint8_t { Explicit, SameUpper, SameLower, Valid };

/// The window attributes of a node. Empty lists take their defaults.
struct WindowOptions {
    Shape kernel;
    Shape strides;
    Shape dilations;
    /// The begin pads of all axes, followed by the end pads.
    std::vector<Index> pads;
    AutoPad autoPad = AutoPad::Explicit;
    bool isCeilMode = false;
};

/// A window resolved against an input shape, with one entry per spatial axis.
struct Window {
    Shape kernel;
    Shape strides;
    Shape dilations;
    Shape padsBefore;
    Shape padsAfter;
    Shape outputShape;

    /// Returns the kernel size along `axis`, including dilation.
    Index getEffectiveKernelSize(Index axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
};

/// Validates `options` against the rank of `inputShape` and fills in defaults. Does not compute `outputShape` or
/// automatic pads.
Window makeWindow(const WindowOptions& options, const Shape& inputShape);
Window resolveWindow(const WindowOptions& options, const Shape& inputShape);

/// Returns `x` in `memoryOrder`, padded with the scalar `fill` so that every window is in bounds.
Tensor padInput(const Tensor& x, const Window& window, const Tensor& fill, const Shape& memoryOrder);
/// Returns the offset of each window in `paddedInput`, over the batch and the output positions.
OffsetGrid makeOriginGrid(const Tensor& paddedInput, const Window& window);
/// Returns the offsets of a window's taps relative to its origin.
OffsetGrid makeTapGrid(const Tensor& paddedInput, const Window& window);

/// Throws if `options` is invalid regardless of the input shape.
void validateWindowOptions(const WindowOptions& options);

}  // namespace opscope::kernels
