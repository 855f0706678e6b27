#include "app/controllers/workspace.h"

#include "app/controllers/reload_remapping.h"
#include "core/graph/graph_queries.h"
#include "core/inputs/input_files.h"
#include "core/load/model_loader.h"
#include "kernels/tensor/buffer_pool.h"
#include "views/common/text.h"

namespace opscope::app {

using namespace views;

namespace {

Selection computeSelectionAfterRun(const RunResult& run, bool hasMoved, const Selection& selection) {
    const Model& model = run.trace.plan->getModel();
    if (run.trace.failure && run.trace.failure->node != noId)
        return Selection::fromNode(model, run.trace.failure->node);
    if (hasMoved && run.breakpointHit && run.breakpointHit->node != run.nextNode)
        return Selection::fromNode(model, run.breakpointHit->node);
    if (hasMoved && run.nextNode != noId) {
        // The next node has no output yet, so show one of its inputs.
        for (const ValueId input : model.nodes[run.nextNode].getDependencies())
            if (run.trace.computed[input]) return {run.nextNode, input};
        return Selection::fromNode(model, run.nextNode);
    }
    const bool shouldSelectOutput =
        selection == Selection{} ||
        (hasMoved && selection.node == noId && std::ranges::count(model.getMainGraph().inputs, selection.value) > 0);
    return shouldSelectOutput && run.state == RunResult::State::Finished && !model.getMainGraph().outputs.empty()
               ? Selection{noId, model.getMainGraph().outputs.front()}
               : selection;
}

}  // namespace

namespace {

DocumentPtr openDocument(const std::filesystem::path& path, bool allowsNewerOpset) {
    auto document = std::make_shared<const Document>(loadModel(path, {}, allowsNewerOpset));
    // Computed in the job, since the panels read it on the GUI thread.
    document->getAnalysis();
    return document;
}

}  // namespace

Workspace::Workspace(QObject* parent) : QObject(parent) {
    connect(&openJob_, &JobTracker::busyChanged, this, &Workspace::busyChanged);
    connect(&openJob_, &JobTracker::failed, this, &Workspace::failed);
    connect(&runController_, &RunController::busyChanged, this, &Workspace::busyChanged);
    connect(&runController_, &RunController::failed, this, &Workspace::failed);
    connect(&runController_, &RunController::runChanged, this, &Workspace::onRunChanged);
    connect(&runController_, &RunController::inputsChanged, this, [this] {
        if (!lastRun() && !isRunning()) inspectSelection();
    });
    connect(&configurationStore_, &ConfigurationStore::changed, this, &Workspace::onConfigurationChanged);
    connect(&configurationStore_, &ConfigurationStore::failed, this, &Workspace::failed);
    connect(&saveQueue_, &SaveQueue::busyChanged, this, &Workspace::busyChanged);
    connect(&saveQueue_, &SaveQueue::saved, this, &Workspace::saved);
    connect(&saveQueue_, &SaveQueue::failed, this, &Workspace::failed);
    connect(&sceneController_, &SceneController::failed, this, &Workspace::failed);
    connect(&watcher_, &FileWatcher::changed, this, &Workspace::changedOnDisk);
}

void Workspace::open(const std::filesystem::path& path, bool runsImmediately, bool allowsNewerOpset) {
    openJob_.start([=, this, style = sceneController_.options().style](
                       const ExecutionContext& context) -> std::function<void()> {
        const auto document = openDocument(path, allowsNewerOpset);
        if (context.isCancelled()) return [] {};
        return [=, this,
                scene = std::make_shared<const Scene>(document, SceneOptions{style}, TextMetrics::fromSystemFonts())] {
            setScene(scene, false);
            if (runsImmediately) runController_.restart();
        };
    });
}

void Workspace::reload() {
    if (document_) reopen(document_->getModel().allowsNewerOpset);
}

void Workspace::reopen(bool allowsNewerOpset) {
    openJob_.start(
        [=, this, previous = document_, options = sceneController_.options()](const ExecutionContext& /*context*/) {
            const auto document = openDocument(previous->getModel().files.front(), allowsNewerOpset);
            return [this, scene = std::make_shared<const Scene>(
                              document, remapSceneOptions(previous->getModel(), options, document->getModel()),
                              TextMetrics::fromSystemFonts())] {
                const Selection remapped =
                    remapSelection(document_->getModel(), selection_, scene->getDocument().getModel());
                setScene(scene, true);
                setSelection(remapped);
            };
        });
}

void Workspace::close() {
    openJob_.discard();
    setScene(nullptr, false);
}

void Workspace::setScene(const ScenePtr& scene, bool keepsPosition) {
    document_ = scene ? scene->getSharedDocument() : nullptr;
    runController_.setDocument(document_);
    selection_ = {};
    history_ = {};
    sceneController_.setScene(scene, keepsPosition);
    emit selectionChanged(selection_);
    emit runChanged(nullptr);
    emit modelChanged(document_);
    configurationStore_.restore(document_ ? document_->getModel().files.front() : std::filesystem::path());
    valueController_.updateOverlay();
    searchController_.setDocument(document_);
    watcher_.watch(document_ ? document_->getModel().files : std::vector<std::filesystem::path>());
    releaseIdleBuffers();
}

void Workspace::save(const std::filesystem::path& path, std::function<void()> write) {
    std::vector<std::filesystem::path> files = document_->getModel().files;
    files.push_back(configurationStore_.configuration().inputs.bundle);
    files.push_back(configurationStore_.configuration().labelsFile);
    for (const auto& [name, setting] : configurationStore_.configuration().inputs.settings)
        files.push_back(setting.file);
    saveQueue_.save(path, std::move(files), std::move(write));
}

void Workspace::runToSelection() {
    // Reaching a node that has already executed requires a restart.
    const bool hasExecuted =
        runController_.isPaused() &&
        lastRun()->trace.times[findEnclosingNode(document_->getModel(), selection_.node, mainGraph)].executionCount > 0;
    const NodeId target = selection_.node;
    if (hasExecuted) runController_.stop();
    runController_.advance(Debugger::StepCommand::Continue, target);
}

void Workspace::loadInputs(const std::filesystem::path& path) {
    try {
        RunConfiguration configuration = configurationStore_.configuration();
        configuration.inputs = {.bundle = std::filesystem::absolute(path), .seed = configuration.inputs.seed};
        configurationStore_.setConfiguration(isConfigurationFile(path) ? readConfiguration(path) : configuration);
    } catch (const Error& error) {
        emit failed(toDisplayText(error.what()));
    }
}

void Workspace::useAsInput(const std::filesystem::path& path) {
    const Model& model = document_->getModel();
    const std::vector<ValueId> inputs = model.getRequiredInputs();
    auto input = std::ranges::find(inputs, selection_.value);
    if (input == inputs.end() && isImageFile(path))
        input = std::ranges::find_if(inputs, [&](ValueId id) {
            return model.values[id].type.dimensions.value_or(std::vector<Dimension>()).size() >= 3;
        });
    if (input == inputs.end() && inputs.size() == 1) input = inputs.begin();
    if (input == inputs.end())
        emit failed(tr("Select the target input, then drop the file again."));
    else
        configurationStore_.setInputFile(model.values[*input].name, path);
}

void Workspace::addOverride(const TensorOverride& tensorOverride) {
    try {
        resolveOverrides(document_->getModel(), {tensorOverride});
        configurationStore_.addOverride(tensorOverride);
    } catch (const Error& error) {
        emit failed(toDisplayText(error.what()));
    }
}

void Workspace::onConfigurationChanged(const RunConfiguration& configuration) {
    runController_.setConfiguration(configuration);
    std::vector<NodeId> breakpointNodes;
    for (NodeId id = 0;
         document_ && configuration.breakpoints != Breakpoints{} && id < std::ssize(document_->getModel().nodes); ++id)
        if (!configuration.breakpoints.checkBeforeNode(document_->getModel(), id).empty())
            breakpointNodes.push_back(id);
    emit breakpointsChanged(breakpointNodes);
    if (!isRunning()) inspectSelection();
}

void Workspace::onRunChanged(const RunResultPtr& run, bool hasMoved) {
    emit runChanged(run);
    valueController_.updateOverlay();
    if (!run) return;
    sceneController_.setCosts(run->costs, run->state == RunResult::State::Paused);
    const Selection next = computeSelectionAfterRun(*run, hasMoved, selection_);
    if (next == selection_)
        inspectSelection();
    else
        select(next);
    if (!run->failure.empty()) emit failed(toDisplayText(run->failure));
}

void Workspace::stop() {
    openJob_.discard();
    runController_.stop();
}

void Workspace::select(const Selection& selection) {
    if (!document_) return;
    const bool isDifferentTarget = selection.node != selection_.node || selection.module != selection_.module;
    if (isDifferentTarget && selection_ != Selection{}) history_.push(currentLocation());
    setSelection(selection);
    sceneController_.revealSelection(selection);
}

void Workspace::setSelection(const Selection& selection) {
    if (selection == selection_) return;
    selection_ = selection;
    emit selectionChanged(selection_);
    inspectSelection();
}

void Workspace::activate(const Selection& selection) {
    if (!selection.module.empty()) {
        sceneController_.toggleModule(selection.module);
    } else if (selection.node != noId) {
        if (const std::vector<GraphId> subgraphs = getVisibleSubgraphs(document_->getModel(), selection.node);
            !subgraphs.empty())
            enterGraph(subgraphs.front());
    } else if (selection.value != noId) {
        // Jump from a subgraph to the producer of an outer-scope tensor.
        const NodeId producer = document_->getModel().values[selection.value].producer;
        if (producer != noId) select({producer, selection.value});
    }
}

void Workspace::enterGraph(GraphId graph) {
    const Model& model = document_->getModel();
    const GraphId currentGraph = sceneController_.options().graph;
    if (graph == currentGraph) return;
    // When moving to an enclosing graph, select the node that owns the subgraph.
    if (const NodeId owner = findEnclosingNode(model, model.graphs[currentGraph].owner, graph); owner != noId) {
        history_.push(currentLocation());
        setSelection(Selection::fromNode(model, owner));
        sceneController_.revealSelection(selection_);
        return;
    }
    history_.push(currentLocation());
    sceneController_.enterGraph(graph);
    setSelection({});
}

void Workspace::leaveGraph() {
    const Model& model = document_->getModel();
    if (const NodeId owner = model.graphs[sceneController_.options().graph].owner; owner != noId)
        enterGraph(model.nodes[model.getVisibleNode(owner)].graph);
}

void Workspace::navigate(bool isBackward) {
    if (!history_.canNavigate(isBackward)) return;
    const NavigationHistory::Location next = history_.navigate(isBackward, currentLocation());
    if (next.graph != sceneController_.options().graph) sceneController_.enterGraph(next.graph);
    setSelection(next.selection);
    sceneController_.revealSelection(next.selection);
}

}  // namespace opscope::app
