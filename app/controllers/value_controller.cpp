#include "app/controllers/value_controller.h"

#include "core/processing/labels.h"
#include "core/runtime/recompute.h"

namespace opscope::app {

using namespace views;

namespace {

void loadLabels(const Model& model, const RunConfiguration& configuration, Inspection& inspection) {
    try {
        inspection.labels = configuration.labelsFile.empty() ? model.inferenceConfig.get().labels
                                                             : readLabelFile(configuration.labelsFile);
    } catch (const Error& error) {
        inspection.labelError = error.what();
    }
}

Inspection inspectInRun(const RunResult& run, ValueId id, const std::optional<IterationPath>& iteration,
                        const std::stop_token& stop) {
    const Trace& trace = run.trace;
    const Value& value = trace.plan->getModel().values[id];
    Inspection inspection =
        inspectValue(value.name, iteration ? trace.getIterationValue(id, *iteration) : recomputeValue(trace, id), stop);
    inspection.iterations = trace.getRecordedIterations(id);
    if (value.graph == mainGraph || value.weight) return inspection;
    const RuntimeValue lastStored =
        inspection.iterations.empty() ? RuntimeValue() : trace.getIterationValue(id, inspection.iterations.back());
    const bool isStored =
        lastStored && (!lastStored.isTensor() || lastStored.tensor().data() == trace.computed[id].tensor().data());
    inspection.iteration = iteration ? *iteration : isStored ? inspection.iterations.back() : run.iteration;
    return inspection;
}

}  // namespace

ValueController::ValueController(RunController& runController) : runController_(runController) {
    connect(&inspectJob_, &JobTracker::failed, this, &ValueController::valueUnavailable);
    connect(&overlayJob_, &JobTracker::failed, this, [this] { emit overlayChanged(nullptr); });
}

void ValueController::inspect(const DocumentPtr& document, ValueId id, const std::optional<IterationPath>& iteration) {
    inspectJob_.discard();
    if (id == noId) {
        emit valueUnavailable(tr("Select a node to see its output."));
        return;
    }
    const Value& value = document->getModel().values[id];
    const RunResultPtr run = runController_.lastRun() && runController_.lastRun()->state != RunResult::State::NotRun
                                 ? runController_.lastRun()
                                 : nullptr;
    const bool isInput = value.producer == noId && value.graph == mainGraph && !value.weight;
    if (!run && isInput) runController_.requestInputs();
    // An undefined tensor also has no producer, but has no feed.
    const InputsPtr inputs = run ? nullptr : runController_.inputs();
    const RuntimeValue feed = inputs && inputs->feeds.contains(id) ? inputs->feeds.at(id) : RuntimeValue();
    const bool isEvicted = run && run->trace.evictedValues.contains(id);
    if (!feed && !value.weight && !isEvicted && !(run && run->trace.computed[id])) {
        emit valueUnavailable(!run                    ? tr("Run the model to see this value.")
                              : run->nextNode != noId ? tr("The run has not computed this value yet.")
                                                      : tr("The run did not compute this value."));
        return;
    }
    if (isEvicted) emit valueUnavailable(tr("Recomputing this value…"));
    inspectJob_.start([=, this, configuration = runController_.configuration()](const ExecutionContext& context) {
        const Value& graphValue = document->getModel().values[id];
        std::vector<TensorOverride> overrides = configuration.overrides;
        std::erase_if(overrides, [&](const TensorOverride& tensorOverride) {
            return tensorOverride.tensorName != graphValue.name;
        });
        auto inspection = std::make_shared<Inspection>(
            run ? inspectInRun(*run, id, iteration, context.stopToken)
                : opscope::inspectValue(graphValue.name,
                                        withOverrides(feed ? feed : graphValue.weight->getTensor(), overrides, {}),
                                        context.stopToken));
        inspection->isEditable = !document->getModel().isInternal(id);
        if (graphValue.producer != noId) loadLabels(document->getModel(), configuration, *inspection);
        return [this, inspection] { emit inspected(inspection); };
    });
}

void ValueController::setColorMode(ColorMode colorMode) {
    colorMode_ = colorMode;
    updateOverlay();
}

void ValueController::updateOverlay() {
    overlayJob_.discard();
    if (!runController_.lastRun() || colorMode_ == ColorMode::Operator) {
        emit overlayChanged(nullptr);
        return;
    }
    overlayJob_.start(
        [this, run = runController_.lastRun(), colorMode = colorMode_](const ExecutionContext& /*context*/) {
            return [this, overlay = makeColorOverlay(*run, colorMode)] { emit overlayChanged(overlay); };
        });
}

}  // namespace opscope::app
