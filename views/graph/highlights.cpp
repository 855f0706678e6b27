#include "views/graph/highlights.h"

namespace opscope::views {

Highlights::Highlights(const Scene& scene, const Selection& selection, const Hits& hits, RunResultPtr lastRun,
                       ColorOverlayPtr colorOverlay, const std::vector<NodeId>& breakpoints)
    : run(std::move(lastRun)),
      overlay(std::move(colorOverlay)),
      selectedItem(scene.findItem(selection)),
      itemRoles(scene.getItems().size()) {
    for (const Edge& edge : scene.getEdges()) {
        if (edge.target == selectedItem) itemRoles[edge.source] = valueRoles[edge.value] = Role::Producer;
        if (edge.source == selectedItem) itemRoles[edge.target] = valueRoles[edge.value] = Role::Consumer;
    }
    if (selectedItem < 0 && selection.value != noId) {
        valueRoles[selection.value] = Role::Selected;
        for (const Edge& edge : scene.getEdges()) {
            if (edge.value != selection.value) continue;
            itemRoles[edge.source] = Role::Producer;
            itemRoles[edge.target] = Role::Consumer;
        }
    }
    if (selectedItem >= 0) itemRoles[selectedItem] = Role::Selected;
    if (hits && !hits->empty()) {
        hitItems.resize(scene.getItems().size());
        for (const SearchHit& hit : *hits)
            if (const int item = scene.findItem({hit.node, hit.input}); item >= 0) hitItems[item] = true;
    }
    for (const NodeId node : breakpoints) breakpointItems.insert(scene.findItem({node}));
    if (run) addRun(scene);
    if (overlay) addOverlay(scene);
}

void Highlights::addRun(const Scene& scene) {
    const Model& model = scene.getDocument().getModel();
    if (run->trace.failure && run->trace.failure->node != noId) failedItem = scene.findItem({run->trace.failure->node});
    if (run->nextNode != noId) nextItem = scene.findItem({run->nextNode});
    times.assign(scene.getItems().size(), -1);
    const bool isLowering = model.graphs[scene.getOptions().graph].isInternal;
    for (NodeId id = 0; id < std::ssize(run->profile.times); ++id) {
        const NodeTime& time = run->profile.times[id];
        // A Paddle operator's time already includes the time of its lowered nodes.
        if (time.executionCount == 0 || (model.nodes[id].loweredFrom != noId && !isLowering)) continue;
        if (const int item = scene.findItem({id}); item >= 0)
            times[item] = std::max(times[item], 0.F) + static_cast<float>(time.milliseconds);
    }
    if (run->state == RunResult::State::Finished || run->state == RunResult::State::NotRun) return;
    pendingItems.resize(times.size());
    // Constants are rows in their consumers' items, but execute long before those consumers.
    for (int item = 0; item < std::ssize(times); ++item) {
        const NodeItem& nodeItem = scene.getItems()[item];
        const bool hasRun = nodeItem.kind == NodeItem::Kind::Node
                                ? run->trace.times[nodeItem.target.node].executionCount > 0
                                : nodeItem.kind != NodeItem::Kind::CollapsedModule || times[item] >= 0;
        pendingItems[item] = !hasRun && item != nextItem && item != failedItem;
        if (!hasRun && nodeItem.kind == NodeItem::Kind::Node) times[item] = -1;
    }
}

void Highlights::addOverlay(const Scene& scene) {
    overlayValues.assign(scene.getItems().size(), std::nan(""));
    for (NodeId id = 0; id < std::ssize(overlay->values); ++id) {
        const int item = std::isnan(overlay->values[id]) ? -1 : scene.findItem({id});
        if (item < 0 ||
            (scene.getItems()[item].kind == NodeItem::Kind::Node && scene.getItems()[item].target.node != id &&
             scene.getDocument().getModel().nodes[id].graph == scene.getOptions().graph))
            continue;
        overlayValues[item] = overlay->isAdditive && !std::isnan(overlayValues[item])
                                  ? overlayValues[item] + overlay->values[id]
                                  : std::fmax(overlayValues[item], overlay->values[id]);
    }
}

Highlights::Role Highlights::getValueRole(ValueId value) const {
    const auto match = valueRoles.find(value);
    return match == valueRoles.end() ? Role::None : match->second;
}

}  // namespace opscope::views
