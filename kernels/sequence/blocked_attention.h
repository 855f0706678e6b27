#pragma once

#include "kernels/elementwise/fused_elementwise.h"

namespace opscope::kernels {

/// Returns fusion(queries * transposedKeys) * values, for float32 matrices whose batch axes broadcast. Processes a few
/// rows at a time, so the intermediate scores stay in cache. Returns a null tensor if `fusion` or the shapes are
/// unsupported.
Tensor computeBlockedAttention(const Tensor& queries, const Tensor& transposedKeys, FusedElementwise& fusion,
                               const Tensor& values);

}  // namespace opscope::kernels
