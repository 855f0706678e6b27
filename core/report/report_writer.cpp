// Fills the templates of resources/report. Every text is escaped for the target format before a template sees it.

#include <cmath>

#include <absl/strings/str_replace.h>
#include <inja/inja.hpp>
#include <re2/re2.h>
#include <report_templates.h>

#include "core/report/report.h"
#include "core/support/formatting.h"

namespace opscope {
namespace {

/// PDF and Markdown tables cannot be sorted, so longer ones refer to a format that can.
constexpr std::size_t maxPrintedRows = 300;
constexpr std::size_t maxPdfColumns = 7;

/// For both HTML and XML, which does not allow the characters U+FFFE and U+FFFF.
std::string escapeMarkup(std::string_view text) {
    return inja::htmlescape(absl::StrReplaceAll(escapeUnprintable(text), {{"\uFFFE", "\uFFFD"}, {"\uFFFF", "\uFFFD"}}));
}

std::string escapeMarkdown(std::string_view text) {
    static const RE2 specialCharacter(R"([\\`*_\[\]<>|&#!~$:@])");
    std::string escaped = escapeUnprintable(text);
    RE2::GlobalReplace(&escaped, specialCharacter, R"(\\\0)");
    return escaped;
}

Table truncateTable(Table table, std::size_t maxColumns) {
    const std::size_t omittedCount = table.rows.size() - std::min(table.rows.size(), maxPrintedRows);
    table.rows.resize(table.rows.size() - omittedCount);
    if (omittedCount > 0)
        table.rows.push_back({{}, {formatText("and {} more, listed in the HTML and CSV reports", omittedCount)}});
    table.titles.resize(std::min(table.titles.size(), maxColumns));
    for (std::vector<Cell>& row : table.rows) row.resize(table.titles.size());
    return table;
}

std::string formatCsvTable(const Table& table) {
    std::string text = joinText(table.titles, ",", std::identity{}) + '\n';
    for (const std::vector<Cell>& row : table.rows)
        text += joinText(row, ",",
                         [](const Cell& cell) {
                             return !cell.number               ? formatSpreadsheetCell(cell.text)
                                    : cell.text.empty()        ? ""
                                    : std::isinf(*cell.number) ? formatSpreadsheetCell(cell.text)
                                                               : formatText("{}", *cell.number);
                         }) +
                '\n';
    return text;
}

std::string formatHtmlCell(const Cell& cell) {
    if (!cell.number) return "<td>" + escapeMarkup(cell.text) + "</td>";
    // The sort key must be finite for JavaScript; NaN sorts as the lowest value.
    return formatText("<td data-n={}>{}</td>", std::clamp(std::fmax(*cell.number, -INFINITY), -1e308, 1e308),
                      escapeMarkup(cell.text));
}

std::string formatMarkdownCell(const Cell& cell) {
    return "| " + escapeMarkdown(cell.text) + ' ';
}

inja::json makeSectionData(const Report::Section& section, ReportFormat format) {
    const auto escape = format == ReportFormat::Markdown ? escapeMarkdown : escapeMarkup;
    const Table table =
        format == ReportFormat::Html
            ? section.table
            : truncateTable(section.table, format == ReportFormat::Pdf ? maxPdfColumns : section.table.titles.size());
    inja::json data{{"heading", escape(section.heading)}};
    for (const char* list : {"lines", "figures", "columns", "rows"}) data[list] = inja::json::array();
    for (const std::string& line : section.lines) data["lines"].push_back(escape(line));
    for (const Report::Figure& figure : section.figures)
        data["figures"].push_back({{"markup", figure.markup}, {"caption", escape(figure.caption)}});
    for (std::size_t column = 0; column < table.titles.size() && !table.rows.empty(); ++column)
        data["columns"].push_back(
            {{"title", escape(table.titles[column])}, {"is_numeric", table.rows[0][column].number.has_value()}});
    // Cells are joined here, since inja copies its data in each nested loop, which doubles the time of a large report.
    for (const std::vector<Cell>& row : table.rows)
        data["rows"].push_back(
            joinText(row, "", format == ReportFormat::Markdown ? formatMarkdownCell : formatHtmlCell));
    return data;
}

inja::json makeDocumentData(const Report& report, ReportFormat format) {
    const bool isPrinted = format == ReportFormat::Pdf;
    inja::json data{{"verdict", (format == ReportFormat::Markdown ? escapeMarkdown : escapeMarkup)(report.verdict)},
                    {"is_equal", report.isEqual},
                    {"is_printed", isPrinted},
                    {"style", isPrinted ? report_templates::printCss : report_templates::pageCss},
                    {"script", report_templates::sortTablesJs},
                    {"sections", inja::json::array()}};
    for (const Report::Section& section : report.sections) data["sections"].push_back(makeSectionData(section, format));
    return data;
}

inja::json makeJUnitData(const Report& report) {
    inja::json data{{"checks", inja::json::array()},
                    {"failure_count", std::ranges::count_if(report.checks, [](const Report::Check& check) {
                         return !check.failure.empty();
                     })}};
    for (const Report::Check& check : report.checks)
        data["checks"].push_back({{"name", escapeMarkup(check.name)}, {"failure", escapeMarkup(check.failure)}});
    return data;
}

std::string renderTemplate(std::string_view templateText, const inja::json& data) {
    inja::Environment environment;
    environment.set_trim_blocks(true);
    // The default, "##", starts a Markdown heading.
    environment.set_line_statement("%%");
    return environment.render(templateText, data);
}

}  // namespace

std::string formatReport(const Report& report, ReportFormat format) {
    switch (format) {
        case ReportFormat::Csv: return formatCsvTable(report.table);
        case ReportFormat::Json: return report.json;
        case ReportFormat::JUnit: return renderTemplate(report_templates::junitXml, makeJUnitData(report));
        case ReportFormat::Markdown:
            return renderTemplate(report_templates::reportMd, makeDocumentData(report, format));
        default: return renderTemplate(report_templates::reportHtml, makeDocumentData(report, format));
    }
}

}  // namespace opscope
