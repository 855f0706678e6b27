#include "core/tensor_io/number_text.h"

#include <bit>
#include <charconv>
#include <cmath>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include "core/support/formatting.h"
#include "core/tensor_io/statistics.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/reduce/reduction.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

std::string_view trimCell(std::string_view text) {
    constexpr std::string_view padding = " \t\r\"'";
    text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
    return text.substr(0, text.find_last_not_of(padding) + 1);
}

Tensor makeNumberTensor(const std::vector<Number>& numbers, const Shape& shape, ElementType type) {
    const auto isInteger = [](const Number& number) { return number.magnitude.has_value(); };
    if (type == ElementType::Undefined && std::ranges::all_of(numbers, isInteger)) type = ElementType::Int64;
    NumberBuffer buffer(type, std::ssize(numbers));
    for (const Number& number : numbers) buffer.append(number);
    return kernels::reshape(buffer.toTensor(), shape);
}

std::vector<std::string> splitCells(std::string_view line, char separator) {
    const absl::ByAnyChar delimiters(separator == ' ' ? " \t" : std::string(1, separator));
    std::vector<std::string> cells;
    for (const std::string_view part : absl::StrSplit(line, delimiters)) cells.emplace_back(trimCell(part));
    if (separator == ' ') std::erase(cells, "");
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    static const RE2 thousandsPattern(R"(-?[1-9]\d{0,2},\d{3})");
    for (std::string& cell : cells) {
        if (cell.find(',') != std::string::npos && RE2::FullMatch(cell, thousandsPattern))
            fail(
                "\"{}\" may have a decimal comma or a thousands separator; write it with a point, or without the comma",
                cell);
        std::ranges::replace(cell, ',', '.');
    }
    return cells;
}

bool hasTrueElement(const Tensor& flags) {
    return flags.size() > 0 &&
           *kernels::reduce(kernels::Reduction::Max, flags, Shape::makeAxes(flags.rank())).data<bool>();
}

}  // namespace

std::optional<Number> parseNumber(std::string_view text) {
    const bool isNegative = absl::ConsumePrefix(&text, "-") || absl::ConsumePrefix(&text, "\u2212");
    if (!isNegative) absl::ConsumePrefix(&text, "+");
    const char* start = std::to_address(text.begin());
    const char* end = start + text.size();
    Number number;
    if (const auto parsed = std::from_chars(start, end, number.value);
        parsed.ptr != end || parsed.ec != std::errc{} || text.starts_with('-')) {
        for (const std::string_view literal : {"true", "True", "TRUE", "false", "False", "FALSE"})
            if (text == literal && !isNegative) return literal.size() == 4 ? Number{1, 1} : Number{0, 0};
        return std::nullopt;
    }
    std::uint64_t magnitude = 0;
    if (const auto parsed = std::from_chars(start, end, magnitude); parsed.ptr == end && parsed.ec == std::errc{})
        number.magnitude = magnitude;
    if (isNegative) number.value = -number.value;
    return number;
}

NumberBuffer::NumberBuffer(ElementType type, Index capacity)
    : type_(type == ElementType::Undefined ? ElementType::Float64 : type),
      isInteger_(!isFloat(type_)),
      values_(!isInteger_             ? ElementType::Float64
              : isSignedInteger(type) ? ElementType::Int64
                                      : ElementType::UInt64,
              {capacity}) {
    if (!isNumberOrBool(type_)) fail("{} values cannot be read from text", getTypeName(type_));
}

void NumberBuffer::append(const Number& number) {
    if (!isInteger_) {
        requireFloatInRange(number.value);
        values_.data<double>()[count_++] = number.value;
        return;
    }
    const double absolute = std::abs(number.value);
    const bool isExact = number.magnitude || (absolute == std::floor(absolute) && absolute < 0x1p64);
    const std::uint64_t magnitude = number.magnitude ? *number.magnitude
                                    : isExact        ? static_cast<std::uint64_t>(absolute)
                                                     : 0;
    const bool isNegative = number.value < 0;
    const bool isSigned = isSignedInteger(type_);
    const int valueBits = type_ == ElementType::Bool ? 1 : getBitWidth(type_) - (isSigned ? 1 : 0);
    if (!isExact || (isNegative && !isSigned) ||
        static_cast<int>(std::bit_width(magnitude - (isNegative ? 1 : 0))) > valueBits)
        fail("{} cannot represent {}", getTypeName(type_), number.value);
    values_.data<std::uint64_t>()[count_++] = isNegative ? -magnitude : magnitude;
}

/// Converting every number would be slow, so only a new maximum magnitude is checked, starting with twice `value`.
void NumberBuffer::requireFloatInRange(double value) {
    if (std::abs(value) <= verifiedMagnitude_ || type_ == ElementType::Float64) return;
    if (!std::isfinite(value) && getBitWidth(type_) >= 16) return;
    const auto isInRange = [&](double candidate) { return bool(tryConvertExactly(Tensor::scalar(candidate), type_)); };
    const bool isTwiceValueInRange = std::isfinite(2 * value) && isInRange(2 * value);
    if (!isTwiceValueInRange && !isInRange(value)) fail("{} cannot represent {}", getTypeName(type_), value);
    if (std::isfinite(value)) verifiedMagnitude_ = std::abs(value) * (isTwiceValueInRange ? 2 : 1);
}

