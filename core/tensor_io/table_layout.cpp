#include "core/tensor_io/table_layout.h"

#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "core/tensor_io/number_text.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

struct SampledRecord : CsvRecord {
    /// Positioned at this record.
    CsvScanner scanner;
    bool followsEmptyRow = false;
};
using RecordSample = std::span<const SampledRecord>;

/// Returns the first non-empty records.
std::vector<SampledRecord> sampleRecords(CsvScanner scanner) {
    constexpr std::size_t maxRecordCount = 64;
    constexpr std::size_t maxCellCount = 1 << 16;
    std::vector<SampledRecord> sample;
    bool followsEmptyRow = false;
    for (std::size_t cellCount = 0;
         sample.size() < 3 || (sample.size() < maxRecordCount && cellCount < maxCellCount);) {
        SampledRecord record{{}, scanner, followsEmptyRow};
        if (!scanner.readRecord(record)) break;
        followsEmptyRow = record.countFilledColumns() == 0;
        cellCount += record.cells.size();
        if (!followsEmptyRow) sample.push_back(std::move(record));
    }
    return sample;
}

bool isInteger(const CsvCell& cell) {
    const std::string_view digits = cell.text.substr(cell.text.starts_with('-') ? 1 : 0);
    return !digits.empty() && std::ranges::all_of(digits, absl::ascii_isdigit);
}

/// Also matches a malformed number or a missing-value marker, since neither may be skipped as a column name.
bool isValueLike(const CsvCell& cell) {
    static const RE2 pattern(R"((?i)[-+(]?[\p{Sc}\x{2212}]?[.,]?\pN[\pN\pP\pS\pZ]*(e[-+]?\d+)?|#\S+[!?]|)"
                             R"(#?n/?a|#nv|#n/d|<na>|null|none|[-?.]+|#{3,})");
    return parseNumber(cell.text) || RE2::FullMatch(cell.text, pattern);
}

bool isColumnName(const CsvCell& cell) {
    return !cell.text.empty() && !isValueLike(cell);
}

/// pandas names an unnamed index "Unnamed: 0" when it reads its own file back.
bool isIndexName(const CsvCell& cell) {
    return cell.text.empty() || cell.text.starts_with("Unnamed: 0");
}

/// Returns whether `cells` are 0, 1, 2, ...
bool isNumbered(std::span<const CsvCell> cells) {
    Index expected = 0;
    return !cells.empty() &&
           std::ranges::all_of(cells, [&](const CsvCell& cell) { return cell.text == std::to_string(expected++); });
}

bool startsWithRowNumbers(RecordSample rows, Index firstNumber) {
    return !rows.empty() && std::ranges::all_of(rows, [&](const CsvRecord& row) {
        return row.cells[0].text == std::to_string(firstNumber++);
    });
}

bool hasFraction(const CsvRecord& record) {
    return std::ranges::any_of(record.cells,
                               [](const CsvCell& cell) { return cell.text.find_first_of(".,") != cell.text.npos; });
}

/// Returns whether some cell contains several numbers, as when both tabs and spaces are delimiters.
bool hasSpaceSeparatedNumbers(const CsvRecord& record) {
    return std::ranges::any_of(record.cells, [](const CsvCell& cell) {
        const auto parts = absl::StrSplit(cell.text, ' ', absl::SkipEmpty());
        return cell.text.find(' ') != cell.text.npos &&
               std::all_of(parts.begin(), parts.end(),
                           [](std::string_view part) { return parseNumber(part).has_value(); });
    });
}

/// A comma is tried after the other delimiters, because together with one of them it is a decimal mark.
char detectNumberDelimiter(std::string_view text, const TableRequest& request) {
    char headerDelimiter = 0;
    for (const char delimiter : {';', '\t', '|', ',', ' '}) {
        if (text.find(delimiter) == text.npos) continue;
        const std::vector<SampledRecord> sample = sampleRecords({text, {delimiter}});
        if (sample.empty()) continue;
        const RecordSample rows = RecordSample(sample).subspan(sample.size() > 1 ? 1 : 0);
        const auto isSplit = [](const CsvRecord& record) { return record.cells.size() > 1; };
        if (!headerDelimiter && delimiter != ' ' && isSplit(sample[0])) headerDelimiter = delimiter;
        if (2 * std::ranges::count_if(rows, isSplit) < std::ssize(rows)) continue;
        if (delimiter == '\t' && text.find(",\t") != text.npos && rows.back().cells[0].text.ends_with(',')) continue;
        if (delimiter == '\t' && request.extension != ".tsv" && std::ranges::any_of(rows, hasSpaceSeparatedNumbers))
            return ' ';
        return delimiter;
    }
    return headerDelimiter ? headerDelimiter : ',';
}

