#include <nlohmann/json.hpp>

#include "core/report/comparison_text.h"

namespace opscope {
namespace {

using Json = nlohmann::ordered_json;

/// An infinite metric is serialized as null.
Json toDifferenceJson(const Difference& difference) {
    if (!difference.isComparable) return {{"comparable", false}};
    const auto toVector = [](const Shape& coordinates) { return std::vector(coordinates.begin(), coordinates.end()); };
    return {{"comparable", true},
            {"error", difference.getError()},
            {"max_abs", difference.maxAbsolute},
            {"max_abs_at", toVector(difference.maxAbsoluteCoordinates)},
            {"max_rel", difference.maxRelative},
            {"max_rel_at", toVector(difference.maxRelativeCoordinates)},
            {"cosine", difference.cosine},
            {"snr_db", difference.getSnrDecibels()},
            {"mismatches", difference.mismatchCount},
            {"elements", difference.elementCount},
            {"nan", difference.nanMismatchCount},
            {"inf", difference.infinityMismatchCount}};
}

Json toNodeNamesJson(const Model& model, const std::vector<NodeId>& nodes) {
    Json names = Json::array();
    for (const NodeId id : nodes) names.push_back(model.getNodeName(id));
    return names;
}

Json toStringOrNull(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

}  // namespace

Json toJson(const Comparison& comparison) {
    const Model& first = comparison.runs[0].getModel();
    const Model& second = comparison.runs[1].getModel();
    Json root{{"equal", comparison.isEqual},
              {"verdict", formatVerdict(comparison)},
              {"a", describeRun(comparison, 0)},
              {"b", describeRun(comparison, 1)},
              {"notes", comparison.notes}};
    for (const char* key : {"culprits", "layers", "ranges", "inputs", "pairs"}) root[key] = Json::array();
    for (const Culprit& culprit : comparison.culprits)
        root["culprits"].push_back({{"a", toNodeNamesJson(first, culprit.nodes[0])},
                                    {"b", toNodeNamesJson(second, culprit.nodes[1])},
                                    {"cause", toStringOrNull(culprit.cause)},
                                    {"proved", culprit.isConfirmed},
                                    {"pair", culprit.pairIndex}});
    for (const Layer& layer : comparison.layers)
        root["layers"].push_back({{"name", layer.name},
                                  {"effect", layer.effect},
                                  {"outlier", toStringOrNull(layer.outlier)},
                                  {"pair", layer.pairIndex}});
    for (const RangeFinding& finding : comparison.ranges)
        root["ranges"].push_back({{"name", finding.name},
                                  {"constant", finding.isConstant},
                                  {"peak", finding.peak},
                                  {"finding", finding.text}});
    for (const InputSource& source : comparison.inputs.sources)
        root["inputs"].push_back({{"name", first.values[source.input].name},
                                  {"type", describe(comparison.inputs.feeds.at(source.input))},
                                  {"generated", source.isGenerated},
                                  {"origin", source.origin}});
    for (const TensorPair& pair : comparison.pairs)
        root["pairs"].push_back({{"a", first.values[pair.values[0]].name},
                                 {"b", second.values[pair.values[1]].name},
                                 {"output", pair.isOutput},
                                 {"accumulated", toDifferenceJson(pair.accumulated)},
                                 {"own", pair.local ? toDifferenceJson(*pair.local) : Json()}});
    root["keep_in_fp32"] =
        toNodeNamesJson(comparison.runs[comparison.referenceIndex].getModel(), comparison.getNodesToKeepInFloat32());
    root["run_ms"] = {{"a", comparison.runs[0].trace.getTotalMilliseconds()},
                      {"b", comparison.runs[1].trace.getTotalMilliseconds()}};
    root["command"] = toStringOrNull(formatRepeatCommand(comparison));
    return root;
}

Json toJson(const StructureComparison& comparison) {
    Json culprits = Json::array();
    const Table table = makeChangeTable(comparison);
    for (std::size_t index = 0; index < table.rows.size(); ++index) {
        const auto toNameArray = [](const std::string& name) {
            return name.empty() ? Json::array() : Json::array({name});
        };
        const std::string& details = table.rows[index].back().text;
        culprits.push_back({{"a", toNameArray(comparison.changes[index].firstName)},
                            {"b", toNameArray(comparison.changes[index].secondName)},
                            {"cause", details.empty() ? table.rows[index][0].text : details},
                            {"change", table.rows[index][0].text}});
    }
    return {{"equal", comparison.changes.empty()},
            {"verdict", formatVerdict(comparison)},
            {"culprits", culprits},
            {"same", comparison.unchangedCount}};
}

}  // namespace opscope
