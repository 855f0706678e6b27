#include "core/onnx/writer.h"

#include <limits>

#include "core/io/output_file.h"
#include "core/onnx/tensor_proto.h"
#include "core/onnx/text_format.h"
#include "core/support/file_extension.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/stored_bytes.h"

namespace opscope {
namespace onnx_format {
namespace {

Index getStoredByteCount(const Weight& weight) {
    return getBitWidth(weight.getType()) == 0 ? 0
                                              : countStoredBytes(weight.getType(), weight.getShape().getElementCount());
}

/// Writes the external data file of a large model.
class ExternalDataWriter {
public:
    explicit ExternalDataWriter(const std::filesystem::path& path) : file_(path), location_(path.filename()) {}

    /// Smaller weights stay inline, since shape inference reads them.
    static bool shouldExternalize(const Weight& weight) { return getStoredByteCount(weight) > 1024; }

    void write(const Weight& weight, onnx::TensorProto& proto) {
        // Runtimes memory-map the data, which requires page alignment.
        constexpr Index pageBytes = 4096;
        const Index offset = roundUp(size_, pageBytes);
        file_.write(std::string(offset - size_, '\0'));
        const Tensor tensor = kernels::toContiguous(weight.readUncached());
        if (getBitWidth(tensor.type()) < 8)
            file_.write(toStoredBytes(tensor));
        else
            file_.write(tensor.getBytes());
        size_ = offset + getStoredByteCount(weight);
        proto.set_data_type(static_cast<int>(weight.getType()));
        proto.mutable_dims()->Assign(weight.getShape().begin(), weight.getShape().end());
        proto.set_data_location(onnx::TensorProto::EXTERNAL);
        for (const auto& [key, value] : {std::pair("location", location_),
                                         {"offset", std::to_string(offset)},
                                         {"length", std::to_string(size_ - offset)}}) {
            onnx::StringStringEntryProto& entry = *proto.add_external_data();
            entry.set_key(key);
            entry.set_value(value);
        }
    }

    void commit() { file_.commit(); }

private:
    OutputFile file_;
    std::string location_;
    Index size_ = 0;
};

void writeWeight(const Weight& weight, ExternalDataWriter* external, onnx::TensorProto& proto) {
    if (external && ExternalDataWriter::shouldExternalize(weight))
        external->write(weight, proto);
    else
        writeTensor(weight.readUncached(), proto);
}

void writeAttribute(const Model& model, const Attribute& attribute, ExternalDataWriter* external,
                    onnx::AttributeProto& proto);

void writeNode(const Model& model, const Node& node, ExternalDataWriter* external, onnx::NodeProto& proto) {
    const auto getValueName = [&](ValueId id) { return id == noId ? std::string() : model.values[id].name; };
    if (node.function != noId) fail("{} is a model-local function, which cannot be written", getQualifiedOp(node));
    proto.set_name(node.name);
    proto.set_op_type(node.op);
    if (!node.domain.empty()) proto.set_domain(node.domain);
    for (const ValueId id : node.inputs) proto.add_input(getValueName(id));
    for (const ValueId id : node.outputs) proto.add_output(getValueName(id));
    for (const Attribute& attribute : node.attributes)
        writeAttribute(model, attribute, external, *proto.add_attribute());
}

void writeGraph(const Model& model, const Graph& graph, ExternalDataWriter* external, onnx::GraphProto& proto) {
    const auto writeValueInfo = [&](ValueId id, onnx::ValueInfoProto& info) {
        const Value& value = model.values[id];
        info.set_name(value.name);
        if (value.type.kind != ValueType::Kind::Unknown) writeType(value.type, *info.mutable_type());
    };
    proto.set_name(graph.name);
    for (const ValueId id : graph.inputs) writeValueInfo(id, *proto.add_input());
    for (const ValueId id : graph.outputs) writeValueInfo(id, *proto.add_output());
    for (const NodeId id : graph.nodes) writeNode(model, model.nodes[id], external, *proto.add_node());
    for (const ValueId id : graph.initializers) {
        onnx::TensorProto& initializer = *proto.add_initializer();
        initializer.set_name(model.values[id].name);
        writeWeight(*model.values[id].weight, external, initializer);
    }
}

/// Each overload stores the value and returns its attribute type.
struct AttributeWriter {
    using Proto = onnx::AttributeProto;
    const Model& model;
    ExternalDataWriter* external;
    Proto& proto;

