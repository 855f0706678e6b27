#include "core/ops/microsoft/expert_weights.h"

#include "core/ops/microsoft/common.h"
#include "core/ops/prepacked_weights.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/quantize/block_dequantization.h"

namespace opscope::ops {

ExpertLayer ExpertLayer::makeUnquantized(Index layerIndex) {
    ExpertLayer layer;
    layer.layerIndex_ = layerIndex;
    layer.weightInput_ = 2 + 2 * layerIndex;
    layer.biasInput_ = layer.weightInput_ + 1;
    return layer;
}

ExpertLayer ExpertLayer::makeQuantized(Attributes& attributes, Index layerIndex) {
    ExpertLayer layer;
    layer.layerIndex_ = layerIndex;
    layer.weightInput_ = 2 + 3 * layerIndex;
    layer.scaleInput_ = layer.weightInput_ + 1;
    layer.biasInput_ = layer.weightInput_ + 2;
    layer.zeroPointInput_ = 11 + layerIndex;
    layer.globalScaleInput_ = layerIndex < 2 ? 15 + layerIndex : noInput;
    layer.format_ = attributes.getEnum<Format>("quant_type", {"int", "fp4", "nvfp4", "fp8"});
    layer.bitWidth_ = attributes.getInt(formatText("fc{}_expert_weight_bits", layerIndex + 1),
                                        attributes.getInt("expert_weight_bits", 4));
    layer.blockSize_ = attributes.getInt("block_size", 0);
    const Index prepacking = attributes.getInt("weights_prepacked", -1);
    if (prepacking < -1 || prepacking > 1) fail("weights_prepacked is {}, but must be -1, 0 or 1", prepacking);
    if (layer.blockSize_ < 0) fail("block_size is {}, but must not be negative", layer.blockSize_);

    if (layer.format_ == Format::Integer) {
        if (!Shape{2, 3, 4, 8}.contains(layer.bitWidth_))
            fail("expert_weight_bits is {}, but must be 2, 3, 4 or 8", layer.bitWidth_);
        if (prepacking == 1) fail("integer weights in a GPU kernel's layout (weights_prepacked = 1) are not supported");
    } else if (layer.format_ == Format::Fp8) {
        layer.bitWidth_ = 8;
    } else {
        const Index blockSize = layer.format_ == Format::Mxfp4 ? 32 : 16;
        if (layer.blockSize_ != 0 && layer.blockSize_ != blockSize)
            fail("block_size is {}, but this quant_type requires {}", layer.blockSize_, blockSize);
        if (layer.format_ == Format::Mxfp4 && prepacking != 1)
            fail(R"(quant_type "fp4" is supported only with weights_prepacked = 1)");
        layer.bitWidth_ = 4;
        layer.blockSize_ = blockSize;
        layer.isPackedAlongOutputs_ = prepacking != 1;
    }
    return layer;
}

bool ExpertLayer::isPresent(const OpContext& context) const {
    if (!context.hasInput(weightInput_) &&
        (context.hasInput(biasInput_) || context.hasInput(scaleInput_) || context.hasInput(zeroPointInput_)))
        fail("fc{}_experts_weights is missing, but its bias, scales or zero points are present", layerIndex_ + 1);
    return context.hasInput(weightInput_);
}

Index ExpertLayer::countWeights(const OpContext& context) const {
    const Shape storedShape = context.getInputShape(weightInput_);
    if (storedShape.rank() != 3)
        fail("fc{}_experts_weights has shape {}, but must have 3 axes", layerIndex_ + 1, toString(storedShape));
    return (storedShape.dropFront(1) + Shape{8}).getElementCount() / bitWidth_;
}

Shape ExpertLayer::getScaleShape(const Shape& shape) const {
    if (blockSize_ == 0) return shape.takeFront(2);
    // FP8 has square blocks.
    return {shape[0], format_ == Format::Fp8 ? ceilDiv(shape[1], blockSize_) : shape[1], ceilDiv(shape[2], blockSize_)};
}

void ExpertLayer::validateShapes(const OpContext& context, const Shape& shape) const {
    const auto checkInput = [&](Index input, std::string_view name, const Shape& expected, bool isRequired) {
        if (!context.hasInput(input)) {
            if (isRequired) fail("required input fc{}_{} is missing", layerIndex_ + 1, name);
        } else if (context.getInputShape(input) != expected &&
                   (blockSize_ > 0 || context.getInputShape(input) != expected + Shape{1})) {
            fail("fc{}_{} has shape {}, but must have shape {}", layerIndex_ + 1, name,
                 toString(context.getInputShape(input)), toString(expected));
        }
    };
    if (shape[2] * bitWidth_ % 8 != 0)
        fail("a row of fc{} has {} weights of {} bits, but must fill whole bytes", layerIndex_ + 1, shape[2],
             bitWidth_);
    // Older exporters swap the last two dimensions of the shape without transposing the data.
    const Shape swappedShape{shape[0], shape[2], shape[1] * bitWidth_ / 8};
    if (shape[1] * bitWidth_ % 8 != 0 && isPackedAlongOutputs_)
        fail("fc{} has {} outputs of {} bits, but they must fill whole bytes", layerIndex_ + 1, shape[1], bitWidth_);
    const bool isSwapped =
        isPackedAlongOutputs_ || (shape[1] * bitWidth_ % 8 == 0 && context.getInputShape(weightInput_) == swappedShape);
    checkInput(weightInput_, "experts_weights", isSwapped ? swappedShape : shape.withValue(2, shape[2] * bitWidth_ / 8),
               true);
    checkInput(biasInput_, "experts_bias", shape.takeFront(2), false);
    if (format_ == Format::Unquantized) return;

    const ElementType expectedType = format_ == Format::Fp8 ? ElementType::Float8E4M3FN : ElementType::UInt8;
    if (getInputType(context, weightInput_) != expectedType)
        fail("fc{}_experts_weights is {}, but must be {}", layerIndex_ + 1,
             getTypeName(getInputType(context, weightInput_)), getTypeName(expectedType));
    const Shape scaleShape = getScaleShape(shape);
    const bool hasScales = format_ != Format::Fp8 || blockSize_ > 0;
    const bool hasGlobalScale = format_ == Format::Mxfp4 || format_ == Format::Nvfp4 || !hasScales;
    if ((context.hasInput(scaleInput_) && !hasScales) ||
        (context.hasInput(globalScaleInput_) && format_ == Format::Integer) ||
        (context.hasInput(zeroPointInput_) && format_ != Format::Integer))
        fail("fc{} has scales, a global scale or zero points that its quant_type does not define", layerIndex_ + 1);
    checkInput(scaleInput_, "scales", scaleShape, hasScales);
    checkInput(zeroPointInput_, "zero_points",
               scaleShape.withValue(scaleShape.rank() - 1, ceilDiv(scaleShape.back() * bitWidth_, 8)), false);
    checkInput(globalScaleInput_, "global_scale", shape.takeFront(1), hasGlobalScale);
}

Tensor ExpertLayer::apply(const OpContext& context, const Tensor& x, Index expert, Index outputSize) const {
    const Shape cacheKey{expert,
                         outputSize,
                         bitWidth_,
                         blockSize_,
                         static_cast<Index>(format_),
                         isPackedAlongOutputs_ ? 1 : 0,
                         static_cast<Index>(x.type())};
    const auto packed = getPrepackedInput(
        context, weightInput_, cacheKey, {scaleInput_, zeroPointInput_, globalScaleInput_}, [&](const Weight& weight) {
            return packExpert(context, weight, expert, {outputSize, x.shape()[1]}, x.type());
        });
    if (!context.hasInput(biasInput_)) return kernels::matMul(x, *packed);
    const Tensor bias = kernels::cast(gatherFromInput(context, biasInput_, Tensor::scalar(expert)), x.type());
    return kernels::matMul(x, *packed, {kernels::toContiguous(kernels::reshape(bias, {outputSize}))});
}

kernels::PackedMatrices ExpertLayer::packExpert(const OpContext& context, const Weight& weight, Index expert,
                                                const Shape& matrixShape, ElementType type) const {
    const Index rowCount = matrixShape[0];
    const Index rowSize = matrixShape[1];
    const auto readSlice = [&](Index input) { return gatherFromInput(context, input, Tensor::scalar(expert)); };
    const Index packedRowCount = isPackedAlongOutputs_ ? rowSize : rowCount;
    const Tensor stored =
        kernels::reshape(weight.readRows(expert, 1),
                         {packedRowCount, weight.getShape().dropFront(1).getElementCount() / packedRowCount});

    // `scales` and `zeroPoints` both broadcast to [rowCount, block count].
    const Index blockSize = blockSize_ > 0 ? blockSize_ : rowSize;
    const Shape parameterShape{rowCount, ceilDiv(rowSize, blockSize)};
    Tensor scales = kernels::makeScalar(type, 1);
    Tensor zeroPoints = Tensor::scalar(static_cast<std::uint8_t>(1 << (bitWidth_ - 1)));
    if (context.hasInput(scaleInput_)) {
        scales = kernels::cast(readSlice(scaleInput_), type);
        scales = format_ == Format::Fp8 ? kernels::broadcastParameter(scales, parameterShape, 0, blockSize)
                                        : kernels::reshape(scales, parameterShape);
    }
    if (context.hasInput(globalScaleInput_) && (format_ != Format::Fp8 || blockSize_ == 0))
        scales = scales * kernels::cast(readSlice(globalScaleInput_), type);
    if (context.hasInput(zeroPointInput_)) {
        const Tensor bytes = readSlice(zeroPointInput_);
        zeroPoints = blockSize_ > 0
                         ? kernels::unpackBitFields(bytes, bitWidth_, parameterShape[1])
                         : kernels::unpackBitFields(kernels::reshape(bytes, {bytes.size()}), bitWidth_, rowCount);
        zeroPoints = kernels::reshape(zeroPoints, parameterShape);
    }

    const Tensor transposedCodes =
        isPackedAlongOutputs_ ? kernels::unpackBitFields(stored, bitWidth_, rowCount).permute({1, 0}) : Tensor();
    return kernels::PackedMatrices::fromColumns(type, {}, rowSize, rowCount, [&](Index firstRow, Index count) {
        const auto sliceParameter = [&](const Tensor& x) {
            return x.broadcastTo(parameterShape).slice(0, firstRow, count);
        };
        Tensor rows = (transposedCodes ? transposedCodes : stored).slice(0, firstRow, count);
        if (format_ == Format::Unquantized) return kernels::cast(rows, type);
        if (format_ != Format::Fp8 && !transposedCodes) rows = kernels::unpackBitFields(rows, bitWidth_, rowSize);
        if (format_ == Format::Mxfp4 || format_ == Format::Nvfp4) rows = rows.reinterpretAs(ElementType::Float4E2M1);
        return kernels::dequantizeBlocks(
            rows, {sliceParameter(scales), format_ == Format::Integer ? sliceParameter(zeroPoints) : Tensor()}, 1,
            blockSize);
    });
}

}  // namespace opscope::ops
