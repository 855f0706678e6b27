#include "core/report/report.h"

#include "core/io/file_hash.h"
#include "core/support/file_extension.h"
#include "core/support/json.h"
#include "kernels/base/parallel.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

Table makeFileHashTable(std::vector<fs::path> files) {
    std::ranges::sort(files);
    files.erase(std::ranges::unique(files).begin(), files.end());
    Table table{{"file", "SHA-256"}, std::vector<std::vector<Cell>>(files.size())};
    kernels::parallelFor(std::ssize(files), kernels::elementsPerTask, [&](Index begin, Index end) {
        for (Index index = begin; index < end; ++index) {
            try {
                table.rows[index] = {{files[index].string()}, {computeSha256(files[index])}};
            } catch (const Error&) {
                table.rows[index] = {{files[index].string()}, {"no longer readable"}};
            }
        }
    });
    return table;
}

void addCulprits(Report& report, const Comparison& comparison, ReportFigures& figures) {
    for (std::size_t index = 0; index < comparison.culprits.size(); ++index) {
        Report::Section section{formatText("Culprit {}", index + 1),
                                describeCulprit(comparison, comparison.culprits[index])};
        if (index < figures.culprits.size()) section.figures = std::move(figures.culprits[index]);
        report.checks.push_back({formatText("culprit {}", index + 1), joinText(section.lines, ". ", std::identity{})});
        report.sections.push_back(std::move(section));
    }
}

Report::Section makeReproductionSection(const Comparison& comparison, bool includesHashes) {
    const ToleranceOverride& tolerance = comparison.request.tolerance;
    Report::Section section{"Reproduction"};
    if (const std::string command = formatRepeatCommand(comparison); !command.empty()) section.lines.push_back(command);
    for (const InputSource& source : comparison.inputs.sources)
        section.lines.push_back(formatText("Input {}: {}, {}", comparison.runs[0].getModel().values[source.input].name,
                                           describe(comparison.inputs.feeds.at(source.input)), source.formatOrigin()));
    section.lines.push_back(
        formatText("Seed {}. {}", comparison.runs[0].trace.options.seed,
                   tolerance.absolute || tolerance.relative
                       ? formatText("Tolerances: atol {}, rtol {}.", tolerance.absolute.value_or(defaultUserTolerance),
                                    tolerance.relative.value_or(defaultUserTolerance))
                       : "Default tolerances, based on each tensor's scale and rounding noise."));
    if (includesHashes) section.table = makeFileHashTable(comparison.getInputFiles());
    return section;
}

}  // namespace

ReportFormat getReportFormat(const fs::path& path) {
    constexpr auto extensions = std::to_array<std::string_view>({".html", ".pdf", ".md", ".csv", ".json", ".xml"});
    for (std::size_t index = 0; index < extensions.size(); ++index)
        if (hasExtension(path, {extensions[index]})) return static_cast<ReportFormat>(index);
    fail("unknown report format of \"{}\"; the name must end in .html, .pdf, .md, .csv, .json or .xml", path.string());
}

Report makeReport(const Comparison& comparison, ReportFormat format, ReportFigures figures) {
    Report report{.verdict = formatVerdict(comparison),
                  .isEqual = comparison.isEqual,
                  .table = makePairTable(comparison),
                  .json = format == ReportFormat::Json ? formatJson(toJson(comparison)) : ""};
    Report::Section summary{.table = makeOutputTable(comparison)};
    for (int runIndex = 0; runIndex < 2; ++runIndex) {
        const ComparedRun& run = comparison.runs[runIndex];
        summary.lines.push_back(formatText("{}: {}{}", run.label, describeRun(comparison, runIndex),
                                           run.isDump ? "" : "; ran " + run.trace.formatTiming()));
    }
    for (const std::string& note : comparison.notes) summary.lines.push_back("Note: " + note);
    report.sections.push_back(summary);
    report.checks.push_back({"the two are equal", comparison.isEqual ? "" : report.verdict});
    addCulprits(report, comparison, figures);
    if (!comparison.layers.empty())
        report.sections.push_back(
            {"Layers by effect on the outputs", {formatFloat32Advice(comparison)}, {}, makeLayerTable(comparison)});
    if (!comparison.ranges.empty())
        report.sections.push_back({"fp16 range issues", {}, {}, makeRangeTable(comparison)});
    if (!figures.errorPlots.empty())
        report.sections.push_back({"Error by execution order",
                                   {"Each error is a relative L2 error. A tensor's local error is the error that "
                                    "remains when the nodes that compute it get the same inputs in both runs."},
                                   std::move(figures.errorPlots)});
    const bool includesHashes =
        format == ReportFormat::Html || format == ReportFormat::Pdf || format == ReportFormat::Markdown;
    report.sections.push_back(makeReproductionSection(comparison, includesHashes));
    report.sections.push_back({"Tensor pairs", {}, {}, report.table});
    // The CSV header matches the JSON key.
    std::ranges::replace(report.table.titles, "local error", "own error");
    return report;
}

Report makeReport(const StructureComparison& comparison, const Model& first, const Model& second) {
    Report report{.verdict = formatVerdict(comparison),
                  .isEqual = comparison.changes.empty(),
                  .table = makeChangeTable(comparison),
                  .json = formatJson(toJson(comparison))};
    std::vector<fs::path> files = first.files;
    std::ranges::copy(second.files, std::back_inserter(files));
    report.sections = {
        {"", {"A: " + first.files.front().string(), "B: " + second.files.front().string()}, {}, report.table},
        {"Files", {}, {}, makeFileHashTable(std::move(files))}};
    report.checks.push_back({"the two are equal", report.isEqual ? "" : report.verdict});
    for (const std::vector<Cell>& row : report.table.rows)
        report.checks.push_back({row[1].text.empty() ? row[2].text : row[1].text, row[0].text + " " + row[3].text});
    return report;
}

}  // namespace opscope
