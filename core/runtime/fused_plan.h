#pragma once

#include "core/runtime/trace.h"

namespace opscope {

/// Returns a plan that produces only the model's outputs, and can therefore fuse nodes. Nodes and values keep their
/// ids. Returns `plan` unchanged if its precision is not float32, since every node must then round its outputs.
PlanPtr makeFusedPlan(const PlanPtr& plan);

/// Maps the `times` of a fused run to the nodes of `original`, the model that the fused plan was built from.
void mapTimesToOriginal(const Model& original, std::vector<NodeTime>& times);

}  // namespace opscope
