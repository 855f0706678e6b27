#include "core/graph/builder.h"

#include <unordered_set>

#include "core/graph/graph_resolver.h"
#include "core/support/scoped_value.h"
#include "kernels/tensor/error.h"

namespace opscope {

Symbol Symbol::named(std::string name) const {
    builder->model_.values[id].name = std::move(name);
    return *this;
}

Symbol operator+(Symbol left, Symbol right) {
    return (*left.builder)("Add", {left, right});
}

Symbol operator-(Symbol left, Symbol right) {
    return (*left.builder)("Sub", {left, right});
}

Symbol operator*(Symbol left, Symbol right) {
    return (*left.builder)("Mul", {left, right});
}

Symbol operator/(Symbol left, Symbol right) {
    return (*left.builder)("Div", {left, right});
}

AttributeArgument::AttributeArgument(std::string attributeName, AttributeValue attributeValue)
    : Attribute{std::move(attributeName), std::move(attributeValue)} {}
AttributeArgument::AttributeArgument(std::string attributeName, double floatValue)
    : Attribute{std::move(attributeName), static_cast<float>(floatValue)} {}
AttributeArgument::AttributeArgument(std::string attributeName, Index integer)
    : Attribute{std::move(attributeName), integer} {}
AttributeArgument::AttributeArgument(std::string attributeName, std::initializer_list<Index> integers)
    : Attribute{std::move(attributeName), std::vector<Index>(integers)} {}
AttributeArgument::AttributeArgument(std::string attributeName, const char* text)
    : Attribute{std::move(attributeName), std::string(text)} {}
AttributeArgument::AttributeArgument(std::string attributeName, const Tensor& tensor)
    : Attribute{std::move(attributeName), std::make_shared<const Weight>(tensor)} {}

Builder::Builder(int opset) {
    model_.format = "ONNX";
    model_.producer = "opscope";
    model_.graphs.push_back({.name = "main"});
    import("", opset);
}

void Builder::import(std::string domain, int version) {
    model_.opsets.push_back({std::move(domain), version});
}

Symbol Builder::addValue(std::string name) {
    model_.values.push_back({.name = std::move(name), .graph = graph_});
    return {this, static_cast<ValueId>(model_.values.size() - 1)};
}

Symbol Builder::input(std::string name, ValueType type) {
    const Symbol value = addValue(std::move(name));
    input(value, std::move(type));
    return value;
}

void Builder::input(Symbol constant, ValueType type) {
    model_.values[constant.id].type = std::move(type);
    model_.graphs[graph_].inputs.push_back(constant.id);
}

Symbol Builder::input(std::string name, ElementType type, std::vector<Dimension> dimensions) {
    return input(std::move(name), {ValueType::Kind::Tensor, type, std::move(dimensions)});
}

void Builder::output(Symbol value, ValueType type) {
    if (type.kind != ValueType::Kind::Unknown) model_.values[value.id].type = std::move(type);
    model_.graphs[graph_].outputs.push_back(value.id);
}

void Builder::output(Symbol value, ElementType type, std::vector<Dimension> dimensions) {
    output(value, {ValueType::Kind::Tensor, type, std::move(dimensions)});
}

void Builder::output(std::string name, Symbol value, ValueType type) {
    output(value.named(std::move(name)), std::move(type));
}

Symbol Builder::constant(const Tensor& tensor) {
    const Symbol value = addValue(formatText("constant_{}", model_.values.size()));
    model_.values[value.id].weight = std::make_shared<Weight>(tensor);
    model_.graphs[graph_].initializers.push_back(value.id);
    return value;
}

Symbol Builder::integers(const std::vector<Index>& values) {
    return constant({std::ssize(values)}, values);
}

Symbol Builder::operator()(std::string_view op, const std::vector<Symbol>& inputs,
                           const std::vector<AttributeArgument>& attributes) {
    return node(op, inputs, 1, attributes).front();
}

NodeId Builder::addNode(Node node) {
    const auto id = static_cast<NodeId>(model_.nodes.size());
    node.graph = graph_;
    for (const GraphId graph : node.getSubgraphs()) model_.graphs[graph].owner = id;
    for (ValueId& output : node.outputs) {
        if (output == noId) continue;
        output = addValue(formatText("{}_{}", node.op, model_.values.size())).id;
        model_.values.back().producer = id;
    }
    model_.nodes.push_back(std::move(node));
    model_.graphs[graph_].nodes.push_back(id);
    return id;
}

std::vector<Symbol> Builder::node(std::string_view op, const std::vector<Symbol>& inputs, int outputCount,
                                  const std::vector<AttributeArgument>& attributes) {
    const std::size_t dotPosition = op.rfind('.');
    Node newNode{.op = std::string(op.substr(dotPosition + 1)),
                 .domain = dotPosition == std::string_view::npos ? "" : std::string(op.substr(0, dotPosition)),
                 .outputs = std::vector<ValueId>(outputCount),
                 .attributes = {attributes.begin(), attributes.end()}};
    for (const Opset& opset : model_.opsets)
        if (opset.domain == newNode.domain) newNode.opset = opset.version;
    for (const Symbol input : inputs) newNode.inputs.push_back(input.id);
    const NodeId id = addNode(std::move(newNode));
    std::vector<Symbol> outputs;
    for (const ValueId output : model_.nodes[id].outputs) outputs.push_back({this, output});
    return outputs;
}

Subgraph Builder::body(const std::function<void()>& build) {
    const auto newGraph = static_cast<GraphId>(model_.graphs.size());
    model_.graphs.push_back({.name = formatText("body_{}", newGraph)});
    const ScopedValue graphScope(graph_, newGraph);
    build();
    return {newGraph};
}

Model Builder::finish() {
    std::unordered_set<std::string_view> names;
    for (const Value& value : model_.values)
        if (!names.insert(value.name).second) fail("two values are named \"{}\"", value.name);
    for (GraphId graph = mainGraph + 1; graph < std::ssize(model_.graphs); ++graph)
        if (model_.graphs[graph].owner == noId)
            fail("the graph \"{}\" is not an attribute of any node", model_.graphs[graph].name);
    for (NodeId id = 0; id < std::ssize(model_.nodes); ++id) model_.nodes[id].name = model_.getNodeName(id);
    resolveGraph(model_);
    return std::move(model_);
}

}  // namespace opscope
