#include "core/analysis/module_tree.h"

#include <map>
#include <numeric>
#include <queue>
#include <unordered_map>

#include "core/analysis/scopes.h"
#include "core/analysis/static_nodes.h"
#include "core/graph/graph_queries.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

constexpr Index maxFullyExpandedNodes = 60;
constexpr Index maxOverviewItems = 16;
constexpr Index minUngroupedNodesToCollapse = 8;

/// Indices into a graph's topologically sorted node list.
using Positions = std::vector<int>;

}  // namespace

class ModuleTreeBuilder {
public:
    ModuleTreeBuilder(ModuleTree& tree, const Model& model, const std::vector<Cost>& costs)
        : tree_(tree), model_(model), costs_(costs) {
        std::ranges::copy_if(model.graphs[tree.graph_].nodes, std::back_inserter(nodes_),
                             [&](NodeId id) { return !isConstantNode(model, model.nodes[id]); });
        scopes_ = computeScopes(model, nodes_, tree.isStatic_);
        std::vector<int> positions(model.nodes.size(), -1);
        predecessors_.resize(nodes_.size());
        groupIndices_.assign(nodes_.size(), -1);
        for (int position = 0; position < std::ssize(nodes_); ++position) {
            for (const ValueId input : model.nodes[nodes_[position]].getDependencies())
                if (const NodeId predecessor = model.values[input].producer;
                    predecessor != noId && positions[predecessor] >= 0)
                    predecessors_[position].push_back(positions[predecessor]);
            positions[nodes_[position]] = position;
        }
    }

    void run() {
        Positions allPositions(nodes_.size());
        std::iota(allPositions.begin(), allPositions.end(), 0);
        tree_.modules_.emplace_back();
        populateModule(0, allPositions, 0);
    }

private:
    /// Groups the nodes that have the same scope name at `depth`. Every other node forms its own group.
    std::vector<Positions> groupByScope(const Positions& nodePositions, std::size_t depth) {
        std::vector<Positions> groups;
        std::unordered_map<std::string_view, int> groupsByName;
        for (const int position : nodePositions) {
            const int newGroup = static_cast<int>(groups.size());
            groupIndices_[position] = depth < scopes_[position].size()
                                          ? groupsByName.try_emplace(scopes_[position][depth], newGroup).first->second
                                          : newGroup;
            if (groupIndices_[position] == newGroup) groups.emplace_back();
            groups[groupIndices_[position]].push_back(position);
        }
        return groups;
    }

    /// Kahn's algorithm on the groups. On a cycle between groups, the group with the earliest node emits its ready
    /// nodes.
    std::vector<Positions> partitionTopologically(const Positions& nodePositions, std::size_t depth) {
        std::vector<Positions> groups = groupByScope(nodePositions, depth);
        std::vector<int> inDegrees(groups.size());
        std::unordered_map<int, std::vector<int>> dependentGroups;
        for (const int position : nodePositions) {
            for (const int predecessor : predecessors_[position]) {
                if (groupIndices_[predecessor] < 0 || groupIndices_[predecessor] == groupIndices_[position]) continue;
                ++inDegrees[groupIndices_[position]];
                dependentGroups[predecessor].push_back(groupIndices_[position]);
            }
        }
        std::priority_queue<int, std::vector<int>, std::greater<>> ready;
        for (int group = 0; group < std::ssize(groups); ++group)
            if (inDegrees[group] == 0) ready.push(group);
        std::vector<Positions> partitions;
        for (auto earliest = nodePositions.begin(); earliest != nodePositions.end();) {
            if (groupIndices_[*earliest] < 0) {
                ++earliest;
                continue;
            }
            const int group = ready.empty() ? groupIndices_[*earliest] : ready.top();
            if (!ready.empty()) ready.pop();
            Positions& partition = partitions.emplace_back();
            // The group's nodes are stored in reverse order, so that removing the next one is O(1).
            Positions& remaining = groups[group];
            if (remaining.front() < remaining.back()) std::ranges::reverse(remaining);
            const auto isDone = [&](int predecessor) { return groupIndices_[predecessor] < 0; };
            for (; !remaining.empty() && std::ranges::all_of(predecessors_[remaining.back()], isDone);
                 remaining.pop_back()) {
                partition.push_back(remaining.back());
                groupIndices_[remaining.back()] = -1;
                if (const auto match = dependentGroups.find(remaining.back()); match != dependentGroups.end())
                    for (const int successor : match->second)
                        if (--inDegrees[successor] == 0) ready.push(successor);
            }
        }
        return partitions;
    }

