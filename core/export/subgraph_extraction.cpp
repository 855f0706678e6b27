#include "core/export/subgraph_extraction.h"

#include <set>

#include "core/shapes/inference.h"

namespace opscope {
namespace {

std::vector<ValueId> findReachableOutputs(const Model& model, std::set<ValueId> reached) {
    for (const NodeId id : model.getMainGraph().nodes)
        if (std::ranges::any_of(model.nodes[id].getDependencies(),
                                [&](ValueId input) { return reached.contains(input); }))
            reached.insert(model.nodes[id].outputs.begin(), model.nodes[id].outputs.end());
    std::vector<ValueId> outputs = model.getMainGraph().outputs;
    std::erase_if(outputs, [&](ValueId output) { return !reached.contains(output); });
    return outputs;
}

ValueType getBoundaryType(const Model& model, ValueId id, ValueType inferred, const Trace* trace) {
    const ValueType observed = trace ? trace->getValueType(id) : ValueType{};
    if (observed.dimensions && !inferred.dimensions)
        return {observed.kind, observed.elementType, std::vector<Dimension>(observed.dimensions->size())};
    if (inferred.elementType == ElementType::Undefined) inferred.elementType = observed.elementType;
    if (inferred.elementType == ElementType::Undefined && !inferred.containedType)
        fail("the type of \"{}\" is known only at run time; export the subgraph with test data", model.values[id].name);
    return inferred;
}

}  // namespace

ValueId resolveTensorName(const Model& model, const std::string& name) {
    for (ValueId id = 0; id < std::ssize(model.values); ++id)
        if (model.values[id].name == name && model.values[id].graph == mainGraph) return id;
    for (const NodeId id : model.getMainGraph().nodes)
        if (const Node& node = model.nodes[id]; node.name == name && !node.outputs.empty() && node.outputs[0] != noId)
            return node.outputs[0];
    fail("the main graph has no tensor or node named \"{}\"", name);
}

SubgraphSpec selectSubgraph(const Model& model, const std::vector<std::string>& from,
                            const std::vector<std::string>& to, const Trace* trace) {
    std::set<ValueId> starts;
    for (const std::string& name : from) starts.insert(resolveTensorName(model, name));
    std::vector<ValueId> pending = to.empty() ? findReachableOutputs(model, starts) : std::vector<ValueId>();
    for (const std::string& name : to) pending.push_back(resolveTensorName(model, name));

    const std::vector<ValueType> types = inferTypes(model);
    SubgraphSpec spec;
    for (const ValueId end : pending) spec.outputs[end] = getBoundaryType(model, end, types[end], trace);
    std::set<NodeId> requiredNodes;
    while (!pending.empty()) {
        const ValueId id = pending.back();
        pending.pop_back();
        const Value& value = model.values[id];
        if (starts.contains(id) || (value.producer == noId && !value.weight))
            spec.inputs[id] = getBoundaryType(model, id, types[id], trace);
        else if (!value.weight && requiredNodes.insert(value.producer).second)
            std::ranges::copy(model.nodes[value.producer].getDependencies(), std::back_inserter(pending));
    }
    for (const ValueId start : starts)
        if (!spec.inputs.contains(start)) fail("no output of the subgraph depends on \"{}\"", model.values[start].name);
    for (const Diagnostic& diagnostic : model.diagnostics)
        if (diagnostic.severity == Diagnostic::Severity::Error && requiredNodes.contains(diagnostic.node))
            fail("cannot export {}", model.formatDiagnostic(diagnostic));
    std::ranges::copy_if(model.getMainGraph().nodes, std::back_inserter(spec.nodes),
                         [&](NodeId id) { return requiredNodes.contains(id); });
    return spec;
}

}  // namespace opscope
