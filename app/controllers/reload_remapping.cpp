#include "app/controllers/reload_remapping.h"

namespace opscope::app {

using namespace views;

namespace {

/// Returns the node of `newModel` with the same name and operator as `node`, or `noId`.
NodeId remapNode(const Model& oldModel, NodeId node, const Model& newModel) {
    if (node == noId) return noId;
    const std::string name = oldModel.getNodeName(node);
    const auto isSame = [&](NodeId id) {
        return id < std::ssize(newModel.nodes) && newModel.nodes[id].op == oldModel.nodes[node].op &&
               newModel.getNodeName(id) == name;
    };
    if (isSame(node)) return node;
    for (NodeId id = 0; id < std::ssize(newModel.nodes); ++id)
        if (isSame(id)) return id;
    return noId;
}

}  // namespace

Selection remapSelection(const Model& oldModel, const Selection& selection, const Model& newModel) {
    Selection remapped{remapNode(oldModel, selection.node, newModel), noId, selection.module};
    if (selection.node != noId && remapped.node == noId) return {};
    if (selection.value == noId) return remapped;
    const auto match = std::ranges::find(newModel.values, oldModel.values[selection.value].name, &Value::name);
    if (match != newModel.values.end()) remapped.value = static_cast<ValueId>(match - newModel.values.begin());
    return remapped;
}

SceneOptions remapSceneOptions(const Model& oldModel, SceneOptions options, const Model& newModel) {
    options.revealedNode = noId;
    options.costs = nullptr;
    options.focusNode = remapNode(oldModel, options.focusNode, newModel);
    if (options.graph != mainGraph) {
        const NodeId owner = oldModel.graphs[options.graph].owner;
        const std::vector<GraphId> subgraphs = oldModel.nodes[owner].getSubgraphs();
        const std::size_t subgraphIndex = std::ranges::find(subgraphs, options.graph) - subgraphs.begin();
        const NodeId newOwner = remapNode(oldModel, owner, newModel);
        if (newOwner == noId || subgraphIndex >= newModel.nodes[newOwner].getSubgraphs().size()) return {options.style};
        options.graph = newModel.nodes[newOwner].getSubgraphs()[subgraphIndex];
    }
    if (options.focusNode != noId && newModel.nodes[options.focusNode].graph != options.graph) options.focusNode = noId;
    return options;
}

}  // namespace opscope::app
