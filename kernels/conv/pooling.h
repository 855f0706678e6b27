#pragma once

#include "kernels/conv/window.h"

namespace opscope::kernels {

Tensor maxPool(const Tensor& x, const WindowOptions& options);
/// Returns the flat index in `x` of each window's first maximum. `isColumnMajor` reverses the order of the spatial
/// axes.
Tensor computeMaxPoolIndices(const Tensor& x, const WindowOptions& options, bool isColumnMajor);
Tensor sumPool(const Tensor& x, const WindowOptions& options);
Tensor averagePool(const Tensor& x, const WindowOptions& options, bool countsPadding);

}  // namespace opscope::kernels
