#pragma once

#include <map>

#include "core/graph/model.h"
#include "core/shapes/symbolic_info.h"

namespace opscope {

namespace shapes {
struct InferenceState;
}

/// Returns the static information on each value, indexed by ValueId. Dimensions that depend on dynamic input dimensions
/// are expressions over those, which get names such as N, H and W if the file has none. The result is meant for
/// display: two dynamic dimensions that broadcast together are assumed equal. `inputTypes` overrides the types of
/// inputs or of any other values.
std::vector<SymbolicInfo> inferSymbolicInfos(const Model& model, const std::map<ValueId, ValueType>& inputTypes = {});

/// Called before a node's outputs are inferred. The visitor may refine the SymbolicInfo of the node's inputs.
using NodeVisitor = FunctionRef<void(NodeId, shapes::InferenceState&)>;

/// Infers from `inputs` alone, as the dimensions that the file declares for other values may be stale. Calls `visitor`
/// for each node, except those in an If branch that is not known to be taken.
std::vector<SymbolicInfo> inferReachedNodes(const Model& model, const std::map<ValueId, SymbolicInfo>& inputs,
                                            NodeVisitor visitor);

/// Returns the result of `inferSymbolicInfos` as ValueTypes.
std::vector<ValueType> inferTypes(const Model& model, const std::map<ValueId, ValueType>& inputTypes = {});

}  // namespace opscope
