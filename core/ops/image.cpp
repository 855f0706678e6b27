#include "core/ops/registry.h"
#include "core/tensor_io/image_decoder.h"
#include "kernels/base/cast.h"
#include "kernels/vision/grid_sample.h"
#include "kernels/vision/nms.h"

namespace opscope::ops {
namespace {

OpKernel prepareGridSample(Attributes& attributes) {
    using kernels::Interpolation;
    // Opset 20 renamed "bilinear" to "linear" and "bicubic" to "cubic".
    constexpr std::array modes{Interpolation::Linear, Interpolation::Linear, Interpolation::Nearest,
                               Interpolation::Cubic, Interpolation::Cubic};
    const Interpolation mode =
        modes[attributes.getEnum<int>("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})];
    const auto paddingMode =
        attributes.getEnum<kernels::GridPaddingMode>("padding_mode", {"zeros", "border", "reflection"});
    const bool alignsCorners = attributes.getBool("align_corners");
    return [=](OpContext& context) {
        return kernels::gridSample(context.getInput(0), context.getInput(1), mode, paddingMode, alignsCorners);
    };
}

OpKernel prepareRoiAlign(Attributes& attributes) {
    const kernels::RoiOptions options{
        .height = attributes.getInt("output_height", 1),
        .width = attributes.getInt("output_width", 1),
        .spatialScale = attributes.getFloat("spatial_scale", 1),
        .sampleCount = attributes.getInt("sampling_ratio", 0),
        .isMaxMode = attributes.getEnum<bool>("mode", {"avg", "max"}),
        .isHalfPixel = attributes.getOpset() >= 16 && !attributes.getEnum<bool>("coordinate_transformation_mode",
                                                                                {"half_pixel", "output_half_pixel"})};
    return [=](OpContext& context) {
        return kernels::roiAlign(context.getInput(0), context.getInput(1), context.getInput(2), options);
    };
}

OpKernel prepareMaxRoiPool(Attributes& attributes) {
    const auto pooledShape = attributes.require<std::vector<Index>>("pooled_shape");
    if (pooledShape.size() != 2) fail("pooled_shape is {}, but must be a height and a width", toString(pooledShape));
    const kernels::RoiOptions options{pooledShape[0], pooledShape[1], attributes.getFloat("spatial_scale", 1)};
    return [=](OpContext& context) { return kernels::maxRoiPool(context.getInput(0), context.getInput(1), options); };
}

OpKernel prepareNonMaxSuppression(Attributes& attributes) {
    return [isCenterFormat = attributes.getBool("center_point_box")](OpContext& context) {
        const auto readThreshold = [&](Index input) {
            return context.getOptionalInput(input).size() > 0
                       ? std::optional(static_cast<float>(context.getDouble(input)))
                       : std::nullopt;
        };
        const Index maxBoxesPerClass = context.getOptionalInput(2).size() > 0 ? context.getInt(2) : 0;
        return kernels::nonMaxSuppression(
            context.getInput(0), context.getInput(1),
            {maxBoxesPerClass, readThreshold(3).value_or(0), readThreshold(4), isCenterFormat});
    };
}

OpKernel prepareImageDecoder(Attributes& attributes) {
    const auto format = attributes.getEnum<PixelFormat>("pixel_format", {"RGB", "BGR", "Grayscale"});
    return [=](OpContext& context) { return decodeImage(context.getInput(0).getBytes(), format); };
}

}  // namespace

OperatorDefs getImageOperators() {
    return {
        {"GridSample", 16, 2, Category::Resampling, Arithmetic, prepareGridSample},
        {"ImageDecoder", 20, 1, Category::Other, NoTraits, prepareImageDecoder},
        {"MaxRoiPool", 1, 2, Category::Pooling, Arithmetic, prepareMaxRoiPool},
        {"NonMaxSuppression", 10, 5, Category::Reduction, Arithmetic, prepareNonMaxSuppression},
        {"RoiAlign", 10, 3, Category::Pooling, Arithmetic, prepareRoiAlign},
    };
}

}  // namespace opscope::ops
