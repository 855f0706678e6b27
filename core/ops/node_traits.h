#pragma once

#include "core/graph/model.h"
#include "core/ops/operator_traits.h"

/// The registry's properties for a node of a model. Those of a Paddle operator follow from its lowering.
namespace opscope::ops {

/// Returns the last node of a Paddle operator's lowering, or else `node` itself.
const Node& getEffectiveNode(const Model& model, const Node& node);

/// Whether the node has any of `traits`; false for an unsupported operator. A call of a model-local function is
/// resolved through its body.
bool hasTrait(const Model& model, const Node& node, Traits traits);

/// Returns `Category::Other` for an unsupported operator, and for a call of a model-local function.
Category getCategory(const Model& model, const Node& node);

}  // namespace opscope::ops
