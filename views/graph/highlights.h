#pragma once

#include "core/analysis/search.h"
#include "views/graph/color_overlay.h"
#include "views/graph/scene.h"

namespace opscope::views {

using Hits = std::shared_ptr<const std::vector<SearchHit>>;

/// The highlighting that the selection, a search and a run add to a scene. Items are identified by index.
struct Highlights {
    enum class Role : std::uint8_t { None, Selected, Producer, Consumer };

    Highlights() = default;
    /// The pointers may be null.
    Highlights(const Scene& scene, const Selection& selection, const Hits& hits, RunResultPtr lastRun,
               ColorOverlayPtr colorOverlay = nullptr, const std::vector<NodeId>& breakpoints = {});

    Role getItemRole(int item) const { return itemRoles.empty() ? Role::None : itemRoles[item]; }
    Role getValueRole(ValueId value) const;
    bool isHit(int item) const { return !hitItems.empty() && hitItems[item]; }
    /// Returns the time in milliseconds, or a negative value if no node of `item` has executed.
    double getTime(int item) const { return times.empty() ? -1 : times[item]; }
    /// Returns whether an unfinished run has not yet executed `item`.
    bool isPending(int item) const { return !pendingItems.empty() && pendingItems[item]; }
    /// Returns NaN if `item` has no overlay value.
    double getOverlayValue(int item) const { return overlayValues.empty() ? std::nan("") : overlayValues[item]; }

    RunResultPtr run;
    ColorOverlayPtr overlay;
    int nextItem = -1;
    int selectedItem = -1;
    int failedItem = -1;
    std::vector<Role> itemRoles;
    std::map<ValueId, Role> valueRoles;
    std::vector<bool> hitItems;
    std::vector<float> times;
    std::vector<double> overlayValues;
    std::vector<bool> pendingItems;
    std::set<int> breakpointItems;

private:
    void addRun(const Scene& scene);
    void addOverlay(const Scene& scene);
};

}  // namespace opscope::views
