#include <set>

#include "app/cli/output_option.h"
#include "app/cli/printing.h"
#include "app/cli/progress.h"
#include "core/debug/debugger.h"
#include "core/inputs/run_failure.h"
#include "core/runtime/recompute.h"
#include "core/tensor_io/npz.h"
#include "core/tensor_io/statistics.h"

namespace opscope::app {
namespace {

/// Visits each value once, even if the graph lists it twice.
void forEachOutput(const Trace& trace, bool includesIntermediates, ArraySink visit) {
    const Model& model = trace.plan->getModel();
    std::set<ValueId> visited;
    const auto visitOnce = [&](ValueId id, const RuntimeValue& value) {
        if (visited.insert(id).second) visit(model.values[id].name, value);
    };
    if (includesIntermediates) visitNodeOutputs(trace, visitOnce);
    for (const ValueId id : model.getMainGraph().outputs) visitOnce(id, trace.getValue(id));
}

Json toOutputJson(const NamedRuntimeValue& output) {
    Json entry = toValueJson(output.name, output.value);
    if (!output.value.isTensor()) return entry;
    const Statistics statistics = computeStatistics(output.value.tensor());
    entry.update({{"min", statistics.minimum},
                  {"max", statistics.maximum},
                  {"mean", statistics.mean},
                  {"nan", statistics.nanCount},
                  {"inf", statistics.infinityCount}});
    return entry;
}

std::vector<std::string> toOutputRow(const NamedRuntimeValue& output) {
    std::vector<std::string> row{output.name, describe(output.value)};
    if (!output.value.isTensor() || output.value.tensor().size() == 0 || !isNumberOrBool(output.value.tensor().type()))
        return row;
    const Statistics statistics = computeStatistics(output.value.tensor());
    row.push_back(
        formatText("min {:.6g}  max {:.6g}  mean {:.6g}", statistics.minimum, statistics.maximum, statistics.mean));
    if (statistics.nanCount > 0) row.back() += formatText("  {} NaN", statistics.nanCount);
    if (statistics.infinityCount > 0) row.back() += formatText("  {} Inf", statistics.infinityCount);
    return row;
}

/// Ignores a setup file's breakpoints, which apply only to the window.
Trace runWithProgress(const Session& session, PreparedRun preparedRun, const Options& options,
                      const ExecutionContext& context) {
    preparedRun.isFused = options.isFused;
    preparedRun.options.keepsAllValues = options.savesAll || options.stopsOnNan;
    preparedRun.options.budgetBytes =
        options.savesAll ? options.budgetMegabytes.value_or(getDefaultBudgetBytes() >> 20) << 20 : 0;
    preparedRun.options.iterationBudgetBytes = 0;
    Debugger debugger = session.debug(preparedRun);
    debugger.breakpoints.breaksOnNonFinite = options.stopsOnNan;
    ProgressIndicator progress;
    debugger.executeCommand(Debugger::StepCommand::Continue, progress.attachTo(context));
    if (const std::optional<Diagnostic>& hit = debugger.getBreakpointHit())
        fail(
            "{}{}", session.model().formatDiagnostic(*hit),
            debugger.getIterationPath().empty() ? "" : " (at iteration " + toString(debugger.getIterationPath()) + ")");
    return std::move(debugger).takeTrace();
}

}  // namespace

ExitStatus runInferenceCommand(const Options& options, const ExecutionContext& context) {
    const Session session = options.openSession().withPrecision(options.precision);
    const PlanPtr& plan = session.getDocument()->getPlan();
    const Model& model = session.model();
    const RunConfiguration configuration = resolveConfiguration(options.inputs, options.seed);
    const PreparedRun preparedRun = session.prepare(configuration);
    const Inputs& inputs = *preparedRun.inputs;
    requireOutputsNotInputs(options, model, inputs);
    prepareOutputOption(options.output, ".npz", options.printsJson);
    const Trace trace = runWithProgress(session, preparedRun, options, context);
    if (!options.printsJson) printRunHeader(*plan, inputs, configuration.overrides);
    if (trace.failure) throw Error(describeRunFailure(trace, inputs));
    Index savedCount = 0;
    if (!options.output.empty())
        saveNpz(
            [&](ArraySink addArray) {
                forEachOutput(trace, options.savesAll, [&](const std::string& name, const RuntimeValue& value) {
                    addArray(name, value);
                    ++savedCount;
                });
            },
            options.output);

    // If all values are saved to a file, print only the model's outputs.
    const bool showsAll = options.savesAll && options.output.empty();
    if (options.printsJson) {
        Json outputs = Json::array();
        forEachOutput(trace, showsAll, [&](const std::string& name, const RuntimeValue& value) {
            outputs.push_back(toOutputJson({name, value}));
        });
        printJson({{"inputs", toInputsJson(model, inputs)},
                   {"edits", toOverridesJson(configuration.overrides)},
                   {"outputs", outputs},
                   {"run_ms", trace.getTotalMilliseconds()},
                   {"weights_ms", trace.loadingMilliseconds},
                   {"saved", options.output.empty() ? Json() : Json(options.output.string())},
                   {"notes", toNotesJson(*plan)}});
        return Success;
    }
    Rows rows;
    forEachOutput(trace, showsAll, [&](const std::string& name, const RuntimeValue& value) {
        rows.push_back(toOutputRow({name, value}));
    });
    printSection("Outputs", rows, "lll");
    printLine(formatText("Ran {}.", trace.formatTiming()));
    if (!options.output.empty()) printLine(formatText("Saved {} values to {}.", savedCount, options.output.string()));
    return Success;
}

}  // namespace opscope::app
