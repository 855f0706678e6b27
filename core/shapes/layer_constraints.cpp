#include "core/shapes/constraint_rules.h"

namespace opscope::shapes {
namespace {

template <Index BInput>
void constrainMatMul(ConstraintContext& context) {
    if (context.attributes.getBool("transBatchA") || context.attributes.getBool("transBatchB"))
        throw InsufficientInfo{};
    const auto getInnerSize = [&](Index input, bool isLastAxis) {
        return context.getDim(input, isLastAxis || context.getRank(input) == 1 ? -1 : -2);
    };
    context.requireEqual(getInnerSize(0, !context.attributes.getBool("transA")),
                         getInnerSize(BInput, context.attributes.getBool("transB")));
    const auto getBatchDims = [&](Index input) {
        return SymbolicShape(context.getShape(input).begin(),
                             context.getShape(input).end() - std::min<Index>(context.getRank(input), 2));
    };
    context.requireBroadcast(getBatchDims(0), getBatchDims(BInput));
}

void constrainGemm(ConstraintContext& context) {
    constrainMatMul<1>(context);
    if (!context.hasInput(2)) return;
    context.requireBroadcast(context.getShape(2), {context.getDim(0, context.attributes.getBool("transA") ? 1 : 0),
                                                   context.getDim(1, context.attributes.getBool("transB") ? 0 : 1)});
}

void constrainPackedMatMul(ConstraintContext& context) {
    context.requireEqual(context.getDim(0, -1), context.attributes.require<Index>("K"));
}

/// Returns the output's spatial dimensions if the padding is explicit. A window that exceeds the padded input by less
/// than a stride still gives one output, but a dynamic input is required to contain the whole window.
SymbolicShape requireWindowFits(ConstraintContext& context, const SymbolicShape& image, const SymbolicShape& kernel) {
    if (context.attributes.getString("auto_pad", "").starts_with("SAME")) return {};
    const auto getEntry = [&](std::string_view name, std::size_t index, Index defaultValue) {
        const std::vector<Index> values = context.attributes.getInts(name);
        return SymbolicDim(values.empty() ? defaultValue : values.at(index));
    };
    SymbolicShape output;
    for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
        const SymbolicDim padded =
            image.at(axis) + getEntry("pads", axis, 0) + getEntry("pads", kernel.size() + axis, 0);
        const SymbolicDim window = (kernel[axis] - 1) * getEntry("dilations", axis, 1) + 1;
        const SymbolicDim stride = getEntry("strides", axis, 1);
        context.requireAtMost(window, padded.isStatic() ? padded + stride - 1 : padded);
        output.push_back((padded - window) / stride + 1);
    }
    return output;
}

SymbolicShape getSpatialDims(ConstraintContext& context, Index input, bool isChannelsLast) {
    const SymbolicShape& dims = context.getShape(input);
    if (dims.size() < 2) throw InsufficientInfo{};
    return isChannelsLast ? SymbolicShape(dims.begin() + 1, dims.end() - 1)
                          : SymbolicShape(dims.begin() + 2, dims.end());
}

template <Index WeightInput>
void constrainConv(ConstraintContext& context) {
    const SymbolicDim groupCount = context.attributes.getInt("group", 1);
    context.requireEqual(context.getDim(0, context.attributes.getBool("channels_last") ? -1 : 1),
                         context.getDim(WeightInput, 1) * groupCount);
    context.requireMultiple(context.getDim(WeightInput, 0), groupCount);
    if (context.getNode().op == "Conv") context.requireShape(2, {context.getDim(WeightInput, 0)});
    const SymbolicShape kernel = getSpatialDims(context, WeightInput, false);
    for (std::size_t axis = 0; const Index size : context.attributes.getInts("kernel_shape"))
        context.requireEqual(kernel.at(axis++), size);
    SymbolicShape output =
        requireWindowFits(context, getSpatialDims(context, 0, context.attributes.getBool("channels_last")), kernel);
    if (context.getNode().op != "DeformConv") return;
    output.insert(output.begin(), {context.getDim(0, 0), SymbolicDim()});
    for (const Index offsetOrMask : {2, 4}) context.requireShape(offsetOrMask, output);
}

void constrainConvTranspose(ConstraintContext& context) {
    context.requireEqual(context.getDim(0, 1), context.getDim(1, 0));
    context.requireShape(2, {context.getDim(1, 1) * context.attributes.getInt("group", 1)});
}

void constrainCausalConv(ConstraintContext& context) {
    context.requireEqual(context.getDim(0, 1), context.getDim(1, 0));
    context.requireShape(2, {context.getDim(1, 0)});
    context.requireShape(3, {context.getDim(0, 0), context.getDim(1, 0), context.getDim(1, 2) - 1});
}

void constrainPool(ConstraintContext& context) {
    const std::vector<Index> kernel = context.attributes.getInts("kernel_shape");
    requireWindowFits(context, getSpatialDims(context, 0, context.attributes.getBool("channels_last")),
                      {kernel.begin(), kernel.end()});
}

void constrainMaxUnpool(ConstraintContext& context) {
    context.requireShape(1, context.getShape(0));
}

void constrainCol2Im(ConstraintContext& context) {
    const SymbolicShape blockCounts = requireWindowFits(context, context.getElements(1), context.getElements(2));
    context.requireMultiple(context.getDim(0, 1), computeProduct(context.getElements(2)));
    context.requireEqual(context.getDim(0, 2), computeProduct(blockCounts));
}

void constrainAffineGrid(ConstraintContext& context) {
    const SymbolicShape size = context.getElements(1);
    context.requireShape(0, {size.at(0), std::ssize(size) - 2, std::ssize(size) - 1});
}

/// The last axis has size 1 for real input and 2 for complex input.
void constrainDft(ConstraintContext& context) {
    if (context.attributes.getBool("inverse") && context.attributes.getBool("onesided"))
        context.requireEqual(context.getDim(0, -1), 2);
    context.requireAtMost(context.getDim(0, -1),
                          !context.attributes.getBool("inverse") && context.attributes.getBool("onesided") ? 1 : 2);
}

void constrainChannelParameters(ConstraintContext& context) {
    for (Index input = 1; input < context.getInputCount(); ++input) context.requireShape(input, {context.getDim(0, 1)});
}

void constrainGroupNorm(ConstraintContext& context) {
    context.requireMultiple(context.getDim(0, 1), context.attributes.require<Index>("num_groups"));
    if (context.attributes.getOpset() >= 21) constrainChannelParameters(context);
}

void constrainLayerNorm(ConstraintContext& context) {
    for (Index input = 1; input < context.getInputCount(); ++input)
        if (context.hasInput(input)) context.requireBroadcast(context.getShape(0), context.getShape(input));
}

void constrainRecurrent(ConstraintContext& context) {
    const bool isBatchFirst = context.attributes.getBool("layout");
    const SymbolicDim batch = context.getDim(0, isBatchFirst ? 0 : 1);
    const SymbolicDim directionCount = context.getDim(1, 0);
    // The quantized operator stores its weights transposed.
    const Index columnAxis = context.getNode().domain.empty() ? 2 : 1;
    const SymbolicDim hiddenSize = context.getDim(2, columnAxis);
    context.requireEqual(context.getDim(0, 2), context.getDim(1, columnAxis));
    context.requireShape(4, {batch});
    for (const Index state : {5, 6})
        context.requireShape(state, isBatchFirst ? SymbolicShape{batch, directionCount, hiddenSize}
                                                 : SymbolicShape{directionCount, batch, hiddenSize});
    if (context.hasInput(4))
        for (const SymbolicDim& length : context.getElements(4))
            context.requireAtMost(length, context.getDim(0, isBatchFirst ? 1 : 0));
}

void constrainStft(ConstraintContext& context) {
    const SymbolicDim frameLength = context.hasInput(3) ? context.getElements(3).at(0) : context.getDim(2, 0);
    if (context.getRank(0) == 3)
        context.requireAtMost(context.getDim(0, 2), context.attributes.getBool("onesided", true) ? 1 : 2);
    context.requireShape(2, {frameLength});
    context.requireAtMost(frameLength, context.getDim(0, 1));
}

void constrainGridSample(ConstraintContext& context) {
    context.requireEqual(context.getDim(1, 0), context.getDim(0, 0));
    context.requireEqual(context.getDim(1, -1), context.getRank(0) - 2);
}

void constrainNms(ConstraintContext& context) {
    context.requireShape(0, {context.getDim(1, 0), context.getDim(1, 2), 4});
}

void constrainRoiAlign(ConstraintContext& context) {
    context.requireShape(1, {context.getDim(2, 0), 4});
}

void constrainLoss(ConstraintContext& context) {
    SymbolicShape labels = context.getShape(0);
    context.requireShape(2, {labels.at(1)});
    labels.erase(labels.begin() + 1);
    context.requireShape(1, labels);
    if (!context.attributes.findValue("ignore_index")) context.requireIndicesInRange(1, {context.getDim(0, 1)});
}

void constrainScaler(ConstraintContext& context) {
    for (const char* name : {"offset", "scale"})
        if (const Index count = std::ssize(context.attributes.getFloats(name)); count > 1)
            context.requireEqual(context.getDim(0, -1), count);
}

void constrainLinearModel(ConstraintContext& context) {
    const Index outputCount =
        context.attributes.getInt("targets", std::ssize(context.attributes.getFloats("intercepts")));
    context.requireEqual(context.getDim(0, -1),
                         SymbolicDim(std::ssize(context.attributes.getFloats("coefficients"))) / outputCount);
}

void constrainTreeEnsemble(ConstraintContext& context) {
    const std::vector<Index> features = context.attributes.getInts("nodes_featureids");
    if (!features.empty()) context.requireAtMost(SymbolicDim(std::ranges::max(features)) + 1, context.getDim(0, -1));
}

}  // namespace

