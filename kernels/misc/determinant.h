#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// Returns the determinant of each square matrix in the last two axes.
Tensor determinant(const Tensor& x);

}  // namespace opscope::kernels
