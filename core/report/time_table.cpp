#include "core/report/time_table.h"

#include "core/analysis/module_tree.h"
#include "core/graph/graph_queries.h"
#include "core/ops/node_traits.h"
#include "core/shapes/inference.h"
#include "core/support/formatting.h"
#include "core/support/json.h"

namespace opscope {

std::vector<TimeRow> makeTimeRows(const Model& model, const Profile& profile, const std::vector<Cost>& costs,
                                  TimeGrouping grouping) {
    const std::optional<ModuleTree> moduleTree =
        grouping == TimeGrouping::Module ? std::make_optional<ModuleTree>(model, mainGraph, costs) : std::nullopt;
    std::vector<TimeRow> rows;
    std::vector<Index> nodeCounts;
    std::unordered_map<std::string, std::size_t> rowIndices;
    double totalMilliseconds = 0;
    for (const NodeId id : getExecutedNodes(model, profile.times)) {
        const NodeTime& time = profile.times[id];
        totalMilliseconds += time.milliseconds;
        // A node's cost covers one execution and includes its subgraphs, whose nodes have their own rows.
        Cost cost = getVisibleSubgraphs(model, id).empty() ? costs[id] : Cost{};
        cost.flops *= static_cast<double>(time.executionCount);
        const auto addToRow = [&](const std::string& name, bool isAggregate) {
            const std::size_t rowIndex =
                isAggregate ? rowIndices.try_emplace(name, rows.size()).first->second : rows.size();
            if (rowIndex == rows.size())
                rows.push_back({name, model.nodes[id].op,
                                isAggregate       ? ""
                                : time.kernelName ? time.kernelName
                                                  : "plain",
                                id, ops::getCategory(model, model.nodes[id])});
            nodeCounts.resize(rows.size());
            if (isAggregate)
                rows[rowIndex].op =
                    ++nodeCounts[rowIndex] == 1 ? "1 node" : formatText("{} nodes", nodeCounts[rowIndex]);
            rows[rowIndex].milliseconds += time.milliseconds;
            rows[rowIndex].spread += profile.spreads.empty() ? 0 : profile.spreads[id];
            rows[rowIndex].cost += cost;
        };
        if (!moduleTree) {
            addToRow(grouping == TimeGrouping::Node ? model.getNodeName(id) : model.nodes[id].op,
                     grouping == TimeGrouping::Operator);
            continue;
        }
        const int innermost = moduleTree->getModuleIndex(findEnclosingNode(model, id, mainGraph));
        if (innermost <= 0) addToRow("(in no module)", true);
        for (int module = innermost; module > 0; module = moduleTree->getModules()[module].parent)
            addToRow(moduleTree->getModules()[module].path, true);
    }
    for (TimeRow& row : rows) row.fraction = totalMilliseconds > 0 ? row.milliseconds / totalMilliseconds : 0;
    return rows;
}

std::vector<Cost> computeTraceCosts(const Trace& trace) {
    const Model& model = trace.plan->getModel();
    std::map<ValueId, ValueType> knownTypes;
    for (ValueId id = 0; id < std::ssize(model.values); ++id)
        if (ValueType type = trace.getValueType(id); type.dimensions) knownTypes[id] = std::move(type);
    return computeNodeCosts(model, inferTypes(model, knownTypes));
}

std::string toCsv(const std::vector<TimeRow>& rows) {
    std::string text = "name,operator,kernel,ms,spread_ms,share,gflop_per_s,output_bytes\n";
    for (const TimeRow& row : rows)
        text += formatText("{},{},{},{:.6f},{:.6f},{:.4f},{:.2f},{:.0f}\n", formatSpreadsheetCell(row.name),
                           formatSpreadsheetCell(row.op), formatSpreadsheetCell(row.kernelName), row.milliseconds,
                           row.spread, row.fraction, row.getGigaflopsPerSecond(), row.cost.outputBytes);
    return text;
}

std::string toChromeTrace(const Model& model, const Profile& profile) {
    auto events = nlohmann::ordered_json::array();
    double microseconds = 0;
    for (const NodeId id : getExecutedNodes(model, profile.times)) {
        const double duration = profile.times[id].milliseconds * 1000;
        events.push_back({{"name", model.getNodeName(id)},
                          {"cat", model.nodes[id].op},
                          {"ph", "X"},
                          {"ts", microseconds},
                          {"dur", duration},
                          {"pid", 1},
                          {"tid", 1}});
        microseconds += duration;
    }
    const nlohmann::ordered_json trace{{"traceEvents", events}};
    return formatJson(trace);
}

}  // namespace opscope
