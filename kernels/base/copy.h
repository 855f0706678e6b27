#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// Copies `source`, broadcast if necessary, into the view `target`. Both must have the same element type.
void copyInto(const Tensor& target, const Tensor& source);

/// Returns a dense tensor with its axes laid out in `order`. Copies only if `tensor` has another layout.
Tensor toMemoryOrder(const Tensor& tensor, const Shape& order);
Tensor toContiguous(const Tensor& tensor);

/// Returns the elements in row-major order with `shape`, which must have the same element count. The result is a view
/// if the strides allow it.
Tensor reshape(const Tensor& tensor, const Shape& shape);

/// Returns a scalar whose bits are all zero.
Tensor makeZeroScalar(ElementType type);
/// Returns a new row-major tensor that holds `source` broadcast to `shape`. The caller may write to it.
Tensor makeCopy(const Tensor& source, const Shape& shape);

}  // namespace opscope::kernels
