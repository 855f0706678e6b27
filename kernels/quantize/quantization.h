#pragma once

#include "kernels/base/minifloat.h"
#include "kernels/elementwise/fused_elementwise.h"

namespace opscope::kernels {

/// value = (quantized - zeroPoint) * scale. Both parameters broadcast over the tensor; `zeroPoint` may be null.
struct QuantizationParameters {
    Tensor scale;
    Tensor zeroPoint;
};

/// Shapes a scale or zero point to broadcast over `shape`. `parameter` has one element, one per index along `axis`, or,
/// with a `blockSize`, one per block along `axis`. A null `parameter` is returned unchanged.
Tensor broadcastParameter(const Tensor& parameter, const Shape& shape, Index axis, Index blockSize = 0);

/// `x` must have the scale's type. Integer results round half to even and saturate.
Tensor quantize(const Tensor& x, const QuantizationParameters& parameters, ElementType type, CastOptions options = {});
/// The result is float32, unless the scale is float64.
Tensor dequantize(const Tensor& x, const QuantizationParameters& parameters);
/// Quantizes `sums` * `scale` to the type of `zeroPoint`.
Tensor requantize(const Tensor& sums, const Tensor& scale, const Tensor& zeroPoint);

/// Append the equivalents of `quantize` and `dequantize` to `fusion`. `zeroPoint` may be `FusedElementwise::noSlot`.
FusedElementwise::Slot appendQuantize(FusedElementwise& fusion, FusedElementwise::Slot x, FusedElementwise::Slot scale,
                                      FusedElementwise::Slot zeroPoint, ElementType type);
FusedElementwise::Slot appendDequantize(FusedElementwise& fusion, FusedElementwise::Slot x,
                                        FusedElementwise::Slot scale, FusedElementwise::Slot zeroPoint);

/// Returns x - zeroPoint, as int16 for a type of up to 8 bits and otherwise as int32.
Tensor subtractZeroPoint(const Tensor& x, const Tensor& zeroPoint);

/// Returns the uint8 quantization parameters whose range exactly covers the values of `x` and zero.
QuantizationParameters computeQuantizationParameters(const Tensor& x);

/// The A operand of a quantized GEMM. `zeroPoint` broadcasts over `values`, or is null.
struct QuantizedTensor {
    Tensor values;
    Tensor zeroPoint;

    /// Returns whether this CPU can multiply `values` directly by int8 weights that have no zero point.
    bool canUseInt8Gemm() const;
    /// Returns `values` as uint8 if `weightType` is int8, and otherwise with the zero point subtracted.
    Tensor toGemmInput(ElementType weightType) const;
    std::uint8_t getGemmZeroPoint(ElementType weightType) const;
};

/// Returns whether every value of the 8-bit `type` fits in int8 after `zeroPoint` is subtracted.
bool canCenterToInt8(ElementType type, const Tensor& zeroPoint);

struct ScaledQuantizedTensor {
    QuantizedTensor quantized;
    Tensor scale;
};
/// Quantizes `x` with parameters computed from its range.
ScaledQuantizedTensor quantizeDynamically(const Tensor& x);

/// Unpacks `bytes`, [..., n], into unsigned fields of `bitWidth` bits, least significant first. Returns [..., n * 8 /
/// bitWidth].
Tensor unpackBits(const Tensor& bytes, Index bitWidth);

}  // namespace opscope::kernels
