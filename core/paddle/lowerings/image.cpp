#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

Term lowerPixelShuffle(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        return emit("DepthToSpace", {x}, {{"blocksize", context.getInt("upscale_factor", 1)}, {"mode", "CRD"}});
    });
}

Term lowerPixelUnshuffle(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        const Index factor = context.getInt("downscale_factor", 1);
        const Term height = emitDim(x, 2) / factor;
        const Term width = emitDim(x, 3) / factor;
        const Term blocks = transpose(reshape(x, {0, 0, height, factor, width, factor}), {0, 1, 3, 5, 2, 4});
        return reshape(blocks, {0, emitDim(x, 1) * factor * factor, height, width});
    });
}

Term lowerChannelShuffle(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        const Index groupCount = context.getInt("groups", 1);
        return reshape(moveAxis(reshape(x, {0, groupCount, emitDim(x, 1) / groupCount, emitShape(x, 2)}), 1, 2),
                       emitShape(x));
    });
}

/// The first channels come from the previous frame, and the same number after them from the next frame.
Term lowerTemporalShift(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        const Term clips = reshape(x, {-1, context.getInt("seg_num", 1), emitShape(x, 1)});
        const Term shiftedChannelCount =
            cast(emitDim(x, 1), ElementType::Float32) * context.getFloat("shift_ratio", 0.25);
        const Term firstEnd = castToInt64(shiftedChannelCount);
        const Term secondEnd = castToInt64(shiftedChannelCount * 2);
        const Term padded = pad(clips, {0, 1, 0, 0, 0, 0, 1, 0, 0, 0});
        return reshape(
            concat({slice(slice(padded, 1, 0, -2), 2, 0, firstEnd),
                    slice(slice(padded, 1, 2, axisEnd), 2, firstEnd, secondEnd), slice(clips, 2, secondEnd, axisEnd)},
                   2),
            emitShape(x));
    });
}

Term lowerGridSample(LoweringContext& context) {
    const Term x = context.getInput();
    const Term grid = context.getInput("grid");
    const bool isNearest = context.getEnumIndex("mode", {"bilinear", "nearest"}) == 1;
    const bool alignsCorners = context.getBool("align_corners", true);
    const std::string padding = context.getString("padding_mode", "zeros");
    const Term y =
        emit("GridSample", {x, grid},
             {{"mode", isNearest ? "nearest" : "linear"}, {"padding_mode", padding}, {"align_corners", alignsCorners}});
    if (!isNearest || padding != "zeros" || x.getRank() != 5 || context.getPirVersion() > 0) return y;
    // For 5-D input, Paddle 2 checks the bounds of a coordinate before rounding it.
    const Term spatialSizes = cast(slice(emitShape(x, 2), 0, -1, axisStart, -1), grid.getElementType());
    const Term isOutside = abs(grid) * (alignsCorners ? spatialSizes - 1 : spatialSizes) > spatialSizes - 1;
    return where(unsqueeze(countTrue(isOutside, {-1}) > 0, {1}), 0, y);
}

Term lowerAffineGrid(LoweringContext& context) {
    return emit("AffineGrid", {context.getInput("theta"), context.getListTerm("output_shape")},
                {{"align_corners", context.getBool("align_corners", true)}});
}

Term lowerRoiAlign(LoweringContext& context) {
    const Term boxes = context.getInput("boxes");
    const Term batchIndices = context.hasInput("boxes_num")
                                  ? repeatIndices(context.getInput("boxes_num"))
                                  : full(context.makeConstant(Tensor::scalar(Index{0})), {emitDim(boxes, 0)});
    return emit("RoiAlign", {context.getInput(), boxes, batchIndices},
                {{"output_height", context.getInt("pooled_height", 1)},
                 {"output_width", context.getInt("pooled_width", 1)},
                 {"sampling_ratio", std::max<Index>(context.getInt("sampling_ratio", -1), 0)},
                 {"spatial_scale", context.getFloat("spatial_scale", 1)},
                 {"coordinate_transformation_mode", context.getBool("aligned") ? "half_pixel" : "output_half_pixel"}});
}

}  // namespace

LoweringDefs getImageLowerings() {
    return {
        {"pixel_shuffle", "=", "x > out", lowerPixelShuffle},
        {"pixel_unshuffle", "=", "x > out", lowerPixelUnshuffle},
        {"channel_shuffle shuffle_channel", "=", "x ; groups|group > out", lowerChannelShuffle},
        {"temporal_shift", "=", "x > out", lowerTemporalShift},
        {"grid_sample", "grid_sampler", "x grid > out|Output", lowerGridSample},
        {"affine_grid", "=", "theta output_shape > out|Output", lowerAffineGrid},
        {"roi_align", "=", "x boxes|ROIs boxes_num|RoisNum > out", lowerRoiAlign},
    };
}

}  // namespace opscope::paddle
