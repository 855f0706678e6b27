#pragma once

#include "kernels/tensor/tensor.h"

/// Concatenation, slicing and tiling of tensors.
namespace opscope::kernels {

/// The result has the memory order of the largest tensor in `parts`.
Tensor concatenate(std::span<const Tensor> parts, Index axis);
/// Concatenates tensors of equal shape along a new axis.
Tensor stack(std::span<const Tensor> parts, Index axis);
std::vector<Tensor> split(const Tensor& x, Index axis, std::span<const Index> sizes);
/// Returns a view of Python's x[start:end:step] along `axis`.
Tensor slice(const Tensor& x, Index axis, Index start, Index end, Index step);
Tensor flip(const Tensor& x, Index axis);
/// Returns a view of `index` along `axis`, with that axis removed.
Tensor selectIndex(const Tensor& x, Index axis, Index index);
Tensor tile(const Tensor& x, std::span<const Index> repeats);
/// Inserts axes of size 1. `axes` are indices in the result.
Tensor unsqueeze(const Tensor& x, std::span<const Index> axes);
Tensor squeeze(const Tensor& x, std::span<const Index> axes);
/// Returns start, start + step, ... up to but excluding `limit`. Each argument must have one element.
Tensor range(const Tensor& start, const Tensor& limit, const Tensor& step);
/// Returns the int64 indices 0, 1, ... along `axis` of `shape`, shaped to broadcast over the other axes.
Tensor makeAxisIndices(const Shape& shape, Index axis);

}  // namespace opscope::kernels
