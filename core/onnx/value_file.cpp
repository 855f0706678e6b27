#include "core/onnx/value_file.h"

#include <onnx/onnx-data.pb.h>

#include "core/io/format_detection.h"
#include "core/io/output_file.h"
#include "core/onnx/tensor_proto.h"
#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"

namespace opscope {
namespace {

class ValueProtoReader {
public:
    explicit ValueProtoReader(const std::filesystem::path& path)
        : file_(std::make_shared<const SourceFile>(path)), weights_(file_) {}

    template <typename Proto>
    NamedRuntimeValue parse(std::string_view expected) {
        Proto proto;
        bool isValid = proto.ParseFromString(file_->readAll());
        if constexpr (std::is_same_v<Proto, onnx::TensorProto>) isValid = isValid && proto.has_data_type();
        if (!isValid) rejectKnownForeignFormat({file_}, file_->getPath(), ExpectedContent::Tensors);
        if (!isValid) fail("\"{}\" is not {}", file_->getPath().string(), expected);
        return {proto.name(), read(proto)};
    }

private:
    RuntimeValue read(const onnx::TensorProto& proto) {
        return weights_.read(proto, file_->getPath().string())->getTensor();
    }

    RuntimeValue read(const onnx::SequenceProto& proto) {
        RuntimeValue::Sequence items;
        for (const auto& item : proto.tensor_values()) items.push_back(read(item));
        for (const auto& item : proto.sequence_values()) items.push_back(read(item));
        for (const auto& item : proto.map_values()) items.push_back(read(item));
        for (const auto& item : proto.optional_values()) items.push_back(read(item));
        return items;
    }

    RuntimeValue read(const onnx::OptionalProto& proto) {
        if (proto.has_tensor_value()) return read(proto.tensor_value());
        if (proto.has_sequence_value()) return read(proto.sequence_value());
        if (proto.has_map_value()) return read(proto.map_value());
        return RuntimeValue::EmptyOptional{};
    }

    RuntimeValue read(const onnx::MapProto& proto) {
        const Tensor keys =
            proto.key_type() == onnx::TensorProto::STRING
                ? Tensor::vector(std::vector<InternedString>(proto.string_keys().begin(), proto.string_keys().end()))
                : Tensor::vector(std::vector<Index>(proto.keys().begin(), proto.keys().end()));
        std::vector<Tensor> values;
        for (const auto& value : proto.values().tensor_values())
            values.push_back(kernels::reshape(read(value).tensor(), {1}));
        if (std::ssize(values) != keys.size())
            fail("the map in \"{}\" has {} keys, but {} values", file_->getPath().string(), keys.size(), values.size());
        return RuntimeValue::Map{keys,
                                 values.empty() ? Tensor(ElementType::Float32, {0}) : kernels::concatenate(values, 0)};
    }

    std::shared_ptr<const SourceFile> file_;
    onnx_format::WeightReader weights_;
};

}  // namespace

NamedRuntimeValue readValueProto(const std::filesystem::path& path, const ValueType& type) {
    ValueProtoReader reader(path);
    switch (type.kind) {
        case ValueType::Kind::Sequence: return reader.parse<onnx::SequenceProto>("an ONNX SequenceProto");
        case ValueType::Kind::Optional: return reader.parse<onnx::OptionalProto>("an ONNX OptionalProto");
        case ValueType::Kind::Map: return reader.parse<onnx::MapProto>("an ONNX MapProto");
        default:
            return reader.parse<onnx::TensorProto>(
                "a tensor file: it must be npy, npz, safetensors or an ONNX TensorProto");
    }
}

void saveTensorProto(const Tensor& tensor, const std::string& name, const std::filesystem::path& path) {
    onnx::TensorProto proto;
    proto.set_name(name);
    onnx_format::writeTensor(tensor, proto);
    std::string bytes;
    if (!proto.SerializeToString(&bytes)) fail("the tensor \"{}\" exceeds protobuf's 2 GB limit", name);
    writeFile(path, bytes);
}

}  // namespace opscope
