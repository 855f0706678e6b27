#include "core/graph/inlining.h"

#include <algorithm>
#include <set>

namespace opscope {
namespace {

class Inliner {
public:
    explicit Inliner(Model& model)
        : model_(model), replacements_(model.values.size(), noId), parentGraphs_(model.graphs.size(), noId) {}

    void run() {
        inlineGraph(mainGraph);
        const auto applyReplacement = [&](ValueId& value) {
            while (value != noId && replacements_[value] != noId) value = replacements_[value];
        };
        for (Value& value : model_.values)
            if (value.graph != noId && parentGraphs_[value.graph] != noId) value.graph = parentGraphs_[value.graph];
        for (NodeId id = 0; id < std::ssize(model_.nodes); ++id) {
            Node& node = model_.nodes[id];
            if (parentGraphs_[node.graph] != noId) node.graph = parentGraphs_[node.graph];
            std::ranges::for_each(node.inputs, applyReplacement);
            std::ranges::for_each(node.outputs, applyReplacement);
            for (const ValueId output : node.outputs)
                if (output != noId) model_.values[output].producer = id;
        }
        for (Graph& graph : model_.graphs) std::ranges::for_each(graph.outputs, applyReplacement);
    }

private:
    void inlineGraph(GraphId graph) {
        std::vector<NodeId> nodes;
        for (const NodeId id : model_.graphs[graph].nodes) appendInlined(id, graph, nodes);
        model_.graphs[graph].nodes = std::move(nodes);
    }

    void appendInlined(NodeId id, GraphId graph, std::vector<NodeId>& nodes) {
        Node& callNode = model_.nodes[id];
        if (!canInline(callNode)) {
            nodes.push_back(id);
            for (const GraphId subgraph : callNode.getSubgraphs()) inlineGraph(subgraph);
            return;
        }
        const Graph functionBody = std::exchange(model_.graphs[callNode.function], {.owner = id, .isInternal = true});
        const std::vector<ValueId> arguments = getArguments(callNode);
        for (std::size_t index = 0; index < functionBody.inputs.size(); ++index)
            replacements_[functionBody.inputs[index]] = arguments[index];
        for (std::size_t index = 0; index < callNode.outputs.size(); ++index)
            replacements_[functionBody.outputs[index]] = callNode.outputs[index];
        parentGraphs_[callNode.function] = graph;
        callNode.inputs.clear();
        callNode.outputs.clear();
        for (const NodeId bodyNode : functionBody.nodes) appendInlined(bodyNode, graph, nodes);
    }

    static std::vector<ValueId> getArguments(const Node& callNode) {
        std::vector<ValueId> arguments = callNode.inputs;
        std::erase(arguments, noId);
        return arguments;
    }

    bool canInline(const Node& callNode) const {
        if (callNode.function == noId) return false;
        const Graph& functionBody = model_.graphs[callNode.function];
        const auto isComputedInside = [&](ValueId id) {
            const Value& value = model_.values[id];
            return value.graph == callNode.function && value.producer != noId && !value.weight;
        };
        return (functionBody.isInternal || getArguments(callNode).size() == functionBody.inputs.size()) &&
               callNode.outputs.size() <= functionBody.outputs.size() &&
               std::ranges::all_of(functionBody.outputs, isComputedInside) &&
               std::set(functionBody.outputs.begin(), functionBody.outputs.end()).size() == functionBody.outputs.size();
    }

    Model& model_;
    /// Indexed by ValueId.
    std::vector<ValueId> replacements_;
    /// For each inlined function body, the graph that received its nodes.
    std::vector<GraphId> parentGraphs_;
};

}  // namespace

void inlineCalls(Model& model) {
    Inliner(model).run();
}

}  // namespace opscope
