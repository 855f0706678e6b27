// Session::compare runs both models. core/compare then finds where the two runs diverge.

#include "core/api/prepared_run.h"
#include "core/compare/binding.h"
#include "core/compare/comparison.h"
#include "core/debug/diagnosis.h"
#include "core/inputs/run_failure.h"

namespace opscope {
namespace {

/// Runs with every value retained. Weight overrides move into the model and input overrides into `preparedRun.inputs`,
/// so that only the overrides of computed tensors remain in the trace's options.
Trace runForComparison(const Session& session, const RunConfiguration& configuration, ElementType precision,
                       PreparedRun& preparedRun, const ExecutionContext& context) {
    Inputs inputs = *preparedRun.inputs;
    OverridesByValue& overrides = preparedRun.options.overrides;
    for (auto& [input, value] : inputs.feeds)
        if (const auto entry = overrides.extract(input)) value = withOverrides(value, entry.mapped(), {});
    std::erase_if(overrides, [&](const auto& entry) { return session.model().values[entry.first].weight != nullptr; });
    preparedRun.inputs = std::make_shared<const Inputs>(std::move(inputs));
    preparedRun.options.iterationBudgetBytes = 0;
    return session.withWeightOverrides(configuration).withPrecision(precision).execute(preparedRun, context);
}

/// `dump` is null if the second run is a model's.
void runFirstModel(const Session& session, const TensorDump* dump, Comparison& comparison,
                   const ExecutionContext& context) {
    const CompareRequest& request = comparison.request;
    const RunConfiguration configuration{.inputs = request.inputs, .overrides = request.overrides};
    PreparedRun preparedRun = session.prepare(
        configuration,
        dump ? std::make_shared<const Inputs>(makeInputsFromDump(session.model(), request.inputs, *dump)) : nullptr);
    Trace trace =
        runForComparison(session, configuration, dump ? request.precision : ElementType::Float32, preparedRun, context);
    comparison.inputs = *preparedRun.inputs;
    if (trace.failure) fail("A failed to run: {}", describeRunFailure(trace, comparison.inputs));
    comparison.isPairedByName = request.secondInputs || !trace.options.overrides.empty();
    comparison.runs[0] = ComparedRun(std::move(trace), "A");
}

void runSecondModel(const Session& session, const Model& firstModel, Comparison& comparison,
                    const ExecutionContext& context) {
    const CompareRequest& request = comparison.request;
    RunConfiguration configuration{.inputs = request.secondInputs.value_or(request.inputs)};
    if (request.secondInputs || request.second.empty())
        configuration.overrides = request.secondInputs ? request.secondOverrides : request.overrides;
    InputsPtr adaptedInputs;
    if (!request.secondInputs)
        adaptedInputs = std::make_shared<const Inputs>(adaptFeeds(session.model(), firstModel, comparison.inputs.feeds,
                                                                  configuration.inputs.seed, comparison.notes));
    PreparedRun preparedRun = session.prepare(configuration, adaptedInputs);
    std::ranges::copy(preparedRun.inputs->files, std::back_inserter(comparison.inputs.files));
    Trace trace = runForComparison(session, configuration, request.precision, preparedRun, context);
    if (trace.failure && (comparison.isPairedByName || trace.failure->isOutOfMemory))
        fail("B failed to run: {}", describeRunFailure(trace, *preparedRun.inputs));
    if (trace.failure) comparison.notes.push_back("without substitutions, B fails at " + describeFailure(trace));
    comparison.runs[1] = ComparedRun(std::move(trace), "B");
}

void addOverrideNotes(Comparison& comparison) {
    const auto addNote = [&](std::string_view runLabels, const std::vector<TensorOverride>& overrides) {
        if (!overrides.empty())
            comparison.notes.push_back(formatText("tensor overrides of {}: {}", runLabels,
                                                  joinText(overrides, "; ", std::mem_fn(&TensorOverride::toText))));
    };
    const CompareRequest& request = comparison.request;
    addNote(request.second.empty() && !request.secondInputs ? "A and B" : "A", request.overrides);
    addNote("B", request.secondOverrides);
}

Session openSecondModel(const std::filesystem::path& path, bool allowsNewerOpset) {
    Session session(path, {}, allowsNewerOpset);
    for (const Diagnostic& diagnostic : session.getDocument()->getPlan()->getDiagnostics())
        if (diagnostic.severity == Diagnostic::Severity::Error)
            fail("B failed to run: {}", session.model().formatDiagnostic(diagnostic));
    return session;
}

void runBoth(const Session& first, Comparison& comparison, const ExecutionContext& context) {
    CompareRequest& request = comparison.request;
    if (!request.second.empty() && isTensorDump(request.second)) {
        if (request.secondInputs) fail("the dump \"{}\" cannot be run on other inputs", request.second.string());
        const TensorDump dump = readTensorDump(request.second);
        runFirstModel(first, &dump, comparison, context);
        comparison.runs[1] = ComparedRun(dump, "B");
        comparison.referenceIndex = 1;
        return;
    }
    const Session second =
        request.second.empty() ? first : openSecondModel(request.second, first.model().allowsNewerOpset);
    request.inputs = adaptRequestToBoth(first.model(), second.model(), request.inputs);
    runFirstModel(first, nullptr, comparison, context);
    runSecondModel(second, first.model(), comparison, context);
    const PerRun<ComparedRun>& runs = comparison.runs;
    comparison.referenceIndex = !runs[1].trace.failure && runs[0].precisionClass > runs[1].precisionClass ? 1 : 0;
}

}  // namespace

Comparison Session::compare(CompareRequest request, const ExecutionContext& context) const {
    Comparison comparison{std::move(request)};
    addOverrideNotes(comparison);
    context.execute([&] {
        runBoth(*this, comparison, context);
        comparison = compareRuns(std::move(comparison), context);
    });
    return comparison;
}

}  // namespace opscope
