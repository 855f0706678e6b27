#include "core/runtime/profile.h"

#include <cmath>

#include "core/runtime/fused_plan.h"
#include "core/support/stopwatch.h"

namespace opscope {
namespace {

/// `samples` must be sorted.
double computeQuantile(const std::vector<double>& samples, double fraction) {
    const double position = fraction * static_cast<double>(samples.size() - 1);
    const auto lowerIndex = static_cast<std::size_t>(position);
    return std::lerp(samples[lowerIndex], samples[std::min(lowerIndex + 1, samples.size() - 1)],
                     position - static_cast<double>(lowerIndex));
}

}  // namespace

Profile computeMedianProfile(const std::vector<std::vector<NodeTime>>& runs, std::vector<double> wallTimes) {
    std::ranges::sort(wallTimes);
    Profile result{.runMilliseconds = computeQuantile(wallTimes, 0.5), .times = runs.back()};
    std::vector<double> samples(runs.size());
    for (std::size_t node = 0; node < result.times.size(); ++node) {
        std::ranges::transform(runs, samples.begin(),
                               [&](const std::vector<NodeTime>& times) { return times[node].milliseconds; });
        std::ranges::sort(samples);
        result.times[node].milliseconds = computeQuantile(samples, 0.5);
        result.spreads.push_back((computeQuantile(samples, 0.75) - computeQuantile(samples, 0.25)) / 2);
    }
    return result;
}

Profile profilePlan(const PlanPtr& plan, const Feeds& feeds, int repeatCount, RunOptions options,
                    const ExecutionContext& context, Trace* lastTrace) {
    // Progress is reported between runs, so that it does not count toward their times.
    const ExecutionContext runContext = context.withProgress({});
    Stopwatch stopwatch;
    Trace trace = runPlan(plan, feeds, options, runContext);
    const double firstRunMilliseconds = stopwatch.takeLapMilliseconds();
    trace.requireSuccess();

    options.cachesConstants = true;
    trace = {};
    trace = runPlan(plan, feeds, options, runContext);  // this run caches the constants and packed weights

    std::vector<double> wallTimes;
    std::vector<std::vector<NodeTime>> runs;
    for (int repeat = 0; repeat < std::max(repeatCount, 1); ++repeat) {
        context.reportProgress(static_cast<double>(repeat + 2) / (repeatCount + 2));
        stopwatch.takeLapMilliseconds();
        trace = {};  // frees the last run's tensors for this one, and that is part of its cost
        trace = runPlan(plan, feeds, options, runContext);
        wallTimes.push_back(stopwatch.takeLapMilliseconds());
        trace.requireSuccess();
        runs.push_back(trace.times);
    }
    Profile result = computeMedianProfile(runs, std::move(wallTimes));
    result.firstRunMilliseconds = firstRunMilliseconds;
    if (lastTrace) *lastTrace = std::move(trace);
    return result;
}

Profile profileFusedPlan(const PlanPtr& plan, const Feeds& feeds, int repeatCount, RunOptions options,
                         const ExecutionContext& context) {
    Stopwatch stopwatch;
    const PlanPtr fusedPlan = makeFusedPlan(plan);
    const double planningMilliseconds = stopwatch.takeLapMilliseconds();
    options.keepsAllValues = false;
    Profile result = profilePlan(fusedPlan, feeds, repeatCount, std::move(options), context);
    result.firstRunMilliseconds += planningMilliseconds;
    mapTimesToOriginal(plan->getModel(), result.times);
    result.spreads.resize(result.times.size());
    return result;
}

}  // namespace opscope
