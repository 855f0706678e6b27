#pragma once

#include "core/graph/model.h"

namespace opscope {

/// Removes the nodes that satisfy `isRemovable` and whose outputs are unused, subgraphs without an owner, and unused
/// initializers. Node ids are renumbered. Each graph must be in topological order, and `resolveGraph` must not have run
/// yet.
void pruneModel(Model& model, FunctionRef<bool(const Node&)> isRemovable);

}  // namespace opscope
