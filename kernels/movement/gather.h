#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// Resolves a possibly negative `index`. Throws if it is out of range for `size`.
Index resolveIndex(Index index, Index size);

/// NumPy's take.
Tensor gather(const Tensor& x, const Tensor& indices, Index axis);
/// NumPy's take_along_axis.
Tensor gatherElements(const Tensor& x, const Tensor& indices, Index axis);
/// The last axis of `indices` holds the leading coordinates of a slice. The first `batchRank` axes of `x` and `indices`
/// must match.
Tensor gatherNd(const Tensor& x, const Tensor& indices, Index batchRank);

/// Returns the row-major offsets in `shape` that `gatherElements` reads.
Tensor computeElementOffsets(const Shape& shape, const Tensor& indices, Index axis);
/// Returns the indices of the slices that `gatherNd` reads.
std::vector<Index> computeSliceIndices(const Shape& shape, const Tensor& indices, Index batchRank);

/// Returns the row-major indices of the nonzero elements.
std::vector<Index> findNonZeroIndices(const Tensor& x);

}  // namespace opscope::kernels
