#include <cmath>
#include <numbers>

#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

Term lowerFloatUnary(LoweringContext& context) {
    return emit(context.getVariant(), {getFloatInput(context)});
}

Term lowerCeilOrFloor(LoweringContext& context) {
    return isFloat(context.getInput().getElementType()) ? lowerUnary(context) : context.getInput();
}

Term lowerTrunc(LoweringContext& context) {
    const Term x = context.getInput();
    return isFloat(x.getElementType()) ? where(x < 0, emit("Ceil", {x}), floor(x)) : x;
}

Term lowerRound(LoweringContext& context) {
    if (!isFloat(context.getInput().getElementType())) return context.getInput();
    const Index decimals = context.getInt("decimals", 0);
    const double factor = std::pow(10.0, std::abs(static_cast<double>(decimals)));
    const Term x = decimals < 0 ? context.getInput() / factor : context.getInput() * factor;
    const Term rounded = context.getPirVersion() >= 2 ? emit("Round", {x}) : roundHalfAwayFromZero(x);
    return decimals < 0 ? rounded * factor : rounded / factor;
}

Term lowerAbs(LoweringContext& context) {
    const Term x = context.getRealOrComplexInput();
    return context.isComplex() ? reduce("ReduceL2", x, {-1}) : abs(x);
}

// log1p and expm1 stay accurate near 0 by compensating for the rounding error of adding or subtracting 1.
Term lowerLog1p(LoweringContext& context) {
    const Term x = getFloatInput(context);
    const Term sum = x + 1;
    const Term rounded = sum - 1;
    return where(equal(rounded, 0), x, where(equal(rounded, x), log(sum), log(sum) * (x / rounded)));
}

Term lowerExpm1(LoweringContext& context) {
    const Term x = getFloatInput(context);
    const Term tanhHalf = emit("Tanh", {x * 0.5});
    return where(abs(x) < 1, tanhHalf * 2 / (1 - tanhHalf), exp(x) - 1);
}

Term lowerSoftplus(LoweringContext& context) {
    const Term x = context.getInput();
    const double beta = context.getFloat("beta", 1);
    const Term scaled = x * beta;
    return where(scaled > context.getFloat("threshold", 20), x, emit("Softplus", {scaled}) / beta);
}

Term lowerMish(LoweringContext& context) {
    const Term x = context.getInput();
    // At or above this value, tanh(x) and tanh(softplus(x)) both round to 1.
    constexpr double saturation = 20;
    const double threshold = context.getFloat("threshold", saturation);
    if (threshold >= saturation) return emit("Mish", {x});
    return x * emit("Tanh", {where(x > threshold, x, emit("Softplus", {x}))});
}

Term emitClip(Term x, const Operand& low, const Operand& high) {
    return emit("Clip", {x, castLike(x, low), castLike(x, high)});
}

Term lowerClip(LoweringContext& context) {
    const Term x = context.getInput();
    const auto getBound = [&](std::string_view name) {
        if (!context.hasInput(name) && !context.hasAttribute(name)) return Term();
        const Term bound =
            context.getScalarTerm(name, isFloat(x.getElementType()) ? x.getElementType() : ElementType::Float64, 0);
        if (isFloat(x.getElementType())) return bound;
        if (context.hasInput(name) && context.getInput(name).getElementType() == x.getElementType())
            return toScalar(context.getInput(name));
        // A missing bound is stored as a float outside the integer type's range.
        const double maxValue = x.getElementType() == ElementType::Int64 ? 0x1p63 - 1024 : 0x1p31 - 1;
        return cast(clamp(bound, -maxValue - 1, maxValue), x.getElementType());
    };
    return emit("Clip", {x, getBound("min"), getBound("max")});
}

Term lowerShrink(LoweringContext& context) {
    const Term x = context.getInput();
    const double threshold = context.getFloat("threshold", 0.5);
    return emit("Shrink", {x}, {{"lambd", threshold}, {"bias", context.getVariant() == "soft" ? threshold : 0}});
}

