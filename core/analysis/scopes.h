#pragma once

#include "core/graph/model.h"

namespace opscope {

/// The names of the modules that enclose a node, outermost first.
using Scope = std::vector<std::string>;

/// Returns the scope of each of `nodes`, which must be topologically sorted and in one graph. A scope comes from the
/// file's metadata, else from the node's name, else from its neighbors. A large graph without scopes is split where
/// only one tensor is live.
std::vector<Scope> computeScopes(const Model& model, const std::vector<NodeId>& nodes,
                                 const std::vector<bool>& isStatic);

}  // namespace opscope
