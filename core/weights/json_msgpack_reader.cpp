#include <cmath>

#include <nlohmann/json.hpp>

#include "core/io/format_detection.h"
#include "core/tensor_io/number_text.h"
#include "core/weights/json_msgpack.h"
#include "kernels/base/cast.h"
#include "kernels/tensor/error.h"
#include "kernels/tensor/stored_bytes.h"

namespace opscope {
namespace {

using Json = nlohmann::json;

/// One tensor's fields, which may come in any order.
struct TensorFields {
    std::string type;
    std::optional<Shape> shape;
    std::optional<std::vector<std::uint8_t>> bytes;
    std::vector<double> floats;
    /// Filled while all values are integers, since a double would lose digits. Values above the int64 maximum wrap.
    std::vector<Index> integers;
    std::vector<InternedString> strings;

    Tensor toTensor() const {
        const ElementType elementType = parseElementType(type);
        if (elementType == ElementType::Undefined) fail("type \"{}\" is unknown", type);
        if (!shape) fail("the shape is missing");
        if (bytes) return fromStoredBytes(elementType, *shape, std::as_bytes(std::span(*bytes)));
        if (elementType == ElementType::String) return Tensor::of(*shape, strings);
        if (!isComplex(elementType)) return makeNumericTensor(elementType, *shape);
        const ElementType componentType =
            elementType == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64;
        return fromStoredBytes(elementType, *shape, makeNumericTensor(componentType, *shape + Shape{2}).getBytes());
    }

    Tensor makeNumericTensor(ElementType elementType, const Shape& sizes) const {
        const bool areIntegers = integers.size() == floats.size() && !isFloat(elementType);
        Tensor parsed = areIntegers ? Tensor::of(sizes, integers) : Tensor::of(sizes, floats);
        if (areIntegers && std::ranges::none_of(floats, [](double value) { return value < 0; }))
            parsed = parsed.reinterpretAs(ElementType::UInt64);
        // Narrow floats are written with a float32's digits.
        if (isNarrowFloat(elementType)) parsed = kernels::cast(parsed, ElementType::Float32);
        Tensor converted = tryConvertExactly(parsed, elementType);
        if (!converted) fail("the data has values that {} cannot represent", type);
        return converted;
    }
};

/// Uses SAX parsing, since a DOM would need 16 bytes per number, and the library's DOM parser recurses without a limit.
// NOLINTBEGIN(readability-identifier-naming): the names are the library's
class WeightsSaxHandler : public nlohmann::json_sax<Json> {
public:
    std::vector<NamedRuntimeValue> tensors;
    bool hasFormatMarker = false;

    bool start_object(std::size_t /*size*/) override { return enterContainer(); }
    bool start_array(std::size_t /*size*/) override {
        if (isCurrentField("shape")) fields_.shape.emplace();
        return enterContainer();
    }
    bool key(std::string& name) override {
        keys_.back() = name;
        return true;
    }
    bool end_array() override {
        keys_.pop_back();
        return true;
    }
    bool end_object() override {
        keys_.pop_back();
        if (keys_.size() != 2 || keys_[0] != "tensors") return true;
        try {
            tensors.push_back({keys_[1], std::exchange(fields_, {}).toTensor()});
        } catch (const Error& error) {
            fail("tensor \"{}\": {}", keys_[1], getErrorMessage(error));
        }
        return true;
    }

    bool null() override { return true; }
    bool boolean(bool value) override { return handleNumber(value ? 1 : 0, Index{value}); }
    bool number_integer(std::int64_t value) override { return handleNumber(static_cast<double>(value), value); }
    bool number_unsigned(std::uint64_t value) override {
        return handleNumber(static_cast<double>(value), static_cast<Index>(value));
    }
    bool number_float(double value, const std::string& /*digits*/) override {
        return handleNumber(value, std::nullopt);
    }
    bool binary(Json::binary_t& bytes) override {
        if (isCurrentField("data")) fields_.bytes = std::move(bytes);
        return true;
    }
    bool string(std::string& text) override {
        if (keys_.size() == 1 && keys_[0] == "format") hasFormatMarker = text == weightsFormatName;
        if (isCurrentField("type")) fields_.type = text;
        if (!isInsideField("data")) return true;
        fields_.strings.emplace_back(text);
        if (text == "NaN" || text == "Infinity" || text == "-Infinity") fields_.floats.push_back(std::stod(text));
        return true;
    }
    bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
        fail("the file is corrupt or truncated at byte {}", position);
    }

private:
    static constexpr std::size_t maxDepth = 32;

    bool enterContainer() {
        if (keys_.size() == maxDepth) fail("the data is nested more than {} levels deep", maxDepth);
        keys_.emplace_back();
        return true;
    }
    bool isTensorField(std::string_view field) const { return keys_[2] == field && keys_[0] == "tensors"; }
    bool isCurrentField(std::string_view field) const { return keys_.size() == 3 && isTensorField(field); }
    bool isInsideField(std::string_view field) const { return keys_.size() > 3 && isTensorField(field); }

    bool handleNumber(double value, std::optional<Index> integer) {
        if (isInsideField("data")) {
            if (integer && fields_.integers.size() == fields_.floats.size()) fields_.integers.push_back(*integer);
            fields_.floats.push_back(value);
        } else if (isInsideField("shape") && fields_.shape) {
            fields_.shape->append(integer.value_or(-1));
        } else if (keys_.size() == 1 && keys_[0] == "version" && value > weightsFormatVersion) {
            fail("format version {} requires a newer Opscope", value);
        }
        return true;
    }

    /// The latest key of each open map; empty for a list.
    std::vector<std::string> keys_;
    TensorFields fields_;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

bool hasJsonOrMsgpackWeightsSignature(std::string_view head) {
    const bool isMap = hasJsonSignature(head) || (!head.empty() && (head[0] & 0xf0) == 0x80);
    return isMap && head.find(weightsFormatName) != std::string_view::npos;
}

std::vector<NamedRuntimeValue> readJsonOrMsgpackWeights(std::string_view bytes) {
    const std::string_view head = bytes.substr(0, sniffByteCount);
    WeightsSaxHandler handler;
    if (hasJsonOrMsgpackWeightsSignature(head))
        Json::sax_parse(bytes, &handler,
                        hasJsonSignature(head) ? Json::input_format_t::json : Json::input_format_t::msgpack);
    if (!handler.hasFormatMarker) fail("the file is not a weights file");
    return std::move(handler.tensors);
}

}  // namespace opscope
