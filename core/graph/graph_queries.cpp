#include "core/graph/graph_queries.h"

#include <ranges>

namespace opscope {

bool isConstantNode(const Model& model, const Node& node) {
    if (node.outputs.size() != 1 || node.outputs[0] == noId) return false;
    const Value& value = model.values[node.outputs[0]];
    return value.weight && !value.consumers.empty();
}

std::vector<bool> findReachableNodes(const Model& model, NodeId node, bool isUpstream) {
    std::vector<bool> isReachable(model.nodes.size());
    isReachable[node] = true;
    const std::vector<NodeId>& order = model.graphs[model.nodes[node].graph].nodes;
    for (std::size_t step = 0; step < order.size(); ++step) {
        const NodeId id = order[isUpstream ? order.size() - 1 - step : step];
        for (const ValueId input : model.nodes[id].getDependencies()) {
            const NodeId producer = model.values[input].producer;
            if (producer != noId && isReachable[isUpstream ? id : producer])
                isReachable[isUpstream ? producer : id] = true;
        }
    }
    return isReachable;
}

NodeId findEnclosingNode(const Model& model, NodeId node, GraphId graph) {
    while (node != noId && model.nodes[node].graph != graph) node = model.graphs[model.nodes[node].graph].owner;
    return node;
}

std::vector<GraphId> getVisibleSubgraphs(const Model& model, NodeId node) {
    std::vector<GraphId> subgraphs;
    for (const GraphId subgraph : model.nodes[node].getSubgraphs()) {
        if (!model.graphs[subgraph].isInternal) {
            subgraphs.push_back(subgraph);
            continue;
        }
        for (const NodeId loweredNode : model.graphs[subgraph].nodes)
            std::ranges::copy(getVisibleSubgraphs(model, loweredNode), std::back_inserter(subgraphs));
    }
    return subgraphs;
}

bool isResizeParameter(const Model& model, ValueId value) {
    return std::ranges::any_of(model.values[value].consumers, [&](NodeId id) {
        const Node& node = model.nodes[id];
        return (node.op == "Resize" || node.op == "Upsample") && node.inputs.front() != value;
    });
}

}  // namespace opscope
