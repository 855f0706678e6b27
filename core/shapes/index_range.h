#pragma once

#include "core/shapes/inference_context.h"

namespace opscope::shapes {

/// Returns the maximum of a non-negative integer tensor that is computed from Range nodes, dimensions and small
/// constants, such as a decoder's position ids. Returns an unknown dimension for any other tensor.
SymbolicDim findMaxIndex(const InferenceContext& context, ValueId valueId);

}  // namespace opscope::shapes
