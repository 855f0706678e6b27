#include "core/onnx/schemas.h"

#include <absl/strings/ascii.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include "core/onnx/schema_revisions.h"
#include "core/onnx/tensor_proto.h"
#include "core/onnx/writer.h"
#include "kernels/base/cast.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

const onnx::OpSchema* findNodeSchema(const Node& node) {
    if (node.domain == paddleDomain) return nullptr;
    return findSchema(node.op, node.opset, node.domain);
}

/// libonnx's inference functions do not validate values: they index with an axis, divide by counts, and loop over a
/// list's length.
bool isSafeForSchemaInference(const Node& node, const std::vector<ValueType>& inputTypes,
                              const std::vector<Tensor>& constants) {
    constexpr Index maxCount = 1 << 15;
    constexpr auto divisors =
        std::to_array<std::string_view>({"strides", "blocksize", "num_outputs", "q_num_heads", "kv_num_heads"});
    const auto areValidCounts = [](const std::vector<Index>& values) {
        return std::ranges::all_of(values, [](Index value) { return value >= 1 && value <= maxCount; });
    };
    for (const auto& [name, value] : node.attributes) {
        const auto* integer = std::get_if<Index>(&value);
        const auto* integers = std::get_if<std::vector<Index>>(&value);
        if (name == "axis" && integer && (*integer < -Shape::maxRank || *integer > Shape::maxRank)) return false;
        if (std::ranges::count(divisors, name) > 0 &&
            ((integer && !areValidCounts({*integer})) || (integers && !areValidCounts(*integers))))
            return false;
    }
    for (std::size_t index = 1; index < inputTypes.size(); ++index) {
        const std::vector<Dimension> dimensions = inputTypes[index].dimensions.value_or(std::vector<Dimension>());
        if (dimensions.size() == 1 && dimensions[0].size > maxCount) return false;
        if ((node.op == "Col2Im" || node.op == "SplitToSequence") && constants[index] &&
            !areValidCounts(kernels::toIntegers(constants[index])))
            return false;
    }
    return true;
}

std::string getParameterRole(const Node& node, std::size_t position, bool isInput) {
    if (const auto& roles = isInput ? node.inputRoles : node.outputRoles; position < roles.size())
        return roles[position];
    if (const onnx::OpSchema* schema = findNodeSchema(node)) {
        const auto& parameters = isInput ? schema->inputs() : schema->outputs();
        if (position < parameters.size() && parameters[position].GetOption() != onnx::OpSchema::Variadic)
            return parameters[position].GetName();
    }
    return std::to_string(position);
}

void requireTypesAllowed(const onnx::OpSchema& schema, const std::vector<onnx::OpSchema::FormalParameter>& parameters,
                         const std::vector<ValueType>& types) {
    for (std::size_t index = 0; index < types.size(); ++index) {
        const ValueType& item = types[index].containedType ? *types[index].containedType : types[index];
        if (item.kind != ValueType::Kind::Tensor || item.elementType == ElementType::Undefined) continue;
        // libonnx has no type strings for 6-bit floats. Since opset 28, schemas allow them wherever they allow
        // float4e2m1.
        const ElementType element = getBitWidth(item.elementType) == 6 && schema.since_version() >= 28
                                        ? ElementType::Float4E2M1
                                        : item.elementType;
        const std::string tensorTypeString = formatText(
            "tensor({})", absl::AsciiStrToLower(onnx::TensorProto::DataType_Name(static_cast<int>(element))));
        const std::string typeString =
            !types[index].containedType
                ? tensorTypeString
                : formatText("{}({})", types[index].kind == ValueType::Kind::Sequence ? "seq" : "optional",
                             tensorTypeString);
        const auto& allowed = parameters[std::min(index, parameters.size() - 1)].GetTypes();
        if (types[index].kind != ValueType::Kind::Map &&
            std::ranges::none_of(allowed, [&](const std::string* name) { return *name == typeString; }))
            fail("{} does not support {}{}", schema.Name(), types[index].containedType ? "a sequence of " : "",
                 getTypeName(item.elementType));
    }
}

}  // namespace

std::string getInputRole(const Node& node, std::size_t position) {
    return getParameterRole(node, position, true);
}

std::string getOutputRole(const Node& node, std::size_t position) {
    return getParameterRole(node, position, false);
}

