#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::views {

/// A 2-D slice of a tensor: two free axes, and a fixed index along each other axis.
struct TensorSlice {
    TensorSlice() = default;
    /// Uses the last two axes of `source` whose length exceeds 1.
    explicit TensorSlice(const Tensor& source);

    Tensor tensor;
    /// -1 if the tensor has too few axes longer than 1.
    Index rowAxis = -1;
    Index columnAxis = -1;
    Shape position;

    /// Returns 1 if `axis` is -1, and 0 if the tensor is empty.
    Index getLength(Index axis) const;
    Shape getCoordinates(Index row, Index column) const;
    /// Returns the last axis longer than 1 that is neither the row nor the column axis, or -1.
    Index findChannelAxis() const;
    /// Returns a view with shape [rows, columns].
    Tensor toMatrix() const;
    TensorSlice withPosition(Index axis, Index index) const;
};

}  // namespace opscope::views
