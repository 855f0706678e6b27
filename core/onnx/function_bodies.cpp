#include "core/onnx/function_bodies.h"

#include <onnx/checker.h>
#include <onnx/defs/schema.h>

#include "core/onnx/graph_reader.h"
#include "core/onnx/writer.h"
#include "core/support/unicode.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

const onnx::OpSchema& requireSchema(const Node& node) {
    const Utf8Locale locale;  // the first lookup parses the function bodies
    const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op, node.opset, node.domain);
    if (!schema) fail("ONNX does not define operator {} at opset {}", node.op, node.opset);
    return *schema;
}

/// Returns `node` with its values named by position, and with the schema's default attributes added.
onnx::NodeProto makeCallProto(const Model& model, const Node& node) {
    onnx::NodeProto callNode = onnx_format::toPositionalNodeProto(model, node, true);
    for (const auto& [name, attribute] : requireSchema(node).attributes())
        if (attribute.default_value.has_type() &&
            std::ranges::find(node.attributes, name, &Attribute::name) == node.attributes.end())
            *callNode.add_attribute() = attribute.default_value;
    return callNode;
}

onnx::FunctionProto buildFunctionProto(const Node& node, const onnx::NodeProto& callNode,
                                       const std::vector<ValueType>& inputTypes) {
    const onnx::OpSchema& schema = requireSchema(node);
    if (const onnx::FunctionProto* staticFunction = schema.GetFunction(node.opset)) return *staticFunction;
    std::vector<onnx::TypeProto> types(inputTypes.size());
    for (std::size_t index = 0; index < types.size(); ++index) onnx_format::writeType(inputTypes[index], types[index]);
    const Utf8Locale locale;
    onnx::FunctionProto function;
    if (!schema.BuildContextDependentFunction(onnx::FunctionBodyBuildContextImpl(callNode, types), function,
                                              node.opset))
        fail("ONNX defines no function body of {} for these inputs and attributes", node.op);
    return function;
}

}  // namespace

void verifyAgainstSchema(const Model& model, const Node& node) {
    try {
        requireSchema(node).Verify(makeCallProto(model, node));
    } catch (const onnx::checker::ValidationError& error) {
        throw Error(error.what());
    }
}

Model expandSchemaFunction(const Model& model, const Node& node, const std::vector<ValueType>& inputTypes) {
    onnx::ModelProto proto;
    onnx::GraphProto& graph = *proto.mutable_graph();
    onnx::NodeProto& callNode = *graph.add_node() = makeCallProto(model, node);
    onnx::FunctionProto& function = *proto.add_functions() = buildFunctionProto(node, callNode, inputTypes);
    function.set_name(node.op);
    function.set_domain("standard");
    callNode.set_domain(function.domain());
    for (const std::string& name : callNode.input())
        if (!name.empty()) graph.add_input()->set_name(name);
    for (const std::string& name : callNode.output())
        if (!name.empty()) graph.add_output()->set_name(name);
    onnx_format::WeightReader weights(nullptr);
    return onnx_format::readModel(proto, weights);
}

}  // namespace opscope
