#include "core/ops/conv_matmul_common.h"
#include "core/ops/prepacked_weights.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/quantize/quantization.h"

namespace opscope::ops {
namespace {

using kernels::broadcastParameter;
using kernels::QuantizationParameters;

/// Returns the zero points for `rows`, which start at row `firstRow` of a weight. `zeroPoint` is per-tensor or per-row.
Tensor sliceZeroPoints(const Tensor& zeroPoint, const Shape& weightShape, const Tensor& rows, Index firstRow) {
    const Tensor broadcastZeroPoint = broadcastParameter(zeroPoint, weightShape, 0);
    return broadcastZeroPoint.rank() == 0 ? broadcastZeroPoint : broadcastZeroPoint.slice(0, firstRow, rows.shape()[0]);
}

/// Returns the element type to pack a quantized input as: int8 where that is exact and faster, else int16.
ElementType choosePackedType(const kernels::QuantizedTensor& a, const OpContext& context, Index input,
                             Index zeroPointInput) {
    const Weight* weight = context.getWeight(input);
    return weight && a.canUseInt8Gemm() &&
                   kernels::canCenterToInt8(weight->getType(), context.getOptionalInput(zeroPointInput))
               ? ElementType::Int8
               : ElementType::Int16;
}

Tensor subtractZeroPointAndCast(ElementType type, const Tensor& rows, const Tensor& zeroPoint) {
    return type == ElementType::Int8 && rows.type() == type
               ? rows
               : kernels::cast(kernels::subtractZeroPoint(rows, zeroPoint), type);
}

Tensor convolveIntegers(const kernels::QuantizedTensor& x, const Tensor& bias, FusedElementwise* epilogue,
                        const OpContext& context, Index weightInput, Index zeroPointInput,
                        const kernels::WindowOptions& options, Index groupCount) {
    const ElementType type = choosePackedType(x, context, weightInput, zeroPointInput);
    const Shape cacheKey{groupCount, static_cast<Index>(type)};
    const auto packedWeights =
        getPrepackedInput(context, weightInput, cacheKey, {zeroPointInput}, [&](const Weight& weight) {
            const Tensor zeroPoint = context.getOptionalInput(zeroPointInput);
            return packConvWeights(weight, groupCount, type, [&](const Tensor& rows, Index firstRow) {
                return subtractZeroPointAndCast(type, rows,
                                                sliceZeroPoints(zeroPoint, weight.getShape(), rows, firstRow));
            });
        });
    return packedWeights->convolve(x.toGemmInput(type), options,
                                   {bias, epilogue, x.getGemmZeroPoint(type), context.getKernelNameSlot()});
}

Tensor toScalar(const Tensor& parameter) {
    return parameter ? kernels::reshape(parameter, {}) : parameter;
}

OpKernel prepareConvInteger(Attributes& attributes) {
    const kernels::WindowOptions options = readWindowOptions(attributes);
    const Index groupCount = attributes.getInt("group", 1);
    return [=](OpContext& context) {
        return convolveIntegers({context.getInput(0), toScalar(context.getOptionalInput(2))}, {}, context.epilogue,
                                context, 1, 3, options, groupCount);
    };
}

Tensor computeMatMulInteger(OpContext& context) {
    return multiplyByQuantizedInput(makeQuantizedMatrix(context.getInput(0), context.getOptionalInput(2)), context, 1,
                                    3);
}

Tensor computeQLinearMatMul(OpContext& context) {
    const Tensor scale = reshapePerRow(context.getInput(1)) * context.getInput(4) / reshapePerRow(context.getInput(6));
    if (isInteger(context.getInputValue(0).tensor().type()))
        return kernels::requantize(
            multiplyByQuantizedInput(makeQuantizedMatrix(context.getInput(0), context.getInput(2)), context, 3, 5),
            scale, reshapePerRow(context.getInput(7)));
    const Tensor product = kernels::matMul(context.getInput(0) - reshapePerRow(context.getInput(2)),
                                           kernels::cast(context.getInput(3), ElementType::Float32) -
                                               kernels::cast(context.getInput(5), ElementType::Float32));
    return kernels::requantize(product, scale, reshapePerRow(context.getInputValue(7).tensor()));
}

void computeDynamicQuantizeLinear(OpContext& context) {
    const Tensor x = context.getInput(0);
    const QuantizationParameters parameters = kernels::computeQuantizationParameters(x);
    context.setOutput(0, kernels::quantize(x, parameters, ElementType::UInt8));
    context.setOutput(1, parameters.scale);
    context.setOutput(2, parameters.zeroPoint);
}

/// Describes how the scale (input 1) and the zero point (input 2) broadcast over input 0.
class Granularity {
public:
    explicit Granularity(Attributes& attributes)
        : axis_(attributes.getInt("axis", 1)), blockSize_(attributes.getInt("block_size", 0)) {}

