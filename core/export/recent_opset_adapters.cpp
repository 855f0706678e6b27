// A type or an attribute that an older opset lacks needs no adapter here, since the schema check rejects it.

#include <cmath>
#include <numbers>

#include "core/export/opset_adapters.h"
#include "core/ops/mvn_options.h"
#include "core/ops/standalone_op.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::rewrite {
namespace {

constexpr float oldHammingAlpha = 25.0 / 46;
constexpr float oldHammingBeta = 21.0 / 46;

Term emitSwish(const RewriteContext& context) {
    const Term x = widenNarrowFloat(context.getInput(0));
    return x * sigmoid(x * double{context.getAttributes().getFloat("alpha", 1)});
}

Terms decomposeSwish(const RewriteContext& context) {
    return {restoreElementType(emitSwish(context), context.getInput(0))};
}

Terms decomposeSwiGlu(const RewriteContext& context) {
    return {restoreElementType(emitSwish(context) * widenNarrowFloat(context.getInput(1)), context.getInput(0))};
}

Terms decomposeGeGlu(const RewriteContext& context) {
    const Term gate = emit("Gelu", {widenNarrowFloat(context.getInput(0))},
                           {{"approximate", context.getAttributes().getString("approximate", "none")}});
    return {restoreElementType(gate * widenNarrowFloat(context.getInput(1)), context.getInput(0))};
}

/// Kahan's method: dividing by the logarithm cancels the rounding error of the exponential.
Terms decomposeExpm1(const RewriteContext& context) {
    const Term x = widenNarrowFloat(context.getInput(0));
    const Term power = exp(x);
    const Term nearZero = where(equal(power, 1), x, (power - 1) * (x / log(power)));
    return {restoreElementType(where(abs(x) < 1, nearZero, power - 1), context.getInput(0))};
}

/// The factor cancels the rounding error of 1 + x.
Terms decomposeLog1p(const RewriteContext& context) {
    const Term x = widenNarrowFloat(context.getInput(0));
    const Term sum = x + 1;
    const Term nearZero = where(equal(sum, 1), x, log(sum) * (x / (sum - 1)));
    return {restoreElementType(where(abs(x) < 1, nearZero, log(sum)), context.getInput(0))};
}

Terms decomposeCeluUnlessFloat32(const RewriteContext& context) {
    const Term x = context.getInput(0);
    if (x.getElementType() == ElementType::Float32) return {};
    return {restoreElementType(emitCelu(widenNarrowFloat(x), context.getAttributes().getFloat("alpha", 1)), x)};
}

/// Before opset 28, floats need fmod=1.
Terms decomposeFlooredFloatMod(const RewriteContext& context) {
    if (context.getAttributes().getBool("fmod") || isInteger(context.getInput(0).getElementType())) return {};
    const Term divisor = widenNarrowFloat(context.getInput(1));
    // A zero result also takes the divisor's sign.
    const Term sign = where(divisor < 0, castLike(divisor, -1), 1);
    return {restoreElementType(abs(widenNarrowFloat(context.getInput(0)) % divisor) * sign, context.getInput(0))};
}

Terms decomposeCrdSpaceToDepth(const RewriteContext& context) {
    if (context.getAttributes().getString("mode", "DCR") == "DCR") return {};
    const Index blockSize = context.getAttributes().getInt("blocksize", 1);
    const Term x = context.getInput(0);
    const Term height = emitDim(x, 2) / blockSize;
    const Term width = emitDim(x, 3) / blockSize;
    const Term blocks = transpose(reshape(x, {0, 0, height, blockSize, width, blockSize}), {0, 1, 3, 5, 2, 4});
    return {reshape(
        blocks, {0, emitDim(x, 1) * checkedMultiply(blockSize, blockSize, "the square of blocksize"), height, width})};
}

Terms decomposeGemmUnlessMatrix(const RewriteContext& context) {
    ops::Attributes attributes = context.getAttributes();
    Term a = context.getInput(0);
    if (a.getInfo().shape && a.getRank() == 2) return {};
    const float alpha = attributes.getFloat("alpha", 1);
    const float beta = attributes.getFloat("beta", 1);
    if (isInteger(a.getElementType()) && (alpha != std::trunc(alpha) || beta != std::trunc(beta)))
        fail("Gemm before opset 29 needs a rank-2 A, and MatMul cannot apply alpha {} and beta {} to integers", alpha,
             beta);
    if (attributes.getBool("transA") && a.getRank() > 1) a = moveAxis(a, -1, -2);
    const Term b = attributes.getBool("transB") ? transpose(context.getInput(1), {1, 0}) : context.getInput(1);
    Term result = emit("MatMul", {widenNarrowFloat(a), widenNarrowFloat(b)}) * double{alpha};
    if (context.getInput(2) && beta != 0) result = result + widenNarrowFloat(context.getInput(2)) * double{beta};
    return {restoreElementType(result, context.getInput(0))};
}

Terms decomposeGroupedMatMul(const RewriteContext& context) {
    const Term groups = context.getInput(2);
    const Term weights =
        context.getAttributes().getBool("transB") ? transpose(context.getInput(1), {0, 2, 1}) : context.getInput(1);
    const Term rows = unsqueeze(widenNarrowFloat(context.getInput(0)), {1, 2});
    Term result = squeeze(emit("MatMul", {rows, widenNarrowFloat(gather(weights, groups))}), {2});
    if (context.getInput(3)) result = result + widenNarrowFloat(gather(context.getInput(3), groups));
    return {restoreElementType(result, context.getInput(0))};
}

Terms setOldHammingCoefficients(const RewriteContext& context) {
    context.setAttribute({"alpha", oldHammingAlpha});
    context.setAttribute({"beta", oldHammingBeta});
    return {};
}

Terms decomposeHammingUnlessOldCoefficients(const RewriteContext& context) {
    ops::Attributes attributes = context.getAttributes();
    const float alpha = attributes.getFloat("alpha", 0.54F);
    const float beta = attributes.getFloat("beta", 0.46F);
    if (alpha == oldHammingAlpha && beta == oldHammingBeta) {
        for (const char* name : {"alpha", "beta"}) context.eraseAttribute(name);
        return {};
    }
    const Term size = toScalar(castToInt64(context.getInput(0)));
    const Term period = cast(attributes.getBool("periodic", true) ? size : size - 1, ElementType::Float32);
    const Term angles = cast(range(size), ElementType::Float32) * (2 * std::numbers::pi / period);
    return {cast(double{alpha} - emit("Cos", {angles}) * double{beta},
                 attributes.getElementType("output_datatype", ElementType::Float32))};
}

Terms decomposeMvnWithEpsilon(const RewriteContext& context) {
    ops::Attributes attributes = context.getAttributes();
    const ops::MvnOptions options = ops::readMvnOptions(attributes);
    if (options.epsilon != ops::MvnOptions::defaultEpsilon || options.axes.empty())
        return {emitMeanVarianceNormalization(context)};
    // ONNX's checker rejects the older function body if it has to use the default.
    context.setAttribute({"axes", options.axes});
    return {};
}

Terms castIndicesToInt64(const RewriteContext& context) {
    context.setInput(1, castToInt64(context.getInput(1)));
    return {};
}

Terms rejectMeanReduction(const RewriteContext& context) {
    if (context.getAttributes().getString("reduction", "") == "mean")
        fail("{} before opset 29 does not support reduction \"mean\"", context.node.op);
    return {};
}

/// Older opsets have no such operator, but can store its result as a weight if the inputs are constant.
Terms foldConstantInputs(const RewriteContext& context) {
    const std::optional<Shape> shape = context.outputs.at(0).getStaticShape();
    std::vector<WeightPtr> weights;
    weights.reserve(context.node.inputs.size());
    for (std::size_t index = 0; index < context.node.inputs.size(); ++index)
        weights.push_back(context.getInput(index).getInfo().weight);
    if (!shape || std::ranges::count(weights, WeightPtr()) > 0) return {};
    const auto compute = [weights, operation = ops::StandaloneOp(context.node)] {
        std::vector<Tensor> inputs(weights.size());
        std::ranges::transform(weights, inputs.begin(), [](const WeightPtr& weight) { return weight->getTensor(); });
        return kernels::toContiguous(operation(inputs));
    };
    return {
        context.emitter.addConstant(std::make_shared<const Weight>(context.outputs[0].elementType, *shape, compute))};
}

}  // namespace

std::vector<OpsetAdapter> getRecentOpsetAdapters() {
    return {
        {"DequantizePacked Pack Unpack", 29, foldConstantInputs},
        {"Expm1", 29, decomposeExpm1},
        {"GatherND ScatterND", 29, castIndicesToInt64},
        {"GeGLU", 29, decomposeGeGlu},
        {"Gemm", 29, decomposeGemmUnlessMatrix},
        {"GroupedMatMul", 29, decomposeGroupedMatMul},
        {"HammingWindow", 29, decomposeHammingUnlessOldCoefficients, setOldHammingCoefficients},
        {"Log1p", 29, decomposeLog1p},
        {"MeanVarianceNormalization", 29, decomposeMvnWithEpsilon},
        {"ScatterElements ScatterND", 29, rejectMeanReduction},
        {"Celu", 28, decomposeCeluUnlessFloat32},
        {"Mod", 28, decomposeFlooredFloatMod},
        {"SpaceToDepth", 28, decomposeCrdSpaceToDepth},
        {"SwiGLU", 28, decomposeSwiGlu},
        {"Swish", 24, decomposeSwish},
    };
}

}  // namespace opscope::rewrite
