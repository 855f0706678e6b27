#include <cmath>

#include "core/ops/pointwise.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/elementwise/binary.h"
#include "kernels/reduce/normalization.h"

namespace opscope::ops {
namespace {

using kernels::Binary;
using kernels::Unary;

OpKernel makeScalarFunctionKernel(std::function<double(double)> scalarFunction) {
    return [function = std::move(scalarFunction)](OpContext& context) {
        return kernels::mapAsDouble(context.getInput(0), function);
    };
}

OpKernel prepareLeakyRelu(Attributes& attributes) {
    return makeUnaryKernel(Unary::LeakyRelu, {attributes.getFloat("alpha", 0.01F)});
}

OpKernel prepareHardSigmoid(Attributes& attributes) {
    return makeUnaryKernel(Unary::HardSigmoid, {attributes.getFloat("alpha", 0.2F), attributes.getFloat("beta", 0.5F)});
}

Unary readGeluFunction(Attributes& attributes) {
    return attributes.getEnum<bool>("approximate", {"none", "tanh"}) ? Unary::GeluTanh : Unary::Gelu;
}

OpKernel prepareGelu(Attributes& attributes) {
    return makeUnaryKernel(readGeluFunction(attributes));
}

OpKernel prepareElu(Attributes& attributes) {
    return makeUnaryKernel(Unary::Elu, {attributes.getFloat("alpha", 1), 1});
}

OpKernel prepareCelu(Attributes& attributes) {
    const float alpha = attributes.getFloat("alpha", 1);
    const auto run = [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        if (x.type() != ElementType::Float64) return kernels::unary(Unary::Elu, x, {alpha, 1 / alpha});
        // The float32 reciprocal of alpha is not accurate enough for float64.
        return kernels::mapAsDouble(
            x, [&](double value) { return value < 0 ? alpha * std::expm1(value / alpha) : value; });
    };
    return {run, makeUnaryKernel(Unary::Elu, {alpha, 1 / alpha}).appendToFusion};
}

OpKernel prepareSelu(Attributes& attributes) {
    const bool isFirstVersion = attributes.getOpset() < 6;
    const float alpha = attributes.getFloat("alpha", isFirstVersion ? 1.6732F : 1.67326319F);
    const float gamma = attributes.getFloat("gamma", isFirstVersion ? 1.0507F : 1.05070102F);
    return [=](OpContext& context) { return kernels::unary(Unary::Elu, context.getInput(0), {alpha, 1}) * gamma; };
}

OpKernel prepareThresholdedRelu(Attributes& attributes) {
    const double alpha = attributes.getFloat("alpha", 1);
    return makeScalarFunctionKernel([=](double x) { return x > alpha ? x : 0; });
}

OpKernel prepareShrink(Attributes& attributes) {
    const double bias = attributes.getFloat("bias", 0);
    const double lambda = attributes.getFloat("lambd", 0.5F);
    return makeScalarFunctionKernel([=](double x) {
        // A lookup table avoids unpredictable branches on the sign of x.
        const std::array results{0.0, x - bias, x + bias, x + bias};
        return results[2 * int{x < -lambda} + int{x > lambda}];
    });
}

OpKernel prepareSwish(Attributes& attributes) {
    return makeUnaryKernel(Unary::Swish, {attributes.getFloat("alpha", 1)});
}

FusedElementwise::Slot appendClip(FusedElementwise& fusion, const InputSlots& inputs) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const std::optional<float> low = inputs[1] == FusedElementwise::noSlot ? -infinity : fusion.findScalar(inputs[1]);
    const std::optional<float> high = inputs[2] == FusedElementwise::noSlot ? infinity : fusion.findScalar(inputs[2]);
    return low && high ? fusion.unary(Unary::Clip, inputs[0], {*low, *high}) : FusedElementwise::noSlot;
}

OpKernel prepareClip(Attributes& attributes) {
    if (attributes.getOpset() >= 11)
        return {[](OpContext& context) {
                    return kernels::clip(context.getInput(0), context.getOptionalInput(1), context.getOptionalInput(2));
                },
                appendClip};
    constexpr float maxFloat = std::numeric_limits<float>::max();
    return makeUnaryKernel(Unary::Clip, {attributes.getFloat("min", -maxFloat), attributes.getFloat("max", maxFloat)});
}

OpKernel preparePRelu(Attributes& attributes) {
    const bool hasPerChannelSlope = attributes.getOpset() < 7;
    OpKernel kernel = [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        Tensor slope = context.getInput(1);
        if (hasPerChannelSlope && slope.rank() == 1 && slope.size() > 1)
            slope = kernels::reshapePerChannel(slope, x, "slope");
        return kernels::binary(Binary::PRelu, x, slope.broadcastTo(x.shape()));
    };
    if (!hasPerChannelSlope) kernel.appendToFusion = appendBinary<Binary::PRelu>;
    return kernel;
}

OpKernel prepareGatedActivation(Unary activation, simd::UnaryParameters parameters = {}) {
    return [=](OpContext& context) {
        const Tensor gate = context.getInput(0);
        return kernels::unary(activation, gate, parameters) * requireShape(context.getInput(1), gate.shape(), "B");
    };
}

OpKernel prepareGeGlu(Attributes& attributes) {
    return prepareGatedActivation(readGeluFunction(attributes));
}

OpKernel prepareSwiGlu(Attributes& attributes) {
    return prepareGatedActivation(Unary::Swish, {attributes.getFloat("alpha", 1)});
}

Tensor readFloatInput(const OpContext& context) {
    Tensor x = context.getInput(0);
    if (!isFloat(x.type())) throwUnsupportedType(x.type());
    return x;
}

OpKernel prepareAffine(Attributes& attributes) {
    return [alpha = attributes.getFloat("alpha", 1), beta = attributes.getFloat("beta", 0)](OpContext& context) {
        return readFloatInput(context) * alpha + beta;
    };
}

OpKernel prepareScale(Attributes& attributes) {
    return [scale = attributes.getFloat("scale", 1)](OpContext& context) { return readFloatInput(context) * scale; };
}

/// Computes alpha * Function(beta * x).
template <Unary Function>
OpKernel prepareScaledActivation(Attributes& attributes) {
    return [alpha = attributes.getFloat("alpha", 1), beta = attributes.getFloat("beta", 1)](OpContext& context) {
        return kernels::unary(Function, readFloatInput(context) * beta) * alpha;
    };
}

OpKernel prepareImageScaler(Attributes& attributes) {
    return [scale = attributes.getFloat("scale", 1), bias = attributes.getFloats("bias")](OpContext& context) {
        Tensor scaled = requireRank(readFloatInput(context), 4, "the input") * scale;
        if (bias.empty()) return scaled;
        return scaled + kernels::reshapePerChannel(kernels::cast(Tensor::vector(bias), scaled.type()), scaled, "bias");
    };
}

}  // namespace