Term lowerPRelu(LoweringContext& context) {
    const Term x = context.getInput();
    const Term alpha = context.getInput("alpha");
    switch (context.getEnumIndex("mode", {"all", "channel", "element"})) {
        case 0: return emit("PRelu", {x, toScalar(alpha)});
        case 1: return emit("PRelu", {x, reshapeAlongAxis(alpha, context.isChannelsLast() ? -1 : 1, x.getRank())});
        default: return emit("PRelu", {x, reshape(alpha, emitShape(x, 1))});
    }
}

Term lowerSoftmax(LoweringContext& context) {
    const Term x = context.getInput();
    if (x.getRank() == 0) return toScalar(emit(context.getVariant(), {flatten(x)}));
    return emit(context.getVariant(), {x}, {{"axis", context.getInt("axis", -1)}});
}

Term lowerLogit(LoweringContext& context) {
    const double epsilon = context.getFloat("eps", 0);
    const Term x = epsilon > 0 ? emitClip(context.getInput(), epsilon, 1 - epsilon) : context.getInput();
    return log(x / (1 - x));
}

Term lowerDropout(LoweringContext& context) {
    const Term keepProbability =
        cast(1 - context.getScalarTerm("p", ElementType::Float32, 0.5), context.getInput().getElementType());
    return context.getEnumIndex("mode", {"downgrade_in_infer", "upscale_in_train"}) == 1
               ? context.getInput()
               : context.getInput() * keepProbability;
}

Term lowerFloatClassification(LoweringContext& context) {
    const Term x = getFloatInput(context);
    if (context.getVariant() == "nan") return emit("IsNaN", {x});
    const Term magnitude = abs(x);
    const double infinity = std::numeric_limits<double>::infinity();
    return context.getVariant() == "finite" ? magnitude < infinity : equal(magnitude, infinity);
}

Term lowerSwiGlu(LoweringContext& context) {
    const Terms operands =
        context.hasInput("y") ? Terms{context.getInput(), context.getInput("y")} : split(context.getInput(), -1, 2);
    return operands[0] * sigmoid(operands[0]) * operands[1];
}

}  // namespace

