#include "app/controllers/scene_controller.h"

namespace opscope::app {

using namespace views;

SceneController::SceneController(QObject* parent) : QObject(parent) {
    connect(&layoutJob_, &JobTracker::failed, this, &SceneController::failed);
}

void SceneController::setScene(ScenePtr scene, bool keepsPosition) {
    layoutJob_.discard();
    if (!scene || !scene_ || &scene->getDocument() != &scene_->getDocument()) expandedModulesByGraph_.clear();
    scene_ = std::move(scene);
    const SceneStyle style = options_.style;
    options_ = scene_ ? scene_->getOptions() : SceneOptions{};
    options_.style = style;
    emit sceneChanged(scene_, keepsPosition);
    // The user may have changed the style while the model was loading.
    if (scene_ && scene_->getOptions().style != style) rebuildScene(true);
}

void SceneController::rebuildScene(bool keepsPosition) {
    if (!scene_) return;
    layoutJob_.start([this, previous = scene_, options = options_, keepsPosition](const ExecutionContext& /*context*/) {
        auto scene = std::make_shared<const Scene>(
            previous->getSharedDocument(), options, previous->getMetrics(),
            previous->getOptions().costs == options.costs ? previous->getSharedModuleTree() : nullptr);
        return [this, scene, keepsPosition] { setScene(scene, keepsPosition); };
    });
}

void SceneController::setStyle(const SceneStyle& style) {
    if (std::exchange(options_.style, style) != style) rebuildScene(true);
}

void SceneController::setCosts(const std::vector<Cost>& costs, bool isPaused) {
    if (!scene_) return;
    const std::vector<Cost>& current =
        options_.costs ? *options_.costs : scene_->getDocument().getAnalysis().summary.nodeCosts;
    if (isPaused ? std::ranges::equal(costs, current, {}, &Cost::flops, &Cost::flops) : costs == current) return;
    options_.costs = std::make_shared<const std::vector<Cost>>(costs);
    rebuildScene(true);
}

void SceneController::toggleModule(const std::string& path) {
    if (!options_.expandedModules) return;
    if (options_.expandedModules->erase(path) == 0) options_.expandedModules->insert(path);
    rebuildScene(true);
}

void SceneController::expandAllModules() {
    options_.expandedModules = scene_->getModuleTree().getAllPaths();
    rebuildScene(true);
}

void SceneController::collapseAllModules() {
    options_.expandedModules.emplace();
    rebuildScene(false);
}

void SceneController::showOverview() {
    options_.expandedModules.reset();
    options_.focusNode = noId;
    rebuildScene(false);
}

void SceneController::setGraph(GraphId graph) {
    expandedModulesByGraph_[options_.graph] = options_.expandedModules;
    options_ = {.style = options_.style,
                .graph = graph,
                .expandedModules = expandedModulesByGraph_[graph],
                .costs = options_.costs};
}

void SceneController::enterGraph(GraphId graph) {
    setGraph(graph);
    rebuildScene(false);
}

void SceneController::setFocusNode(NodeId node, bool isUpstream) {
    if (node != noId && scene_->getDocument().getModel().nodes[node].graph != options_.graph) return;
    options_.focusNode = node;
    options_.focusesUpstream = isUpstream;
    rebuildScene(true);
}

void SceneController::revealSelection(const Selection& selection) {
    if (!scene_ || selection.node == noId) return;
    const GraphId graph = scene_->getDocument().getModel().nodes[selection.node].graph;
    const bool isCurrentGraph = graph == options_.graph;
    if (isCurrentGraph && graph == scene_->getOptions().graph && scene_->isNodeVisible(selection.node)) return;
    if (!isCurrentGraph) setGraph(graph);
    if (scene_->findItem(selection) < 0) options_.focusNode = noId;
    options_.revealedNode = selection.node;
    rebuildScene(isCurrentGraph);
}

}  // namespace opscope::app
