#pragma once

#include "kernels/tensor/tensor.h"

/// NaN sorts above every number, and sorting is stable.
namespace opscope::kernels {

/// Returns the indices of the `count` largest or smallest elements along `axis`, most extreme first.
Tensor computeTopKIndices(const Tensor& x, Index axis, Index count, bool isLargest);

struct UniqueSlices {
    /// The index of the first occurrence of each unique slice.
    std::vector<Index> firstIndices;
    /// For each input slice, the index of the matching unique slice.
    std::vector<Index> inverseIndices;
    std::vector<Index> counts;
};

/// Finds the unique slices along the first axis, in ascending order if `isSorted`, otherwise by first occurrence.
UniqueSlices findUniqueSlices(const Tensor& x, bool isSorted);

}  // namespace opscope::kernels
