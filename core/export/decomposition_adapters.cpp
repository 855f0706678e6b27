#include <numbers>

#include "core/export/opset_adapters.h"
#include "core/ops/mvn_options.h"

namespace opscope::rewrite {
namespace {

Terms decomposeGelu(const RewriteContext& context) {
    const Term x = context.getInput(0);
    constexpr double cubicCoefficient = 0.044715;
    const Term erfTerm =
        context.getAttributes().getString("approximate", "none") == "tanh"
            ? emit("Tanh", {(x + x * x * x * cubicCoefficient) * (std::numbers::sqrt2 * std::numbers::inv_sqrtpi)})
            : emit("Erf", {x / std::numbers::sqrt2});
    return {x * (erfTerm + 1) * 0.5};
}

Terms decomposeMish(const RewriteContext& context) {
    return {context.getInput(0) * emit("Tanh", {emit("Softplus", {context.getInput(0)})})};
}

Terms decomposeHardSwish(const RewriteContext& context) {
    return {context.getInput(0) * emit("HardSigmoid", {context.getInput(0)}, {{"alpha", 1.0 / 6}, {"beta", 0.5}})};
}

Terms decomposeCelu(const RewriteContext& context) {
    return {emitCelu(context.getInput(0), context.getAttributes().getFloat("alpha", 1))};
}

Terms decomposeLayerNorm(const RewriteContext& context) {
    const Term x = context.getInput(0);
    const Shape normalizedAxes =
        Shape::makeAxes(x.getRank()).dropFront(resolveAxis(context.getAttributes().getInt("axis", -1), x.getRank()));
    const std::vector<Index> axes(normalizedAxes.begin(), normalizedAxes.end());
    const Term widened = widenNarrowFloat(x);
    const Term mean = reduce("ReduceMean", widened, axes, true);
    const Term centered = widened - mean;
    const Term standardDeviation = sqrt(reduce("ReduceMean", centered * centered, axes, true) +
                                        double{context.getAttributes().getFloat("epsilon", 1e-5F)});
    const Term scaled = cast(centered / standardDeviation, x.getElementType()) * context.getInput(1);
    return {context.getInput(2) ? scaled + context.getInput(2) : scaled, mean, 1 / standardDeviation};
}

Terms decomposeTrilu(const RewriteContext& context) {
    const Term x = context.getInput(0);
    const Term offsets = range(emitDim(x, -1)) - unsqueeze(range(emitDim(x, -2)), {1});
    const Operand diagonal = context.getInput(1) ? Operand(context.getInput(1)) : 0;
    return {where(context.getAttributes().getBool("upper", true) ? offsets < diagonal : offsets > diagonal, 0, x)};
}

Terms decomposeInclusiveComparison(const RewriteContext& context) {
    const Term x = context.getInput(0);
    const Term y = context.getInput(1);
    const bool isGreater = context.node.op == "GreaterOrEqual";
    if (!isFloat(x.getElementType())) return {~(isGreater ? x < y : x > y)};
    return {(isGreater ? x > y : x < y) | equal(x, y)};
}

Terms decomposeFloatEqual(const RewriteContext& context) {
    const Term x = context.getInput(0);
    const Term y = context.getInput(1);
    if (!isFloat(x.getElementType())) return {};
    return {~((x < y) | (x > y) | emit("IsNaN", {x}) | emit("IsNaN", {y}))};
}

Terms decomposeIntegerMinMax(const RewriteContext& context) {
    Term result = context.getInput(0);
    if (isFloat(result.getElementType()) || context.node.inputs.size() < 2) return {};
    for (std::size_t index = 1; index < context.node.inputs.size(); ++index)
        result = where(context.node.op == "Max" ? result < context.getInput(index) : result > context.getInput(index),
                       context.getInput(index), result);
    return {result};
}

Terms decomposeIntegerRelu(const RewriteContext& context) {
    return isFloat(context.getInput(0).getElementType()) ? Terms{} : Terms{maximum(context.getInput(0), 0)};
}

Terms decomposeClip(const RewriteContext& context) {
    Term x = context.getInput(0);
    const auto isNonConstant = [](Term bound) { return bound && !bound.getInfo().weight; };
    if (context.node.opset == 12 ? isFloat(x.getElementType())
                                 : !isNonConstant(context.getInput(1)) && !isNonConstant(context.getInput(2)))
        return {};
    if (context.getInput(1)) x = maximum(x, context.getInput(1));
    return {context.getInput(2) ? minimum(x, context.getInput(2)) : x};
}

/// Before opset 13, the operator flattens `axis` and all following axes into one.
Terms adaptSoftmaxToFlattened(const RewriteContext& context) {
    const Term x = context.getInput(0);
    const Index axis = resolveAxis(context.getAttributes().getInt("axis", -1), x.getRank());
    context.setAttribute({"axis", axis});
    if (axis == x.getRank() - 1) return {};
    return {moveAxis(emit(context.node.op, {moveAxis(x, axis, -1)}), -1, axis)};
}

Terms adaptSoftmaxToSingleAxis(const RewriteContext& context) {
    const Term x = context.getInput(0);
    const Index axis = resolveAxis(context.getAttributes().getInt("axis", 1), x.getRank());
    context.setAttribute({"axis", axis});
    if (axis == x.getRank() - 1) return {};
    return {reshape(context.emitter.emit(context.node.op, {emit("Flatten", {x}, {{"axis", axis}})})[0], emitShape(x))};
}

Terms decomposeShapeSlice(const RewriteContext& context) {
    const Index start = context.getAttributes().getInt("start", 0);
    const Index end = context.getAttributes().getInt("end", axisEnd);
    return start == 0 && end == axisEnd ? Terms{} : Terms{emitShape(context.getInput(0), start, end)};
}

Terms decomposeWrapPad(const RewriteContext& context) {
    if (context.getAttributes().getString("mode", "") != "wrap") return {};
    if (context.getInput(3)) fail("Pad before opset 19 does not support mode \"wrap\" with an \"axes\" input");
    Term x = context.getInput(0);
    for (Index axis = 0; axis < x.getRank(); ++axis) {
        const Term padBegin = selectIndex(context.getInput(1), 0, axis);
        const Term padEnd = selectIndex(context.getInput(1), 0, x.getRank() + axis);
        if (Operand(padBegin).isScalarEqualTo(0) && Operand(padEnd).isScalarEqualTo(0)) continue;
        // Negative pads crop first, and the rest wraps.
        const Term croppedLength = emitDim(x, axis) + minimum(padBegin, 0) + minimum(padEnd, 0);
        const Term offsets = range(emitDim(x, axis) + padBegin + padEnd) - maximum(padBegin, 0);
        x = gather(x, offsets % croppedLength - minimum(padBegin, 0), axis);
    }
    return {x};
}

Terms decomposeCrdDepthToSpace(const RewriteContext& context) {
    if (context.getAttributes().getString("mode", "") != "CRD") return {};
    const Term x = context.getInput(0);
    const Index blockSize = context.getAttributes().getInt("blocksize", 1);
    const Term blocks = transpose(reshape(x, {0, -1, blockSize, blockSize, emitShape(x, 2)}), {0, 1, 4, 2, 5, 3});
    return {reshape(blocks, {0, 0, emitShape(x, 2) * blockSize})};
}

Terms decomposeSmallestTopK(const RewriteContext& context) {
    context.eraseAttribute("sorted");
    if (context.getAttributes().getBool("largest", true)) return {};
    const auto [values, indices] =
        topK(-context.getInput(0), context.getInput(1), context.getAttributes().getInt("axis", -1));
    return {-values, indices};
}

Terms adaptNegativeGatherIndices(const RewriteContext& context) {
    const auto constantIndices = context.getInput(1).getConstantInts();
    if (!constantIndices || std::ranges::none_of(*constantIndices, [](Index index) { return index < 0; })) return {};
    const Term indices = castToInt64(context.getInput(1));
    context.setInput(1, indices + castToInt64(indices < 0) *
                                      emitDim(context.getInput(0), context.getAttributes().getInt("axis", 0)));
    return {};
}

Terms decomposeRound(const RewriteContext& context) {
    const Term x = context.getInput(0);
    const Term floored = floor(x);
    const Term isOdd = floored - floor(floored / 2) * 2 > 0.5;
    return {where((x - floored > 0.5) | (isOdd & ~(x - floored < 0.5)), floored + 1, floored)};
}

Terms decomposeRange(const RewriteContext& context) {
    const Term start = context.getInput(0);
    const Term step = context.getInput(2);
    const auto toFloat64 = [](Term x) { return cast(x, ElementType::Float64); };
    const Term count =
        castToInt64(maximum(emit("Ceil", {(toFloat64(context.getInput(1)) - toFloat64(start)) / toFloat64(step)}), 0));
    const Term indices = flatten(emit("NonZero", {full(context.emitter.addConstant(Tensor::scalar(true)), {count})}));
    return {cast(indices, start.getElementType()) * step + start};
}

}  // namespace

Term emitCelu(Term x, double alpha) {
    return emit("Elu", {x / alpha}) * alpha;
}

Term emitMeanVarianceNormalization(const RewriteContext& context) {
    ops::Attributes attributes = context.getAttributes();
    const ops::MvnOptions options = ops::readMvnOptions(attributes);
    const Term x = widenNarrowFloat(context.getInput(0));
    Term result = x - reduce("ReduceMean", x, options.axes, true);
    if (options.normalizesVariance)
        result = result / (sqrt(reduce("ReduceMean", result * result, options.axes, true)) + double{options.epsilon});
    return restoreElementType(result, context.getInput(0));
}

Term widenNarrowFloat(Term x) {
    return isNarrowFloat(x.getElementType()) ? cast(x, ElementType::Float32) : x;
}

Term restoreElementType(Term result, Term input) {
    return isNarrowFloat(input.getElementType()) ? cast(result, input.getElementType()) : result;
}

std::vector<OpsetAdapter> getDecompositionAdapters() {
    return {
        {"Gelu", 20, decomposeGelu},
        {"Pad", 19, decomposeWrapPad},
        {"Mish", 18, decomposeMish},
        {"LayerNormalization", 17, decomposeLayerNorm},
        {"Shape", 15, decomposeShapeSlice},
        {"HardSwish", 14, decomposeHardSwish},
        {"Trilu", 14, decomposeTrilu},
        {"Relu", 14, decomposeIntegerRelu},
        {"Hardmax LogSoftmax Softmax", 13, adaptSoftmaxToFlattened, adaptSoftmaxToSingleAxis},
        {"Celu", 12, decomposeCelu},
        {"GreaterOrEqual LessOrEqual", 12, decomposeInclusiveComparison},
        {"Max Min", 12, decomposeIntegerMinMax},
        {"Clip", 12, decomposeClip},
        {"Clip", 11, decomposeClip},
        {"Equal", 11, decomposeFloatEqual},
        {"DepthToSpace", 11, decomposeCrdDepthToSpace},
        {"TopK", 11, decomposeSmallestTopK},
        {"Gather", 11, adaptNegativeGatherIndices},
        {"Round", 11, decomposeRound},
        {"Range", 11, decomposeRange},
    };
}

}  // namespace opscope::rewrite
