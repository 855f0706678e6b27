#include "core/graph/prune.h"

#include <algorithm>
#include <ranges>

namespace opscope {
namespace {

class Pruner {
public:
    Pruner(Model& model, FunctionRef<bool(const Node&)> isRemovable)
        : model_(model),
          isRemovable_(isRemovable),
          isNeeded_(model.values.size()),
          isReachable_(model.graphs.size()),
          isLive_(model.nodes.size()) {}

    void run() {
        markLive(mainGraph);
        std::vector<NodeId> newIds(model_.nodes.size(), noId);
        std::vector<Node> liveNodes;
        for (std::size_t id = 0; id < isLive_.size(); ++id) {
            if (!isLive_[id]) continue;
            newIds[id] = static_cast<NodeId>(liveNodes.size());
            liveNodes.push_back(std::move(model_.nodes[id]));
        }
        model_.nodes = std::move(liveNodes);
        const auto renumber = [&](NodeId& id) { id = id == noId ? noId : newIds[id]; };
        for (Node& node : model_.nodes) renumber(node.loweredFrom);
        for (Diagnostic& diagnostic : model_.diagnostics) renumber(diagnostic.node);
        for (ValueId id = 0; id < std::ssize(model_.values); ++id) {
            Value& value = model_.values[id];
            const bool isDead = value.producer == noId ? value.weight && !isNeeded_[id] : !isLive_[value.producer];
            renumber(value.producer);
            if (isDead) value.weight = nullptr;
        }
        for (GraphId id = 0; id < std::ssize(model_.graphs); ++id) {
            Graph& graph = model_.graphs[id];
            if (!isReachable_[id]) graph = {.isInternal = true};
            renumber(graph.owner);
            std::ranges::for_each(graph.nodes, renumber);
            std::erase(graph.nodes, noId);
            std::erase_if(graph.initializers, [&](ValueId value) { return !model_.values[value].weight; });
        }
    }

private:
    void markLive(GraphId graph) {
        isReachable_[graph] = true;
        for (const ValueId input : model_.graphs[graph].inputs) isNeeded_[input] = true;
        for (const ValueId output : model_.graphs[graph].outputs) isNeeded_[output] = true;
        for (const NodeId id : model_.graphs[graph].nodes | std::views::reverse) {
            const Node& node = model_.nodes[id];
            const auto isNeeded = [&](ValueId output) { return output != noId && isNeeded_[output]; };
            if (isRemovable_(node) && std::ranges::none_of(node.outputs, isNeeded)) continue;
            isLive_[id] = true;
            for (const ValueId input : node.inputs)
                if (input != noId) isNeeded_[input] = true;
            for (const GraphId subgraph : node.getSubgraphs()) markLive(subgraph);
        }
    }

    Model& model_;
    FunctionRef<bool(const Node&)> isRemovable_;
    std::vector<bool> isNeeded_;
    std::vector<bool> isReachable_;
    std::vector<bool> isLive_;
};

}  // namespace

void pruneModel(Model& model, FunctionRef<bool(const Node&)> isRemovable) {
    Pruner(model, isRemovable).run();
}

}  // namespace opscope