std::string formatSchemaDocumentation(const Node& node) {
    const onnx::OpSchema* schema = node.function == noId ? findNodeSchema(node) : nullptr;
    if (!schema) return "";
    std::string text =
        formatText("## {}\n\n*{}, since opset {}*\n\n{}\n", schema->Name(), formatDomain(schema->domain()),
                   schema->since_version(), schema->doc() ? schema->doc() : "");
    const auto addSection = [&](std::string_view title, const auto& entries, auto formatLine) {
        if (!entries.empty()) text += formatText("\n### {}\n\n{}\n", title, joinText(entries, "\n", formatLine));
    };
    const auto formatParameter = [](const onnx::OpSchema::FormalParameter& parameter) {
        return formatText("- **{}** ({}{}): {}", parameter.GetName(), parameter.GetTypeStr(),
                          parameter.GetOption() == onnx::OpSchema::Optional ? ", optional" : "",
                          parameter.GetDescription());
    };
    addSection("Attributes", std::map(schema->attributes().begin(), schema->attributes().end()),
               [](const auto& entry) { return formatText("- **{}**: {}", entry.first, entry.second.description); });
    addSection("Inputs", schema->inputs(), formatParameter);
    addSection("Outputs", schema->outputs(), formatParameter);
    addSection("Types", schema->typeConstraintParams(), [](const auto& constraint) {
        return formatText("- **{}**: {}", constraint.type_param_str,
                          joinText(constraint.allowed_type_strs, ", ", std::identity{}));
    });
    return text;
}

std::vector<ValueType> inferTypesFromSchema(const Model& model, const Node& node,
                                            const std::vector<ValueType>& inputTypes,
                                            const std::vector<Tensor>& constants) {
    const onnx::OpSchema* schema = findNodeSchema(node);
    if (!schema || !schema->has_type_and_shape_inference_function() || !node.getSubgraphs().empty()) return {};
    if (!isSafeForSchemaInference(node, inputTypes, constants)) return {};
    onnx::NodeProto proto = onnx_format::toPositionalNodeProto(model, node, false);
    schema->Verify(proto);

    std::vector<onnx::TypeProto> types(node.inputs.size());
    std::vector<onnx::TensorProto> data(node.inputs.size());
    std::unordered_map<std::string, onnx::TypeProto*> typesByName;
    std::unordered_map<std::string, const onnx::TensorProto*> dataByName;
    for (int index = 0; index < proto.input_size(); ++index) {
        if (node.inputs[index] == noId) continue;
        if (inputTypes[index].kind == ValueType::Kind::Unknown) return {};
        onnx_format::writeType(inputTypes[index], types[index]);
        typesByName[proto.input(index)] = &types[index];
        // An inference function may read the first element without a bounds check.
        if (constants[index].size() == 0) continue;
        onnx_format::writeTensor(constants[index], data[index]);
        dataByName[proto.input(index)] = &data[index];
    }
    const onnx::ShapeInferenceOptions options;
    onnx::shape_inference::InferenceContextImpl context(proto, typesByName, dataByName, {}, options);
    schema->GetTypeAndShapeInferenceFunction()(context);
    std::vector<ValueType> outputTypes;
    outputTypes.reserve(node.outputs.size());
    for (std::size_t index = 0; index < node.outputs.size(); ++index)
        outputTypes.push_back(onnx_format::readType(*context.getOutputType(index)));
    return outputTypes;
}

void requireSchemaAccepts(const Model& model, const Node& node, const std::vector<ValueType>& inputTypes,
                          const std::vector<ValueType>& outputTypes) {
    const onnx::OpSchema* schema = findNodeSchema(node);
    if (!schema || schema->Deprecated()) fail("the opset has no operator {}", node.op);
    for (const Attribute& attribute : node.attributes)
        if (!schema->attributes().contains(attribute.name))
            fail("{} has no attribute \"{}\" in this opset", node.op, attribute.name);
    try {
        schema->Verify(onnx_format::toPositionalNodeProto(model, node, false));
    } catch (const std::exception&) {
        fail("{} has different inputs or outputs in this opset", node.op);
    }
    requireTypesAllowed(*schema, schema->inputs(), inputTypes);
    requireTypesAllowed(*schema, schema->outputs(), outputTypes);
}

void dropUnsupportedDefaults(int opset, const Model& model, Node& node) {
    const onnx::OpSchema* sourceSchema = findNodeSchema(node);
    const onnx::OpSchema* targetSchema = findSchema(node.op, opset, node.domain);
    if (!sourceSchema || !targetSchema) return;
    std::erase_if(node.attributes, [&](const Attribute& attribute) {
        const auto schemaAttribute = sourceSchema->attributes().find(attribute.name);
        if (targetSchema->attributes().contains(attribute.name) || schemaAttribute == sourceSchema->attributes().end())
            return false;
        onnx::AttributeProto proto;
        onnx_format::writeAttribute(model, attribute, proto);
        return proto.SerializeAsString() == schemaAttribute->second.default_value.SerializeAsString();
    });
}

}  // namespace opscope
