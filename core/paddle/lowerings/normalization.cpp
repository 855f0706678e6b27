#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

Term getEpsilon(LoweringContext& context, Term x) {
    return context.getScalarTerm("epsilon", x.getElementType(), 1e-5);
}

/// Returns the operand `name`, or `defaultValue` for each channel if the operand is absent.
Term getChannelParameter(LoweringContext& context, std::string_view name, Term x, double defaultValue) {
    return context.hasInput(name) ? context.getInput(name) : full(castLike(x, defaultValue), {emitDim(x, 1)});
}

Term applyChannelAffine(LoweringContext& context, Term x) {
    const auto alignToChannels = [&](std::string_view name) {
        return reshapeAlongAxis(cast(context.getInput(name), x.getElementType()), 1, x.getRank());
    };
    const Term scaled = context.hasInput("scale") ? x * alignToChannels("scale") : x;
    return context.hasInput("bias") ? scaled + alignToChannels("bias") : scaled;
}

/// Sets the "mean" and "variance" outputs, computed over `axes`, if either is used.
void setMoments(LoweringContext& context, Term x, const std::vector<Index>& axes) {
    if (!context.isOutputUsed("mean") && !context.isOutputUsed("variance")) return;
    const Term centered = x - reduce("ReduceMean", x, axes, true);
    context.setOutput("mean", reduce("ReduceMean", x, axes));
    context.setOutput("variance", reduce("ReduceMean", centered * centered, axes));
}

Term lowerBatchNorm(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        Term mean = context.getInput("mean");
        Term variance = context.getInput("variance");
        if (context.getBool("trainable_statistics") && !context.getBool("use_global_stats")) {
            const Shape nonChannelAxes = getComplementAxes({1}, x.getRank());
            const std::vector<Index> axes(nonChannelAxes.begin(), nonChannelAxes.end());
            const Term centered = x - reduce("ReduceMean", x, axes, true);
            mean = reduce("ReduceMean", x, axes);
            variance = reduce("ReduceMean", centered * centered, axes);
        }
        return emit("BatchNormalization",
                    {x, getChannelParameter(context, "scale", x, 1), getChannelParameter(context, "bias", x, 0), mean,
                     variance},
                    {{"epsilon", context.getFloat("epsilon", 1e-5)}});
    });
}

Term lowerLayerNorm(LoweringContext& context) {
    const Term x = context.getInput();
    const Index firstAxis = resolveAxis(context.getInt("begin_norm_axis", 1), x.getRank());
    const auto reshapeParameter = [&](std::string_view name) {
        const Term parameter = cast(context.getInput(name), x.getElementType());
        return firstAxis == x.getRank() - 1 ? flatten(parameter) : reshape(parameter, emitShape(x, firstAxis));
    };
    const Shape axes = Shape::makeAxes(x.getRank()).dropFront(firstAxis);
    setMoments(context, x, {axes.begin(), axes.end()});
    return emit(
        "LayerNormalization",
        {x, context.hasInput("scale") ? reshapeParameter("scale") : full(castLike(x, 1), emitShape(x, firstAxis)),
         context.hasInput("bias") ? reshapeParameter("bias") : Term()},
        {{"axis", firstAxis}, {"epsilon", context.getFloat("epsilon", 1e-5)}});
}

Term lowerInstanceNorm(LoweringContext& context) {
    const Term x = context.getInput();
    const Term y = emit("InstanceNormalization",
                        {appendUnitAxes(x, 3 - x.getRank()), getChannelParameter(context, "scale", x, 1),
                         getChannelParameter(context, "bias", x, 0)},
                        {{"epsilon", context.getFloat("epsilon", 1e-5)}});
    return x.getRank() == 2 ? squeeze(y, {2}) : y;
}

Term lowerGroupNorm(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        const Index groupCount = context.getInt("groups", 1);
        const Term groups = reshape(x, {0, groupCount, -1});
        setMoments(context, groups, {2});
        const Term y = emit("InstanceNormalization",
                            {groups, full(castLike(x, 1), {groupCount}), full(castLike(x, 0), {groupCount})},
                            {{"epsilon", context.getFloat("epsilon", 1e-5)}});
        return applyChannelAffine(context, reshape(y, emitShape(x)));
    });
}