OperatorDefs getActivationOperators() {
    return {
        {"Celu", 12, 1, Category::Activation, Arithmetic | IsElementwise, prepareCelu},
        {"Clip", 1, 3, Category::Activation, Arithmetic | IsElementwise | IsSaturating, prepareClip},
        {"Elu", 1, 1, Category::Activation, Arithmetic | IsElementwise, prepareElu},
        {"GeGLU", 29, 2, Category::Activation, Arithmetic, prepareGeGlu},
        {"Gelu", 20, 1, Category::Activation, Arithmetic | IsElementwise, prepareGelu},
        {"HardSigmoid", 1, 1, Category::Activation, Arithmetic | IsElementwise | IsSaturating, prepareHardSigmoid},
        {"HardSwish", 14, 1, Category::Activation, Arithmetic | IsElementwise, prepareUnary<Unary::HardSwish>},
        {"LeakyRelu", 1, 1, Category::Activation, Arithmetic | IsElementwise, prepareLeakyRelu},
        {"Mish", 18, 1, Category::Activation, Arithmetic | IsElementwise, prepareUnary<Unary::Mish>},
        {"PRelu", 1, 2, Category::Activation, Arithmetic | IsElementwise, preparePRelu},
        {"Relu", 1, 1, Category::Activation, Arithmetic | IsElementwise, prepareUnary<Unary::Relu>},
        {"Selu", 1, 1, Category::Activation, Arithmetic | IsElementwise, prepareSelu},
        {"Shrink", 9, 1, Category::Activation, Arithmetic | IsElementwise, prepareShrink},
        {"Sigmoid", 1, 1, Category::Activation, Arithmetic | IsElementwise | IsSaturating,
         prepareUnary<Unary::Sigmoid>},
        {"Softplus", 1, 1, Category::Activation, Arithmetic | IsElementwise, prepareUnary<Unary::Softplus>},
        {"Softsign", 1, 1, Category::Activation, Arithmetic | IsElementwise, prepareUnary<Unary::Softsign>},
        {"SwiGLU", 28, 2, Category::Activation, Arithmetic, prepareSwiGlu},
        {"Swish", 24, 1, Category::Activation, Arithmetic | IsElementwise, prepareSwish},
        {"Tanh", 1, 1, Category::Activation, Arithmetic | IsElementwise | IsSaturating, prepareUnary<Unary::Tanh>},
        {"ThresholdedRelu", 10, 1, Category::Activation, Arithmetic | IsElementwise, prepareThresholdedRelu},
        // Experimental operators that ONNX removed at opset 10, and that ONNX Runtime still runs.
        {"Affine", 1, 1, Category::Math, Arithmetic | IsElementwise, prepareAffine},
        {"ImageScaler", 1, 1, Category::Math, Arithmetic, prepareImageScaler},
        {"ParametricSoftplus", 1, 1, Category::Activation, Arithmetic | IsElementwise,
         prepareScaledActivation<Unary::Softplus>},
        {"Scale", 1, 1, Category::Math, Arithmetic | IsElementwise, prepareScale},
        {"ScaledTanh", 1, 1, Category::Activation, Arithmetic | IsElementwise, prepareScaledActivation<Unary::Tanh>},
    };
}

}  // namespace opscope::ops
