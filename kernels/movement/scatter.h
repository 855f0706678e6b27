#pragma once

#include <optional>

#include "kernels/simd/kernel_set.h"
#include "kernels/tensor/tensor.h"

/// These functions return a copy of a tensor with updates applied sequentially. Without a `reduction`, an update
/// replaces the element. With `isMean`, an element becomes the mean of its old value and its updates, rounded down for
/// integers, and `reduction` is ignored.
namespace opscope::kernels {

using simd::Reduction;

/// Treats `x` as consecutive slices of the length of one update, and updates the slices at `sliceIndices`.
Tensor scatterFlat(const Tensor& x, std::span<const Index> sliceIndices, const Tensor& updates,
                   std::optional<Reduction> reduction, bool isMean = false);

/// The counterparts of `gatherElements` and `gatherNd`.
Tensor scatterElements(const Tensor& x, const Tensor& indices, const Tensor& updates, Index axis,
                       std::optional<Reduction> reduction, bool isMean = false);
Tensor scatterNd(const Tensor& x, const Tensor& indices, const Tensor& updates, std::optional<Reduction> reduction,
                 bool isMean = false);

}  // namespace opscope::kernels
