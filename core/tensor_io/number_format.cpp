#include "core/tensor_io/number_format.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

namespace opscope {
namespace {

/// Removes and returns the digits at the start of `text`.
std::string_view consumeDigits(std::string_view& text) {
    const std::string_view digits = text.substr(0, std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin());
    text.remove_prefix(digits.size());
    return digits;
}

/// Removes the sign, and returns whether it is a minus.
bool consumeSign(std::string_view& text) {
    return !absl::ConsumePrefix(&text, "+") &&
           (absl::ConsumePrefix(&text, "-") || absl::ConsumePrefix(&text, "\u2212"));
}

bool isLeadingGroup(std::string_view digits) {
    return !digits.empty() && digits.size() <= 3 && digits[0] != '0';
}

}  // namespace

DecimalMark inferDecimalMark(std::string_view number) {
    consumeSign(number);
    const std::string_view leadingDigits = consumeDigits(number);
    const auto isMark = [](char character) { return character == '.' || character == ','; };
    const auto last = std::find_if(number.rbegin(), number.rend(), isMark);
    if (last == number.rend()) return DecimalMark::Unknown;
    const bool isRepeated = std::ranges::count(number, *last) > 1;
    const bool mayBeSeparator = isLeadingGroup(leadingDigits) && number.size() == 4 &&
                                std::ranges::all_of(number.substr(1), absl::ascii_isdigit);
    if (mayBeSeparator) return DecimalMark::Unknown;
    return (*last == ',') != isRepeated ? DecimalMark::Comma : DecimalMark::Point;
}

std::optional<std::string> normalizeNumber(std::string_view number, DecimalMark mark) {
    const bool isComma = mark == DecimalMark::Comma;
    const std::array<std::string_view, 5> separators{isComma ? "." : ",", "'", "\u2019", "\u00a0", "\u202f"};
    const auto consumeSeparator = [&](std::string_view separator) { return absl::ConsumePrefix(&number, separator); };
    std::string normalized = consumeSign(number) ? "-" : "";
    const std::string_view leadingDigits = consumeDigits(number);
    normalized += leadingDigits;
    while (std::ranges::any_of(separators, consumeSeparator)) {
        const std::string_view group = consumeDigits(number);
        if (!isLeadingGroup(leadingDigits) || group.size() != 3) return std::nullopt;
        normalized += group;
    }
    if (absl::ConsumePrefix(&number, isComma ? "," : ".")) normalized += '.';
    return normalized.append(number);
}

}  // namespace opscope