    void addNode(int module, NodeId id, std::string& signature) {
        tree_.nodeModuleIndices_[id] = module;
        Module& parentModule = tree_.modules_[module];
        parentModule.members.push_back({.node = id});
        ++parentModule.nodeCount;
        parentModule.cost += costs_[id];
        if (tree_.isStatic_[id]) return;
        signature += '\n' + model_.nodes[id].op;
        for (const ValueId input : model_.nodes[id].inputs)
            if (input != noId && model_.values[input].weight)
                signature += toString(model_.values[input].weight->getShape());
    }

    Index countNonStaticNodes(const Positions& partition) const {
        return std::ranges::count_if(partition, [&](int position) { return !tree_.isStatic_[nodes_[position]]; });
    }

    /// `populateChild` receives the new module's index.
    void addModule(int module, const std::string& name, std::string& signature, FunctionRef<void(int)> populateChild) {
        const int child = static_cast<int>(tree_.modules_.size());
        tree_.modules_.push_back({.name = name, .path = tree_.modules_[module].path + '/' + name, .parent = module});
        populateChild(child);
        Module& parentModule = tree_.modules_[module];
        parentModule.members.push_back({.module = child});
        parentModule.nodeCount += tree_.modules_[child].nodeCount;
        parentModule.cost += tree_.modules_[child].cost;
        signature += formatText("\n{}", tree_.modules_[child].structureId);
    }

    void finishModule(int module, std::string signature) {
        tree_.modules_[module].structureId =
            structureIds_.try_emplace(std::move(signature), structureIds_.size()).first->second;
        countRepeats(tree_.modules_[module].members);
    }

    void populateModule(int module, const Positions& nodePositions, std::size_t depth) {
        std::string signature;
        std::unordered_map<std::string, int> callCounts;
        Positions ungrouped;
        // Many ungrouped nodes would crowd the top-level modules out of the overview, so they get a module too.
        const auto flushUngrouped = [&](const std::string& name) {
            const auto addUngroupedTo = [&](int parentModule, std::string& moduleSignature) {
                for (const int position : ungrouped) addNode(parentModule, nodes_[position], moduleSignature);
            };
            if (module > 0 || name.empty() || std::ssize(nodePositions) <= maxFullyExpandedNodes ||
                countNonStaticNodes(ungrouped) < minUngroupedNodesToCollapse) {
                addUngroupedTo(module, signature);
            } else {
                addModule(module, name, signature, [&](int child) {
                    std::string moduleSignature;
                    addUngroupedTo(child, moduleSignature);
                    finishModule(child, std::move(moduleSignature));
                });
            }
            ungrouped.clear();
        };
        std::string name;
        for (const Positions& partition : partitionTopologically(nodePositions, depth)) {
            if (countNonStaticNodes(partition) <= 1) {
                ungrouped.insert(ungrouped.end(), partition.begin(), partition.end());
                continue;
            }
            // A module whose only member is another module is merged with it, and their names are joined.
            const Scope& scope = scopes_[partition.front()];
            std::size_t childDepth = depth + 1;
            name = scope[depth];
            const auto sharesNextScope = [&](int position) {
                return childDepth < scopes_[position].size() && scopes_[position][childDepth] == scope[childDepth];
            };
            while (std::ranges::all_of(partition, sharesNextScope)) name += '/' + scope[childDepth++];
            if (const int callNumber = ++callCounts[name]; callNumber > 1) name += formatText(" (part {})", callNumber);
            flushUngrouped(formatText("(before {})", name));
            addModule(module, name, signature, [&](int child) { populateModule(child, partition, childDepth); });
        }
        flushUngrouped(name.empty() ? "" : formatText("(after {})", name));
        finishModule(module, std::move(signature));
    }

