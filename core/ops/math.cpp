#include <cmath>

#include "core/ops/pointwise.h"
#include "core/ops/registry.h"
#include "kernels/elementwise/logic.h"

namespace opscope::ops {
namespace {

using kernels::Unary;

Tensor computeSign(OpContext& context) {
    return kernels::sign(context.getInput(0));
}

Tensor computeNot(OpContext& context) {
    return kernels::invert(context.getInput(0));
}

OpKernel prepareIsNaN(Attributes& /*attributes*/) {
    const auto run = [](OpContext& context) {
        const Tensor x = context.getInput(0);
        return kernels::invert(kernels::compare(kernels::Comparison::Equal, x, x));
    };
    return {run, [](FusedElementwise& fusion, const InputSlots& inputs) { return fusion.isNaN(inputs[0]); }};
}

OpKernel prepareIsInf(Attributes& attributes) {
    const bool detectsNegative = attributes.getBool("detect_negative", true);
    const bool detectsPositive = attributes.getBool("detect_positive", true);
    return [=](OpContext& context) {
        return kernels::mapFloatPredicate(context.getInput(0), [&](double x) {
            return std::isinf(x) && (x < 0 ? detectsNegative : detectsPositive);
        });
    };
}

}  // namespace

OperatorDefs getMathOperators() {
    return {
        {"Abs", 1, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Abs>},
        {"Acos", 7, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Acos>},
        {"Acosh", 9, 1, Category::Math, Arithmetic | IsElementwise, prepareFunction<computeInDouble<std::acosh>>},
        {"Asin", 7, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Asin>},
        {"Asinh", 9, 1, Category::Math, Arithmetic | IsElementwise, prepareFunction<computeInDouble<std::asinh>>},
        {"Atan", 7, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Atan>},
        {"Atanh", 9, 1, Category::Math, Arithmetic | IsElementwise, prepareFunction<computeInDouble<std::atanh>>},
        {"BitwiseNot", 18, 1, Category::Math, AcceptsStrides | IsElementwise, prepareFunction<computeNot>},
        {"Ceil", 1, 1, Category::Math, Arithmetic | IsElementwise | IsSaturating, prepareUnary<Unary::Ceil>},
        {"Cos", 7, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Cos>},
        {"Cosh", 9, 1, Category::Math, Arithmetic | IsElementwise, prepareFunction<computeInDouble<std::cosh>>},
        {"Erf", 9, 1, Category::Activation, Arithmetic | IsElementwise, prepareUnary<Unary::Erf>},
        {"Exp", 1, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Exp>},
        {"Expm1", 29, 1, Category::Math, Arithmetic | IsElementwise, prepareFunction<computeInDouble<std::expm1>>},
        {"Floor", 1, 1, Category::Math, Arithmetic | IsElementwise | IsSaturating, prepareUnary<Unary::Floor>},
        {"IsInf", 10, 1, Category::Math, Arithmetic | IsElementwise, prepareIsInf},
        {"IsNaN", 9, 1, Category::Math, Arithmetic | IsElementwise, prepareIsNaN},
        {"Log", 1, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Log>},
        {"Log1p", 29, 1, Category::Math, Arithmetic | IsElementwise, prepareFunction<computeInDouble<std::log1p>>},
        {"Neg", 1, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Neg>},
        {"Not", 1, 1, Category::Math, AcceptsStrides | IsElementwise, prepareFunction<computeNot>},
        {"Reciprocal", 1, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Reciprocal>},
        {"Round", 11, 1, Category::Math, Arithmetic | IsElementwise | IsSaturating, prepareUnary<Unary::Round>},
        {"Sign", 9, 1, Category::Math, Arithmetic | IsElementwise | IsSaturating, prepareFunction<computeSign>},
        {"Sin", 7, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Sin>},
        {"Sinh", 9, 1, Category::Math, Arithmetic | IsElementwise, prepareFunction<computeInDouble<std::sinh>>},
        {"Sqrt", 1, 1, Category::Math, Arithmetic | IsElementwise, prepareUnary<Unary::Sqrt>},
        {"Tan", 7, 1, Category::Math, Arithmetic | IsElementwise, prepareFunction<computeInDouble<std::tan>>},
    };
}

}  // namespace opscope::ops
