#pragma once

#include <QImage>
#include <optional>

#include "core/tensor_io/statistics.h"
#include "views/values/tensor_slice.h"

namespace opscope::views {

/// A tensor rendered as an image.
struct TensorImage {
    QImage image;
    /// Returns the coordinates of the element at a pixel, or nullopt if the pixel shows no element.
    std::function<std::optional<Shape>(QPoint)> findElement;
    /// Describes the color scale.
    QString legend;
};

// A pixel that covers several elements shows the element with the largest magnitude, or any NaN or Inf, in magenta.
TensorImage renderHeatMap(const TensorSlice& slice);
/// Renders the slices along the channel axis as tiles with a shared color scale.
TensorImage renderFeatureMaps(const TensorSlice& slice, const Statistics& statistics);
/// Renders in color if the tensor has 3 or 4 channels, first or last; otherwise renders `slice` in grayscale.
TensorImage renderImage(const TensorSlice& slice, const Statistics& statistics);

}  // namespace opscope::views
