#pragma once

#include <set>

#include "core/analysis/costs.h"

namespace opscope {

/// A node, or a module by its index in the ModuleTree.
struct ModuleMember {
    NodeId node = noId;
    int module = -1;
};

struct Module {
    std::string name;
    /// The module names from the root to this module; unique, and stable across reloads of the model.
    std::string path;
    int parent = -1;
    /// In topological order.
    std::vector<ModuleMember> members;
    /// Totals that include nested modules.
    Index nodeCount = 0;
    Cost cost;
    /// Equal for modules with the same operators and weight shapes in the same order.
    int structureId = 0;
    /// The number of the parent's child modules with this `structureId`, and this module's 1-based number among them.
    int repeatCount = 1;
    int repeatNumber = 1;
};

/// The nodes of one graph, grouped into modules. No path leaves a module and re-enters it, so any module can be drawn
/// as one box: a module that is called twice becomes two. Constant nodes belong to no module.
class ModuleTree {
public:
    /// `costs` is indexed by NodeId.
    ModuleTree(const Model& model, GraphId graph, const std::vector<Cost>& costs);

    GraphId getGraph() const { return graph_; }
    /// Module 0 is the graph itself, and each module precedes its descendants.
    const std::vector<Module>& getModules() const { return modules_; }
    /// Returns the index of the innermost module that contains `node`; -1 if there is none.
    int getModuleIndex(NodeId node) const { return nodeModuleIndices_[node]; }
    /// Returns the index of the module at `path`; -1 if there is none.
    int findModule(std::string_view path) const;
    /// See `findStaticNodes`.
    bool isStatic(NodeId node) const { return isStatic_[node]; }

    /// Returns the modules to expand initially: all of them for a small graph, else as many as fit on a screen.
    std::set<std::string> computeDefaultExpandedPaths() const;
    std::set<std::string> getAllPaths() const;

private:
    friend class ModuleTreeBuilder;

    GraphId graph_;
    std::vector<Module> modules_;
    std::vector<int> nodeModuleIndices_;
    std::vector<bool> isStatic_;
};

}  // namespace opscope
