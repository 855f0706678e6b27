#pragma once

#include "kernels/tensor/tensor.h"
#include "kernels/vision/interpolation.h"

namespace opscope::kernels {

/// The mapping from output to input coordinates: ONNX's coordinate_transformation_mode.
enum class CoordinateMode : std::uint8_t {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    TfHalfPixelForNearest,
    CropAndResize
};

enum class NearestRounding : std::uint8_t {
    HalfDown,
    HalfUp,
    Down,
    Up,
    /** Before opset 11. */ DownUnlessDownsampling
};

struct ResizeOptions {
    Interpolation mode = Interpolation::Nearest;
    CoordinateMode coordinateMode = CoordinateMode::HalfPixel;
    NearestRounding rounding = NearestRounding::HalfDown;
    double cubicCoefficient = defaultCubicCoefficient;
    bool excludesOutside = false;
    bool isAntialiased = false;
    double extrapolationValue = 0;
};

struct AxisResize {
    Index axis = 0;
    Index size = 0;
    /// The output's length before it was rounded to `size`.
    double exactLength = 0;
    /// The range of the input to keep, as fractions of its length, for `CropAndResize`.
    double cropStart = 0;
    double cropEnd = 1;
};

enum class AspectPolicy : std::uint8_t { Stretch, NotLarger, NotSmaller };

/// Resizes each of the `axes` of `shape` to its entry of `sizes`, or all by the one scale that `policy` selects.
std::vector<AxisResize> computeAxisResizes(const Shape& shape, const Shape& axes, std::span<const Index> sizes,
                                           AspectPolicy policy);

/// The result has the memory order of `x`.
Tensor resize(const Tensor& x, std::span<const AxisResize> axes, const ResizeOptions& options);

}  // namespace opscope::kernels
