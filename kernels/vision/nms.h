#pragma once

#include <optional>

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

struct NmsOptions {
    Index maxBoxesPerClass = 0;
    /// A box is suppressed if its intersection over union with a higher-scoring box exceeds this value.
    float iouThreshold = 0;
    std::optional<float> scoreThreshold;
    /// Whether boxes are given as a center and a size, instead of two opposite corners.
    bool isCenterFormat = false;
};

/// Applies non-maximum suppression to `boxes` [N, B, 4] with `scores` [N, classes, B]. Each row of the result holds a
/// batch index, a class index and a box index.
Tensor nonMaxSuppression(const Tensor& boxes, const Tensor& scores, const NmsOptions& options);

}  // namespace opscope::kernels
