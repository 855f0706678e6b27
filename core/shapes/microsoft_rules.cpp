// The com.microsoft operators whose shapes follow no standard operator's rule.

#include "core/graph/nchwc_block_size.h"
#include "core/shapes/inference_context.h"

namespace opscope::shapes {
namespace {

/// Also covers the second output of SkipGroupNorm.
void inferInputShape(InferenceContext& context) {
    for (const std::size_t output : {0, 1}) context.setShape(context.getShape(0), output);
}

void setLastDimension(InferenceContext& context, const SymbolicDim& dim) {
    SymbolicShape dims = context.getShape(0);
    dims[resolveAxis(-1, context.getRank(0))] = dim;
    context.setShape(std::move(dims));
}

void inferBiasSplitGelu(InferenceContext& context) {
    setLastDimension(context, context.getDim(0, -1) / 2);
}

void inferMatMulBnb4(InferenceContext& context) {
    setLastDimension(context, context.attributes.getInt(context.attributes.getBool("transB", true) ? "N" : "K", -1));
}

void inferGatherBlockQuantized(InferenceContext& context) {
    context.setElementType(context.getInput(2).elementType);
    SymbolicShape dims = context.getShape(0);
    const Index axis = resolveAxis(context.attributes.getInt("gather_axis", 0), context.getRank(0));
    if (context.getInput(0).elementType == ElementType::UInt8)
        dims.back() = dims.back() * (SymbolicDim(8) / context.attributes.getInt("bits", 4));
    dims.insert(dims.erase(dims.begin() + axis), context.getShape(1).begin(), context.getShape(1).end());
    context.setShape(std::move(dims));
}

void inferQLinearWhere(InferenceContext& context) {
    context.setElementType(context.getInput(1).elementType);
    context.setShape(
        context.broadcast(context.getShape(0), context.broadcast(context.getShape(1), context.getShape(4))));
}

void inferQLinearReduceMean(InferenceContext& context) {
    const std::vector<Index> axesAttribute = context.attributes.getInts("axes");
    const Shape axes =
        axesAttribute.empty() ? Shape::makeAxes(context.getRank(0)) : resolveAxes(axesAttribute, context.getRank(0));
    SymbolicShape dims;
    for (Index axis = 0; axis < context.getRank(0); ++axis) {
        if (!axes.contains(axis))
            dims.push_back(context.getDim(0, axis));
        else if (context.attributes.getBool("keepdims", true))
            dims.emplace_back(1);
    }
    context.setShape(std::move(dims));
}

void inferReorderInput(InferenceContext& context) {
    if (context.getRank(0) != 4) return;
    SymbolicShape dims = context.getShape(0);
    if (context.attributes.getBool("channels_last")) std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
    const Index blockSize = getNchwcBlockSize(context.attributes.getModel());
    dims[1] = (dims[1] + (blockSize - 1)) / blockSize * blockSize;
    context.setShape(std::move(dims));
}

void inferReorderOutput(InferenceContext& context) {
    if (context.getRank(0) != 4) return;
    SymbolicShape dims = context.getShape(0);
    dims[1] = context.attributes.getInt("channels", -1);
    if (context.attributes.getBool("channels_last")) std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
    context.setShape(std::move(dims));
}

void inferNchwcUpsample(InferenceContext& context) {
    const std::vector<Index> scales = context.attributes.getInts("scales");
    SymbolicShape dims = context.getShape(0);
    if (scales.size() != dims.size()) return;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dims[axis] * scales[axis];
    context.setShape(std::move(dims));
}

}  // namespace

ShapeRules getMicrosoftRules() {
    return {
        {"com.microsoft.BiasAdd com.microsoft.GroupNorm com.microsoft.SkipGroupNorm com.microsoft.MoE "
         "com.microsoft.QMoE",
         inferInputShape},
        {"com.microsoft.BiasSplitGelu", inferBiasSplitGelu},
        {"com.microsoft.GatherBlockQuantized", inferGatherBlockQuantized},
        {"com.microsoft.MatMulBnb4", inferMatMulBnb4},
        {"com.microsoft.QLinearReduceMean", inferQLinearReduceMean},
        {"com.microsoft.QLinearWhere", inferQLinearWhere},
        {"com.microsoft.nchwc.ReorderInput", inferReorderInput},
        {"com.microsoft.nchwc.ReorderOutput", inferReorderOutput},
        {"com.microsoft.nchwc.Upsample", inferNchwcUpsample},
    };
}

}  // namespace opscope::shapes
