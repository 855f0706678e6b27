#include "core/tensor_io/csv_scanner.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "kernels/tensor/error.h"

namespace opscope {
namespace {

bool startsWithComment(std::string_view text) {
    static const RE2 spreadsheetError(R"(#(N/A|N/D|NV|#{2,}|[^\s,;]+[!?])([,;\t\r\n]|$))", RE2::Latin1);
    return text.starts_with('#') && !RE2::Consume(&text, spreadsheetError);
}

}  // namespace

std::string CsvCell::unescape() const {
    return isQuoted ? absl::StrReplaceAll(text, {{"\"\"", "\""}}) : std::string(text);
}

Index CsvRecord::countFilledColumns() const {
    Index count = std::ssize(cells);
    while (count > 0 && cells[count - 1].text.empty()) --count;
    return count;
}

bool CsvScanner::readRecord(CsvRecord& record) {
    while (dialect_.skipsComments && startsWithComment(text_.substr(position_))) {
        while (!isLineEnd(position_)) ++position_;
        skipLineEnding();
    }
    if (position_ == text_.size()) return false;
    record.cells.clear();
    record.lineNumber = lineNumber_;
    while (true) {
        record.cells.push_back(readCell());
        if (dialect_.delimiter == ' ') position_ = skipPadding(position_);
        if (isLineEnd(position_)) break;
        if (dialect_.delimiter != ' ') ++position_;
    }
    skipLineEnding();
    return true;
}

CsvCell CsvScanner::readCell() {
    const std::size_t first = skipPadding(position_);
    if (first < text_.size() && text_[first] == '"') {
        const std::size_t closingQuote = findClosingQuote(first);
        const std::size_t end = dialect_.delimiter == ' ' ? closingQuote + 1 : skipPadding(closingQuote + 1);
        // If text follows the closing quote, the quotes are part of an unquoted cell.
        if (isCellEnd(end)) {
            const std::string_view text = text_.substr(first + 1, closingQuote - first - 1);
            lineNumber_ += std::ranges::count(text, '\n');
            position_ = end;
            return {dialect_.trimsCells ? absl::StripAsciiWhitespace(text) : text, true};
        }
    }
    const std::size_t start = dialect_.trimsCells ? first : position_;
    for (position_ = first; !isCellEnd(position_);) ++position_;
    const std::string_view text = text_.substr(start, position_ - start);
    return {dialect_.trimsCells ? absl::StripTrailingAsciiWhitespace(text) : text};
}

std::size_t CsvScanner::findClosingQuote(std::size_t openingQuote) const {
    for (std::size_t quote = openingQuote;; ++quote) {
        quote = text_.find('"', quote + 1);
        if (quote == std::string_view::npos) fail("line {} opens a quote that is never closed", lineNumber_);
        if (!text_.substr(quote + 1).starts_with('"')) return quote;
    }
}

std::size_t CsvScanner::skipPadding(std::size_t position) const {
    while (position < text_.size() &&
           (text_[position] == ' ' || (text_[position] == '\t' && dialect_.delimiter != '\t')))
        ++position;
    return position;
}

bool CsvScanner::isCellEnd(std::size_t position) const {
    return isLineEnd(position) || text_[position] == dialect_.delimiter ||
           (dialect_.delimiter == ' ' && text_[position] == '\t');
}

bool CsvScanner::isLineEnd(std::size_t position) const {
    return position == text_.size() || text_[position] == '\n' || text_[position] == '\r';
}

void CsvScanner::skipLineEnding() {
    // Python's csv module writes CR CR LF on Windows unless the file was opened with newline="".
    const std::string_view remaining = text_.substr(position_);
    position_ += remaining.starts_with("\r\r\n") ? 3 : remaining.starts_with("\r\n") ? 2 : remaining.empty() ? 0 : 1;
    ++lineNumber_;
}

}  // namespace opscope