Tensor NumberBuffer::toTensor() const {
    return kernels::cast(values_.slice(0, 0, count_), type_, {.saturates = false});
}

Tensor tryConvertExactly(const Tensor& source, ElementType targetType) {
    if (source.type() == targetType || targetType == ElementType::Undefined) return source;
    if (!isNumberOrBool(targetType) || !isNumberOrBool(source.type())) return {};
    const Tensor converted = kernels::cast(source, targetType, {.saturates = false});
    const auto computeNonFiniteMask = [](const Tensor& x) {
        return kernels::mapFloatPredicate(kernels::widenToFloat32(x),
                                          [](double value) { return !std::isfinite(value); });
    };
    const auto areDifferent = [](const Tensor& a, const Tensor& b) {
        return hasTrueElement(kernels::invert(
            kernels::compare(kernels::Comparison::Equal, kernels::widenToFloat32(a), kernels::widenToFloat32(b))));
    };
    const auto toFloat64 = [](const Tensor& x) { return kernels::cast(x, ElementType::Float64); };
    const bool isChanged = isFloat(targetType) && isFloat(source.type())
                               ? areDifferent(computeNonFiniteMask(source), computeNonFiniteMask(converted))
                               : areDifferent(source, kernels::cast(converted, source.type())) ||
                                     areDifferent(toFloat64(source), toFloat64(converted));
    return isChanged ? Tensor() : converted;
}

Tensor parseElement(std::string_view text, ElementType type) {
    if (type == ElementType::String) return Tensor::scalar(InternedString(text));
    const std::optional<Number> number = parseNumber(trimCell(text));
    if (!number) fail("\"{}\" is not a number", text);
    return makeNumberTensor({*number}, {}, type);
}

Tensor parseTable(std::string_view text, ElementType type) {
    std::string normalized =
        absl::StrReplaceAll(absl::StripPrefix(text, "\xef\xbb\xbf"), {{"\r\n", "\n"}, {"\r", "\n"}});
    if (type == ElementType::String) {
        std::vector<std::string_view> lines = absl::StrSplit(normalized, '\n');
        while (!lines.empty() && lines.back().empty()) lines.pop_back();
        return Tensor::of({std::ssize(lines), 1}, std::vector<InternedString>(lines.begin(), lines.end()));
    }
    // NumPy wraps a long row over several lines, so in bracketed text only a closing bracket ends a row.
    const bool hasBrackets = normalized.find(']') != std::string::npos;
    if (hasBrackets) std::ranges::replace(normalized, '\n', ' ');
    RE2::GlobalReplace(&normalized, R"(\]\s*,?)", "\n");
    std::erase(normalized, '[');
    const auto containsCharacter = [&](char character) { return normalized.find(character) != std::string::npos; };
    const char separator =
        containsCharacter(';')                                                                             ? ';'
        : containsCharacter('\t') && containsCharacter(',') && normalized.find(",\t") == std::string::npos ? '\t'
        : containsCharacter(',')                                                                           ? ','
                                                                                                           : ' ';
    std::vector<Number> numbers;
    Index columnCount = 0;
    Index lineNumber = 0;
    for (const std::string_view line : absl::StrSplit(normalized, '\n')) {
        const std::vector<std::string> cells = splitCells(line, separator);
        const bool isHeader = ++lineNumber == 1 && std::ranges::none_of(cells, [](const std::string& cell) {
            return parseNumber(cell).has_value();
        });
        // A spreadsheet pastes an empty cell as two consecutive tabs.
        static const RE2 emptyCell(R"((?:^|\t)\t\s*\S)");
        if (!hasBrackets && !isHeader && separator == ' ' && RE2::PartialMatch(line, emptyCell))
            fail("line {} has an empty cell; write a number, or nan for a missing value", lineNumber);
        if (cells.empty() || isHeader) continue;
        if (columnCount > 0 && std::ssize(cells) != columnCount)
            fail("line {} has {} numbers, but the previous lines have {}", lineNumber, cells.size(), columnCount);
        columnCount = std::ssize(cells);
        for (const std::string& cell : cells) {
            const std::optional<Number> number = parseNumber(cell);
            if (!number) fail("\"{}\" in line {} is not a number", cell.substr(0, 40), lineNumber);
            numbers.push_back(*number);
        }
    }
    if (numbers.empty()) fail("the text contains no numbers");
    return makeNumberTensor(numbers, {std::ssize(numbers) / columnCount, columnCount}, type);
}

std::string formatTensorAsTsv(const Tensor& tensor) {
    const Tensor dense = kernels::toContiguous(tensor);
    const Index columnCount = tensor.rank() == 0 ? 1 : tensor.shape().back();
    std::string text;
    for (Index index = 0; index < dense.size(); ++index)
        text.append(dense.type() == ElementType::String
                        ? formatSpreadsheetCell(dense.data<InternedString>()[index].getView())
                        : formatElement(dense, index)) += (index + 1) % columnCount == 0 ? '\n' : '\t';
    return text;
}

}  // namespace opscope
