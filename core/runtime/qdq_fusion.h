#pragma once

#include "core/graph/model.h"

namespace opscope {

/// Rewrites each Conv and MatMul of two dequantized 8-bit tensors as the exact integer operator followed by
/// DequantizeLinear, and removes the DequantizeLinear nodes that have no consumers. Call `recomputeConsumers`
/// afterward.
void fuseQdqNodes(Model& model);

}  // namespace opscope
