#include "app/cli/offscreen.h"
#include "app/cli/output_option.h"
#include "app/cli/printing.h"
#include "core/compare/reproducer.h"
#include "core/io/output_file.h"
#include "views/report/report_export.h"

namespace opscope::app {
namespace fs = std::filesystem;
namespace {

// These limits keep the output within one screen.
constexpr std::size_t maxPrintedCulprits = 3;
constexpr std::size_t defaultMaxRows = 5;
constexpr std::size_t maxPrintedChanges = 30;

void printTable(std::string_view title, const Table& table, std::size_t maxRows = defaultMaxRows) {
    if (table.rows.empty()) return;
    Rows rows{table.titles};
    for (const std::vector<Cell>& row : std::span(table.rows).first(std::min(table.rows.size(), maxRows)))
        std::ranges::transform(row, std::back_inserter(rows.emplace_back()), &Cell::text);
    printSection(title, rows, joinText(table.rows[0], "", [](const Cell& cell) { return cell.number ? "r" : "l"; }));
    if (table.rows.size() > maxRows)
        printLine(formatText("  and {} more; --report and --json list all", table.rows.size() - maxRows));
}

void printComparison(const Comparison& comparison) {
    printLine(formatVerdict(comparison));
    for (int runIndex = 0; runIndex < 2; ++runIndex)
        printLine(formatText("  {}: {}", comparison.runs[runIndex].label, describeRun(comparison, runIndex)));
    for (const std::string& note : comparison.notes) printLine("Note: " + note);
    for (std::size_t index = 0; index < std::min(comparison.culprits.size(), maxPrintedCulprits); ++index) {
        printLine(formatText("Culprit {}", index + 1));
        for (const std::string& line : describeCulprit(comparison, comparison.culprits[index])) printLine("  " + line);
    }
    if (comparison.culprits.size() > maxPrintedCulprits)
        printLine(formatText("And {} more culprits; --report and --json list all.",
                             comparison.culprits.size() - maxPrintedCulprits));
    printTable("Outputs", makeOutputTable(comparison));
    printTable("Layers by effect on the outputs", makeLayerTable(comparison));
    printTable("fp16 range issues", makeRangeTable(comparison));
    if (const std::string advice = formatFloat32Advice(comparison); !advice.empty()) printLine(advice);
    if (const auto generatedCount = std::ranges::count_if(comparison.inputs.sources, &InputSource::isGenerated);
        generatedCount > 0)
        printLine(formatText("{} generated, with seed {}.",
                             generatedCount == 1 ? "1 input was" : formatText("{} inputs were", generatedCount),
                             comparison.runs[0].trace.options.seed));
}

void saveReports(const Options& options, const std::vector<fs::path>& inputFiles,
                 FunctionRef<void(const fs::path&)> save) {
    std::optional<OffscreenApplication> application;
    for (const fs::path& path : options.reports) {
        requireNotAnInput(path, inputFiles);
        if (getReportFormat(path) == ReportFormat::Pdf && !application) application.emplace();
        save(path);
        if (!options.printsJson) printLine("Saved the report to " + path.string());
    }
}

ExitStatus compareStructures(const Options& options) {
    if (options.otherPath.empty()) fail("--structure requires two models, but OTHER is missing");
    if (!options.output.empty()) fail("--reproducer cannot be used with --structure, which does not run the models");
    const PlanPtr first =
        options.openSession().withWeightOverrides(resolveConfiguration(options.inputs)).getDocument()->getPlan();
    const PlanPtr second = Session(options.otherPath).getDocument()->getPlan();
    const StructureComparison comparison = compareStructure(first, second);
    if (!options.printsJson) {
        printLine(formatVerdict(comparison));
        printTable("Changes", makeChangeTable(comparison), maxPrintedChanges);
    }
    std::vector<fs::path> inputFiles = first->getModel().files;
    std::ranges::copy(second->getModel().files, std::back_inserter(inputFiles));
    saveReports(options, inputFiles, [&](const fs::path& path) {
        views::saveReport(makeReport(comparison, first->getModel(), second->getModel()), path);
    });
    if (options.printsJson) printJson(toJson(comparison));
    return comparison.changes.empty() ? Success : DifferencesFound;
}

}  // namespace

ExitStatus runCompareCommand(const Options& options, const ExecutionContext& context) {
    std::ranges::for_each(options.reports, getReportFormat);
    for (const fs::path& report : options.reports) prepareOutputOption(report, "", options.printsJson);
    if (options.comparesStructure) return compareStructures(options);
    const RunConfiguration configuration = resolveConfiguration(options.inputs, options.seed);
    const Session session = options.openSession();
    CompareRequest request{.second = options.otherPath,
                           .precision = options.precision,
                           .inputs = configuration.inputs,
                           .tolerance = options.tolerance,
                           .skipsPadding = options.skipsPadding,
                           .isFused = options.isFused,
                           .overrides = configuration.overrides};
    if (options.hasSecondInputs) {
        InputRequest secondInputs = options.secondInputs;
        secondInputs.shapes = options.inputs.shapes;
        secondInputs.dimensions = options.inputs.dimensions;
        const RunConfiguration secondConfiguration = resolveConfiguration(secondInputs, options.secondSeed);
        request.secondInputs = secondConfiguration.inputs;
        request.secondOverrides = secondConfiguration.overrides;
    }
    if (options.otherPath.empty() && options.precision == ElementType::Float32 && !options.hasSecondInputs &&
        !options.isFused)
        fail(
            "nothing to compare the model with; specify a second model or a dump, --precision, --fused, or other "
            "inputs with --inputs-b");
    const auto comparison = std::make_shared<const Comparison>(session.compare(std::move(request), context));
    if (!options.printsJson) printComparison(*comparison);
    std::vector<fs::path> inputFiles = comparison->getInputFiles();
    inputFiles.insert(inputFiles.end(), {options.inputs.bundle, options.secondInputs.bundle});
    saveReports(options, inputFiles, [&](const fs::path& path) { views::saveReport(comparison, path); });
    for (std::size_t index = 0; !options.output.empty() && index < comparison->culprits.size(); ++index) {
        const fs::path directory = options.output / formatText("culprit_{}", index + 1);
        saveReproducer(comparison->culprits[index], directory);
        if (!options.printsJson) printLine("Saved a reproducer to " + directory.string());
    }
    if (options.printsJson) printJson(toJson(*comparison));
    return comparison->isEqual ? Success : DifferencesFound;
}

}  // namespace opscope::app
