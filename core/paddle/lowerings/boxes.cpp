#include "core/paddle/lowerings/boxes.h"

#include <cmath>
#include <numbers>

#include "kernels/tensor/checked_math.h"

namespace opscope::paddle {
namespace {

/// Returns the column and row of each cell, as [height, width, 2].
Term makeGridCoordinates(Term featureMap, ElementType elementType) {
    const Term shape = IntList{emitShape(featureMap, 2, 4), 1}.toTerm(*featureMap.emitter);
    const Term columns = expand(unsqueeze(range(emitDim(featureMap, 3)), {1}), shape);
    return cast(concat({columns, expand(unsqueeze(range(emitDim(featureMap, 2)), {1, 2}), shape)}, -1), elementType);
}

Term getWidthHeight(Term featureMap, ElementType elementType) {
    return cast(toWidthHeight(emitShape(featureMap, 2, 4)), elementType);
}

Term lowerYoloBox(LoweringContext& context) {
    Term x = context.getInput();
    const ElementType elementType = x.getElementType();
    const std::vector<double> anchors = context.getFloats("anchors");
    const Index anchorCount = std::ssize(anchors) / 2;
    const Index classCount = context.getInt("class_num", 1);
    const Term cells = makeGridCoordinates(x, elementType);
    const Term gridSize = getWidthHeight(x, elementType);
    const Term imageSize = unsqueeze(cast(toWidthHeight(context.getInput("img_size")), elementType), {1, 2, 3});
    const Term iouLogits = context.getBool("iou_aware") ? unsqueeze(slice(x, 1, 0, anchorCount), {4}) : Term();
    if (iouLogits) x = slice(x, 1, anchorCount, axisEnd);
    // [N, anchors, height, width, 5 + classes]
    x = moveAxis(
        reshape(x, {0, anchorCount, checkedAdd(classCount, 5, "the channel count per anchor"), emitShape(x, 2, 4)}), 2,
        -1);

    Term confidence = sigmoid(slice(x, -1, 4, 5));
    if (const double iouFactor = context.getFloat("iou_aware_factor", 0.5); iouLogits)
        confidence = power(confidence, 1 - iouFactor) * power(sigmoid(iouLogits), iouFactor);
    const double xyScale = context.getFloat("scale_x_y", 1);
    const Term centers = (cells + sigmoid(slice(x, -1, 0, 2)) * xyScale - 0.5 * (xyScale - 1)) * imageSize / gridSize;
    const Term sizes = exp(slice(x, -1, 2, 4)) * context.makeConstant(elementType, {anchorCount, 1, 1, 2}, anchors) *
                       imageSize / (gridSize * context.getInt("downsample_ratio", 32));
    Boxes boxes = Boxes::fromCenters(centers, sizes);
    if (context.getBool("clip_bbox", true))
        boxes = {maximum(boxes.minCorner, 0), minimum(boxes.maxCorner, imageSize - 1)};
    const Term isBelowThreshold = confidence < context.getFloat("conf_thresh", 0.01);
    context.setOutput("scores", reshape(where(isBelowThreshold, 0, confidence * sigmoid(slice(x, -1, 5, axisEnd))),
                                        {0, -1, classCount}));
    return reshape(where(isBelowThreshold, 0, boxes.getCorners()), {0, -1, 4});
}

/// Returns the width and height of each prior box of one cell, in Paddle's order.
std::vector<double> computePriorSizes(LoweringContext& context) {
    std::vector<double> ratios{1};
    for (const double ratio : context.getFloats("aspect_ratios")) {
        if (std::ranges::any_of(ratios, [&](double existing) { return std::abs(existing - ratio) < 1e-6; })) continue;
        ratios.push_back(ratio);
        if (context.getBool("flip", true)) ratios.push_back(1 / ratio);
    }
    const std::vector<double> minSizes = context.getFloats("min_sizes");
    const std::vector<double> maxSizes = context.getFloats("max_sizes");
    std::vector<double> sizes;
    for (std::size_t index = 0; index < minSizes.size(); ++index) {
        const Index first = std::ssize(sizes);
        for (const double ratio : ratios)
            sizes.insert(sizes.end(), {minSizes[index] * std::sqrt(ratio), minSizes[index] / std::sqrt(ratio)});
        if (!maxSizes.empty())
            sizes.insert(context.getBool("min_max_aspect_ratios_order") ? sizes.begin() + first + 2 : sizes.end(), 2,
                         std::sqrt(minSizes[index] * maxSizes.at(index)));
    }
    return sizes;
}

Term lowerPriorBox(LoweringContext& context) {
    const Term x = context.getInput();
    const ElementType elementType = isFloat(x.getElementType()) ? x.getElementType() : ElementType::Float32;
    const Term imageSize = getWidthHeight(context.getInput("image"), elementType);
    const std::vector<double> stepAttributes{context.getFloat("step_w", 0), context.getFloat("step_h", 0)};
    const Term steps = stepAttributes[0] == 0 || stepAttributes[1] == 0
                           ? imageSize / getWidthHeight(x, elementType)
                           : context.makeConstant(elementType, {2}, stepAttributes);
    const std::vector<double> sizes = computePriorSizes(context);
    const Boxes boxes = Boxes::fromCenters(
        unsqueeze((makeGridCoordinates(x, elementType) + context.getFloat("offset", 0.5)) * steps, {2}),
        context.makeConstant(elementType, {std::ssize(sizes) / 2, 2}, sizes));
    const Term corners = Boxes{boxes.minCorner / imageSize, boxes.maxCorner / imageSize}.getCorners();
    context.setOutput("variances", expand(context.makeConstant(elementType, {4}, context.getFloats("variances")),
                                          emitShape(corners)));
    return context.getBool("clip", true) ? clamp(corners, 0, 1) : corners;
}

Term lowerBoxCoder(LoweringContext& context) {
    const Term targets = context.getInput("target_box");
    const double pixelOffset = context.getBool("box_normalized", true) ? 0 : 1;
    const bool isEncoding = context.getEnumIndex("code_type", {"encode_center_size", "decode_center_size"}) == 0;
    const auto alignToAxis = [&](Term rows) {
        return !isEncoding && context.getInt("axis", 0) == 1 ? unsqueeze(rows, {1}) : rows;
    };
    const Boxes priors = Boxes::fromCorners(alignToAxis(context.getInput("prior_box")));
    const std::vector<double> varianceAttribute = context.getFloats("variance");
    Operand variances = 1;
    if (!varianceAttribute.empty()) variances = context.makeConstant(targets.getElementType(), {4}, varianceAttribute);
    if (context.hasInput("prior_box_var")) variances = alignToAxis(context.getInput("prior_box_var"));
    if (!isEncoding) return decodeBoxes(priors, targets * variances, pixelOffset).getCorners();
    const Boxes targetBoxes = Boxes::fromCorners(unsqueeze(targets, {1}));
    const Term sizes = priors.getSizes(pixelOffset);
    return Boxes{(targetBoxes.getCenters(0) - priors.getCenters(pixelOffset)) / sizes,
                 log(abs(targetBoxes.getSizes(pixelOffset) / sizes))}
               .getCorners() /
           variances;
}

/// Assigns each RoI to a pyramid level according to its size.
Term lowerDistributeFpnProposals(LoweringContext& context) {
    const Term rois = context.getInput("fpn_rois");
    const Term sizes = Boxes::fromCorners(rois).getSizes(0);
    const Term area = where(reduce("ReduceMin", sizes, {1}) < 0, 0,
                            reduce("ReduceProd", sizes + (context.getBool("pixel_offset", true) ? 1 : 0), {1}));
    const Index minLevel = context.getInt("min_level", 2);
    const Term fractionalLevel = log(sqrt(area) / context.getInt("refer_scale", 224) + 1e-6) / std::numbers::ln2 +
                                 context.getInt("refer_level", 4);
    const Term levels = castToInt64(clamp(floor(fractionalLevel), minLevel, context.getInt("max_level", 5))) - minLevel;
    const Term counts = context.hasInput("rois_num") ? context.getInput("rois_num") : flatten(emitDim(rois, 0));
    const Term isInImage = equal(unsqueeze(range(emitDim(counts, 0)), {1}), repeatIndices(counts));
    Terms levelIndices;
    Terms levelRois;
    Terms levelCounts;
    for (Index level = 0; level < context.getOutputCount("multi_fpn_rois"); ++level) {
        levelIndices.push_back(flatten(emit("NonZero", {equal(levels, level)})));
        levelRois.push_back(gather(rois, levelIndices.back()));
        levelCounts.push_back(cast(countTrue(isInImage & equal(levels, level), {1}), ElementType::Int32));
    }
    context.setOutputs("multi_fpn_rois", levelRois);
    context.setOutputs("multi_level_rois_num", levelCounts);
    const Term indices = range(emitDim(rois, 0));
    context.setOutput(
        "restore_index",
        unsqueeze(cast(scatterElements(indices, concat(levelIndices, 0), indices, 0), ElementType::Int32), {1}));
    return {};
}

}  // namespace

LoweringDefs getBoxLowerings() {
    return {
        {"yolo_box", "=", "x img_size > boxes scores", lowerYoloBox},
        {"prior_box", "=", "x|Input image > boxes variances", lowerPriorBox},
        {"box_coder", "=", "prior_box prior_box_var target_box > output_box", lowerBoxCoder},
        {"distribute_fpn_proposals", "=", "fpn_rois rois_num > multi_fpn_rois multi_level_rois_num restore_index",
         lowerDistributeFpnProposals},
    };
}

}  // namespace opscope::paddle
