#include "core/support/formatting.h"

#include <algorithm>

#include <absl/strings/str_replace.h>
#include <unicode/unistr.h>
#include <utf8_validity.h>

#include "kernels/tensor/error.h"

namespace opscope {
namespace {

/// `getEscapeLength` returns the byte length of the first character of its argument if that must be escaped, else 0.
template <typename GetEscapeLength>
std::string escapeBytes(std::string_view text, GetEscapeLength getEscapeLength) {
    std::string result;
    for (std::size_t validByteCount = 0; !text.empty();) {
        if (validByteCount == 0) validByteCount = utf8_range::SpanStructurallyValid(text);
        const std::size_t escapeLength = validByteCount == 0 ? 1 : getEscapeLength(text);
        if (escapeLength == 0) result += text[0];
        for (const char byte : text.substr(0, escapeLength))
            result += formatText("\\x{:02x}", static_cast<unsigned char>(byte));
        const std::size_t consumedCount = std::max<std::size_t>(escapeLength, 1);
        text.remove_prefix(consumedCount);
        validByteCount -= std::min(validByteCount, consumedCount);
    }
    return result;
}

std::size_t countCharacters(const std::string& text) {
    return icu::UnicodeString::fromUTF8(text).countChar32();
}

}  // namespace

std::string escapeInvalidUtf8(std::string_view text) {
    return escapeBytes(text, [](std::string_view remaining) -> std::size_t { return remaining[0] == '\0' ? 1 : 0; });
}

std::string escapeUnprintable(std::string_view text) {
    return escapeBytes(text, [](std::string_view remaining) -> std::size_t {
        const auto firstByte = static_cast<unsigned char>(remaining[0]);
        if (firstByte < 0x20 || firstByte == 0x7F) return 1;
        const bool isC1Control = firstByte == 0xC2 && static_cast<unsigned char>(remaining[1]) < 0xA0;
        return isC1Control ? 2 : 0;
    });
}

std::string formatSpreadsheetCell(std::string_view text) {
    const std::string escapedText = escapeUnprintable(text);
    const std::size_t firstNonSpace = escapedText.find_first_not_of(' ');
    const bool isFormula = firstNonSpace != std::string::npos &&
                           std::string_view("=+-@").find(escapedText[firstNonSpace]) != std::string_view::npos;
    return formatText("\"{}{}\"", isFormula ? "'" : "", absl::StrReplaceAll(escapedText, {{"\"", "\"\""}}));
}

std::string formatGroupedDigits(Index count) {
    std::string digits = std::to_string(count);
    for (Index position = std::ssize(digits) - 3; position > (count < 0 ? 1 : 0); position -= 3)
        digits.insert(position, ",");
    return digits;
}

std::string formatWithMetricPrefix(double count) {
    constexpr std::string_view prefixes = " kMGTPE";
    std::size_t prefixIndex = 0;
    for (; count >= 999.5 && prefixIndex + 1 < prefixes.size(); ++prefixIndex) count /= 1000;
    return prefixIndex == 0 ? formatText("{:.3g}", count) : formatText("{:.3g} {}", count, prefixes[prefixIndex]);
}

std::string formatWithUnit(double count, std::string_view unit) {
    const std::string number = formatWithMetricPrefix(count);
    return formatText("{}{}{}", number, unit.empty() || number.find(' ') != std::string::npos ? "" : " ", unit);
}

std::string formatTable(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
    // One very long name should not push every other row's cells off the screen.
    constexpr std::size_t maxColumnWidth = 64;
    std::vector<std::size_t> widths(alignment.size());
    for (const auto& row : rows)
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] =
                std::clamp(countCharacters(escapeUnprintable(row[column])), widths[column], maxColumnWidth);

    std::string text;
    for (const auto& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string cell = escapeUnprintable(row[column]);
            const std::string padding(widths[column] - std::min(widths[column], countCharacters(cell)), ' ');
            text.append("  ").append(alignment[column] == 'r' ? padding + cell : cell + padding);
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

}  // namespace opscope