Term lowerDataNorm(LoweringContext& context) {
    if (context.getInt("slot_dim", -1) > 0) fail("slot_dim = {} is not supported", context.getInt("slot_dim", -1));
    const Term means = context.getInput("batch_sum") / context.getInput("batch_size");
    const Term scales = sqrt(context.getInput("batch_size") / context.getInput("batch_square_sum"));
    if (context.isOutputUsed("means")) context.setOutput("means", means);
    if (context.isOutputUsed("scales")) context.setOutput("scales", scales);
    const Term weight = context.getOptionalInput("scale_w");
    const Term bias = context.getOptionalInput("bias");
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        const auto alignToChannels = [&](Term values) { return reshapeAlongAxis(values, 1, x.getRank()); };
        const Term y = (x - alignToChannels(means)) * alignToChannels(scales);
        return context.getBool("enable_scale_and_shift") && weight && bias
                   ? y * alignToChannels(weight) + alignToChannels(bias)
                   : y;
    });
}

Term lowerL2Normalize(LoweringContext& context) {
    const Term x = context.getInput();
    const Term norm = sqrt(reduce("ReduceSumSquare", x, {context.getInt("axis", 1)}, true) + getEpsilon(context, x));
    if (context.isOutputUsed("norm")) context.setOutput("norm", norm);
    return x / norm;
}

Term lowerLrn(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        // ONNX divides alpha by the size.
        const Index size = context.getInt("n", 5);
        return emit("LRN", {x},
                    {{"size", size},
                     {"alpha", context.getFloat("alpha", 1e-4) * static_cast<double>(size)},
                     {"beta", context.getFloat("beta", 0.75)},
                     {"bias", context.getFloat("k", 2)}});
    });
}

Term lowerCrossEntropy(LoweringContext& context) {
    const Term x = context.getInput();
    const Term label = context.getInput("label");
    const Index axis = context.getInt("axis", -1);
    const bool takesLogits = context.getBool("use_softmax", true);
    // Paddle clips each logit to this distance below the maximum.
    constexpr double minShiftedLogit = -64;
    const Term logProbabilities =
        takesLogits
            ? emit("LogSoftmax", {maximum(x - reduce("ReduceMax", x, {axis}, true), minShiftedLogit)}, {{"axis", axis}})
            : log(x);
    if (context.getBool("soft_label")) {
        context.setOutput("loss", -reduce("ReduceSum", label * logProbabilities, {axis}, true));
    } else {
        const Term classes = castToInt64(label.getRank() < x.getRank() ? unsqueeze(label, {axis}) : label);
        const Term isIgnored = equal(classes, context.getInt("ignore_index", -100));
        context.setOutput("loss",
                          where(isIgnored, 0, -gatherElements(logProbabilities, where(isIgnored, 0, classes), axis)));
    }
    return takesLogits ? exp(logProbabilities) : x;
}

}  // namespace

LoweringDefs getNormalizationLowerings() {
    constexpr std::string_view momentsSignature = "x scale bias > out|Y mean variance";
    return {
        {"batch_norm sync_batch_norm", "=", "x mean variance scale bias -momentum_tensor > out|Y", lowerBatchNorm},
        {"layer_norm", "=", momentsSignature, lowerLayerNorm},
        {"group_norm", "=", momentsSignature, lowerGroupNorm},
        {"instance_norm", "=", "x scale bias > out|Y", lowerInstanceNorm},
        {"affine_channel", "=", "x scale bias > out",
         [](LoweringContext& context) {
             return applyChannelsFirst(context, context.getInput(),
                                       [&](Term x) { return applyChannelAffine(context, x); });
         }},
        {"", "data_norm", "x > out|Y", lowerDataNorm},
        {"norm", "=", "x > out norm", lowerL2Normalize},
        {"lrn", "=", "x > out", lowerLrn},
        {"cross_entropy_with_softmax", "softmax_with_cross_entropy", "x|Logits label > softmax loss",
         lowerCrossEntropy},
    };
}

}  // namespace opscope::paddle