    auto operator()(Index value) const {
        proto.set_i(value);
        return Proto::INT;
    }
    auto operator()(float value) const {
        proto.set_f(value);
        return Proto::FLOAT;
    }
    auto operator()(const std::string& value) const {
        proto.set_s(value);
        return Proto::STRING;
    }
    auto operator()(const std::vector<Index>& values) const {
        proto.mutable_ints()->Assign(values.begin(), values.end());
        return Proto::INTS;
    }
    auto operator()(const std::vector<float>& values) const {
        proto.mutable_floats()->Assign(values.begin(), values.end());
        return Proto::FLOATS;
    }
    auto operator()(const std::vector<std::string>& values) const {
        proto.mutable_strings()->Assign(values.begin(), values.end());
        return Proto::STRINGS;
    }
    auto operator()(const WeightPtr& weight) const {
        writeWeight(*weight, external, *proto.mutable_t());
        return Proto::TENSOR;
    }
    auto operator()(Subgraph subgraph) const {
        writeGraph(model, model.graphs[subgraph.graph], external, *proto.mutable_g());
        return Proto::GRAPH;
    }
    auto operator()(const ValueType& type) const {
        writeType(type, *proto.mutable_tp());
        return Proto::TYPE_PROTO;
    }
    Proto::AttributeType operator()(const OpaqueAttribute& opaque) const {
        fail("the attribute \"{}\" has a type that cannot be written: {}", proto.name(), opaque.description);
    }
};

void writeAttribute(const Model& model, const Attribute& attribute, ExternalDataWriter* external,
                    onnx::AttributeProto& proto) {
    proto.set_name(attribute.name);
    proto.set_type(std::visit(AttributeWriter{model, external, proto}, attribute.value));
}

/// Returns the oldest IR version that supports the model's opset, so that older runtimes can load the model.
int getMinIrVersion(const Model& model) {
    constexpr auto firstOpsetOfVersion = std::to_array({1, 9, 10, 11, 12, 15, 19, 21, 23, 24, 25, 28});
    constexpr int firstVersion = 3;
    // Version 3 would need every weight listed as an input.
    int version = firstVersion + 1;
    for (const Opset& opset : model.opsets)
        for (int index = 0; opset.domain.empty() && index < std::ssize(firstOpsetOfVersion); ++index)
            if (opset.version >= firstOpsetOfVersion[index]) version = std::max(version, firstVersion + index);
    return version;
}

}  // namespace

void writeAttribute(const Model& model, const Attribute& attribute, onnx::AttributeProto& proto) {
    writeAttribute(model, attribute, nullptr, proto);
}

onnx::NodeProto toPositionalNodeProto(const Model& model, const Node& node, bool includesSubgraphs) {
    onnx::NodeProto proto;
    proto.set_op_type(node.op);
    proto.set_domain(node.domain);
    for (const ValueId input : node.inputs)
        proto.add_input(input == noId ? "" : formatText("input_{}", proto.input_size()));
    for (const ValueId output : node.outputs)
        proto.add_output(output == noId ? "" : formatText("output_{}", proto.output_size()));
    for (const Attribute& attribute : node.attributes) {
        onnx::AttributeProto& attributeProto = *proto.add_attribute();
        if (includesSubgraphs || !std::holds_alternative<Subgraph>(attribute.value)) {
            writeAttribute(model, attribute, attributeProto);
            continue;
        }
        attributeProto.set_name(attribute.name);
        attributeProto.set_type(onnx::AttributeProto::GRAPH);
        attributeProto.mutable_g();
    }
    return proto;
}

}  // namespace onnx_format

std::vector<std::filesystem::path> saveOnnx(const Model& model, const std::filesystem::path& path,
                                            Index maxInlineBytes) {
    const bool isText = getExtension(path) == ".onnxtxt";
    Index weightBytes = 0;
    // The sum saturates, since a sparse weight may declare up to 2^60 bytes.
    for (const Value& value : model.values)
        if (value.weight)
            weightBytes += std::min(onnx_format::getStoredByteCount(*value.weight),
                                    std::numeric_limits<Index>::max() - weightBytes);
    std::vector files{path};
    std::optional<onnx_format::ExternalDataWriter> external;
    // In text format, a byte takes up to four characters.
    if (weightBytes > (isText ? maxInlineBytes / 4 : maxInlineBytes)) {
        requireNotAnInput(files.emplace_back(path.string() + ".data"), model.files);
        external.emplace(files.back());
    }
    onnx::ModelProto proto;
    proto.set_ir_version(onnx_format::getMinIrVersion(model));
    proto.set_producer_name(model.producer);
    for (const Opset& opset : model.opsets) {
        onnx::OperatorSetIdProto& opsetProto = *proto.add_opset_import();
        opsetProto.set_domain(opset.domain);
        opsetProto.set_version(opset.version);
    }
    for (const auto& [key, value] : model.metadata) {
        onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
        entry.set_key(key);
        entry.set_value(value);
    }
    onnx_format::writeGraph(model, model.getMainGraph(), external ? &*external : nullptr, *proto.mutable_graph());
    OutputFile file(path);
    std::string bytes;
    if (isText)
        bytes = onnx_format::toText(proto);
    else if (!proto.SerializeToString(&bytes))
        fail("cannot write \"{}\": the graph alone exceeds protobuf's 2 GB limit", path.string());
    file.write(bytes);
    if (external) external->commit();
    file.commit();
    return files;
}

}  // namespace opscope