/// Strings may contain any delimiter, so the one that gives the input's column count is preferred.
char detectStringDelimiter(std::string_view text, const TableRequest& request) {
    if (request.extension == ".tsv") return '\t';
    for (const bool mustMatchInput : {true, false}) {
        for (const char delimiter : {'\t', ',', ';'}) {
            const std::vector<SampledRecord> sample = sampleRecords({text, {delimiter, false, false}});
            const Index columnCount = sample.empty() ? 0 : std::ssize(sample[0].cells);
            const auto isSameLength = [&](const CsvRecord& row) { return std::ssize(row.cells) == columnCount; };
            if (columnCount > 1 && std::ranges::all_of(sample, isSameLength) &&
                (!mustMatchInput || columnCount == request.getStaticColumnCount()))
                return delimiter;
        }
    }
    return ',';
}

/// Removes Excel's "sep=;" line, and returns its delimiter.
std::optional<char> consumeSeparatorLine(std::string_view& text) {
    static const RE2 pattern(R"re("?(?i:sep)=([^\r\n"])"?[,;\t]*(?:\r\n?|\n))re", RE2::Latin1);
    std::string_view delimiter;
    return RE2::Consume(&text, pattern, &delimiter) ? std::optional(delimiter[0]) : std::nullopt;
}

/// Returns the number of unnamed index columns if `records` starts with a header, or nullopt if it starts with data.
std::optional<Index> matchHeader(RecordSample records, const TableRequest& request) {
    const std::span cells = std::span(records[0].cells).first(records[0].countFilledColumns());
    const std::span names(std::ranges::find_if_not(cells, isIndexName), cells.end());
    const Index indexCount = std::ssize(cells) - std::ssize(names);
    const RecordSample rows = records.subspan(1);
    const auto hasIntegerIndex = [](const CsvRecord& row) { return isInteger(row.cells[0]); };
    const bool hasIndex = indexCount > 0 && !rows.empty() && std::ranges::all_of(rows, hasIntegerIndex);
    // An empty first cell followed by numbers could also be a row that lacks its first value.
    if (indexCount > 0 && !rows.empty()) {
        const std::string_view firstLabel = rows[0].cells[0].text;
        const bool hasLabels = !firstLabel.empty() && (hasIndex || names.size() > 1 || !parseNumber(firstLabel));
        if (startsWithRowNumbers(rows, 0) || (isNumbered(names) && hasLabels)) return indexCount;
    }
    if (request.type == ElementType::String) {
        const bool isInputName = cells.size() == 1 && cells[0].text == request.inputName && !rows.empty();
        return hasIndex || isInputName ? std::optional(indexCount) : std::nullopt;
    }
    return std::ranges::none_of(names, isValueLike) ? std::optional(indexCount) : std::nullopt;
}

/// Skips a title or export details: rows that start with text, above an empty row and a header.
RecordSample skipPreamble(RecordSample records, const TableRequest& request) {
    for (std::size_t index = 1; index < records.size() && isColumnName(records[index - 1].cells[0]); ++index)
        if (records[index].followsEmptyRow && matchHeader(records.subspan(index), request))
            return records.subspan(index);
    return records;
}

/// Returns whether `rows` could be one column of numbers with decimal commas, such as 5,73.
bool mayBeSplitDecimals(RecordSample rows, char delimiter) {
    const auto isBareInteger = [](const CsvCell& cell) { return !cell.isQuoted && isInteger(cell); };
    return delimiter == ',' && std::ranges::all_of(rows, [&](const CsvRecord& row) {
               return row.cells.size() <= 2 && std::ranges::all_of(row.cells, isBareInteger);
           });
}

/// Throws if skipping the index columns could drop data, or leave a header row in the data.
void checkIndexColumns(RecordSample rows, Index indexCount, const TableRequest& request) {
    if (indexCount > 0 && rows[0].cells[0].text.empty() && !rows.back().cells[0].text.empty())
        fail("line {} has no row label, so it may be a second header row or data", rows[0].lineNumber);
    for (Index column = 0; column < std::min(indexCount, std::ssize(rows[0].cells)); ++column) {
        const std::string_view label = rows[0].cells[column].text;
        const std::optional<Number> number = parseNumber(absl::StrReplaceAll(label, {{",", "."}}));
        if (number && number->value != std::floor(number->value) && request.getStaticColumnCount() < 0)
            fail(
                "column {} has no name and contains \"{}\" in line {}, so it may be an index or data; name or delete "
                "it",
                column + 1, label, rows[0].lineNumber);
    }
}

/// Handles a `header` whose length differs from that of `rows`. Returns the number of index columns that it omits.
Index reconcileHeader(const CsvRecord& header, RecordSample rows, char delimiter, const TableRequest& request) {
    const Index nameCount = header.countFilledColumns();
    const Index columnCount = rows[0].countFilledColumns();
    if (nameCount == 1 && mayBeSplitDecimals(rows, delimiter))
        fail("line {} has 2 columns, but the header has 1; if its comma is a decimal mark, write it as a point",
             rows[0].lineNumber);
    const bool mayOmitIndex = nameCount + 1 == columnCount;
    // R's write.table and pandas' index_label=False write no header cell for the row labels.
    const bool hasQuotedLabels = mayOmitIndex && rows[0].cells[0].isQuoted && !rows[0].cells[1].isQuoted;
    if (hasQuotedLabels || (mayOmitIndex && startsWithRowNumbers(rows, 0))) return 1;
    // A title, or column names with spaces in them, cannot be counted.
    const bool isFreeText = nameCount == 1 || delimiter == ' ';
    if (!isFreeText || (mayOmitIndex && request.getStaticColumnCount() != columnCount))
        fail("line {} has {} columns, but the header in line {} has {}", rows[0].lineNumber, columnCount,
             header.lineNumber, nameCount);
    return 0;
}

TableLayout inferWithHeader(const SampledRecord& header, RecordSample rows, Index indexCount, char delimiter,
                            const TableRequest& request) {
    if (rows.empty()) fail("line {} is a header, and no data follows it", header.lineNumber);
    TableLayout layout{header.scanner, header.lineNumber};
    CsvRecord skipped;
    layout.dataScanner.readRecord(skipped);
    Index columnCount = header.countFilledColumns();
    const Index firstRowLength = rows[0].countFilledColumns();
    if (firstRowLength > std::ssize(header.cells) || (delimiter == ' ' && firstRowLength != columnCount)) {
        indexCount += reconcileHeader(header, rows, delimiter, request);
        columnCount = firstRowLength;
    }
    checkIndexColumns(rows, indexCount, request);
    layout.indexColumnCount = indexCount;
    layout.dataColumnCount = std::max(columnCount, firstRowLength) - indexCount;
    if (layout.dataColumnCount <= 0) fail("line {} names no data column", header.lineNumber);
    return layout;
}

TableLayout inferWithoutHeader(const CsvScanner& scanner, RecordSample rows, char delimiter,
                               const TableRequest& request) {
    const CsvRecord& first = rows[0];
    TableLayout layout{scanner};
    for (const CsvRecord& row : rows)
        layout.dataColumnCount =
            std::max(layout.dataColumnCount, std::min(row.countFilledColumns(), std::ssize(first.cells)));
    if (request.type == ElementType::String && first.cells[0].text.starts_with("# ") && !first.cells[0].isQuoted)
        fail("line {} may be a comment or data; delete it, or put its first cell in quotes", first.lineNumber);
    if (request.type == ElementType::String && request.getStaticColumnCount() != layout.dataColumnCount)
        layout.dataColumnCount = std::ssize(first.cells);
    const auto hasZeroPaddedEnd = [](const CsvRecord& row) {
        return row.cells.size() == 2 && row.cells[1].text.size() > 1 && row.cells[1].text.starts_with('0');
    };
    if (const auto row = std::ranges::find_if(rows, hasZeroPaddedEnd);
        row != rows.end() && request.type != ElementType::String && mayBeSplitDecimals(rows, delimiter))
        fail(
            "the comma in line {} may be a decimal mark or a delimiter; write decimals with a point, and no leading "
            "zeros",
            row->lineNumber);
    if (rows.size() < 2) return layout;
    // pandas writes no comments, and text files of integers between spaces come from other tools.
    layout.mayHaveNumberedHeader = first.lineNumber == 1 &&
                                   isNumbered(std::span(first.cells).first(first.countFilledColumns())) &&
                                   (delimiter != ' ' || request.extension == ".csv" || hasFraction(rows[1]));
    if (request.getStaticColumnCount() < 0 && startsWithRowNumbers(rows, 0) && hasFraction(first))
        fail(
            "the first column counts 0, 1, ... from line {}, so it may be an index or data; delete it, or add a "
            "header that names every column",
            first.lineNumber);
    return layout;
}

}  // namespace

TableLayout inferTableLayout(std::string_view text, const TableRequest& request) {
    const bool isString = request.type == ElementType::String;
    const std::optional<char> declaredDelimiter = consumeSeparatorLine(text);
    const char delimiter = declaredDelimiter ? *declaredDelimiter
                           : isString        ? detectStringDelimiter(text, request)
                                             : detectNumberDelimiter(text, request);
    const CsvScanner scanner(text, {delimiter, !isString, !isString}, declaredDelimiter ? 2 : 1);
    const std::vector<SampledRecord> sample = sampleRecords(scanner);
    if (sample.empty()) fail("the table contains no values");
    const RecordSample records = isString ? sample : skipPreamble(sample, request);
    const std::optional<Index> indexCount = matchHeader(records, request);
    TableLayout layout = indexCount ? inferWithHeader(records[0], records.subspan(1), *indexCount, delimiter, request)
                                    : inferWithoutHeader(scanner, records, delimiter, request);
    layout.hasSpaceAfterDelimiter =
        isString && std::ranges::all_of(records, [](const CsvRecord& record) {
            return std::ranges::all_of(std::span(record.cells).subspan(1),
                                       [](const CsvCell& cell) { return cell.isQuoted || cell.text.starts_with(' '); });
        });
    return layout;
}

}  // namespace opscope
