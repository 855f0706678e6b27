#pragma once

#include "core/report/comparison_text.h"

namespace opscope {

/// The contents of a comparison report, independent of its file format.
struct Report {
    struct Figure {
        /// An svg or img element, which is inserted without escaping.
        std::string markup;
        std::string caption;
    };

    struct Section {
        std::string heading;
        std::vector<std::string> lines;
        std::vector<Figure> figures;
        Table table;
    };

    /// A JUnit test case.
    struct Check {
        std::string name;
        /// Empty if the check passed.
        std::string failure;
    };

    std::string verdict;
    bool isEqual = false;
    std::vector<Section> sections;
    /// The table of a CSV report.
    Table table;
    std::vector<Check> checks;
    std::string json;
};

/// Optional figures. Drawing them needs Qt, so views/report supplies them.
struct ReportFigures {
    /// Indexed like Comparison::culprits; may be shorter.
    std::vector<std::vector<Report::Figure>> culprits;
    std::vector<Report::Figure> errorPlots;
};

enum class ReportFormat : std::uint8_t { Html, Pdf, Markdown, Csv, Json, JUnit };

/// Throws if the extension of `path` names no format.
ReportFormat getReportFormat(const std::filesystem::path& path);

/// Computes file hashes and JSON only for a `format` that shows them.
Report makeReport(const Comparison& comparison, ReportFormat format, ReportFigures figures = {});
Report makeReport(const StructureComparison& comparison, const Model& first, const Model& second);

/// Returns the contents of the report file. For PDF, returns the HTML to print.
std::string formatReport(const Report& report, ReportFormat format);

}  // namespace opscope
