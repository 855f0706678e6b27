#include "kernels/vision/resize.h"

#include "core/ops/registry.h"
#include "core/ops/resize_attributes.h"
#include "kernels/base/cast.h"
#include "kernels/base/scalar.h"

namespace opscope::ops {
namespace {

using kernels::AxisResize;
using kernels::ResizeOptions;

/// Returns an empty vector if `input` is omitted or is an empty tensor, which marks an omitted input at opset 11.
std::vector<double> readOptionalDoubles(const OpContext& context, Index input) {
    return context.hasInput(input) ? kernels::toDoubles(context.getInput(input)) : std::vector<double>();
}

void requireCount(const std::vector<double>& values, Index expectedCount, std::string_view name) {
    if (std::ssize(values) != expectedCount)
        fail("{} has {} entries, but must have {}", name, values.size(), expectedCount);
}

std::vector<AxisResize> computeResizesFromScales(const Tensor& x, const Shape& axes,
                                                 const std::vector<double>& scales) {
    requireCount(scales, axes.rank(), "scales");
    std::vector<AxisResize> axisResizes;
    for (Index index = 0; index < axes.rank(); ++index) {
        if (!(scales[index] > 0) || std::isinf(scales[index]))
            fail("scales[{}] is {}, but must be positive and finite", index, scales[index]);
        const double length = scales[index] * static_cast<double>(x.shape()[axes[index]]);
        // 10 * 0.7F is intended to be 7, but equals 7 only after rounding to float32.
        const double floatLength = static_cast<float>(length);
        const double outputLength = floatLength == std::floor(floatLength) ? floatLength : length;
        axisResizes.push_back({axes[index], kernels::scalar::convert<Index>(outputLength), outputLength});
    }
    return axisResizes;
}

/// Nearest-neighbor resampling supports any element type. The other modes compute narrow floats in float32.
Tensor resample(const Tensor& x, const std::vector<AxisResize>& axes, const ResizeOptions& options) {
    if (options.mode == kernels::Interpolation::Nearest) return kernels::resize(x, axes, options);
    return kernels::cast(kernels::resize(kernels::widenToFloat32(x), axes, options), x.type());
}

/// Prepares Upsample, and Resize at opset 10.
OpKernel prepareUpsample(Attributes& attributes) {
    const bool isLinear = attributes.getEnum<int>("mode", {"nearest", "linear", "bilinear"}) != 0;
    const ResizeOptions options{isLinear ? kernels::Interpolation::Linear : kernels::Interpolation::Nearest,
                                kernels::CoordinateMode::Asymmetric, kernels::NearestRounding::DownUnlessDownsampling};
    const std::vector<float> attributeScales = readScaleAttributes(attributes);
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const std::vector<double> scales = attributeScales.empty()
                                               ? readOptionalDoubles(context, 1)
                                               : std::vector<double>(attributeScales.begin(), attributeScales.end());
        return resample(x, computeResizesFromScales(x, Shape::makeAxes(x.rank()), scales), options);
    };
}

OpKernel prepareResize(Attributes& attributes) {
    if (attributes.getOpset() < 11) return prepareUpsample(attributes);
    const ResizeOptions options{attributes.getEnum<kernels::Interpolation>("mode", {"nearest", "linear", "cubic"}),
                                attributes.getEnum<kernels::CoordinateMode>(
                                    "coordinate_transformation_mode",
                                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                     "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
                                attributes.getEnum<kernels::NearestRounding>(
                                    "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
                                attributes.getFloat("cubic_coeff_a", kernels::defaultCubicCoefficient),
                                attributes.getBool("exclude_outside"),
                                attributes.getBool("antialias"),
                                attributes.getFloat("extrapolation_value", 0)};
    const kernels::AspectPolicy aspectPolicy = readAspectPolicy(attributes);
    return [=, axesAttribute = attributes.getInts("axes")](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Shape axes = axesAttribute.empty() ? Shape::makeAxes(x.rank()) : resolveAxes(axesAttribute, x.rank());
        const std::vector<double> scales = readOptionalDoubles(context, 2);
        const std::vector<Index> sizes =
            context.getOptionalInput(3).size() > 0 ? context.getInts(3) : std::vector<Index>();
        if (scales.empty() == sizes.empty()) fail("exactly one of the inputs scales and sizes must be provided");
        std::vector<AxisResize> axisResizes = sizes.empty()
                                                  ? computeResizesFromScales(x, axes, scales)
                                                  : kernels::computeAxisResizes(x.shape(), axes, sizes, aspectPolicy);
        if (options.coordinateMode == kernels::CoordinateMode::CropAndResize) {
            const std::vector<double> roi = readOptionalDoubles(context, 1);
            requireCount(roi, 2 * axes.rank(), "roi");
            for (Index index = 0; index < axes.rank(); ++index) {
                axisResizes[index].cropStart = roi[index];
                axisResizes[index].cropEnd = roi[axes.rank() + index];
            }
        }
        return resample(x, axisResizes, options);
    };
}

}  // namespace

OperatorDefs getResizeOperators() {
    return {
        {"Resize", 10, 4, Category::Resampling, AcceptsStrides, prepareResize},
        {"Upsample", 1, 2, Category::Resampling, AcceptsStrides, prepareUpsample},
    };
}

}  // namespace opscope::ops
