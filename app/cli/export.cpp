#include "app/cli/offscreen.h"
#include "app/cli/printing.h"
#include "core/io/output_file.h"
#include "views/graph/image_export.h"

namespace opscope::app {
namespace {

ExportResult exportGraphImage(const Options& options) {
    const ExportRequest& request = options.exportRequest;
    if (request.opset || request.convertsToFloat16 || request.hasTestData || !request.weightsPath.empty() ||
        !request.from.empty() || !request.to.empty())
        fail("--opset, --half, --record, --from, --to and --test-data do not apply to an image export");
    const Session session = options.openSession();
    requireOutputsNotInputs(options, session.model(), {});
    std::optional<OffscreenApplication> application;
    if (views::findImageFormat(options.output) != views::ImageFormat::Svg) application.emplace();
    const views::SceneStyle style{.groupsByModule = options.showsOverview,
                                  .hidesConstants = options.showsOverview || options.foldsConstants,
                                  .isHorizontal = options.isHorizontal};
    views::saveGraphImage(session.getDocument(), {style}, nullptr,
                          options.isDark ? views::Theme::getDark() : views::Theme::getLight(), options.output);
    return {{options.output}, "the graph"};
}

/// Returns the trace even if the run fails, since the exported subgraph may have run before the failure.
Trace runForTestData(const Session& session, const RunConfiguration& configuration, const Options& options,
                     const ExecutionContext& context) {
    PreparedRun preparedRun = session.prepare(configuration);
    preparedRun.options.budgetBytes = getDefaultBudgetBytes();
    preparedRun.options.iterationBudgetBytes = 0;
    if (!options.printsJson)
        printRunHeader(*session.getDocument()->getPlan(), *preparedRun.inputs, configuration.overrides);
    return session.execute(preparedRun, context);
}

ExportResult exportContents(const Options& options, const RunConfiguration& configuration,
                            const ExecutionContext& context) {
    ExportRequest request = options.exportRequest;
    request.path = options.output;
    request.overrides = configuration.overrides;
    validateRequest(request);
    if (options.showsOverview || options.foldsConstants || options.isHorizontal || options.isDark)
        fail("--overview, --fold-constants, --horizontal and --dark apply only to an image export");
    const Session session = options.openSession();
    const PlanPtr& plan = session.getDocument()->getPlan();
    if (!request.hasTestData) return exportModel(plan, request);
    const Trace trace = runForTestData(session, configuration, options, context);
    return exportModel(plan, request, &trace);
}

}  // namespace

ExitStatus runExportCommand(const Options& options, const ExecutionContext& context) {
    const RunConfiguration configuration = resolveConfiguration(options.inputs, options.seed);
    const bool isImage = views::findImageFormat(options.output).has_value();
    // A setup file is allowed without --test-data if it supplies tensor overrides.
    const InputRequest overridesOnly{.bundle = configuration.overrides.empty() || isImage ? "" : options.inputs.bundle};
    if ((options.inputs != overridesOnly || options.seed.value_or(0) != 0) && !options.exportRequest.hasTestData)
        fail("input and size options require --test-data; an export keeps the model's dynamic dimensions");
    requireNotAnInput(options.output, std::array{options.inputs.bundle});
    const ExportResult exported = isImage ? exportGraphImage(options) : exportContents(options, configuration, context);
    if (!options.printsJson) {
        printLine(formatText("Saved {} to {}", exported.summary,
                             joinText(exported.files, ", ", [](const auto& file) { return file.string(); })));
        return Success;
    }
    Json document{{"saved", options.output.string()}, {"files", exported.files}};
    if (exported.opset > 0) document.update({{"opset", exported.opset}, {"nodes", exported.nodeCount}});
    printJson(document);
    return Success;
}

}  // namespace opscope::app
