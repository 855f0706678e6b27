#include "core/export/opset_adapters.h"
#include "core/ops/crop_attributes.h"

namespace opscope::rewrite {
namespace {

double readFactor(const RewriteContext& context, std::string_view name) {
    return context.getAttributes().getFloat(name, 1);
}

Terms decomposeAffine(const RewriteContext& context) {
    return {context.getInput(0) * readFactor(context, "alpha") + double{context.getAttributes().getFloat("beta", 0)}};
}

Terms decomposeScaledActivation(const RewriteContext& context) {
    const char* function = context.node.op == "ScaledTanh" ? "Tanh" : "Softplus";
    return {emit(function, {context.getInput(0) * readFactor(context, "beta")}) * readFactor(context, "alpha")};
}

Terms decomposeScaleAndBias(const RewriteContext& context) {
    const Term scaled = context.getInput(0) * readFactor(context, "scale");
    const std::vector<float> bias = context.getAttributes().getFloats("bias");
    if (bias.empty()) return {scaled};
    return {scaled +
            cast(context.emitter.addConstant(Tensor::of({std::ssize(bias), 1, 1}, bias)), scaled.getElementType())};
}

Terms decomposeCrop(const RewriteContext& context) {
    ops::Attributes attributes = context.getAttributes();
    const ops::CropAttributes crop(attributes);
    Term x = context.getInput(0);
    for (const Index axis : {2, 3}) {
        // For an input length of 0 this is the fixed end, or else the negated border, which counts from the end.
        const SymbolicDim symbolicEnd = crop.computeLength(axis, SymbolicDim(0)) + crop.getStart(axis);
        if (!symbolicEnd.isKnown()) fail("border or scale overflows int64 on axis {}", axis);
        const Index end = symbolicEnd.getValueOr(0);
        x = slice(x, axis, crop.getStart(axis), end == 0 && attributes.getInts("scale").empty() ? axisEnd : end);
    }
    return {x};
}

Terms decomposeDynamicSlice(const RewriteContext& context) {
    return {emit("Slice", {context.getInput(0), context.getInput(1), context.getInput(2), context.getInput(3)})};
}

Terms decomposeExperimentalMvn(const RewriteContext& context) {
    return {emitMeanVarianceNormalization(context)};
}

}  // namespace

std::vector<OpsetAdapter> getExperimentalAdapters() {
    std::vector<OpsetAdapter> adapters{{"MeanVarianceNormalization", 9, nullptr, decomposeExperimentalMvn}};
    // ONNX Runtime supports these operators up to opset 9, which is also the oldest export opset, so the first upgrade
    // step may be to either 9 or 10.
    for (const int version : {9, 10})
        adapters.insert(adapters.end(),
                        {{"Affine", version, nullptr, decomposeAffine},
                         {"Crop", version, nullptr, decomposeCrop},
                         {"DynamicSlice", version, nullptr, decomposeDynamicSlice},
                         {"ImageScaler Scale", version, nullptr, decomposeScaleAndBias},
                         {"ParametricSoftplus ScaledTanh", version, nullptr, decomposeScaledActivation}});
    return adapters;
}

}  // namespace opscope::rewrite
