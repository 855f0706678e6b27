#include "core/onnx/tensor_proto.h"

#include <charconv>

#include "core/io/data_file.h"
#include "core/io/format_detection.h"
#include "core/onnx/lazy_parser.h"
#include "kernels/base/copy.h"
#include "kernels/movement/scatter.h"
#include "kernels/tensor/error.h"
#include "kernels/tensor/stored_bytes.h"

namespace opscope::onnx_format {
namespace fs = std::filesystem;
namespace {

template <typename T>
std::span<const std::byte> asBytes(const T& container) {
    return std::as_bytes(std::span(container.data(), container.size()));
}

/// The typed fields store one narrow element per word, in the low bytes. 2- and 4-bit elements are packed into bytes
/// first.
template <typename FieldValue>
Tensor readRepeatedField(ElementType type, const Shape& shape,
                         const google::protobuf::RepeatedField<FieldValue>& field) {
    const auto width = static_cast<std::size_t>(getByteWidth(type));
    if (width >= sizeof(FieldValue)) return fromStoredBytes(type, shape, asBytes(field));
    std::vector<std::byte> bytes(field.size() * width);
    for (int index = 0; index < field.size(); ++index) std::memcpy(&bytes[index * width], &field[index], width);
    if (getBitWidth(type) != 6) return fromStoredBytes(type, shape, bytes);
    Tensor codes = fromStoredBytes(ElementType::UInt8, shape, bytes).reinterpretAs(type);
    codes.canonicalize();
    return codes;
}

Tensor readInlineTensor(const onnx::TensorProto& proto, ElementType type, const Shape& shape) {
    if (!proto.raw_data().empty()) return fromStoredBytes(type, shape, asBytes(proto.raw_data()));
    switch (type) {
        case ElementType::String:
            return Tensor::of(shape,
                              std::vector<InternedString>(proto.string_data().begin(), proto.string_data().end()));
        case ElementType::Complex64:
        case ElementType::Float32: return readRepeatedField(type, shape, proto.float_data());
        case ElementType::Complex128:
        case ElementType::Float64: return readRepeatedField(type, shape, proto.double_data());
        case ElementType::Int64: return readRepeatedField(type, shape, proto.int64_data());
        case ElementType::UInt32:
        case ElementType::UInt64: return readRepeatedField(type, shape, proto.uint64_data());
        default: return readRepeatedField(type, shape, proto.int32_data());
    }
}

/// The indices are either flat positions [n] or coordinates [n, rank].
Tensor densifySparseTensor(const Shape& shape, const Tensor& values, const Tensor& indices) {
    const Tensor zeros = kernels::makeZeroScalar(values.type())
                             .broadcastTo(indices.rank() == 1 ? Shape{shape.getElementCount()} : shape);
    const Tensor coordinates = indices.rank() == 1 ? kernels::reshape(indices, {indices.size(), 1}) : indices;
    return kernels::reshape(kernels::scatterNd(zeros, coordinates, values, std::nullopt), shape);
}

WeightPtr makeUnreadableWeight(ElementType type, const Shape& shape, const std::string& name, const Error& error) {
    return std::make_shared<Weight>(
        type, shape,
        Weight::Unreadable{formatText("the tensor \"{}\" cannot be read: {}", name, std::string(error.what()))});
}

Shape readShape(const google::protobuf::RepeatedField<std::int64_t>& sizes) {
    const Shape shape(std::span(sizes.data(), sizes.size()));
    shape.getElementCount();
    return shape;
}

Index parseByteCount(const onnx::StringStringEntryProto& entry) {
    const std::string& text = entry.value();
    Index count = -1;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc{} || end != text.data() + text.size() || count < 0)
        fail("external data {} \"{}\" is not a byte count", entry.key(), text);
    return count;
}

template <typename Proto>
ValueType readTensorType(const Proto& proto) {
    ValueType type{ValueType::Kind::Tensor, toElementType(proto.elem_type())};
    if (!proto.has_shape()) return type;
    std::vector<Dimension>& dimensions = type.dimensions.emplace();
    for (const auto& dimProto : proto.shape().dim()) {
        Dimension& dimension = dimensions.emplace_back(dimProto.has_dim_value() ? dimProto.dim_value() : Index{-1});
        if (dimProto.dim_param() != "?") dimension.name = dimProto.dim_param();
    }
    return type;
}

}  // namespace

WeightPtr WeightReader::read(const onnx::TensorProto& proto, const std::string& name) {
    const ElementType type = toElementType(proto.data_type());
    Shape shape;
    try {
        shape = readShape(proto.dims());
        if (type == ElementType::Undefined) fail("unknown element type code {}", proto.data_type());
        if (proto.data_location() == onnx::TensorProto::EXTERNAL)
            return std::make_shared<Weight>(type, shape, locateExternalData(proto, type, shape));
        return std::make_shared<Weight>(readInlineTensor(proto, type, shape));
    } catch (const Error& error) {
        return makeUnreadableWeight(type, shape, name, error);
    }
}

