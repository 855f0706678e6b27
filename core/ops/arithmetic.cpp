#include "core/ops/pointwise.h"
#include "core/ops/registry.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"

namespace opscope::ops {
namespace {

using kernels::Binary;
using kernels::Bitwise;
using kernels::Comparison;
using BinaryFunction = std::function<Tensor(const Tensor&, const Tensor&)>;

/// Before opset 7, the attribute `axis` aligns B with A from that axis instead of at the trailing axes.
OpKernel makeBroadcastKernel(Attributes& attributes, BinaryFunction function, const FusionAppender& appender = {}) {
    std::optional<Index> axis;
    if (attributes.getOpset() < 7) {
        axis = attributes.find<Index>("axis");
        if (!attributes.getBool("broadcast")) axis.reset();
    }
    const auto run = [axis, kernel = std::move(function)](OpContext& context) {
        const Tensor left = context.getInput(0);
        const Tensor right = context.getInput(1);
        if (!axis) return kernel(left, right);
        const Index trailingAxisCount = left.rank() - resolveAxis(*axis, left.rank()) - right.rank();
        if (trailingAxisCount < 0)
            fail("B {} cannot be broadcast to A {} from axis {}", describe(right), describe(left), *axis);
        return kernel(left, kernels::reshape(right, right.shape() + Shape::makeFilled(trailingAxisCount, 1)));
    };
    return {run, axis ? FusionAppender() : appender};
}

template <auto Kernel, auto Function>
OpKernel prepareLogical(Attributes& attributes) {
    return makeBroadcastKernel(attributes,
                               [](const Tensor& left, const Tensor& right) { return Kernel(Function, left, right); });
}

template <Binary Function>
OpKernel prepareArithmetic(Attributes& attributes) {
    return makeBroadcastKernel(attributes, std::bind_front(kernels::binary, Function), appendBinary<Function>);
}

OpKernel preparePow(Attributes& attributes) {
    return makeBroadcastKernel(attributes, kernels::power, [](FusedElementwise& fusion, const InputSlots& inputs) {
        const Tensor exponent = fusion.getTensor(inputs[1]);
        const std::optional<kernels::Unary> function =
            exponent && exponent.rank() == 0 ? kernels::findUnaryForExponent(exponent) : std::nullopt;
        return function ? fusion.unary(*function, inputs[0]) : FusedElementwise::noSlot;
    });
}

OpKernel prepareMod(Attributes& attributes) {
    const bool isTruncated = attributes.getBool("fmod");
    return
        [=](OpContext& context) { return kernels::remainder(context.getInput(0), context.getInput(1), isTruncated); };
}

OpKernel prepareBitShift(Attributes& attributes) {
    attributes.require<std::string>("direction");
    const Bitwise shift =
        attributes.getEnum<bool>("direction", {"LEFT", "RIGHT"}) ? Bitwise::ShiftRight : Bitwise::ShiftLeft;
    return [=](OpContext& context) { return kernels::bitwise(shift, context.getInput(0), context.getInput(1)); };
}

template <Binary Function>
Tensor reduceInputs(OpContext& context) {
    Tensor result = context.getInput(0);
    for (Index index = 1; index < context.getInputCount(); ++index)
        result = kernels::binary(Function, result, context.getInput(index));
    return result;
}

template <Binary Function>
OpKernel prepareVariadic(Attributes& /*attributes*/) {
    return {reduceInputs<Function>, appendBinary<Function>};
}

Tensor computeMean(OpContext& context) {
    const Tensor sum = reduceInputs<Binary::Add>(context);
    return sum / static_cast<double>(context.getInputCount());
}

OpKernel prepareWhere(Attributes& /*attributes*/) {
    return {[](OpContext& context) {
                return kernels::where(context.getInput(0), context.getInput(1), context.getInput(2));
            },
            [](FusedElementwise& fusion, const InputSlots& inputs) {
                return fusion.select(inputs[0], inputs[1], inputs[2]);
            }};
}

}  // namespace

OperatorDefs getArithmeticOperators() {
    using kernels::bitwise;
    using kernels::compare;
    return {
        {"Add", 1, 2, Category::Math, Arithmetic | IsElementwise, prepareArithmetic<Binary::Add>},
        {"And", 1, 2, Category::Math, AcceptsStrides | IsElementwise, prepareLogical<bitwise, Bitwise::And>},
        {"BitShift", 11, 2, Category::Math, AcceptsStrides | IsElementwise, prepareBitShift},
        {"BitwiseAnd", 18, 2, Category::Math, AcceptsStrides | IsElementwise, prepareLogical<bitwise, Bitwise::And>},
        {"BitwiseOr", 18, 2, Category::Math, AcceptsStrides | IsElementwise, prepareLogical<bitwise, Bitwise::Or>},
        {"BitwiseXor", 18, 2, Category::Math, AcceptsStrides | IsElementwise, prepareLogical<bitwise, Bitwise::Xor>},
        {"Div", 1, 2, Category::Math, Arithmetic | IsElementwise, prepareArithmetic<Binary::Div>},
        {"Equal", 1, 2, Category::Math, Arithmetic | IsElementwise, prepareLogical<compare, Comparison::Equal>},
        {"Greater", 1, 2, Category::Math, Arithmetic | IsElementwise | IsSaturating,
         prepareLogical<compare, Comparison::Greater>},
        {"GreaterOrEqual", 12, 2, Category::Math, Arithmetic | IsElementwise,
         prepareLogical<compare, Comparison::GreaterOrEqual>},
        {"Less", 1, 2, Category::Math, Arithmetic | IsElementwise | IsSaturating,
         prepareLogical<compare, Comparison::Less>},
        {"LessOrEqual", 12, 2, Category::Math, Arithmetic | IsElementwise,
         prepareLogical<compare, Comparison::LessOrEqual>},
        {"Max", 1, unlimitedCount, Category::Math, Arithmetic | IsElementwise, prepareVariadic<Binary::Max>},
        {"Mean", 1, unlimitedCount, Category::Math, Arithmetic | IsElementwise, prepareFunction<computeMean>},
        {"Min", 1, unlimitedCount, Category::Math, Arithmetic | IsElementwise, prepareVariadic<Binary::Min>},
        {"Mod", 10, 2, Category::Math, Arithmetic | IsElementwise, prepareMod},
        {"Mul", 1, 2, Category::Math, Arithmetic | IsElementwise, prepareArithmetic<Binary::Mul>},
        {"Or", 1, 2, Category::Math, AcceptsStrides | IsElementwise, prepareLogical<bitwise, Bitwise::Or>},
        {"Pow", 1, 2, Category::Math, Arithmetic | IsElementwise, preparePow},
        {"Sub", 1, 2, Category::Math, Arithmetic | IsElementwise, prepareArithmetic<Binary::Sub>},
        {"Sum", 1, unlimitedCount, Category::Math, Arithmetic | IsElementwise, prepareVariadic<Binary::Add>},
        {"Where", 9, 3, Category::Math, AcceptsStrides | IsElementwise, prepareWhere},
        {"Xor", 1, 2, Category::Math, AcceptsStrides | IsElementwise, prepareLogical<bitwise, Bitwise::Xor>},
    };
}

}  // namespace opscope::ops
