#include "core/graph/graph_resolver.h"

#include <algorithm>
#include <map>
#include <queue>

#include "core/graph/nchwc_block_size.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

/// Records `value`, which `graph` uses, as a capture of the node that encloses `graph` in the value's own graph.
void recordCapture(Model& model, GraphId graph, ValueId value) {
    NodeId enclosing = noId;
    for (; graph != model.values[value].graph; graph = model.nodes[enclosing].graph)
        enclosing = model.graphs[graph].owner;
    if (enclosing != noId) model.nodes[enclosing].captures.push_back(value);
}

void computeConsumers(Model& model) {
    for (NodeId id = 0; id < std::ssize(model.nodes); ++id) {
        for (const ValueId input : model.nodes[id].inputs) {
            if (input == noId) continue;
            std::vector<NodeId>& consumers = model.values[input].consumers;
            if (consumers.empty() || consumers.back() != id) consumers.push_back(id);
            recordCapture(model, model.nodes[id].graph, input);
        }
    }
    for (GraphId graph = 0; graph < std::ssize(model.graphs); ++graph)
        for (const ValueId output : model.graphs[graph].outputs) recordCapture(model, graph, output);
    for (Node& node : model.nodes) {
        std::ranges::sort(node.captures);
        node.captures.erase(std::unique(node.captures.begin(), node.captures.end()), node.captures.end());
        if (node.captures.empty()) continue;
        std::vector<ValueId> inputs = node.inputs;
        std::ranges::sort(inputs);
        std::erase_if(node.captures, [&](ValueId value) { return std::ranges::binary_search(inputs, value); });
    }
}

void attachConstants(Model& model) {
    for (const Node& node : model.nodes) {
        const bool isConstant = node.op == "Constant" && node.domain.empty();
        if (isConstant && node.attributes.size() == 1 && node.outputs.size() == 1 && node.outputs[0] != noId)
            model.values[node.outputs[0]].weight = toConstantWeight(node.attributes[0].value);
    }
}

/// Weights with the same error, such as a missing file, are reported once, on their first consumer.
void reportUnreadableWeights(Model& model) {
    std::map<std::string_view, std::size_t> diagnosticIndexByError;
    for (const Value& value : model.values) {
        if (!value.weight || value.weight->getError().empty()) continue;
        const Diagnostic diagnostic =
            value.consumers.empty() ? Diagnostic{value.producer, value.weight->getError(), Diagnostic::Severity::Note}
                                    : Diagnostic{value.consumers.front(), value.weight->getError()};
        const auto [entry, isNew] =
            diagnosticIndexByError.try_emplace(value.weight->getError(), model.diagnostics.size());
        if (isNew) model.diagnostics.push_back(diagnostic);
        Diagnostic& reported = model.diagnostics[entry->second];
        if (!value.consumers.empty() &&
            (reported.severity == Diagnostic::Severity::Note || diagnostic.node < reported.node))
            reported = diagnostic;
    }
}

/// Kahn's algorithm, always taking the earliest ready node, so that a sorted file keeps its order.
class TopologicalSorter {
public:
    explicit TopologicalSorter(Model& model)
        : model_(model), inDegrees_(model.nodes.size()), successors_(model.nodes.size()) {
        for (NodeId id = 0; id < std::ssize(model.nodes); ++id) {
            for (const NodeId predecessor : getPredecessors(id)) {
                successors_[predecessor].push_back(id);
                ++inDegrees_[id];
            }
        }
    }

    void sort(Graph& graph) {
        std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
        for (const NodeId id : graph.nodes)
            if (inDegrees_[id] == 0) ready.push(id);
        std::vector<NodeId> order;
        while (!ready.empty()) {
            order.push_back(ready.top());
            ready.pop();
            for (const NodeId successor : successors_[order.back()])
                if (--inDegrees_[successor] == 0) ready.push(successor);
        }
        const std::size_t sortedCount = order.size();
        std::ranges::copy_if(graph.nodes, std::back_inserter(order), [&](NodeId id) { return inDegrees_[id] > 0; });
        if (sortedCount < order.size()) reportCycle(order[sortedCount]);
        graph.nodes = std::move(order);
    }

private:
    std::vector<NodeId> getPredecessors(NodeId id) const {
        std::vector<NodeId> predecessors;
        for (const ValueId input : model_.nodes[id].getDependencies()) {
            const Value& value = model_.values[input];
            if (value.producer != noId && value.graph == model_.nodes[id].graph) predecessors.push_back(value.producer);
        }
        return predecessors;
    }

    /// Every unsorted node has an unsorted predecessor, so following predecessors from `id` must reach a cycle.
    void reportCycle(NodeId id) {
        const auto findBlockingPredecessor = [&](NodeId node) {
            const std::vector<NodeId> predecessors = getPredecessors(node);
            return *std::ranges::find_if(predecessors, [&](NodeId predecessor) { return inDegrees_[predecessor] > 0; });
        };
        std::vector<bool> isVisited(model_.nodes.size());
        for (; !isVisited[id]; id = findBlockingPredecessor(id)) isVisited[id] = true;
        model_.diagnostics.push_back(
            {id, formatText("the node is part of a cycle: it depends on {}, which in turn depends on it",
                            model_.formatNodeLabel(findBlockingPredecessor(id)))});
    }

    Model& model_;
    std::vector<int> inDegrees_;
    std::vector<std::vector<NodeId>> successors_;
};

}  // namespace

WeightPtr toConstantWeight(const AttributeValue& attribute) {
    return std::visit(
        []<typename T>(const T& value) -> WeightPtr {
            if constexpr (std::is_same_v<T, WeightPtr>)
                return value;
            else if constexpr (std::is_arithmetic_v<T>)
                return std::make_shared<Weight>(Tensor::scalar(value));
            else if constexpr (std::is_same_v<T, std::vector<Index>> || std::is_same_v<T, std::vector<float>>)
                return std::make_shared<Weight>(Tensor::vector(value));
            else if constexpr (std::is_same_v<T, std::string>)
                return std::make_shared<Weight>(Tensor::scalar(InternedString(value)));
            else if constexpr (std::is_same_v<T, std::vector<std::string>>)
                return std::make_shared<Weight>(
                    Tensor::vector(std::vector<InternedString>(value.begin(), value.end())));
            else
                return nullptr;
        },
        attribute);
}

void recomputeConsumers(Model& model) {
    for (Value& value : model.values) value.consumers.clear();
    for (Node& node : model.nodes) node.captures.clear();
    computeConsumers(model);
}

void resolveGraph(Model& model) {
    computeConsumers(model);
    attachConstants(model);
    reportUnreadableWeights(model);
    TopologicalSorter sorter(model);
    for (Graph& graph : model.graphs) sorter.sort(graph);
    resolveNchwcBlockSize(model);
}

}  // namespace opscope
