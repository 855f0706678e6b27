#pragma once

#include <string>
#include <vector>

#include "kernels/tensor/index.h"

/// Formats names and numbers from a model for display.
namespace opscope {

/// Escapes invalid UTF-8 bytes and NUL as \xNN, so that distinct names stay distinct.
std::string escapeInvalidUtf8(std::string_view text);
/// Also escapes control characters as \xNN, so that a name cannot inject terminal escape sequences or line breaks.
std::string escapeUnprintable(std::string_view text);

/// Quotes `text`, and escapes a prefix that a spreadsheet would evaluate as a formula.
std::string formatSpreadsheetCell(std::string_view text);

/// Example: "11,689,512".
std::string formatGroupedDigits(Index count);
/// Example: "3.63 G".
std::string formatWithMetricPrefix(double count);

/// Examples: "3.63 GFLOPs", "512 B".
std::string formatWithUnit(double count, std::string_view unit);

/// Returns `rows` as indented lines with aligned columns. Unprintable characters are escaped. `alignment` has an 'l' or
/// an 'r' for each column.
std::string formatTable(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

}  // namespace opscope
