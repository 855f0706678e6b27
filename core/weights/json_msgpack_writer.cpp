#include <charconv>
#include <cmath>

#include <nlohmann/json.hpp>

#include "core/support/formatting.h"
#include "core/weights/json_msgpack.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/error.h"
#include "kernels/tensor/stored_bytes.h"

namespace opscope {
namespace {

using Json = nlohmann::json;

std::string encodeMsgpack(const Json& value) {
    std::string bytes;
    Json::to_msgpack(value, bytes);
    return bytes;
}

/// Encodes the header of a map or of binary data, so that the weights file can be streamed rather than built in memory.
std::string encodeMsgpackHeader(char marker, Index count) {
    return {marker, static_cast<char>(count >> 24), static_cast<char>(count >> 16), static_cast<char>(count >> 8),
            static_cast<char>(count)};
}

Json toJsonStrings(const NamedWeight& entry) {
    Json strings = Json::array();
    for (const InternedString text : kernels::toStrings(entry.weight->readUncached())) {
        if (text.getView().find('\0') == std::string_view::npos && escapeInvalidUtf8(text.getView()) != text.getView())
            fail("the tensor \"{}\" contains a string that is not valid UTF-8", entry.name);
        strings.push_back(text.getView());
    }
    return strings;
}

template <typename T>
std::string formatJsonNumber(T value) {
    if constexpr (std::is_integral_v<T>)
        return std::to_string(value);
    else if (std::isfinite(value))
        return formatRoundTripFloat(value, std::is_same_v<T, float>);
    else
        return std::isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
}

/// Writes one line per row, and wraps long rows.
void writeNumbers(const Tensor& tensor, TextSink write) {
    constexpr Index maxValuesPerLine = 16;
    constexpr std::size_t chunkBytes = 1 << 16;
    const Tensor elements = kernels::toContiguous(isComplex(tensor.type()) ? kernels::splitComplex(tensor)
                                                                           : kernels::widenToFloat32(tensor));
    const Index columnCount =
        elements.rank() == 0 || elements.shape().back() == 1 ? maxValuesPerLine : elements.shape().back();
    std::string text = "[";
    visitNumberOrBool(elements.type(), [&]<typename T>(T) {
        for (Index index = 0; index < elements.size(); ++index) {
            if (index > 0) text += ',';
            text += index % columnCount % maxValuesPerLine == 0 ? "\n        " : " ";
            text += formatJsonNumber(elements.data<T>()[index]);
            if (text.size() > chunkBytes) write(std::exchange(text, {}));
        }
    });
    write(text + "\n      ]");
}

}  // namespace

std::string formatRoundTripFloat(double value, bool isFloat32) {
    std::array<char, 32> digits{};
    char* const start = digits.data();
    char* end = start;
    double parsedValue = 0;
    if (isFloat32) {
        end = std::to_chars(start, start + digits.size(), static_cast<float>(value)).ptr;
        std::from_chars(start, end, parsedValue);
    }
    if (!isFloat32 || static_cast<float>(parsedValue) != value)
        end = std::to_chars(start, start + digits.size(), value).ptr;
    std::string text(start, end);
    // Written as an integer, -0 would lose its sign.
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

void writeMsgpackWeights(std::span<const NamedWeight> weights, TextSink write) {
    constexpr char fixMap3Marker = '\x83';
    constexpr char map32Marker = '\xdf';
    constexpr char bin32Marker = '\xc6';
    write(fixMap3Marker + encodeMsgpack("format") + encodeMsgpack(weightsFormatName) + encodeMsgpack("version") +
          encodeMsgpack(weightsFormatVersion) + encodeMsgpack("tensors") +
          encodeMsgpackHeader(map32Marker, std::ssize(weights)));
    for (const NamedWeight& entry : weights) {
        const Weight& weight = *entry.weight;
        write(encodeMsgpack(entry.name) + fixMap3Marker + encodeMsgpack("type") +
              encodeMsgpack(getTypeName(weight.getType())) + encodeMsgpack("shape") +
              encodeMsgpack(std::vector(weight.getShape().begin(), weight.getShape().end())) + encodeMsgpack("data"));
        if (weight.getType() == ElementType::String) {
            write(encodeMsgpack(toJsonStrings(entry)));
            continue;
        }
        const Index byteCount = countStoredBytes(weight.getType(), weight.getShape().getElementCount());
        if (byteCount > std::numeric_limits<std::uint32_t>::max())
            fail("the tensor \"{}\" exceeds MessagePack's limit of 4 GB; use .safetensors", entry.name);
        write(encodeMsgpackHeader(bin32Marker, byteCount));
        write(toStoredBytes(kernels::toContiguous(weight.readUncached())));
    }
}

void writeJsonWeights(std::span<const NamedWeight> weights, TextSink write) {
    write(formatText("{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"tensors\": {{", weightsFormatName,
                     weightsFormatVersion));
    for (const NamedWeight& entry : weights) {
        const Weight& weight = *entry.weight;
        write(formatText("{}\n    {}: {{\n      \"type\": \"{}\",\n      \"shape\": {},\n      \"data\": ",
                         &entry == weights.data() ? "" : ",", Json(entry.name).dump(), getTypeName(weight.getType()),
                         toString(weight.getShape())));
        if (weight.getType() == ElementType::String)
            write(toJsonStrings(entry).dump());
        else
            writeNumbers(weight.readUncached(), write);
        write("\n    }");
    }
    write("\n  }\n}\n");
}

}  // namespace opscope
