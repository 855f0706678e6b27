#pragma once

#include "core/graph/model.h"

/// Queries on a model's graphs. Each `std::vector<bool>` result is indexed by NodeId.
namespace opscope {

/// Returns whether `node` only produces a constant that has a consumer, as Constant does.
bool isConstantNode(const Model& model, const Node& node);

/// Marks `node` and, within its graph, its ancestors if `isUpstream`, else its descendants.
std::vector<bool> findReachableNodes(const Model& model, NodeId node, bool isUpstream);

/// Returns the node of `graph` that is `node` or contains it in a subgraph; `noId` if there is none.
NodeId findEnclosingNode(const Model& model, NodeId node, GraphId graph);

/// Returns the subgraphs of `node` that exist in the file. For a Paddle operator these are its blocks, not its
/// lowering.
std::vector<GraphId> getVisibleSubgraphs(const Model& model, NodeId node);

/// Returns whether `value` is a non-data input of Resize or Upsample. ONNX keeps such scales in float32 at any model
/// precision, and rounding them would change output shapes.
bool isResizeParameter(const Model& model, ValueId value);

}  // namespace opscope
