#pragma once

#include "core/ops/operator_def.h"

/// Helpers shared by the com.microsoft operators.
namespace opscope::ops {

/// Returns the element type of `input` before any widening to float32. Does not read a weight's data.
inline ElementType getInputType(const OpContext& context, Index input) {
    const Weight* weight = context.getWeight(input);
    return weight ? weight->getType() : context.getInputValue(input).tensor().type();
}

/// Applies the rotary embedding to `x`. `positions` broadcasts to [batch, sequence]. cos_cache is input `cosineInput`,
/// and sin_cache is the next input.
Tensor rotateByPositions(const Tensor& x, const Tensor& positions, const OpContext& context, Index cosineInput,
                         Index pairCount, bool isInterleaved);

/// Returns the activation function defined by a fused convolution's attributes `activation` and `activation_params`.
std::function<Tensor(const Tensor&)> readConvActivation(Attributes& attributes);

}  // namespace opscope::ops
