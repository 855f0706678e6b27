#include "core/paddle/lowerings/window.h"

namespace opscope::paddle {
namespace {

constexpr Index maxAttributeValue = std::numeric_limits<std::int32_t>::max();

std::vector<Index> expandPerAxis(std::vector<Index> values, Index spatialRank, std::string_view name) {
    if (values.size() == 1) values.assign(spatialRank, values[0]);
    if (std::ssize(values) != spatialRank)
        fail("found {} {} for {} spatial axes, but expected one value, or one per axis", values.size(), name,
             spatialRank);
    for (const Index value : values)
        if (value < 1 || value > maxAttributeValue)
            fail("the {} are {}, but each must be from 1 to {}", name, toString(values), maxAttributeValue);
    return values;
}

}  // namespace

SpatialWindow::SpatialWindow(LoweringContext& context, Term input, std::vector<Index> kernelSizes) : x(input) {
    const Index spatialRank = x.getRank() - 2;
    if (spatialRank < 1)
        fail("the input has rank {}, but must have a batch axis, a channel axis and at least one spatial axis",
             x.getRank());
    kernel = expandPerAxis(std::move(kernelSizes), spatialRank, "kernel sizes");
    strides = expandPerAxis(context.getInts("strides", {1}), spatialRank, "strides");
    dilations = expandPerAxis(context.getInts("dilations", {1}), spatialRank, "dilations");
    pads.assign(2 * spatialRank, 0);
    const int algorithm = context.getEnumIndex("padding_algorithm", {"EXPLICIT", "SAME", "VALID"});
    isSamePadding = algorithm == 1;
    if (isSamePadding) dilations.assign(spatialRank, 1);
    const std::vector<Index> paddings = context.getInts("paddings");
    if (algorithm != 0 || paddings.empty()) return;
    const Index padsPerAxis = std::ssize(paddings) / spatialRank;
    if ((padsPerAxis != 1 && padsPerAxis != 2) || std::ssize(paddings) != padsPerAxis * spatialRank)
        fail("found {} paddings for {} spatial axes, but expected 1 or 2 per axis", paddings.size(), spatialRank);
    for (Index axis = 0; axis < spatialRank; ++axis) {
        pads[axis] = std::clamp(paddings[axis * padsPerAxis], -maxAttributeValue, maxAttributeValue);
        pads[spatialRank + axis] =
            std::clamp(paddings[axis * padsPerAxis + padsPerAxis - 1], -maxAttributeValue, maxAttributeValue);
    }
}

std::pair<Term, Term> SpatialWindow::getPadding(Index axis) const {
    if (!isSamePadding)
        return {x.emitter->addConstant(Tensor::scalar(pads[axis])),
                x.emitter->addConstant(Tensor::scalar(pads[kernel.size() + axis]))};
    const Term size = emitDim(x, axis + 2);
    const Term total = maximum((size - 1) / strides[axis] * strides[axis] + kernel[axis] - size, 0);
    return {total / 2, total - total / 2};
}

std::optional<std::vector<Index>> findConstantIntegers(const Terms& terms) {
    std::vector<Index> values;
    for (const Term term : terms) {
        const auto constants = term.getConstantInts();
        if (!constants) return std::nullopt;
        values.insert(values.end(), constants->begin(), constants->end());
    }
    return values;
}

}  // namespace opscope::paddle
