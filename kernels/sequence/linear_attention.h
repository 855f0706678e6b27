#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// All tensors have the same float type, and all but the state are [batch, heads, sequence, size]. If a tensor has
/// fewer heads than the state or the output, adjacent heads share one. The caller must check that the shapes agree.
struct LinearAttentionInputs {
    Tensor query;
    Tensor key;
    Tensor value;
    /// [batch, value heads, key size, value size].
    Tensor initialState;
    /// In log space, with a last dimension of 1 or the key size. If null, the state does not decay.
    Tensor decay;
    /// The rate of the delta rule, with a last dimension of 1. If null, values are added to the state unchanged.
    Tensor beta;
    double scale = 1;
};

struct LinearAttentionOutputs {
    /// [batch, sequence, heads * value size].
    Tensor output;
    Tensor finalState;
    /// [batch, sequence, value heads, key size, value size], if requested.
    Tensor states;
};

LinearAttentionOutputs computeLinearAttention(const LinearAttentionInputs& inputs, bool recordsStates);

}  // namespace opscope::kernels