    QuantizationParameters readParameters(const OpContext& context) const {
        const Shape shape = context.getInputShape(0);
        return {broadcastParameter(context.getInput(1), shape, axis_, blockSize_),
                broadcastParameter(context.getOptionalInput(2), shape, axis_, blockSize_)};
    }

    /// Returns `append(scale, zeroPoint)`, or `noSlot` if `fusion` cannot broadcast the scale and the zero point.
    template <typename AppendFunction>
    FusedElementwise::Slot appendToFusion(FusedElementwise& fusion, const InputSlots& inputs,
                                          AppendFunction append) const {
        const auto addParameter = [&](int input) {
            return fusion.addPerAxisOperand(fusion.getTensor(inputs[input]), inputs[0], axis_);
        };
        const FusedElementwise::Slot zeroPoint = addParameter(2);
        const bool isSupported =
            blockSize_ == 0 && (zeroPoint == FusedElementwise::noSlot) == (inputs[2] == FusedElementwise::noSlot);
        return isSupported ? append(addParameter(1), zeroPoint) : FusedElementwise::noSlot;
    }

private:
    Index axis_;
    Index blockSize_;
};

}  // namespace

Tensor reshapePerRow(const Tensor& parameter) {
    if (parameter.size() == 1) return toScalar(parameter);
    return parameter.rank() == 1 ? kernels::reshape(parameter, {parameter.size(), 1}) : parameter;
}

kernels::QuantizedTensor makeQuantizedMatrix(const Tensor& a, const Tensor& zeroPoint) {
    return {a, reshapePerRow(zeroPoint)};
}

Tensor multiplyByQuantizedInput(const kernels::QuantizedTensor& a, const OpContext& context, Index input,
                                Index zeroPointInput, bool isTransposed) {
    const Tensor zeroPoint = context.getOptionalInput(zeroPointInput);
    const Weight* constantWeight = context.getWeight(input);
    if (!constantWeight || constantWeight->getShape().rank() != 2) {
        const Tensor b = context.getInput(input);
        return kernels::matMul(a.toGemmInput(ElementType::Int16),
                               kernels::subtractZeroPoint(isTransposed ? kernels::transposeMatrices(b) : b,
                                                          zeroPoint.size() == 1 ? toScalar(zeroPoint) : zeroPoint));
    }
    const ElementType type = choosePackedType(a, context, input, zeroPointInput);
    const Shape cacheKey{isTransposed ? 1 : 0, static_cast<Index>(type)};
    const auto packed = getPrepackedInput(context, input, cacheKey, {zeroPointInput}, [&](const Weight& weight) {
        const Tensor flatZeroPoint = zeroPoint ? kernels::reshape(zeroPoint, {zeroPoint.size()}) : zeroPoint;
        return packWeight(weight, isTransposed, type, [&](const Tensor& rows, Index firstRow) {
            return subtractZeroPointAndCast(type, rows,
                                            isTransposed
                                                ? sliceZeroPoints(flatZeroPoint, weight.getShape(), rows, firstRow)
                                                : broadcastParameter(flatZeroPoint, weight.getShape(), 1));
        });
    });
    return kernels::matMul(a.toGemmInput(type), *packed, {{}, context.epilogue, a.getGemmZeroPoint(type)});
}

Shape getStoredAxisOrder(const Tensor& x, bool isChannelsLast) {
    return isChannelsLast && x.rank() > 2 ? getChannelsLastOrder(x.rank()) : Shape::makeAxes(x.rank());
}

OpKernel prepareQuantizeLinear(Attributes& attributes) {
    const Granularity granularity(attributes);
    const kernels::CastOptions castOptions{.saturates = attributes.getBool("saturate", true)};
    const ElementType outputType = attributes.getElementType("output_dtype", ElementType::UInt8);
    const ElementType precision = attributes.getElementType("precision", ElementType::Undefined);
    const auto appendToFusion = [=](FusedElementwise& fusion, const InputSlots& inputs) {
        return granularity.appendToFusion(
            fusion, inputs, [&](FusedElementwise::Slot scale, FusedElementwise::Slot zeroPoint) {
                const ElementType type =
                    zeroPoint == FusedElementwise::noSlot ? outputType : fusion.getTensor(zeroPoint).type();
                return kernels::appendQuantize(fusion, inputs[0], scale, zeroPoint, type);
            });
    };
    const auto run = [=](OpContext& context) {
        QuantizationParameters parameters = granularity.readParameters(context);
        const ElementType scaleType = isFloat(parameters.scale.type()) && getBitWidth(parameters.scale.type()) > 8
                                          ? parameters.scale.type()
                                          : ElementType::Float32;
        const ElementType divisionType = precision == ElementType::Undefined ? scaleType : precision;
        parameters.scale = kernels::cast(parameters.scale, divisionType);
        return kernels::quantize(kernels::cast(context.getInput(0), divisionType), parameters,
                                 context.hasInput(2) ? parameters.zeroPoint.type() : outputType, castOptions);
    };
    return {run, precision == ElementType::Undefined ? appendToFusion : FusionAppender()};
}

OpKernel prepareDequantizeLinear(Attributes& attributes) {
    const Granularity granularity(attributes);
    const ElementType outputType = attributes.getElementType("output_dtype", ElementType::Undefined);
    const auto appendToFusion = [=](FusedElementwise& fusion, const InputSlots& inputs) {
        return granularity.appendToFusion(fusion, inputs,
                                          std::bind_front(kernels::appendDequantize, std::ref(fusion), inputs[0]));
    };
    const auto run = [=](OpContext& context) {
        const QuantizationParameters parameters = granularity.readParameters(context);
        return kernels::cast(kernels::dequantize(context.getInput(0), parameters),
                             outputType == ElementType::Undefined ? parameters.scale.type() : outputType);
    };
    return {run, outputType == ElementType::Undefined ? appendToFusion : FusionAppender()};
}

OpKernel prepareQLinearConv(Attributes& attributes) {
    const bool isChannelsLast = !attributes.getNode().domain.empty() && attributes.getBool("channels_last");
    const kernels::WindowOptions options = readWindowOptions(attributes);
    const Index groupCount = attributes.getInt("group", 1);
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Shape order = getStoredAxisOrder(x, isChannelsLast);
        const Tensor scale =
            toScalar(context.getInput(1)) *
            broadcastParameter(context.getInput(4),
                               context.getInputShape(3).takeFront(std::min<Index>(context.getInputShape(3).rank(), 1)),
                               0) /
            toScalar(context.getInput(6));
        const Tensor zeroPoint = toScalar(context.getInput(7));
        FusedElementwise epilogue;
        const FusedElementwise::Slot sums = epilogue.addInput(ElementType::Int32);
        const FusedElementwise::Slot scaledSums = kernels::appendDequantize(
            epilogue, sums, epilogue.addPerAxisOperand(scale, sums, 1), FusedElementwise::noSlot);
        epilogue.outputCandidates = {
            {epilogue.castToQuantized(scaledSums, epilogue.addOperand(zeroPoint), zeroPoint.type())}};
        const Tensor result =
            convolveIntegers({x.permute(invertPermutation(order)), toScalar(context.getInput(2))},
                             context.getOptionalInput(8), &epilogue, context, 3, 5, options, groupCount);
        if (epilogue.selectedCandidate) return result.permute(order);
        return kernels::requantize(result, broadcastParameter(scale, result.shape(), 1), zeroPoint).permute(order);
    };
}

