#pragma once

#include <cstdint>
#include <optional>
#include <string>

/// Decimal marks and thousands separators, as spreadsheets write them in any locale.
namespace opscope {

enum class DecimalMark : std::uint8_t { Unknown, Point, Comma };

/// Returns the decimal mark that `number` alone determines: Comma for "5,73" and "1.200.000", but Unknown for "1,200"
/// and "12".
DecimalMark inferDecimalMark(std::string_view number);

/// Removes thousands separators, and writes the decimal mark as a point. Returns nullopt if the digit groups are
/// malformed.
std::optional<std::string> normalizeNumber(std::string_view number, DecimalMark mark);

}  // namespace opscope
