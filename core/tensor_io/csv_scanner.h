#pragma once

#include <string>
#include <vector>

#include "kernels/tensor/index.h"

namespace opscope {

struct CsvCell {
    /// Without the enclosing quotes. Inner quotes are still doubled.
    std::string_view text;
    bool isQuoted = false;

    std::string unescape() const;
};

struct CsvRecord {
    std::vector<CsvCell> cells;
    /// The 1-based line number at which the record starts.
    Index lineNumber = 0;

    /// Returns the number of cells, excluding trailing empty ones.
    Index countFilledColumns() const;
    /// Returns whether the line has neither a delimiter nor a value.
    bool isBlankLine() const { return cells.size() == 1 && !cells[0].isQuoted && cells[0].text.empty(); }
};

struct CsvDialect {
    /// A space stands for any run of spaces and tabs.
    char delimiter = ',';
    bool trimsCells = true;
    /// Whether to skip lines that start with "#", except for spreadsheet errors such as #N/A.
    bool skipsComments = true;
};

/// Splits text into records as RFC 4180 describes, with any line ending. A copy resumes at the same position.
class CsvScanner {
public:
    CsvScanner(std::string_view text, const CsvDialect& dialect, Index firstLineNumber = 1)
        : text_(text), dialect_(dialect), lineNumber_(firstLineNumber) {}

    /// Returns false at the end of the text. Throws on an unclosed quote.
    bool readRecord(CsvRecord& record);

private:
    CsvCell readCell();
    std::size_t findClosingQuote(std::size_t openingQuote) const;
    std::size_t skipPadding(std::size_t position) const;
    bool isCellEnd(std::size_t position) const;
    bool isLineEnd(std::size_t position) const;
    void skipLineEnding();

    std::string_view text_;
    CsvDialect dialect_;
    Index lineNumber_;
    std::size_t position_ = 0;
};

}  // namespace opscope
