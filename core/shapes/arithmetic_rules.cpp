#include <cmath>

#include "core/graph/graph_resolver.h"
#include "core/shapes/inference_context.h"
#include "kernels/base/cast.h"

namespace opscope::shapes {
namespace {

using enum ElementType;

void inferSameShape(InferenceContext& context) {
    context.setShape(context.getShape(0));
}

void inferIdentity(InferenceContext& context) {
    context.outputs[0] = context.getInput(0);
}

void inferDropout(InferenceContext& context) {
    if (context.attributes.getOpset() >= 10) context.setElementType(Bool, 1);
    for (const std::size_t output : {0, 1}) context.setShape(context.getShape(0), output);
}

void inferBroadcast(InferenceContext& context) {
    SymbolicShape dims = context.getShape(0);
    // Before opset 7, the second input is aligned with the first at `axis`.
    for (Index input = 1; input < context.getInputCount() && context.attributes.getOpset() >= 7; ++input)
        dims = context.broadcast(dims, context.getShape(input));
    context.setShape(std::move(dims));
}

/// Infers the broadcast shape, and propagates symbolic elements through `combine`.
template <typename Combine>
void inferElementwise(InferenceContext& context, Combine combine) {
    inferBroadcast(context);
    if (!context.outputs[0].isSmall()) return;
    const Index elementCount = computeProduct(context.outputs[0].shape.value_or(SymbolicShape{})).getValueOr(0);
    std::vector<SymbolicShape> operands;
    for (Index input = 0; input < context.getInputCount(); ++input) {
        std::optional<SymbolicShape> elements = context.getInput(input).getElements();
        if (!elements || (elements->size() != 1 && std::ssize(*elements) != elementCount)) return;
        operands.push_back(std::move(*elements));
    }
    SymbolicShape results;
    for (Index index = 0; index < elementCount; ++index) {
        SymbolicShape arguments;
        for (const SymbolicShape& operand : operands) arguments.push_back(operand[operand.size() == 1 ? 0 : index]);
        results.push_back(combine(arguments));
    }
    context.setElements(std::move(results));
}

template <typename Operator>
void inferArithmetic(InferenceContext& context) {
    inferElementwise(context, [](const SymbolicShape& operands) { return Operator{}(operands.at(0), operands.at(1)); });
}

/// ONNX rounds toward zero, whereas SymbolicDim rounds down.
void inferDiv(InferenceContext& context) {
    inferElementwise(context, [&](const SymbolicShape& operands) {
        SymbolicDim quotient = operands.at(0) / operands.at(1);
        if (operands[0].isNonNegative() && operands[1].isNonNegative()) return quotient;
        return operands[0].isStatic() ? SymbolicDim() : context.assumeDim(quotient);
    });
}

void inferMod(InferenceContext& context) {
    inferElementwise(context, [](const SymbolicShape& operands) {
        const bool isNonNegative = operands.at(0).isNonNegative() && operands.at(1).isNonNegative();
        return isNonNegative ? operands[0] - operands[0] / operands[1] * operands[1] : SymbolicDim();
    });
}

/// Returns 1 if `lhs < rhs` is provably true, 0 if it is provably false, and otherwise an unknown dimension.
SymbolicDim evaluateLess(const SymbolicDim& lhs, const SymbolicDim& rhs) {
    if ((rhs - lhs - 1).isNonNegative()) return 1;
    return (lhs - rhs).isNonNegative() ? 0 : SymbolicDim();
}

template <bool IsSwapped, bool IsInverted>
void inferComparison(InferenceContext& context) {
    inferElementwise(context, [](const SymbolicShape& operands) {
        const SymbolicDim less = evaluateLess(operands.at(IsSwapped ? 1 : 0), operands.at(IsSwapped ? 0 : 1));
        return IsInverted ? 1 - less : less;
    });
}

void inferEqual(InferenceContext& context) {
    inferElementwise(context, [](const SymbolicShape& operands) -> SymbolicDim {
        if (operands.at(0).equals(operands.at(1))) return 1;
        return evaluateLess(operands[0], operands[1]).is(1) || evaluateLess(operands[1], operands[0]).is(1)
                   ? 0
                   : SymbolicDim();
    });
}

template <bool IsMaximum>
void inferMinMax(InferenceContext& context) {
    inferElementwise(context, [](const SymbolicShape& operands) -> SymbolicDim {
        if (operands.size() != 2) return {};
        if ((operands[0] - operands[1]).isNonNegative()) return operands[IsMaximum ? 0 : 1];
        return (operands[1] - operands[0]).isNonNegative() ? operands[IsMaximum ? 1 : 0] : SymbolicDim();
    });
}

void inferWhere(InferenceContext& context) {
    context.setElementType(context.getInput(1).elementType);
    inferElementwise(context, [](const SymbolicShape& operands) {
        if (operands.at(0).is(0)) return operands.at(2);
        return operands[0].is(1) || operands.at(1).equals(operands.at(2)) ? operands.at(1) : SymbolicDim();
    });
}

void inferNeg(InferenceContext& context) {
    inferElementwise(context, [](const SymbolicShape& operands) { return operands[0] * -1; });
}

void inferCastTo(InferenceContext& context, ElementType elementType) {
    context.setElementType(elementType);
    inferSameShape(context);
    if (elementType == Int32 || elementType == Int64) context.setElements(context.getInput(0).symbolicElements);
}

void inferCast(InferenceContext& context) {
    context.setElementType(Undefined);
    inferCastTo(context, context.attributes.getElementType("to", Undefined));
}

void inferCastLike(InferenceContext& context) {
    inferCastTo(context, context.getInput(1).elementType);
}

void inferQuantizeLinear(InferenceContext& context) {
    context.setElementType(context.hasInput(2) ? context.getInput(2).elementType
                                               : context.attributes.getElementType("output_dtype", UInt8));
    inferSameShape(context);
}

void inferDequantizeLinear(InferenceContext& context) {
    context.setElementType(context.attributes.getElementType("output_dtype", context.getInput(1).elementType));
    inferSameShape(context);
}

void inferDynamicQuantizeLinear(InferenceContext& context) {
    context.setElementType(Float32, 1);
    for (const std::size_t output : {1, 2}) context.setShape({}, output);
    inferSameShape(context);
}

void inferQLinearBinary(InferenceContext& context) {
    context.setShape(context.broadcast(context.getShape(0), context.getShape(3)));
}

void setReducedShape(InferenceContext& context, const Shape& axes) {
    const bool keepsAxes = context.attributes.getBool("keepdims", true);
    SymbolicShape dims;
    for (Index axis = 0; axis < context.getRank(0); ++axis)
        if (keepsAxes || !axes.contains(axis)) dims.push_back(axes.contains(axis) ? 1 : context.getDim(0, axis));
    context.setShape(std::move(dims));
}

void inferReduce(InferenceContext& context) {
    const Index rank = context.getRank(0);
    if (context.attributes.getBool("keepdims", true))
        context.setShape(SymbolicShape(rank));
    else if (context.hasInput(1) && !context.getElements(1).empty() && std::ssize(context.getElements(1)) <= rank)
        context.setShape(SymbolicShape(rank - context.getElements(1).size()));
    const std::vector<Index> axes = context.getStaticList(1, "axes");
    const bool reducesAllAxes = axes.empty() && !context.attributes.getBool("noop_with_empty_axes");
    setReducedShape(context, reducesAllAxes ? Shape::makeAxes(rank) : resolveAxes(axes, rank));
}

void inferReduceProd(InferenceContext& context) {
    inferReduce(context);
    if (const auto& elements = context.getInput(0).symbolicElements)
        context.setElements(SymbolicShape{computeProduct(*elements)});
}

void inferArgMinMax(InferenceContext& context) {
    setReducedShape(context, {context.getAxis(0, context.getRank(0))});
}

void inferTopK(InferenceContext& context) {
    context.setElementType(Int64, 1);
    SymbolicShape dims = context.getShape(0);
    dims[context.getAxis(-1, context.getRank(0))] =
        context.hasInput(1) ? context.getElements(1).at(0) : context.attributes.getInt("k", -1);
    for (const std::size_t output : {0, 1}) context.setShape(dims, output);
}

void inferConstant(InferenceContext& context) {
    if (const WeightPtr weight = toConstantWeight(context.getNode().attributes.at(0).value))
        context.outputs[0] = SymbolicInfo::fromWeight(weight);
}

void inferConstantOfShape(InferenceContext& context) {
    const std::optional<WeightPtr> value = context.attributes.find<WeightPtr>("value");
    context.setElementType(value ? (*value)->getType() : Float32);
    context.setShape(context.getElements(0));
}

void inferRandomLike(InferenceContext& context) {
    context.setElementType(context.attributes.getElementType("dtype", context.getInput(0).elementType));
    inferSameShape(context);
}

void inferRange(InferenceContext& context) {
    context.setShape({SymbolicDim()});
    if (isFloat(context.getInput(0).elementType)) {
        const auto getScalar = [&](Index input) {
            if (!context.getInput(input).getConstant()) throw InsufficientInfo{};
            return kernels::toDoubles(context.getInput(input).getConstant()).at(0);
        };
        // A count that is not an integer may depend on how the quotient is rounded.
        const double count = (getScalar(1) - getScalar(0)) / getScalar(2);
        if (count >= 0 && count < 0x1p24 && count == std::floor(count)) context.setShape({static_cast<Index>(count)});
        return;
    }
    const SymbolicDim step = context.getElements(2).at(0);
    const SymbolicDim sign = step.getValueOr(0) < 0 ? -1 : 1;
    if (!step.isStatic()) return;
    const SymbolicDim count =
        ((context.getElements(1).at(0) - context.getElements(0).at(0) + step) * sign - 1) / (step * sign);
    context.setShape({count.isStatic()        ? std::max<Index>(count.getValueOr(0), 0)
                      : count.isNonNegative() ? count
                                              : context.assumeDim(count)});
}

void inferNonZero(InferenceContext& context) {
    context.setShape({context.getInput(0).shape ? context.getRank(0) : SymbolicDim(), SymbolicDim()});
}

void inferCompress(InferenceContext& context) {
    const bool hasAxis = context.attributes.findValue("axis") != nullptr;
    SymbolicShape dims = hasAxis ? context.getShape(0) : SymbolicShape(1);
    dims[context.getAxis(0, std::ssize(dims))] = {};
    context.setShape(std::move(dims));
}

void inferNms(InferenceContext& context) {
    context.setShape({SymbolicDim(), 3});
}

}  // namespace

ShapeRules getArithmeticRules() {
    return {
        {"Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Celu Clip Cos Cosh CumProd CumSum Elu Erf Exp Floor "
         "Gelu "
         "HardSigmoid HardSwish Hardmax InstanceNormalization GroupNormalization LeakyRelu Log LogSoftmax "
         "LpNormalization LRN MeanVarianceNormalization Mish Not PRelu Reciprocal Relu ReverseSequence "
         "RMSNormalization "
         "RotaryEmbedding Round Scatter ScatterElements ScatterND Selu Shrink Sigmoid Sign "
         "SimplifiedLayerNormalization "
         "Sin Sinh Softmax Softplus Softsign Sqrt Swish Tan Tanh TensorScatter ThresholdedRelu Trilu "
         "com.microsoft.BiasGelu com.microsoft.FastGelu com.microsoft.Gelu com.microsoft.QuickGelu "
         "com.microsoft.RotaryEmbedding com.microsoft.QLinearLeakyRelu com.microsoft.QLinearSigmoid "
         "com.microsoft.QLinearSoftmax",
         inferSameShape},
        {"Affine Expm1 GeGLU ImageScaler Log1p LogCumSumExp MemcpyFromHost MemcpyToHost ParametricSoftplus Scale "
         "ScaledTanh SwiGLU",
         inferSameShape},
        {"IsInf IsNaN", inferSameShape, Bool},
        {"Identity", inferIdentity},
        {"Dropout", inferDropout},
        {"And BitShift BitwiseAnd BitwiseOr BitwiseXor Mean Or Pow Sum Xor", inferBroadcast},
        {"Add", inferArithmetic<std::plus<>>},
        {"Sub", inferArithmetic<std::minus<>>},
        {"Mul", inferArithmetic<std::multiplies<>>},
        {"Div", inferDiv},
        {"Mod", inferMod},
        {"Max", inferMinMax<true>},
        {"Min", inferMinMax<false>},
        {"Neg", inferNeg},
        {"Equal", inferEqual, Bool},
        {"Less", inferComparison<false, false>, Bool},
        {"Greater", inferComparison<true, false>, Bool},
        {"GreaterOrEqual", inferComparison<false, true>, Bool},
        {"LessOrEqual", inferComparison<true, true>, Bool},
        {"Where", inferWhere},
        {"Cast", inferCast},
        {"CastLike", inferCastLike},
        {"QuantizeLinear com.microsoft.QuantizeLinear", inferQuantizeLinear},
        {"DequantizeLinear com.microsoft.DequantizeLinear", inferDequantizeLinear},
        {"DynamicQuantizeLinear", inferDynamicQuantizeLinear, UInt8},
        {"com.microsoft.QLinearAdd com.microsoft.QLinearMul", inferQLinearBinary},
        {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceSum ReduceSumSquare",
         inferReduce},
        {"ReduceProd", inferReduceProd},
        {"ArgMax ArgMin", inferArgMinMax, Int64},
        {"TopK", inferTopK},
        {"Constant", inferConstant},
        {"ConstantOfShape", inferConstantOfShape},
        {"Bernoulli EyeLike RandomNormalLike RandomUniformLike", inferRandomLike},
        {"Range", inferRange},
        {"NonZero", inferNonZero, Int64},
        {"Compress", inferCompress},
        {"NonMaxSuppression", inferNms, Int64},
    };
}

}  // namespace opscope::shapes
