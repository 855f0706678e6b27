#include "core/api/session.h"

#include "core/api/prepared_run.h"
#include "core/debug/debugger.h"
#include "core/export/model_export.h"
#include "core/inputs/run_failure.h"
#include "core/load/model_loader.h"
#include "core/runtime/precision.h"
#include "core/runtime/profile.h"
#include "core/runtime/recompute.h"
#include "core/runtime/weight_overrides.h"
#include "kernels/base/copy.h"

namespace opscope {
namespace {

RuntimeValue toRowMajor(const RuntimeValue& value) {
    if (value.isTensor()) return kernels::toContiguous(value.tensor());
    if (!value.isSequence()) return value;
    RuntimeValue::Sequence items;
    std::ranges::transform(value.sequence(), std::back_inserter(items), toRowMajor);
    return items;
}

InputsPtr convertInputs(const Model& model, const NamedValues& values) {
    Inputs inputs;
    for (const auto& [name, value] : values) inputs.feeds.insert(makeFeed(model, name, value));
    for (const ValueId input : model.getRequiredInputs())
        if (!inputs.feeds.contains(input)) fail("required input \"{}\" is missing", model.values[input].name);
    return std::make_shared<const Inputs>(std::move(inputs));
}

const PlanPtr& selectPlan(const Document& document, const PreparedRun& preparedRun) {
    return preparedRun.isFused ? document.getFusedPlan() : document.getPlan();
}

}  // namespace

Session::Session(const std::filesystem::path& model, const std::filesystem::path& weights, bool allowsNewerOpset)
    : Session(loadModel(model, weights, allowsNewerOpset)) {}

Session::Session(Model model) : document_(std::make_shared<const Document>(std::move(model))) {}

const Model& Session::model() const {
    return document_->getModel();
}

NamedValues Session::sampleInputs(std::uint64_t seed) const {
    const PreparedRun preparedRun = prepare({.inputs = {.seed = seed}});
    NamedValues values;
    for (const auto& [input, value] : preparedRun.inputs->feeds) values[model().values[input].name] = toRowMajor(value);
    return values;
}

NamedValues Session::run(const NamedValues& inputs) const {
    const Trace runTrace = execute({.inputs = convertInputs(model(), inputs),
                                    .options = {.keepsAllValues = false, .cachesConstants = true},
                                    .isFused = true},
                                   {});
    runTrace.requireSuccess();
    NamedValues outputs;
    for (std::size_t index = 0; const ValueId output : runTrace.plan->getModel().getMainGraph().outputs)
        outputs[model().values[model().getMainGraph().outputs[index++]].name] = toRowMajor(runTrace.getValue(output));
    return outputs;
}

NamedValues Session::trace(const NamedValues& inputs) const {
    const Trace runTrace =
        execute({.inputs = convertInputs(model(), inputs), .options = {.iterationBudgetBytes = 0}}, {});
    runTrace.requireSuccess();
    NamedValues values;
    visitNodeOutputs(
        runTrace, [&](ValueId id, const RuntimeValue& value) { values[model().values[id].name] = toRowMajor(value); });
    return values;
}

void Session::save(const std::filesystem::path& path) const {
    exportModel(document_->getPlan(), {.path = path});
}

Session Session::withPrecision(ElementType precision) const {
    if (precision == model().precision) return *this;
    return Session(std::make_shared<const Document>(opscope::withPrecision(document_->getPlan(), precision)));
}

Session Session::withWeightOverrides(const RunConfiguration& configuration) const {
    const PlanPtr plan = applyWeightOverrides(document_->getPlan(), resolveOverrides(model(), configuration.overrides));
    return plan == document_->getPlan() ? *this : Session(std::make_shared<const Document>(plan));
}

PreparedRun Session::prepare(const RunConfiguration& configuration, InputsPtr inputs) const {
    if (!inputs) inputs = std::make_shared<const Inputs>(makeInputs(model(), configuration.inputs));
    return {std::move(inputs),
            {.seed = configuration.inputs.seed, .overrides = resolveOverrides(model(), configuration.overrides)}};
}

Trace Session::execute(const PreparedRun& preparedRun, const ExecutionContext& context) const {
    return runPlan(selectPlan(*document_, preparedRun), preparedRun.inputs->feeds, preparedRun.options, context);
}

Debugger Session::debug(const PreparedRun& preparedRun) const {
    return {selectPlan(*document_, preparedRun), preparedRun.inputs->feeds, preparedRun.options};
}

Profile Session::profile(const PreparedRun& preparedRun, int repeatCount, const ExecutionContext& context,
                         Trace* unfusedTrace) const {
    const PlanPtr& plan = document_->getPlan();
    const Feeds& feeds = preparedRun.inputs->feeds;
    // Evicts every tensor as early as possible, and records its type.
    const auto runUnfused = [&] {
        RunOptions options = preparedRun.options;
        options.budgetBytes = options.iterationBudgetBytes = 0;
        return runPlan(plan, feeds, std::move(options), context.withProgress({}));
    };
    try {
        if (!preparedRun.isFused)
            return profilePlan(plan, feeds, repeatCount, preparedRun.options, context, unfusedTrace);
        Profile result = profileFusedPlan(plan, feeds, repeatCount, preparedRun.options, context);
        if (unfusedTrace) *unfusedTrace = runUnfused();
        return result;
    } catch (const Error&) {
        // An unfused run reports the error on the original node. If that run succeeds, the error is specific to the
        // fused or repeated run.
        if (const Trace failedTrace = runUnfused(); failedTrace.failure)
            throw Error(describeRunFailure(failedTrace, *preparedRun.inputs));
        throw;
    }
}

}  // namespace opscope
