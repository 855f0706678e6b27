#include "core/export/cpp_formatting.h"

#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "core/weights/json_msgpack.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/error.h"

namespace opscope::cpp {
namespace {

/// Returns the words of `name`, each with only its first character in upper case.
std::vector<std::string> splitWords(std::string_view name) {
    static const RE2 pattern("([A-Z]*[a-z0-9]+|[A-Z]+)", RE2::Latin1);
    std::vector<std::string> words;
    for (std::string word; RE2::FindAndConsume(&name, pattern, &word);) {
        absl::AsciiStrToLower(&word);
        word[0] = absl::ascii_toupper(word[0]);
        words.push_back(word);
    }
    return words;
}

std::string toLiteral(const std::vector<Dimension>& dimensions) {
    return '{' +
           joinText(dimensions, ", ",
                    [](const Dimension& dimension) {
                        return dimension.isStatic() || dimension.name.empty() ? std::to_string(dimension.size)
                                                                              : cpp::toLiteral(dimension.name.c_str());
                    }) +
           '}';
}

}  // namespace

std::string toIdentifier(std::string_view name) {
    constexpr std::size_t maxWordCount = 5;
    std::vector<std::string> words = splitWords(name);
    // Drop the suffix of PyTorch names such as "Conv_output_0".
    if (words.size() > 2 && words[words.size() - 2] == "Output" && words.back() == "0") words.resize(words.size() - 2);
    std::span lastWords = std::span(words).last(std::min(words.size(), maxWordCount));
    while (!lastWords.empty() && absl::ascii_isdigit(lastWords[0][0])) lastWords = lastWords.subspan(1);
    std::string identifier = joinText(lastWords, "", std::identity{});
    if (identifier.empty()) return identifier;
    identifier[0] = absl::ascii_tolower(identifier[0]);
    // An all-lowercase name could be a keyword or a macro, so it gets a digit suffix.
    const bool isAllLowercase = std::ranges::all_of(identifier, absl::ascii_islower);
    return isAllLowercase ? identifier + '1' : identifier;
}

std::string toTypeName(std::string_view name) {
    const std::string words = joinText(splitWords(name), "", std::identity{});
    // An all-uppercase name could be a macro, and one that is empty or starts with a digit is not an identifier.
    const bool isSafe = std::ranges::any_of(words, absl::ascii_islower) && !absl::ascii_isdigit(words[0]);
    return isSafe ? words : "Model" + words;
}

std::string toLiteral(std::string_view text) {
    const std::string quoted = '"' +
                               joinText(text, "",
                                        [](unsigned char byte) {
                                            if (byte == '"' || byte == '\\' || byte == '?')
                                                return formatText("\\{:c}", byte);
                                            return absl::ascii_isprint(byte) ? std::string(1, static_cast<char>(byte))
                                                                             : formatText("\\{:03o}", byte);
                                        }) +
                               '"';
    return text.find('\0') == std::string_view::npos ? quoted : formatText("std::string({}, {})", quoted, text.size());
}

std::string toLiteral(Index value) {
    return value == std::numeric_limits<Index>::min() ? "INT64_MIN" : std::to_string(value);
}

std::string toLiteral(double value, bool isFloat32) {
    if (std::isfinite(value)) return formatRoundTripFloat(value, isFloat32) + (isFloat32 ? "F" : "");
    return std::isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY";
}

std::string toLiteral(ElementType type) {
    if (type == ElementType::Undefined) return "ElementType::Undefined";
    return "ElementType::" +
           absl::StrReplaceAll(
               absl::AsciiStrToUpper(getTypeName(type)),
               {{"LOAT", "loat"}, {"INT", "Int"}, {"OOL", "ool"}, {"TRING", "tring"}, {"OMPLEX", "omplex"}});
}

std::string toLiteral(std::span<const Index> values) {
    return '{' + joinText(values, ", ", [](Index value) { return toLiteral(value); }) + '}';
}

std::string formatTypeArguments(const ValueType& type) {
    const bool isRankedTensor = type.kind == ValueType::Kind::Tensor && type.dimensions;
    return isRankedTensor ? toLiteral(type.elementType) + ", " + toLiteral(*type.dimensions) : toLiteral(type);
}

std::string toLiteral(const ValueType& type) {
    constexpr auto kinds = std::to_array({"Unknown", "Tensor", "Sequence", "Optional", "Map"});
    return formatText(
        "ValueType{{ValueType::Kind::{}, {}, {}, {}}}", kinds[static_cast<int>(type.kind)], toLiteral(type.elementType),
        type.dimensions ? "std::vector<Dimension>" + toLiteral(*type.dimensions) : "std::nullopt",
        type.containedType ? formatText("std::make_shared<const ValueType>({})", toLiteral(*type.containedType))
                           : "nullptr");
}

std::optional<std::string> toLiteral(const Tensor& tensor) {
    const ElementType type = tensor.type();
    const bool isNative = isFloat(type) ? !isNarrowFloat(type) : isNumberOrBool(type) && getBitWidth(type) >= 8;
    if (!isNative) return std::nullopt;
    const Tensor dense = kernels::toContiguous(tensor);
    const std::string elements = visitNumberOrBool(type, [&]<typename T>(T) {
        return joinText(std::span(dense.data<T>(), dense.size()), ", ", [&](T value) -> std::string {
            if constexpr (std::is_floating_point_v<T>)
                return toLiteral(value, sizeof(T) == sizeof(float));
            else if constexpr (std::is_same_v<T, std::uint64_t>)
                return std::to_string(value) + 'U';
            else
                return type == ElementType::Bool ? (value ? "true" : "false") : toLiteral(Index{value});
        });
    });
    const std::string name = isInteger(type)             ? formatText("std::{}_t", getTypeName(type))
                             : type == ElementType::Bool ? "bool"
                                                         : (type == ElementType::Float32 ? "float" : "double");
    return formatText("Tensor::of<{}>({}, {{{}}})", name, toLiteral(std::span(tensor.shape())), elements);
}

}  // namespace opscope::cpp
