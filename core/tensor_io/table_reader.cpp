#include "core/tensor_io/table_reader.h"

#include <absl/strings/ascii.h>
#include <utf8_validity.h>

#include "core/io/text_file.h"
#include "core/tensor_io/number_format.h"
#include "core/tensor_io/number_text.h"
#include "core/tensor_io/table_layout.h"
#include "core/tensor_io/table_shape.h"
#include "kernels/base/copy.h"
#include "kernels/base/function_ref.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

std::string formatCount(Index count, std::string_view noun) {
    return formatText("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Calls `visit` with each data row, and returns the number of rows of empty cells at the end. A spreadsheet leaves
/// those where cells were cleared; anywhere else they are samples whose values are missing.
Index forEachDataRow(const TableLayout& layout, FunctionRef<void(const CsvRecord&)> visit) {
    const Index columnCount = layout.indexColumnCount + layout.dataColumnCount;
    CsvScanner scanner = layout.dataScanner;
    CsvRecord record;
    const auto visitChecked = [&](const CsvRecord& row) {
        if (const Index count = std::max(row.countFilledColumns(), std::min(std::ssize(row.cells), columnCount));
            count != columnCount)
            fail("line {} has {}, but the table has {}{}", row.lineNumber, formatCount(count, "column"), columnCount,
                 columnCount == 1 ? "; write a decimal mark as a point, and put text that has a comma in quotes" : "");
        visit(row);
    };
    // In a single column, a blank line is an empty cell.
    const auto isSkipped = [&](const CsvRecord& row) { return row.isBlankLine() && columnCount > 1; };
    bool hasStarted = layout.headerLineNumber > 0;
    Index emptyRowCount = 0;
    Index pendingCount = 0;
    for (CsvScanner pending = scanner; scanner.readRecord(record);) {
        // pandas quotes a missing value that is alone in its row.
        if (record.countFilledColumns() == 0 && !(record.cells.size() == 1 && record.cells[0].isQuoted)) {
            ++pendingCount;
            emptyRowCount += record.isBlankLine() ? 0 : 1;
            continue;
        }
        for (CsvRecord empty; pendingCount > 0 && pending.readRecord(empty); --pendingCount) {
            hasStarted = hasStarted || !empty.isBlankLine();
            if (hasStarted && !isSkipped(empty)) visitChecked(empty);
        }
        visitChecked(record);
        hasStarted = true;
        emptyRowCount = 0;
        pending = scanner;
    }
    return emptyRowCount;
}

std::span<const CsvCell> getDataCells(const TableLayout& layout, const CsvRecord& row) {
    return std::span(row.cells).subspan(layout.indexColumnCount, layout.dataColumnCount);
}

/// The result of a first pass over the data rows.
struct TableSummary {
    Index rowCount = 0;
    Index firstLineNumber = 0;
    Index trailingEmptyRowCount = 0;
    bool hasDecimalPoint = false;
    bool hasDecimalComma = false;
};

TableSummary summarizeTable(const TableLayout& layout) {
    TableSummary summary;
    summary.trailingEmptyRowCount = forEachDataRow(layout, [&](const CsvRecord& row) {
        if (summary.rowCount++ == 0) summary.firstLineNumber = row.lineNumber;
        for (const CsvCell& cell : getDataCells(layout, row)) {
            // After the first decimal point, a cell without a comma adds no information.
            if (summary.hasDecimalPoint && cell.text.find(',') == cell.text.npos) continue;
            const DecimalMark mark = inferDecimalMark(cell.text);
            summary.hasDecimalPoint |= mark == DecimalMark::Point;
            summary.hasDecimalComma |= mark == DecimalMark::Comma;
        }
    });
    return summary;
}

/// "1,200" and "1.200" follow the decimal mark of the table's other numbers.
Number parseCell(std::string_view text, const TableSummary& summary) {
    if (text.empty()) fail("the cell is empty; write a number, or nan for a missing value");
    if (!summary.hasDecimalComma)
        if (const std::optional<Number> number = parseNumber(text)) return *number;
    const std::string_view excerpt = text.substr(0, 40);
    DecimalMark mark = inferDecimalMark(text);
    if (mark == DecimalMark::Unknown && summary.hasDecimalPoint != summary.hasDecimalComma)
        mark = summary.hasDecimalComma ? DecimalMark::Comma : DecimalMark::Point;
    if (mark == DecimalMark::Unknown && text.find_first_of(".,") != text.npos)
        fail("\"{}\" may have a decimal mark or a thousands separator; write decimals with a point, and no separators",
             excerpt);
    const std::optional<std::string> normalized = normalizeNumber(text, mark);
    const std::optional<Number> number = normalized ? parseNumber(*normalized) : std::nullopt;
    if (!number) fail("\"{}\" is not a number", excerpt);
    return *number;
}

InternedString parseString(const CsvCell& cell, bool skipsSpace) {
    const std::string text = cell.unescape();
    if (!utf8_range::IsStructurallyValid(text)) fail("the text is not UTF-8; save the file as UTF-8");
    return InternedString(std::string_view(text).substr(skipsSpace && !cell.isQuoted && text.starts_with(' ') ? 1 : 0));
}

/// Calls `visit` with each data cell and its column, and adds the position to an error.
template <typename Visitor>
void forEachDataCell(const TableLayout& layout, Visitor visit) {
    forEachDataRow(layout, [&](const CsvRecord& row) {
        Index column = layout.indexColumnCount;
        try {
            for (const CsvCell& cell : getDataCells(layout, row)) visit(cell, column++);
        } catch (const Error& error) {
            fail("line {}, column {}: {}", row.lineNumber, column, std::string(error.what()));
        }
    });
}

Tensor readCells(const TableLayout& layout, const TableSummary& summary, ElementType type) {
    const Index cellCount = summary.rowCount * layout.dataColumnCount;
    if (type == ElementType::String) {
        Tensor strings(type, {cellCount});
        InternedString* next = strings.data<InternedString>();
        forEachDataCell(layout, [&](const CsvCell& cell, Index column) {
            *next++ = parseString(cell, layout.hasSpaceAfterDelimiter && column > 0);
        });
        return strings;
    }
    NumberBuffer numbers(type, cellCount);
    forEachDataCell(layout,
                    [&](const CsvCell& cell, Index /*column*/) { numbers.append(parseCell(cell.text, summary)); });
    return numbers.toTensor();
}

std::optional<Shape> fitRequest(const TableRequest& request, Index rowCount, Index columnCount, bool hasHeader) {
    return request.shape ? fitTableShape(*request.shape, rowCount, columnCount, hasHeader)
                         : Shape{rowCount, columnCount};
}

Shape requireFit(const TableRequest& request, Index rowCount, Index columnCount, bool hasHeader, Index lineNumber) {
    if (const std::optional<Shape> shape = fitRequest(request, rowCount, columnCount, hasHeader)) return *shape;
    fail("the data from line {} has {} of {}, but the input's shape is [{}]", lineNumber, formatCount(rowCount, "row"),
         formatCount(columnCount, "column"), joinText(request.shape.value_or(Shape{}), ",", [](Index size) {
             return size < 0 ? "?" : std::to_string(size);
         }));
}

/// Treats a first row of 0, 1, 2, ... as a header or as data, whichever fits the input. Throws if both fit.
void resolveNumberedHeader(TableLayout& layout, TableSummary& summary, const TableRequest& request) {
    if (!fitRequest(request, summary.rowCount - 1, layout.dataColumnCount, true)) return;
    if (fitRequest(request, summary.rowCount, layout.dataColumnCount, false))
        fail(
            "line 1 counts the columns from 0, so it may be pandas' default header or data; delete it if it is a "
            "header, or else set the input's shape");
    CsvRecord header;
    layout.dataScanner.readRecord(header);
    layout.headerLineNumber = header.lineNumber;
    --summary.rowCount;
    ++summary.firstLineNumber;
}

TableContents readDelimitedText(std::string_view text, const TableRequest& request) {
    TableLayout layout = inferTableLayout(text, request);
    TableSummary summary = summarizeTable(layout);
    if (layout.mayHaveNumberedHeader) resolveNumberedHeader(layout, summary, request);
    const Tensor cells = readCells(layout, summary, request.type);
    const bool hasHeader = layout.headerLineNumber > 0;
    const Shape shape =
        requireFit(request, summary.rowCount, layout.dataColumnCount, hasHeader, summary.firstLineNumber);
    std::string description =
        formatText("{} of {}, {}", formatCount(summary.rowCount, "row"), formatCount(layout.dataColumnCount, "column"),
                   hasHeader ? formatText("header in line {}", layout.headerLineNumber) : "no header");
    if (layout.indexColumnCount > 0)
        description += ", " + formatCount(layout.indexColumnCount, "index column") + " skipped";
    if (summary.trailingEmptyRowCount > 0)
        description += ", " + formatCount(summary.trailingEmptyRowCount, "trailing empty row") + " skipped";
    if (summary.hasDecimalComma && request.type != ElementType::String) description += ", decimal commas";
    return {kernels::reshape(cells, shape), description};
}

/// Returns the bracketed list in `text`, as Python prints one, without a preceding title line; empty for other text.
std::string_view findBracketedList(std::string_view text) {
    const std::size_t last = text.find_last_not_of(" \t\r\n,");
    if (last == text.npos || text[last] != ']') return {};
    const std::string_view firstLine = text.substr(0, text.find_first_of("\r\n"));
    const std::size_t first = firstLine.find_first_not_of(" \t");
    const bool isTitle =
        first != text.npos && (absl::ascii_isalpha(text[first]) || text[first] == '"' || text[first] == '#');
    const std::string_view list = absl::StripLeadingAsciiWhitespace(text.substr(isTitle ? firstLine.size() : 0));
    return list.starts_with('[') ? list : std::string_view();
}

/// Sentences have commas, so a text file has one string on each line unless the input has several columns.
bool hasOneStringPerLine(std::string_view text, const TableRequest& request) {
    const std::string_view firstLine = text.substr(0, text.find_first_of("\r\n"));
    return request.extension != ".csv" && request.extension != ".tsv" &&
           (request.getStaticColumnCount() <= 1 || firstLine.find_first_of(",;\t") == text.npos);
}

}  // namespace

TableContents readTable(std::string bytes, const TableRequest& request) {
    const std::string text = decodeText(std::move(bytes));
    const bool isString = request.type == ElementType::String;
    if (!isString && text.find('\0') != text.npos)
        fail("the file contains NUL bytes, so it is binary, corrupt, or UTF-16 without a byte order mark");
    const std::string_view list = isString ? std::string_view() : findBracketedList(text);
    if (isString ? !hasOneStringPerLine(text, request) : list.empty()) return readDelimitedText(text, request);
    const Tensor values = parseTable(isString ? text : list, request.type);
    return {kernels::reshape(values, requireFit(request, values.shape()[0], values.shape()[1], false, 1))};
}

}  // namespace opscope
