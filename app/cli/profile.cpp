#include "core/runtime/profile.h"

#include "app/cli/output_option.h"
#include "app/cli/printing.h"
#include "app/cli/progress.h"
#include "core/io/output_file.h"
#include "core/support/formatting.h"
#include "core/support/stopwatch.h"
#include "kernels/simd/dispatch.h"

namespace opscope::app {
namespace {

void printTimes(std::vector<TimeRow> times, TimeGrouping grouping) {
    std::ranges::stable_sort(times, std::greater{}, &TimeRow::milliseconds);
    constexpr auto titles =
        std::to_array({"Nodes, slowest first", "Operators, slowest first", "Modules, slowest first"});
    Rows rows{{"ms", "spread", "fraction", "GFLOP/s", "output", "kernel", "operator", "name"}};
    for (const TimeRow& row : times)
        rows.push_back({formatText("{:.3f}", row.milliseconds), formatText("{:.3f}", row.spread),
                        formatText("{:.1f}%", 100 * row.fraction),
                        row.cost.flops > 0 ? formatText("{:.0f}", row.getGigaflopsPerSecond()) : "",
                        formatWithUnit(row.cost.outputBytes, "B"), row.kernelName, row.op, row.name});
    printSection(titles[static_cast<int>(grouping)], rows, "rrrrrlll");
}

}  // namespace

ExitStatus runProfileCommand(const Options& options, const ExecutionContext& context) {
    Stopwatch stopwatch;
    const Session session = options.openSession().withPrecision(options.precision);
    const PlanPtr& plan = session.getDocument()->getPlan();
    const Model& model = session.model();
    const RunConfiguration configuration = resolveConfiguration(options.inputs, options.seed);
    PreparedRun preparedRun = session.prepare(configuration);
    const Inputs& inputs = *preparedRun.inputs;
    preparedRun.isFused = options.isFused;
    requireOutputsNotInputs(options, model, inputs);
    prepareTextOutputOption(options.output, ".json", options.printsJson);
    prepareTextOutputOption(options.csvPath, ".csv", options.printsJson);
    const double loadMilliseconds = stopwatch.takeLapMilliseconds();
    Trace unfusedTrace;
    const Profile profile =
        session.profile(preparedRun, options.repeatCount, ProgressIndicator().attachTo(context), &unfusedTrace);
    const std::vector<Cost> costs = computeTraceCosts(unfusedTrace);
    if (!options.output.empty()) writeFile(options.output, toChromeTrace(model, profile));
    if (!options.csvPath.empty())
        writeFile(options.csvPath, toCsv(makeTimeRows(model, profile, costs, options.grouping)));

    const std::string isaName = simd::getActiveKernels().name;
    if (options.printsJson) {
        Json nodes = Json::array();
        for (const TimeRow& row : makeTimeRows(model, profile, costs, TimeGrouping::Node))
            nodes.push_back({{"name", row.name},
                             {"op", row.op},
                             {"ms", row.milliseconds},
                             {"executions", profile.times[row.node].executionCount},
                             {"spread_ms", row.spread},
                             {"kernel", row.kernelName},
                             {"flops", row.cost.flops},
                             {"output_bytes", row.cost.outputBytes}});
        printJson({{"load_ms", loadMilliseconds},
                   {"first_run_ms", profile.firstRunMilliseconds},
                   {"run_ms", profile.runMilliseconds},
                   {"repeat", options.repeatCount},
                   {"threads", context.threadPool.getThreadCount()},
                   {"isa", isaName},
                   {"inputs", toInputsJson(model, inputs)},
                   {"edits", toOverridesJson(configuration.overrides)},
                   {"notes", toNotesJson(*plan)},
                   {"nodes", nodes}});
        return Success;
    }
    printRunHeader(*plan, inputs, configuration.overrides);
    printTimes(makeTimeRows(model, profile, costs, options.grouping), options.grouping);
    printLine(formatText("Load {:.2f} ms, first run {:.2f} ms, then {:.2f} ms per run (median of {}; {} threads, {}).",
                         loadMilliseconds, profile.firstRunMilliseconds, profile.runMilliseconds, options.repeatCount,
                         context.threadPool.getThreadCount(), isaName));
    return Success;
}

}  // namespace opscope::app
