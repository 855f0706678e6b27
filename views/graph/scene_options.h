#pragma once

#include <optional>
#include <set>
#include <string>

#include "core/analysis/costs.h"

namespace opscope::views {

/// Display preferences that apply to every graph.
struct SceneStyle {
    bool groupsByModule = true;
    /// Also hides shape arithmetic: every node whose outputs are independent of the input values.
    bool hidesConstants = true;
    bool isHorizontal = false;
    bool showsWeights = true;
    bool showsAttributes = false;
    /// Shows node names instead of operator types.
    bool showsNames = false;
    bool reservesTimeWidth = true;

    bool operator==(const SceneStyle&) const = default;
};

/// Selects the part of a model to draw.
struct SceneOptions {
    SceneStyle style;
    GraphId graph = 0;
    /// Module paths. If unset, the default overview is shown.
    std::optional<std::set<std::string>> expandedModules;
    /// A node that is always drawn, with its enclosing modules expanded.
    NodeId revealedNode = noId;
    /// If set, only this node and its upstream or downstream nodes are drawn.
    NodeId focusNode = noId;
    bool focusesUpstream = false;
    /// A run's costs, indexed by NodeId. If null, the document's costs are used, which assume default input shapes.
    std::shared_ptr<const std::vector<Cost>> costs;
};

}  // namespace opscope::views
