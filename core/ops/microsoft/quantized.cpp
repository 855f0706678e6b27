#include "core/ops/conv_matmul_common.h"
#include "core/ops/pointwise.h"
#include "core/ops/prepacked_weights.h"
#include "core/ops/registry.h"
#include "core/ops/standalone_op.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/quantize/quantization.h"

namespace opscope::ops {
namespace {

using kernels::QuantizationParameters;

Tensor dequantizeSums(const Tensor& sums, const Tensor& scale, const Tensor& bias) {
    const Tensor dequantized = kernels::dequantize(sums, {scale});
    return bias ? dequantized + bias : dequantized;
}

Tensor computeMatMulIntegerToFloat(OpContext& context) {
    return dequantizeSums(
        multiplyByQuantizedInput(makeQuantizedMatrix(context.getInput(0), context.getOptionalInput(4)), context, 1, 5),
        reshapePerRow(context.getInput(2)) * context.getInput(3), context.getOptionalInput(6));
}

Tensor computeDynamicQuantizeMatMul(OpContext& context) {
    const auto [quantized, scale] = kernels::quantizeDynamically(context.getInput(0));
    return dequantizeSums(multiplyByQuantizedInput(quantized, context, 1, 3), scale * context.getInput(2),
                          context.getOptionalInput(4));
}

OpKernel prepareQGemm(Attributes& attributes) {
    const float alpha = attributes.getFloat("alpha", 1);
    const bool transposesA = attributes.getBool("transA");
    const bool transposesB = attributes.getBool("transB");
    return [=](OpContext& context) {
        const Tensor a = transposesA ? kernels::transposeMatrices(context.getInput(0)) : context.getInput(0);
        Tensor sums = multiplyByQuantizedInput(makeQuantizedMatrix(a, context.getInput(2)), context, 3, 5, transposesB);
        if (context.hasInput(6)) sums = sums + context.getInput(6);
        const Tensor scale = reshapePerRow(context.getInput(1)) * alpha * context.getInput(4);
        return context.hasInput(7) ? kernels::requantize(sums, scale / context.getInput(7), context.getInput(8))
                                   : dequantizeSums(sums, scale, {});
    };
}

/// The weight is [N, blocks, bytes] of packed low-bit integers, with a scale and a zero point per block along K.
class MatMulNBits {
public:
    explicit MatMulNBits(Attributes& attributes)
        : kSize_(attributes.require<Index>("K")),
          columnCount_(attributes.require<Index>("N")),
          bitWidth_(attributes.getInt("bits", 4)),
          blockSize_(attributes.require<Index>("block_size")) {
        // accuracy_level permits a lower precision, but does not require one.
        attributes.ignore("accuracy_level");
        if (attributes.getBool("weight_prepacked"))
            fail("weights in a runtime-specific packed layout (weight_prepacked) are not supported");
        if (blockSize_ < 1 || kSize_ < 1 || columnCount_ < 1 || bitWidth_ < 1 || bitWidth_ > 8)
            fail("K ({}), N ({}) and block_size ({}) must be positive, and bits ({}) from 1 to 8", kSize_, columnCount_,
                 blockSize_, bitWidth_);
    }

    Tensor operator()(OpContext& context) const {
        const auto packed = getPrepackedInput(context, 1, {kSize_, columnCount_, bitWidth_, blockSize_}, {2, 3, 4},
                                              [&](const Weight& weight) { return dequantizeAndPack(context, weight); });
        return kernels::matMul(
            context.getInput(0), *packed,
            {context.hasInput(5) ? kernels::toContiguous(requireShape(context.getInput(5), {columnCount_}, "the bias"))
                                 : Tensor()});
    }

private:
    kernels::PackedMatrices dequantizeAndPack(const OpContext& context, const Weight& weight) const {
        if (weight.getShape().empty() || weight.getShape()[0] != columnCount_)
            fail("the weight {} must have N = {} rows", toString(weight.getShape()), columnCount_);
        const Index blockCount = ceilDiv(kSize_, blockSize_);
        const Tensor scales = kernels::reshape(context.getInput(2), {columnCount_, blockCount});
        const Tensor zeroPoints = unpackZeroPoints(context.getOptionalInput(3), blockCount);
        const Tensor blockIndices = context.getOptionalInput(4);
        return kernels::PackedMatrices::fromColumns(
            ElementType::Float32, {}, kSize_, columnCount_, [&](Index firstRow, Index count) {
                const Tensor stored = weight.readRows(firstRow, count);
                const Tensor quantized =
                    kernels::unpackBits(kernels::reshape(stored, {count, stored.size() / count}), bitWidth_);
                const auto sliceParameter = [&](const Tensor& parameter) {
                    const Tensor rows = parameter.slice(0, firstRow, count);
                    return blockIndices ? kernels::gather(rows, blockIndices, 1) : kernels::unsqueeze(rows, Shape{2});
                };
                const Tensor blockValues = blockIndices ? kernels::slice(quantized, 1, 0, kSize_, 1)
                                                        : kernels::reshape(quantized, {count, blockCount, blockSize_});
                const Tensor dequantized =
                    kernels::dequantize(blockValues, {sliceParameter(scales), sliceParameter(zeroPoints)});
                return kernels::slice(kernels::reshape(dequantized, {count, dequantized.size() / count}), 1, 0, kSize_,
                                      1);
            });
    }