WeightPtr WeightReader::read(const onnx::SparseTensorProto& proto, const std::string& name) {
    WeightPtr values = read(proto.values(), name);
    WeightPtr indices = read(proto.indices(), name);
    if (!values->getError().empty()) return values;
    if (!indices->getError().empty()) return indices;
    try {
        const Shape shape = readShape(proto.dims());
        return std::make_shared<Weight>(values->getType(), shape, [=] {
            return densifySparseTensor(shape, values->getTensor(), indices->getTensor());
        });
    } catch (const Error& error) {
        return makeUnreadableWeight(values->getType(), {}, name, error);
    }
}

Weight::FileLocation WeightReader::locateExternalData(const onnx::TensorProto& proto, ElementType type,
                                                      const Shape& shape) {
    const Index requiredBytes = countStoredBytes(type, shape.getElementCount());
    Weight::FileLocation location;
    Index length = requiredBytes;
    for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
        if (entry.key() == inPlaceDataKey)
            location.file = file_;
        else if (entry.key() == "location")
            location.file = openExternalFile(entry.value());
        else if (entry.key() == "offset")
            location.offset = parseByteCount(entry);
        else if (entry.key() == "length")
            length = parseByteCount(entry);
    }
    if (!location.file) fail("the external data has no location");
    if (length != requiredBytes)
        fail("{} needs {} bytes of data, but has {}", describe(type, shape), requiredBytes, length);
    if (requiredBytes > location.file->size() - location.offset)
        fail("the data needs {} bytes at offset {} of \"{}\", which has only {}", requiredBytes, location.offset,
             location.file->getPath().string(), location.file->size());
    return location;
}

std::shared_ptr<const SourceFile> WeightReader::openExternalFile(const std::string& location) {
    if (const auto cached = externalFiles_.find(location); cached != externalFiles_.end()) return cached->second;
    if (!file_) fail("the data is external, but the model has no directory");
    const fs::path canonicalPath = resolveDataFile(file_->getPath(), location);
    auto file = std::make_shared<SourceFile>(canonicalPath, externalFiles_.size() < maxOpenDataFiles);
    rejectPlaceholderFile({file}, location);
    return externalFiles_[location] = std::move(file);
}

std::vector<fs::path> WeightReader::getExternalFiles() const {
    std::vector<fs::path> paths;
    paths.reserve(externalFiles_.size());
    for (const auto& [location, file] : externalFiles_) paths.push_back(file->getPath());
    return paths;
}

void writeTensor(const Tensor& tensor, onnx::TensorProto& proto) {
    proto.set_data_type(static_cast<int>(tensor.type()));
    proto.mutable_dims()->Assign(tensor.shape().begin(), tensor.shape().end());
    const Tensor dense = kernels::toContiguous(tensor);
    if (tensor.type() != ElementType::String)
        proto.set_raw_data(toStoredBytes(dense));
    else
        for (const InternedString text : std::span(dense.data<InternedString>(), dense.size()))
            proto.add_string_data(text.getView());
}

ValueType readType(const onnx::TypeProto& proto) {
    using Kind = ValueType::Kind;
    const auto readContainedType = [](const onnx::TypeProto& inner) {
        return std::make_shared<const ValueType>(readType(inner));
    };
    if (proto.has_sequence_type())
        return {.kind = Kind::Sequence, .containedType = readContainedType(proto.sequence_type().elem_type())};
    if (proto.has_optional_type())
        return {.kind = Kind::Optional, .containedType = readContainedType(proto.optional_type().elem_type())};
    if (proto.has_map_type())
        return {.kind = Kind::Map,
                .elementType = toElementType(proto.map_type().key_type()),
                .containedType = readContainedType(proto.map_type().value_type())};
    if (proto.has_sparse_tensor_type()) return readTensorType(proto.sparse_tensor_type());
    return proto.has_tensor_type() ? readTensorType(proto.tensor_type()) : ValueType{};
}

void writeType(const ValueType& type, onnx::TypeProto& proto) {
    switch (type.kind) {
        case ValueType::Kind::Unknown: return;
        case ValueType::Kind::Sequence:
            return writeType(*type.containedType, *proto.mutable_sequence_type()->mutable_elem_type());
        case ValueType::Kind::Optional:
            return writeType(*type.containedType, *proto.mutable_optional_type()->mutable_elem_type());
        case ValueType::Kind::Map:
            proto.mutable_map_type()->set_key_type(static_cast<int>(type.elementType));
            return writeType(*type.containedType, *proto.mutable_map_type()->mutable_value_type());
        case ValueType::Kind::Tensor: break;
    }
    proto.mutable_tensor_type()->set_elem_type(static_cast<int>(type.elementType));
    if (!type.dimensions) return;
    onnx::TensorShapeProto& shape = *proto.mutable_tensor_type()->mutable_shape();
    for (const Dimension& dimension : *type.dimensions) {
        auto& dimProto = *shape.add_dim();
        if (dimension.isStatic())
            dimProto.set_dim_value(dimension.size);
        else if (!dimension.name.empty())
            dimProto.set_dim_param(dimension.name);
    }
}

}  // namespace opscope::onnx_format
