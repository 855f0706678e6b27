#pragma once

#include "core/ops/operator_def.h"

/// The layers of linear-attention models, which carry a state of fixed size from one call to the next.
namespace opscope::ops {

OpKernel prepareCausalConvWithState(Attributes& attributes);
OpKernel prepareLinearAttention(Attributes& attributes);

}  // namespace opscope::ops
