#include "kernels/quantize/quantization.h"

#include "kernels/base/blocks.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/fused_kernel.h"
#include "kernels/elementwise/unary.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/reduce/reduction.h"
#include "kernels/simd/dispatch.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

// The offset between uint8 and int8 values.
constexpr std::uint8_t signBit = 0x80;

/// `scaled` is float32 or float64, and is already divided by the scale.
Tensor roundAndSaturate(Tensor scaled, const Tensor& zeroPoint, ElementType type, CastOptions options) {
    if (isInteger(type)) scaled = unary(Unary::Round, scaled);
    // float32 cannot hold every 32-bit integer.
    if (getBitWidth(type) > 16) scaled = cast(scaled, ElementType::Float64);
    if (zeroPoint) scaled = scaled + cast(zeroPoint, scaled.type());
    return isInteger(type) ? cast(clipToType(scaled, type), type) : cast(scaled, type, options);
}

bool isByte(ElementType type) {
    return type == ElementType::UInt8 || type == ElementType::Int8;
}

}  // namespace

Tensor broadcastParameter(const Tensor& parameter, const Shape& shape, Index axis, Index blockSize) {
    if (!parameter) return parameter;
    if (parameter.size() == 1) return reshape(parameter, {});
    axis = resolveAxis(axis, shape.rank());
    if (blockSize <= 0)
        return reshape(requireShape(parameter, {shape[axis]}, "the scale or zero point"),
                       Shape::makeFilled(shape.rank() - axis, 1).withValue(0, shape[axis]));
    requireShape(parameter, shape.withValue(axis, ceilDiv(shape[axis], blockSize)), "the scale or zero point");
    return gather(parameter, binary(Binary::Div, makeAxisIndices({shape[axis]}, 0), Tensor::scalar(blockSize)), axis);
}

FusedElementwise::Slot appendQuantize(FusedElementwise& fusion, FusedElementwise::Slot x, FusedElementwise::Slot scale,
                                      FusedElementwise::Slot zeroPoint, ElementType type) {
    return fusion.castToQuantized(fusion.binary(Binary::Div, x, scale), zeroPoint, type);
}

FusedElementwise::Slot appendDequantize(FusedElementwise& fusion, FusedElementwise::Slot x,
                                        FusedElementwise::Slot scale, FusedElementwise::Slot zeroPoint) {
    if (x == FusedElementwise::noSlot || zeroPoint == FusedElementwise::noSlot)
        return fusion.binary(Binary::Mul, fusion.castToFloat(x), scale);
    if (fusion.getNodes()[x].type == ElementType::Int32) return FusedElementwise::noSlot;
    const FusedElementwise::Slot quantized = fusion.castToFloat(x);
    return fusion.binary(Binary::Mul, fusion.binary(Binary::Sub, quantized, fusion.castToFloat(zeroPoint)), scale);
}

Tensor quantize(const Tensor& x, const QuantizationParameters& parameters, ElementType type, CastOptions options) {
    FusedElementwise fusion;
    const FusedElementwise::Slot input = fusion.addOperand(x);
    if (Tensor quantized = FusedKernel::run(fusion, appendQuantize(fusion, input, fusion.addOperand(parameters.scale),
                                                                   fusion.addOperand(parameters.zeroPoint), type)))
        return quantized;
    return roundAndSaturate(widenToFloat32(cast(widenToFloat32(x) / widenToFloat32(parameters.scale), x.type())),
                            parameters.zeroPoint, type, options);
}

Tensor requantize(const Tensor& sums, const Tensor& scale, const Tensor& zeroPoint) {
    FusedElementwise fusion;
    const FusedElementwise::Slot sumSlot = fusion.addOperand(sums);
    const FusedElementwise::Slot dequantized =
        appendDequantize(fusion, sumSlot, fusion.addOperand(scale), FusedElementwise::noSlot);
    if (Tensor quantized = FusedKernel::run(
            fusion, fusion.castToQuantized(dequantized, fusion.addOperand(zeroPoint), zeroPoint.type())))
        return quantized;
    return roundAndSaturate(dequantize(sums, {scale}), zeroPoint, zeroPoint.type(), {});
}

Tensor subtractZeroPoint(const Tensor& x, const Tensor& zeroPoint) {
    if (!isInteger(x.type())) throwUnsupportedType(x.type());
    const Tensor widenedInput = cast(x, getBitWidth(x.type()) <= 8 ? ElementType::Int16 : ElementType::Int32);
    return zeroPoint ? widenedInput - cast(zeroPoint, widenedInput.type()) : widenedInput;
}

