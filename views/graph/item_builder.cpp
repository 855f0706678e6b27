#include "core/graph/graph_queries.h"
#include "views/graph/scene.h"

namespace opscope::views {
namespace {

class ItemBuilder {
public:
    ItemBuilder(const Document& document, const ModuleTree& moduleTree, const SceneOptions& options,
                const TextMetrics& metrics)
        : document_(document),
          model_(document.getModel()),
          graph_(model_.graphs[options.graph]),
          moduleTree_(moduleTree),
          options_(options),
          factory_(document, options.style, metrics),
          isDrawn_(model_.nodes.size()),
          hasDrawnNodes_(moduleTree.getModules().size()),
          sourceItems_(model_.values.size(), -1) {
        sceneData_.itemByNode.assign(model_.nodes.size(), -1);
        sceneData_.itemByModule.assign(moduleTree.getModules().size(), -1);
    }

    SceneData build() && {
        findDrawnNodes();
        addInputItems();
        addMembers(0, -1);
        for (const NodeId id : graph_.nodes)
            if (isDrawn_[id])
                for (const ValueId input : model_.nodes[id].getDependencies())
                    addEdge(input, sceneData_.itemByNode[id]);
        for (const ValueId output : graph_.outputs)
            if (options_.focusNode == noId || (sourceItems_[output] >= 0 && !options_.focusesUpstream))
                addEdge(output, addItem(factory_.makeTerminalItem(output, NodeItem::Kind::Terminal)));
        for (const Diagnostic& diagnostic : document_.getPlan()->getDiagnostics())
            if (const NodeId node = findEnclosingNode(model_, diagnostic.node, options_.graph);
                node != noId && sceneData_.itemByNode[node] >= 0)
                sceneData_.items[sceneData_.itemByNode[node]].hasDiagnostic = true;
        return std::move(sceneData_);
    }

private:
    void findDrawnNodes() {
        const std::vector<bool> isReachable =
            options_.focusNode == noId ? std::vector(model_.nodes.size(), true)
                                       : findReachableNodes(model_, options_.focusNode, options_.focusesUpstream);
        // Do not hide static nodes if the graph has no other nodes.
        const auto isStatic = [&](NodeId id) { return moduleTree_.isStatic(id); };
        const bool hidesStaticNodes = options_.style.hidesConstants && !std::ranges::all_of(graph_.nodes, isStatic);
        for (const NodeId id : graph_.nodes)
            isDrawn_[id] =
                isReachable[id] && moduleTree_.getModuleIndex(id) >= 0 && !(hidesStaticNodes && isStatic(id));
        const auto forceDrawn = [&](NodeId id) {
            if (id != noId && isReachable[id] && moduleTree_.getModuleIndex(id) >= 0) isDrawn_[id] = true;
        };
        forceDrawn(options_.focusNode);
        forceDrawn(options_.revealedNode);
        for (const ValueId output : graph_.outputs) forceDrawn(model_.values[output].producer);
        for (const Diagnostic& diagnostic : document_.getPlan()->getDiagnostics()) forceDrawn(diagnostic.node);
        for (const NodeId id : graph_.nodes)
            for (int moduleIndex = moduleTree_.getModuleIndex(id);
                 isDrawn_[id] && moduleIndex >= 0 && !hasDrawnNodes_[moduleIndex];
                 moduleIndex = moduleTree_.getModules()[moduleIndex].parent)
                hasDrawnNodes_[moduleIndex] = true;
    }

    bool isFolded(ValueId id) const {
        const Value& value = model_.values[id];
        return value.weight || (value.producer != noId && value.graph == options_.graph && !isDrawn_[value.producer] &&
                                moduleTree_.isStatic(value.producer));
    }

    int addItem(NodeItem item) {
        sceneData_.items.push_back(std::move(item));
        return static_cast<int>(sceneData_.items.size()) - 1;
    }

    /// Adds items for the graph's inputs and for the outer-scope values that a subgraph reads.
    void addInputItems() {
        std::vector<ValueId> usedValues = graph_.outputs;
        if (options_.focusNode != noId) usedValues.clear();
        for (const NodeId id : graph_.nodes)
            if (isDrawn_[id]) std::ranges::copy(model_.nodes[id].getDependencies(), std::back_inserter(usedValues));
        for (const ValueId input : graph_.inputs) {
            const bool isUsed = (options_.focusNode == noId && options_.graph == mainGraph) ||
                                std::ranges::count(usedValues, input) > 0;
            if (isUsed && !isFolded(input))
                sourceItems_[input] = addItem(factory_.makeTerminalItem(input, NodeItem::Kind::Terminal));
        }
        for (const ValueId value : usedValues)
            if (model_.values[value].graph != options_.graph && sourceItems_[value] < 0 && !isFolded(value))
                sourceItems_[value] = addItem(factory_.makeTerminalItem(value, NodeItem::Kind::OuterValue));
    }

    /// `collapsedItem` is the item of the collapsed module that contains the members, or -1.
    void addMembers(int module, int collapsedItem) {
        for (const ModuleMember& member : moduleTree_.getModules()[module].members) {
            if (member.module < 0) {
                addNode(member.node, collapsedItem);
            } else if (collapsedItem >= 0 || !options_.style.groupsByModule) {
                addMembers(member.module, collapsedItem);
            } else if (hasDrawnNodes_[member.module]) {
                const bool isExpanded = options_.expandedModules && options_.expandedModules->contains(
                                                                        moduleTree_.getModules()[member.module].path);
                const int item = sceneData_.itemByModule[member.module] =
                    addItem(factory_.makeModuleItem(moduleTree_, member.module, isExpanded));
                addMembers(member.module, isExpanded ? -1 : item);
            }
        }
    }

    void addNode(NodeId id, int collapsedItem) {
        sceneData_.itemByNode[id] = collapsedItem;
        if (!isDrawn_[id]) return;
        if (collapsedItem < 0)
            sceneData_.itemByNode[id] =
                addItem(factory_.makeNodeItem(id, [&](ValueId value) { return isFolded(value); }));
        for (const ValueId output : model_.nodes[id].outputs)
            if (output != noId) sourceItems_[output] = sceneData_.itemByNode[id];
    }

    void addEdge(ValueId value, int target) {
        const int source = sourceItems_[value];
        if (source < 0 || source >= target) return;
        sceneData_.edges.push_back({source, target, value});
        // Selecting a collapsed module shows its output.
        if (sceneData_.items[source].isModule()) sceneData_.items[source].target.value = value;
    }

    const Document& document_;
    const Model& model_;
    const Graph& graph_;
    const ModuleTree& moduleTree_;
    const SceneOptions& options_;
    NodeItemFactory factory_;
    std::vector<bool> isDrawn_;
    /// Whether a module has any node that is drawn.
    std::vector<bool> hasDrawnNodes_;
    /// Indexed by ValueId.
    std::vector<int> sourceItems_;
    SceneData sceneData_;
};

}  // namespace

SceneData buildItems(const Document& document, const ModuleTree& moduleTree, const SceneOptions& options,
                     const TextMetrics& metrics) {
    return ItemBuilder(document, moduleTree, options, metrics).build();
}

}  // namespace opscope::views
