#pragma once

#include "kernels/conv/window.h"
#include "kernels/vision/interpolation.h"

/// Sampling of images at coordinates that another tensor provides.
namespace opscope::kernels {

enum class GridPaddingMode : std::uint8_t { Zeros, Border, Reflection };

/// `grid` is [N, positions..., rank], with coordinates from -1 to 1 and the last spatial axis first.
Tensor gridSample(const Tensor& x, const Tensor& grid, Interpolation mode, GridPaddingMode paddingMode,
                  bool alignsCorners);

/// Returns the taps [N, positions, C, taps] of a deformable convolution. `mask` may be null.
Tensor sampleDeformableWindows(const Tensor& x, const Tensor& offsets, const Tensor& mask, const Window& window,
                               Index offsetGroupCount);

struct RoiOptions {
    Index height = 1;
    Index width = 1;
    double spatialScale = 1;
    /// Samples per bin along each axis; 0 derives the count from the region's size.
    Index sampleCount = 0;
    bool isMaxMode = false;
    bool isHalfPixel = false;
};

/// `rois` is [R, 4], as x1, y1, x2, y2. `batchIndices` holds the image index of each region.
Tensor roiAlign(const Tensor& x, const Tensor& rois, const Tensor& batchIndices, const RoiOptions& options);
/// `rois` is [R, 5], with the batch index first. Uses only the height, width and spatial scale of `options`.
Tensor maxRoiPool(const Tensor& x, const Tensor& rois, const RoiOptions& options);

}  // namespace opscope::kernels