    void countRepeats(const std::vector<ModuleMember>& members) {
        std::unordered_map<int, int> counts;
        for (const ModuleMember& member : members)
            if (member.module >= 0)
                tree_.modules_[member.module].repeatNumber = ++counts[tree_.modules_[member.module].structureId];
        for (const ModuleMember& member : members)
            if (member.module >= 0)
                tree_.modules_[member.module].repeatCount = counts[tree_.modules_[member.module].structureId];
    }

    ModuleTree& tree_;
    const Model& model_;
    const std::vector<Cost>& costs_;
    std::vector<NodeId> nodes_;
    // The next three vectors are indexed by position in `nodes_`.
    std::vector<Scope> scopes_;
    std::vector<Positions> predecessors_;
    /// The index among the groups being sorted; -1 for a node that is in none of them or already emitted.
    std::vector<int> groupIndices_;
    std::unordered_map<std::string, int> structureIds_;
};

ModuleTree::ModuleTree(const Model& model, GraphId graph, const std::vector<Cost>& costs)
    : graph_(graph), nodeModuleIndices_(model.nodes.size(), -1), isStatic_(findStaticNodes(model, graph)) {
    ModuleTreeBuilder(*this, model, costs).run();
}

int ModuleTree::findModule(std::string_view path) const {
    const auto match = std::ranges::find(modules_, path, &Module::path);
    return match == modules_.end() ? -1 : static_cast<int>(match - modules_.begin());
}

std::set<std::string> ModuleTree::getAllPaths() const {
    std::set<std::string> paths;
    for (const Module& module : modules_) paths.insert(module.path);
    return paths;
}

std::set<std::string> ModuleTree::computeDefaultExpandedPaths() const {
    Index nonStaticNodeCount = 0;
    for (NodeId id = 0; id < std::ssize(nodeModuleIndices_); ++id)
        nonStaticNodeCount += nodeModuleIndices_[id] >= 0 && !isStatic_[id] ? 1 : 0;
    if (nonStaticNodeCount <= maxFullyExpandedNodes) return getAllPaths();
    std::set<std::string> expandedPaths;
    // Collapsed modules by node count and structure id, since repeated modules are expanded together or not at all.
    std::map<std::pair<Index, int>, std::vector<int>> collapsed{{{0, 0}, {0}}};
    const auto isVisibleItem = [&](const ModuleMember& member) {
        return member.module >= 0 || !isStatic_[member.node];
    };
    for (Index itemCount = 1; !collapsed.empty();) {
        const std::vector<int> repeatedModules = std::move(collapsed.extract(std::prev(collapsed.end())).mapped());
        Index addedItemCount = 0;
        for (const int module : repeatedModules)
            addedItemCount += std::ranges::count_if(modules_[module].members, isVisibleItem) - 1;
        const bool containsMajorityOfNodes =
            repeatedModules.size() == 1 && 10 * modules_[repeatedModules[0]].nodeCount > 8 * modules_[0].nodeCount;
        if (itemCount + addedItemCount > maxOverviewItems && !containsMajorityOfNodes) continue;
        itemCount += addedItemCount;
        for (const int module : repeatedModules) {
            expandedPaths.insert(modules_[module].path);
            std::unordered_map<int, Index> sizes;
            for (const ModuleMember& member : modules_[module].members) {
                if (member.module < 0) continue;
                const Module& childModule = modules_[member.module];
                collapsed[{sizes.try_emplace(childModule.structureId, childModule.nodeCount).first->second,
                           childModule.structureId}]
                    .push_back(member.module);
            }
        }
    }
    return expandedPaths;
}

}  // namespace opscope
