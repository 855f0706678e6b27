#pragma once

#include "core/analysis/costs.h"
#include "core/runtime/profile.h"

namespace opscope {

enum class TimeGrouping : std::uint8_t { Node, Operator, Module };

struct TimeRow {
    std::string name;
    /// The node's operator, or the node count for an aggregated row.
    std::string op;
    std::string kernelName;
    /// The row's first node.
    NodeId node = noId;
    ops::Category category = ops::Category::Other;
    double milliseconds = 0;
    double spread = 0;
    double fraction = 0;
    Cost cost;

    /// Returns 0 if the row has no FLOPs.
    double getGigaflopsPerSecond() const { return milliseconds > 0 ? cost.flops / milliseconds / 1e6 : 0; }
};

/// Returns the rows in execution order. A module's row includes its submodules. `costs` is indexed by NodeId.
std::vector<TimeRow> makeTimeRows(const Model& model, const Profile& profile, const std::vector<Cost>& costs,
                                  TimeGrouping grouping);

/// Returns each node's cost for the shapes recorded in `trace`.
std::vector<Cost> computeTraceCosts(const Trace& trace);

std::string toCsv(const std::vector<TimeRow>& rows);
/// Returns JSON in Chrome's trace format, with the nodes' median times as consecutive events.
std::string toChromeTrace(const Model& model, const Profile& profile);

}  // namespace opscope
