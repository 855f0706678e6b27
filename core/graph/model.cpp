#include "core/graph/model.h"

#include "kernels/tensor/error.h"

namespace opscope {

std::vector<GraphId> Node::getSubgraphs() const {
    std::vector<GraphId> graphs;
    for (const Attribute& attribute : attributes)
        if (const auto* subgraph = std::get_if<Subgraph>(&attribute.value)) graphs.push_back(subgraph->graph);
    if (function != noId) graphs.push_back(function);
    return graphs;
}

std::vector<ValueId> Node::getDependencies() const {
    std::vector<ValueId> values = inputs;
    std::erase(values, noId);
    values.insert(values.end(), captures.begin(), captures.end());
    return values;
}

std::vector<ValueId> Model::getRequiredInputs() const {
    std::vector<ValueId> required = getMainGraph().inputs;
    std::erase_if(required, [&](ValueId input) { return values[input].weight != nullptr; });
    return required;
}

Index Model::countVisibleNodes() const {
    return std::ranges::count(nodes, noId, &Node::loweredFrom);
}

bool Model::isInternal(ValueId value) const {
    const NodeId producerId = values[value].producer;
    return producerId == noId ? graphs[values[value].graph].isInternal : nodes[producerId].loweredFrom != noId;
}

std::string Model::getNodeName(NodeId node) const {
    if (!nodes[node].name.empty()) return nodes[node].name;
    for (const ValueId output : nodes[node].outputs)
        if (output != noId) return values[output].name;
    return formatText("#{}", node);
}

std::string Model::formatNodeLabel(NodeId node) const {
    return formatText("{} \"{}\"", nodes[node].op, getNodeName(node));
}

std::string Model::formatDiagnostic(const Diagnostic& diagnostic) const {
    return diagnostic.node == noId ? diagnostic.message : formatNodeLabel(diagnostic.node) + ": " + diagnostic.message;
}

std::string formatDomain(std::string_view domain) {
    return std::string(domain.empty() ? "ai.onnx" : domain);
}

std::string getQualifiedOp(const Node& node) {
    return node.domain.empty() || node.domain == paddleDomain ? node.op : node.domain + "." + node.op;
}

}  // namespace opscope
