#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// Pads `x` with the scalar `fill`. The pads must be non-negative. If all are 0, `x` is copied only if it is not in
/// `memoryOrder`.
Tensor padWithValue(const Tensor& x, const Shape& padsBefore, const Shape& padsAfter, const Tensor& fill,
                    const Shape& memoryOrder);

enum class PadMode : std::uint8_t { Constant, Reflect, Edge, Wrap };

/// Negative pads crop.
Tensor pad(const Tensor& x, const Shape& padsBefore, const Shape& padsAfter, PadMode mode, const Tensor& fill);

/// Keeps the upper or lower triangle, including `diagonal`, of each matrix in the last two axes, and zeroes the rest.
Tensor trilu(const Tensor& x, Index diagonal, bool isUpper);

}  // namespace opscope::kernels
