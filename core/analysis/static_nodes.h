#pragma once

#include "core/graph/model.h"

namespace opscope {

/// Marks, by NodeId, the nodes of `graph` whose outputs depend only on weights and shapes, not on the inputs' elements.
std::vector<bool> findStaticNodes(const Model& model, GraphId graph);

}  // namespace opscope
