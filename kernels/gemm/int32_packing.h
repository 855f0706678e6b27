#pragma once

#include "kernels/tensor/tensor.h"

/// Integer GEMMs operate on 32-bit words that pack adjacent elements along K: two int16 in both A and B, or four uint8
/// in A and four int8 in B.
namespace opscope::kernels {

/// Packs adjacent elements along `axis` into int32, and zero-pads the last word.
Tensor packToInt32(const Tensor& x, Index axis);

/// Returns the number of elements per packed word for a B of `bType`, or 1 if that type is not packed.
Index getPackFactor(ElementType bType);
ElementType getGemmInputType(ElementType bType);
ElementType getAccumulatorType(ElementType bType);

}  // namespace opscope::kernels