Tensor dequantize(const Tensor& x, const QuantizationParameters& parameters) {
    FusedElementwise fusion;
    const FusedElementwise::Slot quantized = fusion.addOperand(x);
    if (Tensor dequantized =
            FusedKernel::run(fusion, appendDequantize(fusion, quantized, fusion.addOperand(parameters.scale),
                                                      fusion.addOperand(parameters.zeroPoint))))
        return dequantized;
    const Tensor scale = widenToFloat32(parameters.scale);
    const bool isExactAsFloat = getBitWidth(x.type()) <= 16 || !parameters.zeroPoint;
    if (!isExactAsFloat) return cast(subtractZeroPoint(x, parameters.zeroPoint), scale.type()) * scale;
    const Tensor floatValues = cast(x, scale.type());
    return (parameters.zeroPoint ? floatValues - cast(parameters.zeroPoint, scale.type()) : floatValues) * scale;
}

QuantizationParameters computeQuantizationParameters(const Tensor& x) {
    const auto reduceAll = [&](Reduction reduction) {
        return static_cast<float>(toDoubles(reduce(reduction, x, Shape::makeAxes(x.rank()))).front());
    };
    const float low = std::min(reduceAll(Reduction::Min), 0.F);
    const float high = std::max(reduceAll(Reduction::Max), 0.F);
    const Tensor scale = Tensor::scalar(high == low ? 1 : (high - low) / 255);
    return {scale, quantize(Tensor::scalar(-low), {scale}, ElementType::UInt8)};
}

bool QuantizedTensor::canUseInt8Gemm() const {
    return simd::getActiveKernels().multiplyInt8Panel && isByte(values.type()) &&
           (!zeroPoint || (zeroPoint.size() == 1 && zeroPoint.type() == values.type()));
}

Tensor QuantizedTensor::toGemmInput(ElementType weightType) const {
    if (weightType != ElementType::Int8) return subtractZeroPoint(values, zeroPoint);
    if (values.type() == ElementType::UInt8) return values;
    return mapElements<std::uint8_t>(ElementType::UInt8, {&values},
                                     [](std::uint8_t value) -> std::uint8_t { return value ^ signBit; });
}

std::uint8_t QuantizedTensor::getGemmZeroPoint(ElementType weightType) const {
    if (weightType != ElementType::Int8) return 0;
    return (zeroPoint ? *zeroPoint.data<std::uint8_t>() : 0) ^ (values.type() == ElementType::Int8 ? signBit : 0);
}

bool canCenterToInt8(ElementType type, const Tensor& zeroPoint) {
    if (!zeroPoint) return type == ElementType::Int8;
    if (!isByte(type) || zeroPoint.type() != type) return false;
    const Tensor dense = toContiguous(zeroPoint);
    return std::ranges::count(dense.getBytes(), std::byte(type == ElementType::Int8 ? 0 : signBit)) == dense.size();
}

ScaledQuantizedTensor quantizeDynamically(const Tensor& x) {
    const QuantizationParameters parameters = computeQuantizationParameters(x);
    return {{quantize(x, parameters, ElementType::UInt8), parameters.zeroPoint}, parameters.scale};
}

Tensor unpackBits(const Tensor& bytes, Index bitWidth) {
    if (bytes.type() != ElementType::UInt8 || bytes.rank() == 0)
        fail("the packed data is {}, but must be uint8 with at least one axis", describe(bytes));
    if (bitWidth != 2 && bitWidth != 4 && bitWidth != 8) fail("the bit width is {}, but must be 2, 4 or 8", bitWidth);
    const Tensor packed = toContiguous(bytes);
    const Index valuesPerByte = 8 / bitWidth;
    Tensor result(ElementType::UInt8, bytes.shape().withValue(bytes.rank() - 1, bytes.shape().back() * valuesPerByte));
    auto* target = result.data<std::uint8_t>();
    for (const std::uint8_t byte : std::span(packed.data<std::uint8_t>(), packed.size()))
        for (Index fieldIndex = 0; fieldIndex < valuesPerByte; ++fieldIndex)
            *target++ = byte >> (fieldIndex * bitWidth) & ((1 << bitWidth) - 1);
    return result;
}

}  // namespace opscope::kernels