    Tensor unpackZeroPoints(const Tensor& zeroPoints, Index blockCount) const {
        if (!zeroPoints)
            return Tensor::scalar(static_cast<float>(1 << (bitWidth_ - 1))).broadcastTo({columnCount_, blockCount});
        if (isFloat(zeroPoints.type())) return kernels::reshape(zeroPoints, {columnCount_, blockCount});
        return kernels::unpackBits(kernels::reshape(zeroPoints, {columnCount_, ceilDiv(blockCount * bitWidth_, 8)}),
                                   bitWidth_)
            .slice(1, 0, blockCount);
    }

    Index kSize_;
    Index columnCount_;
    Index bitWidth_;
    Index blockSize_;
};

// A QLinear operator dequantizes its inputs, applies a float operator and quantizes the result. Each quantized input is
// followed by its scale and its zero point.

QuantizationParameters readQuantizationParameters(const OpContext& context, Index scaleInput) {
    return {kernels::reshape(context.getInput(scaleInput), {}),
            context.hasInput(scaleInput + 1) ? kernels::reshape(context.getInput(scaleInput + 1), {}) : Tensor()};
}

Tensor dequantizeInput(const OpContext& context, Index input) {
    return kernels::dequantize(context.getInput(input), readQuantizationParameters(context, input + 1));
}

Tensor quantizeOutput(const Tensor& result, const OpContext& context, Index typeInput, Index scaleInput) {
    return kernels::quantize(result, readQuantizationParameters(context, scaleInput),
                             context.getInput(typeInput).type());
}

/// Returns the float operator for a QLinear node, with all of the node's attributes except `channels_last` and `opset`.
StandaloneOp makeFloatOp(Attributes& attributes, int opset = StandaloneOp::defaultOpset) {
    std::vector<Attribute> forwardedAttributes;
    for (const Attribute& attribute : attributes.getNode().attributes) {
        attributes.ignore(attribute.name);
        if (attribute.name != "channels_last" && attribute.name != "opset") forwardedAttributes.push_back(attribute);
    }
    return StandaloneOp(attributes.getNode().op.substr(std::string_view("QLinear").size()), forwardedAttributes, opset);
}

OpKernel prepareQLinearUnary(Attributes& attributes) {
    // At opset 13, ReduceMean still takes `axes` as an attribute. QLinearSoftmax selects its semantics with the
    // attribute `opset`.
    const StandaloneOp floatOp =
        makeFloatOp(attributes, static_cast<int>(std::clamp<Index>(attributes.getInt("opset", 13), 1, 13)));
    return [floatOp, isChannelsLast = attributes.getBool("channels_last")](OpContext& context) {
        const Tensor x = dequantizeInput(context, 0);
        const Shape order = getStoredAxisOrder(x, isChannelsLast);
        // Only the pooling operators have channels_last. ReduceMean's result may have fewer axes, so it is not
        // permuted.
        const Tensor result =
            isChannelsLast ? floatOp({x.permute(invertPermutation(order))}).permute(order) : floatOp({x});
        return quantizeOutput(result, context, 0, 3);
    };
}

OpKernel prepareQLinearBinary(Attributes& attributes) {
    const StandaloneOp floatOp = makeFloatOp(attributes);
    const auto appendToFusion = [=](FusedElementwise& fusion, const InputSlots& inputs) {
        if (inputs[0] == FusedElementwise::noSlot || !fusion.findScalar(inputs[1]) || !fusion.findScalar(inputs[4]))
            return FusedElementwise::noSlot;
        const auto dequantizeOperand = [&](int index) {
            return kernels::appendDequantize(fusion, inputs[index], inputs[index + 1], inputs[index + 2]);
        };
        return kernels::appendQuantize(fusion,
                                       floatOp.appendToFusion(fusion, {dequantizeOperand(0), dequantizeOperand(3)}),
                                       inputs[6], inputs[7], fusion.getNodes()[inputs[0]].type);
    };
    return makeFusedKernel(
        [=](OpContext& context) {
            return quantizeOutput(floatOp({dequantizeInput(context, 0), dequantizeInput(context, 3)}), context, 0, 6);
        },
        appendToFusion);
}

OpKernel prepareQLinearWhere(Attributes& attributes) {
    return [floatOp = makeFloatOp(attributes)](OpContext& context) {
        return quantizeOutput(floatOp({context.getInput(0), dequantizeInput(context, 1), dequantizeInput(context, 4)}),
                              context, 1, 7);
    };
}

OpKernel prepareQLinearConcat(Attributes& attributes) {
    return [floatOp = makeFloatOp(attributes)](OpContext& context) {
        std::vector<Tensor> inputs;
        for (Index input = 2; input < context.getInputCount(); input += 3)
            inputs.push_back(dequantizeInput(context, input));
        return quantizeOutput(floatOp(inputs), context, 2, 0);
    };
}

}  // namespace

OperatorDefs getMicrosoftQuantizedOperators() {
    return {
        {"com.microsoft.DequantizeLinear", 1, 3, Category::Quantization,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint, prepareDequantizeLinear},
        {"com.microsoft.DynamicQuantizeMatMul",
         1,
         5,
         Category::MatMul,
         Arithmetic | IsQuantized,
         prepareFunction<computeDynamicQuantizeMatMul>,
         {FlopFormula::MatMul}},
        {"com.microsoft.MatMulIntegerToFloat",
         1,
         7,
         Category::MatMul,
         Arithmetic | IsQuantized,
         prepareFunction<computeMatMulIntegerToFloat>,
         {FlopFormula::MatMul}},
        {"com.microsoft.MatMulNBits",
         1,
         6,
         Category::MatMul,
         Arithmetic | IsQuantized,
         prepareClass<MatMulNBits>,
         {FlopFormula::MatMul}},
        {"com.microsoft.QGemm",
         1,
         9,
         Category::MatMul,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint,
         prepareQGemm,
         {FlopFormula::MatMul}},
        {"com.microsoft.QLinearAdd", 1, 8, Category::Math, AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint,
         prepareQLinearBinary},
        {"com.microsoft.QLinearAveragePool", 1, 5, Category::Pooling,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint, prepareQLinearUnary},
        {"com.microsoft.QLinearConcat", 1, unlimitedCount, Category::DataMovement,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint, prepareQLinearConcat},
        {"com.microsoft.QLinearConv",
         1,
         9,
         Category::Convolution,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint,
         prepareQLinearConv,
         {FlopFormula::Convolution, 3}},
        {"com.microsoft.QLinearGlobalAveragePool", 1, 5, Category::Pooling,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint, prepareQLinearUnary},
        {"com.microsoft.QLinearLeakyRelu", 1, 5, Category::Activation,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint, prepareQLinearUnary},
        {"com.microsoft.QLinearMul", 1, 8, Category::Math, AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint,
         prepareQLinearBinary},
        {"com.microsoft.QLinearReduceMean", 1, 5, Category::Reduction,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint, prepareQLinearUnary},
        {"com.microsoft.QLinearSigmoid", 1, 5, Category::Activation,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint, prepareQLinearUnary},
        {"com.microsoft.QLinearSoftmax", 1, 5, Category::Activation,
         AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint, prepareQLinearUnary},
        {"com.microsoft.QLinearWhere", 1, 9, Category::Math, AcceptsStrides | IsQuantized | TakesScaleAndZeroPoint,
         prepareQLinearWhere},
        {"com.microsoft.QuantizeLinear", 1, 3, Category::Quantization, AcceptsStrides | IsQuantized,
         prepareQuantizeLinear},
    };
}

}  // namespace opscope::ops
