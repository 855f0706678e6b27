#include <cmath>

#include "core/paddle/lowerings/boxes.h"

namespace opscope::paddle {
namespace {

constexpr double negativeInfinity = -std::numeric_limits<double>::infinity();

Term limitCount(Term count, Index limit) {
    return limit < 0 ? count : minimum(count, limit);
}

/// Returns the intersection over union of boxes that broadcast together. A box with a negative extent has area 0.
Term computeIou(const Boxes& first, const Boxes& second, double pixelOffset) {
    const auto computeArea = [&](const Boxes& boxes) {
        const Terms extents = unstack(boxes.getSizes(0), -1, 2);
        return where(minimum(extents[0], extents[1]) < 0, 0, (extents[0] + pixelOffset) * (extents[1] + pixelOffset));
    };
    const Term intersection =
        computeArea({maximum(first.minCorner, second.minCorner), minimum(first.maxCorner, second.maxCorner)});
    return where(intersection > 0, intersection / (computeArea(first) + computeArea(second) - intersection), 0);
}

struct NmsOptions {
    double iouThreshold;
    /// `iouThreshold` is multiplied by this factor after each kept box, while it exceeds 0.5.
    double eta;
    double pixelOffset;
    /// The limit per row; negative for no limit.
    Index maxOutputCount;
};

/// Returns the mask of kept boxes. `boxes` is [R, K, 4], sorted by descending score; only those in `isCandidate` are
/// considered.
Term computeKeepMask(Term boxes, Term isCandidate, const NmsOptions& options) {
    const Term indices = range(emitDim(isCandidate, 1));
    const Term iterationCount = limitCount(emitDim(isCandidate, 1), options.maxOutputCount);
    const auto toFloat32 = [](Term x) { return cast(x, ElementType::Float32); };
    if (options.eta >= 1 && options.pixelOffset == 0) {
        const Term rankScores = unsqueeze(where(isCandidate, toFloat32(emitDim(indices, 0) - indices), 0), {1});
        const Term selected = emit("NonMaxSuppression", {toFloat32(boxes), rankScores, flatten(iterationCount),
                                                         flatten(castLike(rankScores, options.iouThreshold)),
                                                         flatten(castLike(rankScores, 0.5))});
        const Term flatIndices = selectIndex(selected, 1, 0) * emitDim(indices, 0) + selectIndex(selected, 1, 2);
        const Term emptyMask = full(castLike(rankScores, 0), {emit("Size", {isCandidate})});
        return reshape(
                   scatterElements(emptyMask, flatIndices, full(castLike(rankScores, 1), emitShape(flatIndices)), 0),
                   emitShape(isCandidate)) > 0;
    }
    // NonMaxSuppression supports neither `eta` nor `pixelOffset`, so each iteration keeps the best remaining box of
    // every row.
    const Term zeros = full(castLike(boxes, 0), emitShape(isCandidate));
    return emitLoop(
        iterationCount, {zeros > 0, isCandidate, zeros, castLike(boxes, options.iouThreshold)},
        [&](Term /*iteration*/, const Terms& state) {
            const Term bestIndex = emit("ArgMax", {toFloat32(state[1])}, {{"axis", 1}});
            const Term isBest = equal(indices, bestIndex) & state[1];
            const Term box = gatherElements(boxes, expand(unsqueeze(bestIndex, {2}), {1, 1, 4}), 1);
            const Term maxIou =
                maximum(state[2], computeIou(Boxes::fromCorners(box), Boxes::fromCorners(boxes), options.pixelOffset));
            const Term threshold = where(state[3] > 0.5, state[3] * std::min(options.eta, 1.0), state[3]);
            const Term remaining = state[1] & ~isBest & (maxIou <= threshold);
            return IterationResult{{state[0] | isBest, remaining, maxIou, threshold}, {}, countTrue(remaining) > 0};
        })[0];
}

/// The top-scoring boxes of each class, as [N, C, K]. Unused entries have a score of negative infinity.
struct NmsCandidates {
    Term scores;
    Term indices;
    /// [N * C, K, 4]
    Term boxes;

