// Copies a model's wire format field by field, descending only into large messages that can contain tensors, and passes
// the much smaller result to protobuf. Load time is then proportional to the graph size, not the file size.

#include "core/onnx/lazy_parser.h"

#include <limits>
#include <optional>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "kernels/tensor/error.h"

namespace opscope::onnx_format {
namespace {

namespace io = google::protobuf::io;

// Smaller tensors are read eagerly, since shape inference needs them.
constexpr Index maxEagerMessageBytes = 1024;
constexpr int readAheadBytes = 16384;

enum class Message : std::uint8_t { Model, Graph, Function, Node, Attribute, Tensor };
enum WireType : std::uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

struct NestedField {
    Message outer;
    std::uint32_t field;
    Message inner;
};

constexpr auto nestedFields = std::to_array<NestedField>({
    {Message::Model, onnx::ModelProto::kGraphFieldNumber, Message::Graph},
    {Message::Model, onnx::ModelProto::kFunctionsFieldNumber, Message::Function},
    {Message::Graph, onnx::GraphProto::kNodeFieldNumber, Message::Node},
    {Message::Graph, onnx::GraphProto::kInitializerFieldNumber, Message::Tensor},
    {Message::Function, onnx::FunctionProto::kNodeFieldNumber, Message::Node},
    {Message::Node, onnx::NodeProto::kAttributeFieldNumber, Message::Attribute},
    {Message::Attribute, onnx::AttributeProto::kTFieldNumber, Message::Tensor},
    {Message::Attribute, onnx::AttributeProto::kGFieldNumber, Message::Graph},
});

std::optional<Message> findNestedMessage(Message outer, std::uint32_t field) {
    for (const NestedField& nestedField : nestedFields)
        if (nestedField.outer == outer && nestedField.field == field) return nestedField.inner;
    return std::nullopt;
}

/// Packed floats and doubles have the same bytes as raw data.
bool isRawDataField(Message message, std::uint32_t field) {
    using onnx::TensorProto;
    return message == Message::Tensor &&
           (field == TensorProto::kRawDataFieldNumber || field == TensorProto::kFloatDataFieldNumber ||
            field == TensorProto::kDoubleDataFieldNumber);
}

class FileStream : public io::CopyingInputStream {
public:
    explicit FileStream(const SourceFile& file) : file_(file) {}

    int Read(void* buffer, int size) override {
        const Index start = position_;
        const int count = Skip(size);
        file_.read(start, {static_cast<std::byte*>(buffer), static_cast<std::size_t>(count)});
        return count;
    }

    int Skip(int count) override {
        const Index skipped = std::min<Index>(count, file_.size() - position_);
        position_ += skipped;
        return static_cast<int>(skipped);
    }

private:
    const SourceFile& file_;
    Index position_ = 0;
};

void appendVarint(std::string& bytes, std::uint64_t value) {
    std::array<std::uint8_t, 10> encoded{};
    bytes.append(encoded.data(), io::CodedOutputStream::WriteVarint64ToArray(value, encoded.data()));
}

std::string serializeDataReference(Index offset, Index length) {
    onnx::TensorProto reference;
    reference.set_data_location(onnx::TensorProto::EXTERNAL);
    const auto addEntry = [&](std::string_view key, Index value) {
        onnx::StringStringEntryProto& entry = *reference.add_external_data();
        entry.set_key(key);
        entry.set_value(std::to_string(value));
    };
    addEntry(inPlaceDataKey, 1);
    addEntry("offset", offset);
    addEntry("length", length);
    return reference.SerializeAsString();
}

class WireFormatScanner {
public:
    explicit WireFormatScanner(const SourceFile& file)
        : file_(file), stream_(file), buffered_(&stream_, readAheadBytes), input_(&buffered_) {}