std::vector<ConstraintRule> getLayerConstraintRules() {
    return {
        {"MatMul MatMulInteger com.microsoft.DynamicQuantizeMatMul com.microsoft.FusedMatMul "
         "com.microsoft.MatMulIntegerToFloat",
         constrainMatMul<1>},
        {"QLinearMatMul com.microsoft.QGemm", constrainMatMul<3>},
        {"Gemm com.microsoft.FusedGemm", constrainGemm},
        {"com.microsoft.MatMulBnb4 com.microsoft.MatMulNBits", constrainPackedMatMul},
        {"Conv ConvInteger DeformConv com.microsoft.FusedConv", constrainConv<1>},
        {"QLinearConv com.microsoft.QLinearConv", constrainConv<3>},
        {"CausalConvWithState", constrainCausalConv},
        {"ConvTranspose", constrainConvTranspose},
        {"AveragePool LpPool MaxPool com.microsoft.QLinearAveragePool", constrainPool},
        {"BatchNormalization InstanceNormalization", constrainChannelParameters},
        {"GroupNormalization", constrainGroupNorm},
        {"LayerNormalization RMSNormalization SimplifiedLayerNormalization com.microsoft.SkipLayerNormalization "
         "com.microsoft.SkipSimplifiedLayerNormalization",
         constrainLayerNorm},
        {"GRU LSTM RNN com.microsoft.DynamicQuantizeLSTM", constrainRecurrent},
        {"MaxUnpool", constrainMaxUnpool},
        {"Col2Im", constrainCol2Im},
        {"AffineGrid", constrainAffineGrid},
        {"DFT", constrainDft},
        {"STFT", constrainStft},
        {"GridSample", constrainGridSample},
        {"NonMaxSuppression", constrainNms},
        {"RoiAlign", constrainRoiAlign},
        {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", constrainLoss},
        {"ai.onnx.ml.Scaler", constrainScaler},
        {"ai.onnx.ml.LinearClassifier ai.onnx.ml.LinearRegressor", constrainLinearModel},
        {"ai.onnx.ml.TreeEnsemble ai.onnx.ml.TreeEnsembleClassifier ai.onnx.ml.TreeEnsembleRegressor",
         constrainTreeEnsemble},
    };
}

}  // namespace opscope::shapes