OperatorDefs getQuantizedOperators() {
    return {
        {"ConvInteger",
         10,
         4,
         Category::Convolution,
         AcceptsStrides | AcceptsEpilogue | IsQuantized,
         prepareConvInteger,
         {FlopFormula::Convolution, 1}},
        {"DequantizeLinear", 10, 3, Category::Quantization, AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint,
         prepareDequantizeLinear},
        {"DynamicQuantizeLinear", 11, 1, Category::Quantization, AcceptsStrides | IsQuantized,
         prepareFunction<computeDynamicQuantizeLinear>},
        {"MatMulInteger",
         10,
         4,
         Category::MatMul,
         AcceptsStrides | AcceptsEpilogue | IsQuantized,
         prepareFunction<computeMatMulInteger>,
         {FlopFormula::MatMul}},
        {"QLinearConv",
         10,
         9,
         Category::Convolution,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint,
         prepareQLinearConv,
         {FlopFormula::Convolution, 3}},
        {"QLinearMatMul",
         10,
         8,
         Category::MatMul,
         Arithmetic | IsQuantized | TakesScaleAndZeroPoint,
         prepareFunction<computeQLinearMatMul>,
         {FlopFormula::MatMul}},
        {"QuantizeLinear", 10, 3, Category::Quantization, AcceptsStrides | IsQuantized, prepareQuantizeLinear},
    };
}

}  // namespace opscope::ops