    std::string scanMessage(Message message, Index end, int depth) {
        if (depth > maxMessageDepth) fail("subgraphs are nested more than {} levels deep", maxMessageDepth / 3);
        const Index start = getPosition();
        std::string bytes;
        // Appended last, or an explicit default data_location would override it.
        std::string reference;
        int dataFieldCount = 0;
        while (getPosition() < end) {
            const std::uint32_t tag = input_.ReadTagNoLastTag();
            const std::uint32_t field = tag >> 3;
            if (field == 0) failAsMalformed();
            const bool isData = isRawDataField(message, field);
            if (isData && ++dataFieldCount > 1) {
                // Data split over several fields is rare, so protobuf is left to concatenate it.
                skip(end - getPosition());
                return file_.read(start, end - start);
            }
            if ((tag & 7) == Delimited)
                copyDelimited(tag, findNestedMessage(message, field), isData, end, depth, isData ? reference : bytes);
            else
                copyScalar(tag, bytes);
        }
        if (getPosition() > end) failAsMalformed();
        return std::move(bytes) + reference;
    }

private:
    Index getPosition() const { return input_.CurrentPosition(); }

    [[noreturn]] void failAsMalformed() const {
        if (getPosition() >= file_.size())
            fail("the file is truncated at byte {}, in the middle of a field", file_.size());
        fail("the file is not in ONNX's protobuf format (at byte {})", getPosition());
    }

    std::uint64_t readVarint() {
        std::uint64_t value = 0;
        if (!input_.ReadVarint64(&value)) failAsMalformed();
        return value;
    }

    void skip(Index count) {
        if (!input_.Skip(static_cast<int>(count))) failAsMalformed();
    }

    void copyBytes(Index count, std::string& bytes) {
        bytes.resize(bytes.size() + count);
        if (!input_.ReadRaw(bytes.data() + bytes.size() - count, static_cast<int>(count))) failAsMalformed();
    }

    void copyScalar(std::uint32_t tag, std::string& bytes) {
        appendVarint(bytes, tag);
        switch (tag & 7) {
            case Varint: return appendVarint(bytes, readVarint());
            case Fixed64: return copyBytes(8, bytes);
            case Fixed32: return copyBytes(4, bytes);
            default: failAsMalformed();
        }
    }

    void copyDelimited(std::uint32_t tag, std::optional<Message> nested, bool isData, Index end, int depth,
                       std::string& bytes) {
        const auto length = static_cast<Index>(readVarint());
        if (length < 0 || length > end - getPosition()) {
            if (depth > 0 || !nested || length < 0) failAsMalformed();
            fail("the file is truncated: it has {} bytes, but its graph alone needs {}", file_.size(), length);
        }
        if (length > maxEagerMessageBytes && isData) {
            bytes += serializeDataReference(getPosition(), length);
            skip(length);
            return;
        }
        appendVarint(bytes, tag);
        if (length > maxEagerMessageBytes && nested) {
            const std::string inner = scanMessage(*nested, getPosition() + length, depth + 1);
            appendVarint(bytes, inner.size());
            bytes += inner;
        } else {
            appendVarint(bytes, length);
            copyBytes(length, bytes);
        }
    }

    const SourceFile& file_;
    FileStream stream_;
    io::CopyingInputStreamAdaptor buffered_;
    io::CodedInputStream input_;
};

}  // namespace

void parseModelLazily(const SourceFile& file, onnx::ModelProto& model) {
    if (file.size() >= std::numeric_limits<int>::max())
        fail("the file has {} bytes, but protobuf's limit is 2 GB; store the weights as external data", file.size());
    const std::string strippedBytes = WireFormatScanner(file).scanMessage(Message::Model, file.size(), 0);
    io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(strippedBytes.data()),
                               static_cast<int>(strippedBytes.size()));
    input.SetRecursionLimit(maxMessageDepth);
    if (!model.ParseFromCodedStream(&input)) fail("the protobuf data is corrupt or nested too deeply");
}

}  // namespace opscope::onnx_format
