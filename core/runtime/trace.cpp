#include "core/runtime/trace.h"

#include "kernels/tensor/memory_limit.h"

namespace opscope {

Index getDefaultBudgetBytes() {
    return getMemoryLimitBytes() / 4;
}

std::vector<NodeId> getExecutedNodes(const Model& model, const std::vector<NodeTime>& times) {
    std::vector<NodeId> nodes;
    for (const Graph& graph : model.graphs)
        std::ranges::copy_if(graph.nodes, std::back_inserter(nodes), [&](NodeId id) {
            return times[id].executionCount > 0 && model.nodes[id].loweredFrom == noId;
        });
    return nodes;
}

RuntimeValue Trace::getValue(ValueId id) const {
    const WeightPtr& weight = plan->getModel().values[id].weight;
    return computed[id] || !weight ? computed[id] : RuntimeValue(weight->getTensor());
}

RuntimeValue Trace::getIterationValue(ValueId id, const IterationPath& path) const {
    const Value& modelValue = plan->getModel().values[id];
    if (modelValue.graph == mainGraph || modelValue.weight) return getValue(id);
    const auto match = iterations.find({id, path});
    return match == iterations.end() ? RuntimeValue() : match->second;
}

ValueType Trace::getValueType(ValueId id) const {
    if (computed[id].isTensor())
        return ValueType::makeTensorType(computed[id].tensor().type(), computed[id].tensor().shape());
    const auto match = evictedValues.find(id);
    return match == evictedValues.end() ? ValueType{} : match->second;
}

namespace {

void visitNodeRecursively(const Model& model, NodeId node, FunctionRef<void(NodeId)> visitNode,
                          FunctionRef<void(ValueId)> visitValue) {
    visitNode(node);
    for (const ValueId output : model.nodes[node].outputs)
        if (output != noId && !model.values[output].weight) visitValue(output);
    for (const GraphId subgraph : model.nodes[node].getSubgraphs()) {
        std::ranges::for_each(model.graphs[subgraph].inputs, visitValue);
        for (const NodeId subgraphNode : model.graphs[subgraph].nodes)
            visitNodeRecursively(model, subgraphNode, visitNode, visitValue);
    }
}

template <typename Map>
auto findIterationRange(Map& iterations, ValueId valueId) {
    return std::pair(iterations.lower_bound({valueId, {}}), iterations.lower_bound({valueId + 1, {}}));
}

}  // namespace

std::vector<IterationPath> Trace::getRecordedIterations(ValueId id) const {
    std::vector<IterationPath> paths;
    for (auto [entry, end] = findIterationRange(iterations, id); entry != end; ++entry)
        paths.push_back(entry->first.second);
    return paths;
}

void copyResults(const Trace& from, Trace& to, NodeId node) {
    visitNodeRecursively(
        from.plan->getModel(), node, [&](NodeId id) { to.times[id] = from.times[id]; },
        [&](ValueId id) {
            to.computed[id] = from.computed[id];
            if (const auto match = from.evictedValues.find(id); match != from.evictedValues.end())
                to.evictedValues.insert(*match);
            const auto [first, end] = findIterationRange(from.iterations, id);
            to.iterations.insert(first, end);
        });
}

void eraseResults(Trace& trace, NodeId node) {
    visitNodeRecursively(
        trace.plan->getModel(), node, [&](NodeId id) { trace.times[id] = {}; },
        [&](ValueId id) {
            trace.computed[id] = {};
            trace.evictedValues.erase(id);
            const auto [first, end] = findIterationRange(trace.iterations, id);
            trace.iterations.erase(first, end);
        });
}

void moveResults(Trace& from, Trace& to, NodeId node) {
    copyResults(from, to, node);
    eraseResults(from, node);
}

double Trace::getTotalMilliseconds() const {
    double total = 0;
    for (NodeId id = 0; id < std::ssize(times); ++id)
        if (plan->getModel().nodes[id].loweredFrom == noId) total += times[id].milliseconds;
    return total;
}

std::string Trace::formatTiming() const {
    const std::size_t nodeCount = getExecutedNodes(plan->getModel(), times).size();
    std::string text =
        formatText("{} {} in {:.2f} ms", nodeCount, nodeCount == 1 ? "node" : "nodes", getTotalMilliseconds());
    if (loadingMilliseconds >= 0.005) text += formatText(", plus {:.2f} ms to load weights", loadingMilliseconds);
    return text;
}

void Trace::requireSuccess() const {
    if (failure) throw Error(plan->getModel().formatDiagnostic(*failure));
}

}  // namespace opscope
