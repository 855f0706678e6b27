#pragma once

#include "core/graph/model.h"

namespace opscope {

/// The cost of a node, a module or a model for fixed input shapes. Each subgraph counts once.
struct Cost {
    /// The number of weight elements. A shared weight counts at its first consumer.
    Index parameterCount = 0;
    Index parameterBytes = 0;
    /// Covers convolutions, matrix products, recurrent layers and attention, with a multiply-add counted as two.
    double flops = 0;
    /// The total size of the computed tensors.
    double outputBytes = 0;
    /// Nodes omitted from `flops`, because their shapes are data-dependent or their operator has no FLOP rule.
    Index uncountedNodeCount = 0;

    bool operator==(const Cost&) const = default;
    Cost& operator+=(const Cost& other);
};

/// Returns the costs by NodeId, each including the node's subgraphs. `types` is indexed by ValueId.
std::vector<Cost> computeNodeCosts(const Model& model, const std::vector<ValueType>& types);

/// Includes weights that have no consumer.
Cost computeTotalCost(const Model& model, const std::vector<Cost>& costs);

/// Formats as "11.7 M parameters, 3.63 GFLOPs, 25 MB of outputs", omitting zero fields.
std::string toString(const Cost& cost);

}  // namespace opscope
