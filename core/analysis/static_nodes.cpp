#include "core/analysis/static_nodes.h"

#include "core/ops/node_traits.h"

namespace opscope {
namespace {

void markStaticNodes(const Model& model, GraphId graph, std::vector<bool>& isStatic) {
    const auto isStaticValue = [&](ValueId id) {
        const Value& value = model.values[id];
        return value.weight || (value.producer != noId && isStatic[value.producer]);
    };
    for (const NodeId id : model.graphs[graph].nodes) {
        const Node& node = model.nodes[id];
        if (node.function != noId && model.graphs[node.function].isInternal && !node.outputs.empty()) {
            markStaticNodes(model, node.function, isStatic);
            isStatic[id] = std::ranges::all_of(model.graphs[node.function].outputs, isStaticValue);
            for (const NodeId loweredNode : model.graphs[node.function].nodes) isStatic[loweredNode] = false;
        } else if (std::ranges::all_of(node.getDependencies(), isStaticValue)) {
            const bool createsSequence =
                node.inputs.empty() && ops::getCategory(model, node) == ops::Category::Sequence;
            isStatic[id] = !createsSequence && !ops::hasTrait(model, node, ops::IsRandom);
        } else {
            isStatic[id] = ops::hasTrait(model, node, ops::ReadsOnlyShape);
        }
    }
}

}  // namespace

std::vector<bool> findStaticNodes(const Model& model, GraphId graph) {
    std::vector<bool> isStatic(model.nodes.size());
    markStaticNodes(model, graph, isStatic);
    return isStatic;
}

}  // namespace opscope
