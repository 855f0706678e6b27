#pragma once

#include "kernels/elementwise/fused_elementwise.h"

namespace opscope::kernels {

/// An activation that exporters decompose into several ops.
struct Activation {
    simd::Unary function;
    FusedElementwise::Slot input;
    simd::UnaryParameters parameters;
};

/// Returns the activation if the op in `slot` completes a GELU, a swish or a hard swish.
std::optional<Activation> matchActivation(const FusedElementwise& fusion, FusedElementwise::Slot slot);

}  // namespace opscope::kernels
