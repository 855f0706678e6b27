#pragma once

#include <optional>

#include "core/tensor_io/statistics.h"

namespace opscope {

/// Counts the finite elements in `binCount` equal-width bins from the minimum to the maximum.
std::vector<Index> computeHistogram(const Tensor& tensor, const Statistics& statistics, Index binCount);

/// Returns the statistics of each slice along `axis`.
std::vector<Statistics> computeAxisStatistics(const Tensor& tensor, Index axis);

/// Returns the coordinates of the `count` largest elements, in descending order of value.
std::vector<Shape> findTopKCoordinates(const Tensor& tensor, Index count);

/// Returns the coordinates of the first NaN or, with `includesInfinity`, of the first NaN or Inf.
std::optional<Shape> findFirstNonFinite(const Tensor& tensor, bool includesInfinity);

/// Returns the offset, in elements, of `coordinates` from the tensor's start.
Index computeElementOffset(const Tensor& tensor, const Shape& coordinates);

}  // namespace opscope