    Term isValid() const { return scores > negativeInfinity; }
    Term reshapeToRows(Term x) const { return reshape(x, {emitDim(boxes, 0), emitDim(boxes, 1)}); }
};

/// `scores` is [N, C, M], and `boxes` [N or 1, C or 1, M, 4].
NmsCandidates selectCandidates(LoweringContext& context, Term boxes, Term scores) {
    const Term isForeground = unsqueeze(~equal(range(emitDim(scores, 1)), context.getInt("background_label", 0)), {1});
    const Term isEligible = (scores > context.getFloat("score_threshold", 0)) & isForeground;
    // Pad by one entry, so that TopK never has an empty input.
    const Term padded = pad(where(isEligible, scores, negativeInfinity), {0, 0, 0, 0, 0, 1}, negativeInfinity);
    const Term count = maximum(limitCount(reduce("ReduceMax", cast(countTrue(isEligible, {2}), ElementType::Int32)),
                                          context.getInt("nms_top_k", -1)),
                               1);
    auto [topScores, indices] = topK(padded, count);
    if (context.getInt("nms_top_k", -1) == 0)
        topScores = full(castLike(topScores, negativeInfinity), emitShape(topScores));
    const Term paddedBoxCount = emitDim(scores, 2) + 1;
    const Term rowOffsets =
        reshape(range(emitDim(boxes, 0) * emitDim(boxes, 1)) * paddedBoxCount, {emitShape(boxes, 0, 2), 1});
    const Term selectedBoxes = gather(reshape(pad(boxes, {0, 0, 0, 0, 0, 0, 1, 0}), {-1, 4}), rowOffsets + indices);
    return {topScores, indices, reshape(selectedBoxes, {-1, count, 4})};
}

/// Sets the outputs from `coordinates` [K, 2]: each detection's image index, and its index in that image's flattened
/// candidates.
Term emitDetections(LoweringContext& context, const NmsCandidates& candidates, Term scores, Term coordinates,
                    FunctionRef<Term(Term image, Term label, Term box)> computeIndex) {
    const Term imageIndices = selectIndex(coordinates, 1, 0);
    const Term candidateCount = emitDim(candidates.scores, 2);
    const Term flatIndices =
        imageIndices * (emitDim(candidates.scores, 1) * candidateCount) + selectIndex(coordinates, 1, 1);
    const Term labels = selectIndex(coordinates, 1, 1) / candidateCount;
    const auto toColumn = [](Term x, ElementType elementType) { return unsqueeze(cast(x, elementType), {1}); };
    context.setOutput("index",
                      toColumn(computeIndex(imageIndices, labels, gather(flatten(candidates.indices), flatIndices)),
                               ElementType::Int32));
    context.setOutput("count",
                      cast(countTrue(equal(unsqueeze(range(emitDim(candidates.scores, 0)), {1}), imageIndices), {1}),
                           ElementType::Int32));
    return concat({toColumn(labels, scores.getElementType()),
                   toColumn(gather(flatten(scores), flatIndices), scores.getElementType()),
                   gather(reshape(candidates.boxes, {-1, 4}), flatIndices)},
                  1);
}

Term findTrueCoordinates(Term mask) {
    return transpose(emit("NonZero", {mask}), {1, 0});
}

Term lowerMulticlassNms(LoweringContext& context) {
    Term boxes = context.getInput("boxes");
    Term scores = context.getInput("scores");
    const Term roiCounts = context.getOptionalInput("rois_num");
    // A second-stage detector has a box per RoI and class, with the RoIs of all images in one list.
    const bool isSecondStage = scores.getRank() == 2;
    const Term roiCount = emitDim(scores, isSecondStage ? 0 : 2);
    if (isSecondStage) {
        const Term counts = roiCounts ? roiCounts : flatten(roiCount);
        const Term isInImage = equal(unsqueeze(range(emitDim(counts, 0)), {1, 2}), repeatIndices(counts));
        scores = where(isInImage, unsqueeze(transpose(scores, {1, 0}), {0}), negativeInfinity);
    }
    const NmsCandidates candidates = selectCandidates(
        context, isSecondStage ? unsqueeze(transpose(boxes, {1, 0, 2}), {0}) : unsqueeze(boxes, {1}), scores);
    const Index maxOutputCount = context.getInt("keep_top_k", -1);
    const NmsOptions options{context.getFloat("nms_threshold", 0.3), context.getFloat("nms_eta", 1),
                             context.getBool("normalized", true) ? 0.0 : 1.0, maxOutputCount};
    Term keepMask = reshape(computeKeepMask(candidates.boxes, candidates.reshapeToRows(candidates.isValid()), options),
                            {emitDim(scores, 0), -1});
    if (maxOutputCount >= 0) {
        const Term maskedScores = where(keepMask, reshape(candidates.scores, emitShape(keepMask)), negativeInfinity);
        const auto [topScores, indices] = topK(maskedScores, limitCount(emitDim(maskedScores, 1), maxOutputCount));
        keepMask = scatterElements(full(castLike(maskedScores, negativeInfinity), emitShape(maskedScores)), indices,
                                   topScores, 1) > negativeInfinity;
    }
    Term coordinates = findTrueCoordinates(keepMask);
    if (isSecondStage) {
        // In a second stage, the detections of each class are ordered by RoI rather than by score.
        const Term flatIndices = selectIndex(coordinates, 1, 0) * emitDim(keepMask, 1) + selectIndex(coordinates, 1, 1);
        const Term keys =
            flatIndices / emitDim(candidates.scores, 2) * roiCount + gather(flatten(candidates.indices), flatIndices);
        coordinates = gather(coordinates, topK(keys, emitDim(keys, 0), 0, false).second);
    }
    const Term detections =
        emitDetections(context, candidates, candidates.scores, coordinates, [&](Term image, Term label, Term box) {
            return isSecondStage ? box * emitDim(scores, 1) + label : image * roiCount + box;
        });
    if (context.getOutputCount("index") > 0) return detections;
    return emitIf(
        emitDim(detections, 0) > 0, [&] { return Terms{detections}; },
        [&] { return Terms{context.makeConstant(detections.getElementType(), {1, 1}, {-1})}; })[0];
}

/// Returns the sorted `scores` of one row, each decayed by its box's overlap with higher-scoring boxes.
Term decayScores(LoweringContext& context, Term boxes, Term scores) {
    const Term indices = range(emitDim(scores, 0));
    const Term hasHigherScore = indices < unsqueeze(indices, {1});
    const double pixelOffset = context.getBool("normalized", true) ? 0 : 1;
    const Term ious =
        where(hasHigherScore,
              computeIou(Boxes::fromCorners(unsqueeze(boxes, {1})), Boxes::fromCorners(boxes), pixelOffset), 0);
    const Term maxIou = reduce("ReduceMax", ious, {1});
    const Term decay = context.getBool("use_gaussian")
                           ? exp((maxIou * maxIou - ious * ious) * context.getFloat("gaussian_sigma", 2))
                           : (1 - ious) / (1 - maxIou);
    return scores * reduce("ReduceMin", where(hasHigherScore & (decay < 1), decay, 1), {1});
}

Term lowerMatrixNms(LoweringContext& context) {
    const Term inputScores = context.getInput("scores");
    const NmsCandidates candidates = selectCandidates(context, unsqueeze(context.getInput("boxes"), {1}), inputScores);
    const Term rows = candidates.reshapeToRows(candidates.scores);
    const Term counts = maximum(countTrue(rows > negativeInfinity, {1}), 1);
    // Process one row at a time, since memory is quadratic in the row length.
    const Term decayed = emitLoop(emitDim(rows, 0), {}, [&](Term rowIndex, const Terms& /*state*/) {
        const Term count = gather(counts, rowIndex);
        const Term scores = decayScores(context, slice(gather(candidates.boxes, rowIndex), 0, 0, count),
                                        slice(gather(rows, rowIndex), 0, 0, count));
        return IterationResult{{}, {pad(scores, {0, emitDim(rows, 1) - count}, negativeInfinity)}};
    })[0];
    const Term maskedScores = reshape(where(decayed > context.getFloat("post_threshold", 0), decayed, negativeInfinity),
                                      {emitDim(inputScores, 0), -1});
    const auto [topScores, indices] =
        topK(maskedScores, limitCount(emitDim(maskedScores, 1), context.getInt("keep_top_k", -1)));
    const Term topCoordinates = findTrueCoordinates(topScores > negativeInfinity);
    const Term coordinates = stack({selectIndex(topCoordinates, 1, 0), emit("GatherND", {indices, topCoordinates})}, 1);
    return emitDetections(context, candidates, decayed, coordinates,
                          [&](Term image, Term /*label*/, Term box) { return image * emitDim(inputScores, 2) + box; });
}

/// Lowers the region proposal step of a two-stage detector.
Term lowerGenerateProposals(LoweringContext& context) {
    const double pixelOffset = context.getBool("pixel_offset", true) ? 1 : 0;
    const Term allScores = reshape(moveAxis(context.getInput("scores"), 1, -1), {0, -1});
    const auto readLimit = [&](std::string_view name) {
        return context.getInt(name, -1) > 0 ? context.getInt(name, -1) : -1;
    };
    auto [scores, indices] = topK(allScores, limitCount(emitDim(allScores, 1), readLimit("pre_nms_top_n")));
    const auto gatherBoxes = [&](Term rows, Term boxIndices) { return gather(reshape(rows, {-1, 4}), boxIndices); };
    const Term rowOffsets = unsqueeze(range(emitDim(allScores, 0)) * emitDim(allScores, 1), {1});
    const Term deltas = gatherBoxes(moveAxis(context.getInput("bbox_deltas"), 1, -1), rowOffsets + indices) *
                        gatherBoxes(context.getInput("variances"), indices);
    const Boxes unclipped = decodeBoxes(Boxes::fromCorners(gatherBoxes(context.getInput("anchors"), indices)), deltas,
                                        pixelOffset, std::log(1000.0 / 16));
    const Term imageSize = unsqueeze(toWidthHeight(slice(context.getInput("im_shape"), 1, 0, 2)), {1});
    const Boxes boxes{maximum(minimum(unclipped.minCorner, imageSize - pixelOffset), 0),
                      maximum(minimum(unclipped.maxCorner, imageSize - pixelOffset), 0)};

    Term isValidSize = boxes.getSizes(pixelOffset) >= std::max(context.getFloat("min_size", 0.1), 1.0);
    if (pixelOffset > 0) isValidSize = isValidSize & (boxes.getCenters(pixelOffset) <= imageSize);
    Term keepMask = countTrue(isValidSize, {2}) > 1;
    if (const double threshold = context.getFloat("nms_thresh", 0.5); threshold > 0)
        keepMask = computeKeepMask(boxes.getCorners(), keepMask,
                                   {threshold, context.getFloat("eta", 1), pixelOffset, readLimit("post_nms_top_n")});
    // An image without proposals gets one all-zero box.
    keepMask = concat({keepMask, countTrue(keepMask, {1}, true) < 1}, 1);
    const Term coordinates = findTrueCoordinates(keepMask);
    context.setOutput("probabilities", unsqueeze(emit("GatherND", {pad(scores, {0, 0, 0, 1}), coordinates}), {1}));
    context.setOutput("count", cast(countTrue(keepMask, {1}), ElementType::Int32));
    return emit("GatherND", {pad(boxes.getCorners(), {0, 0, 0, 0, 1, 0}), coordinates});
}

/// Returns the indices of the kept boxes. The input is one list, sorted by descending score.
Term lowerNms(LoweringContext& context) {
    const Term boxes = unsqueeze(context.getInput("boxes"), {0});
    const Term allTrue = full(context.makeConstant(Tensor::scalar(true)), emitShape(boxes, 0, 2));
    return flatten(
        emit("NonZero", {flatten(computeKeepMask(boxes, allTrue, {context.getFloat("threshold", 1), 1, 0, -1}))}));
}

}  // namespace

LoweringDefs getNmsLowerings() {
    return {
        {"multiclass_nms3", "multiclass_nms multiclass_nms2 multiclass_nms3",
         "boxes|BBoxes scores rois_num > out index count|NmsRoisNum", lowerMulticlassNms},
        {"matrix_nms", "=", "boxes|BBoxes scores > out index count|RoisNum", lowerMatrixNms},
        {"nms", "=", "boxes ; threshold|iou_threshold > out|KeepBoxesIdxs", lowerNms},
        {"generate_proposals", "generate_proposals_v2",
         "scores bbox_deltas im_shape anchors variances > regions|RpnRois probabilities|RpnRoiProbs count|RpnRoisNum",
         lowerGenerateProposals},
    };
}

}  // namespace opscope::paddle