LoweringDefs getActivationLowerings() {
    constexpr std::string_view unary = "x > out";
    return {
        {"abs", "=", unary, lowerAbs},
        {"acos", "=", unary, lowerFloatUnary, "Acos"},
        {"acosh", "=", unary, lowerFloatUnary, "Acosh"},
        {"asin", "=", unary, lowerFloatUnary, "Asin"},
        {"asinh", "=", unary, lowerFloatUnary, "Asinh"},
        {"atan", "=", unary, lowerFloatUnary, "Atan"},
        {"atanh", "=", unary, lowerFloatUnary, "Atanh"},
        {"cos", "=", unary, lowerFloatUnary, "Cos"},
        {"cosh", "=", unary, lowerFloatUnary, "Cosh"},
        {"erf", "=", unary, lowerFloatUnary, "Erf"},
        {"exp", "=", unary, lowerFloatUnary, "Exp"},
        {"log", "=", unary, lowerFloatUnary, "Log"},
        {"reciprocal", "=", unary, lowerFloatUnary, "Reciprocal"},
        {"sigmoid", "=", unary, lowerFloatUnary, "Sigmoid"},
        {"sin", "=", unary, lowerFloatUnary, "Sin"},
        {"sinh", "=", unary, lowerFloatUnary, "Sinh"},
        {"softsign", "=", unary, lowerFloatUnary, "Softsign"},
        {"sqrt", "=", unary, lowerFloatUnary, "Sqrt"},
        {"tan", "=", unary, lowerFloatUnary, "Tan"},
        {"tanh", "=", unary, lowerFloatUnary, "Tanh"},
        {"relu", "=", unary, lowerUnary, "Relu"},
        {"sign", "=", unary, lowerUnary, "Sign"},
        {"hardswish", "hard_swish", unary, lowerUnary, "HardSwish"},
        {"ceil", "=", unary, lowerCeilOrFloor, "Ceil"},
        {"floor", "=", unary, lowerCeilOrFloor, "Floor"},
        {"round", "=", unary, lowerRound},
        {"trunc", "=", unary, lowerTrunc},
        {"expm1", "=", unary, lowerExpm1},
        {"log1p", "=", unary, lowerLog1p},
        {"log2", "=", unary, [](LoweringContext& context) { return log(getFloatInput(context)) / std::numbers::ln2; }},
        {"log10", "=", unary,
         [](LoweringContext& context) { return log(getFloatInput(context)) / std::numbers::ln10; }},
        {"logit", "=", unary, lowerLogit},
        {"rsqrt", "=", unary,
         [](LoweringContext& context) { return emit("Reciprocal", {sqrt(getFloatInput(context))}); }},
        {"square", "=", unary, [](LoweringContext& context) { return context.getInput() * context.getInput(); }},
        {"isfinite", "isfinite_v2", unary, lowerFloatClassification, "finite"},
        {"isinf", "isinf_v2", unary, lowerFloatClassification, "infinite"},
        {"isnan", "isnan_v2", unary, lowerFloatClassification, "nan"},
        {"relu6", "=", unary, [](LoweringContext& context) { return emitClip(context.getInput(), 0, 6); }},
        {"hardtanh", "brelu", unary,
         [](LoweringContext& context) {
             return emitClip(context.getInput(), context.getFloat("t_min", 0), context.getFloat("t_max", 24));
         }},
        {"clip", "=", "x min max > out", lowerClip},
        {"celu", "=", unary,
         [](LoweringContext& context) {
             return emit("Celu", {context.getInput()}, {{"alpha", context.getFloat("alpha", 1)}});
         }},
        {"elu", "=", unary,
         [](LoweringContext& context) {
             return emit("Elu", {context.getInput()}, {{"alpha", context.getFloat("alpha", 1)}});
         }},
        {"selu", "=", unary,
         [](LoweringContext& context) {
             return emit("Selu", {context.getInput()},
                         {{"alpha", context.getFloat("alpha", 1.6732632423543772)},
                          {"gamma", context.getFloat("scale", 1.0507009873554805)}});
         }},
        {"gelu", "=", unary,
         [](LoweringContext& context) {
             return emit("Gelu", {context.getInput()},
                         {{"approximate", context.getBool("approximate") ? "tanh" : "none"}});
         }},
        {"leaky_relu", "=", "x ; negative_slope|alpha > out",
         [](LoweringContext& context) {
             return emit("LeakyRelu", {context.getInput()}, {{"alpha", context.getFloat("negative_slope", 0.02)}});
         }},
        {"hardsigmoid", "hard_sigmoid", unary,
         [](LoweringContext& context) {
             return emit("HardSigmoid", {context.getInput()},
                         {{"alpha", context.getFloat("slope", 0.2)}, {"beta", context.getFloat("offset", 0.5)}});
         }},
        {"thresholded_relu", "=", unary,
         [](LoweringContext& context) {
             return where(context.getInput() > context.getFloat("threshold", 1), context.getInput(),
                          context.getFloat("value", 0));
         }},
        {"stanh", "=", unary,
         [](LoweringContext& context) {
             return emit("Tanh", {context.getInput() * context.getFloat("scale_a", 0.67)}) *
                    context.getFloat("scale_b", 1.7159);
         }},
        {"hardshrink", "hard_shrink", unary, lowerShrink, "hard"},
        {"softshrink", "=", "x ; threshold|lambda > out", lowerShrink, "soft"},
        {"tanh_shrink", "=", unary,
         [](LoweringContext& context) { return context.getInput() - emit("Tanh", {context.getInput()}); }},
        {"logsigmoid", "=", unary, [](LoweringContext& context) { return -emit("Softplus", {-context.getInput()}); }},
        {"silu swish", "=", unary,
         [](LoweringContext& context) { return context.getInput() * sigmoid(context.getInput()); }},
        {"swiglu", "", "x y > out", lowerSwiGlu},
        {"softplus", "=", unary, lowerSoftplus},
        {"mish", "=", "x ; threshold|lambda > out", lowerMish},
        {"prelu", "=", "x alpha > out", lowerPRelu},
        {"softmax", "=", unary, lowerSoftmax, "Softmax"},
        {"log_softmax", "=", unary, lowerSoftmax, "LogSoftmax"},
        {"dropout", "=", "x -seed p|dropout_prob ; mode|dropout_implementation > out", lowerDropout},
    };
}

}  // namespace opscope::paddle
