#pragma once

#include "core/runtime/plan.h"

namespace opscope {

/// Runs a prefix of `nodes`, the next nodes of their graph, as one kernel, and returns the prefix length. Only the last
/// node's output is stored. Returns 0 without side effects if the first node should run unfused.
std::size_t runFusedNodes(const Plan& plan, std::span<const NodeId> nodes, std::vector<RuntimeValue>& computed,
                          ops::StepMetrics& metrics);

}  // namespace opscope
