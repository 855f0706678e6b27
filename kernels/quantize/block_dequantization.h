#pragma once

#include "kernels/quantize/quantization.h"

namespace opscope::kernels {

/// Like `dequantize`, with one scale and zero point per block of `blockSize` elements along the resolved `axis`. The
/// last block may be partial. Along the other axes, the parameters have the size of `x`, or 1.
Tensor dequantizeBlocks(const Tensor& x, const QuantizationParameters& parameters, Index axis, Index blockSize);

/// Returns the first `count` unsigned fields of `bitWidth` (1 to 8) bits in each row of `bytes`, least significant bit
/// first, as uint8.
Tensor unpackBitFields(const Tensor& bytes, Index bitWidth, Index count);

/// Looks up `count` 4-bit codes, starting at code `first`, in a codebook of 16 values, and multiplies each by its
/// block's scale. The high nibble of a byte comes first. All tensors are contiguous, and all but `bytes` are float32.
Tensor decodeNibbles(const Tensor& bytes, std::span<const float, 16> codebook, const Tensor& scales, Index blockSize,
                     Index first, Index count);

}  // namespace opscope::kernels
