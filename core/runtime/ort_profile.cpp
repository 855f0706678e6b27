#include "core/runtime/ort_profile.h"

#include "core/io/source_file.h"
#include "core/support/json.h"

namespace opscope {
namespace {

NodeId findProfiledNode(const Model& model, const std::unordered_map<std::string, NodeId>& nodesByName,
                        std::string name, const std::string& op) {
    constexpr std::string_view fusedPrefix = "fused ";
    if (name.starts_with(fusedPrefix)) name.erase(0, fusedPrefix.size());
    // ONNX Runtime names an unnamed node by its operator and index.
    const std::vector<NodeId>& order = model.getMainGraph().nodes;
    if (const std::string indexText = name.starts_with(op + "_") ? name.substr(op.size() + 1) : "";
        !indexText.empty() && !nodesByName.contains(name))
        if (const std::size_t position = std::strtoul(indexText.c_str(), nullptr, 10);
            position < order.size() && model.nodes[order[position]].op == op &&
            model.nodes[order[position]].name.empty())
            return order[position];
    for (std::size_t end = name.size(); end != std::string::npos && end > 0; end = name.find_last_of("_/", end - 1))
        if (const auto match = nodesByName.find(name.substr(0, end)); match != nodesByName.end()) return match->second;
    return noId;
}

}  // namespace

Profile readOrtProfile(const Model& model, const std::filesystem::path& path) {
    std::unordered_map<std::string, NodeId> nodesByName;
    for (NodeId id = 0; id < std::ssize(model.nodes); ++id)
        if (model.nodes[id].loweredFrom == noId) nodesByName.emplace(model.getNodeName(id), id);
    for (const Value& value : model.values)
        if (value.producer != noId) nodesByName.emplace(value.name, model.getVisibleNode(value.producer));

    std::vector<std::vector<NodeTime>> runs;
    std::vector<NodeTime> currentRun(model.nodes.size());
    std::vector<double> wallTimes;
    const std::string text = SourceFile(path).readAll();
    try {
        for (const nlohmann::json& event : parseJson(text)) {
            constexpr std::string_view suffix = "_kernel_time";
            const std::string name = event.at("name");
            const double milliseconds = event.value("dur", 0.0) / 1000;
            if (name == "model_run") {
                runs.push_back(std::exchange(currentRun, std::vector<NodeTime>(model.nodes.size())));
                wallTimes.push_back(milliseconds);
            }
            if (!name.ends_with(suffix)) continue;
            const std::string op = event.at("args").value("op_name", "");
            const NodeId id = findProfiledNode(model, nodesByName, name.substr(0, name.size() - suffix.size()), op);
            if (id != noId)
                currentRun[id] = {currentRun[id].milliseconds + milliseconds, currentRun[id].executionCount + 1,
                                  InternedString(op).getCString()};
        }
    } catch (const std::exception&) {
        fail("\"{}\" is not an ONNX Runtime profile", path.string());
    }
    if (runs.empty() || getExecutedNodes(model, runs[0]).empty())
        fail("\"{}\" contains no timing for any node of this model", path.string());
    const double firstRunMilliseconds = wallTimes[0];
    // Exclude the first run, which includes warm-up.
    if (runs.size() > 1) {
        runs.erase(runs.begin());
        wallTimes.erase(wallTimes.begin());
    }
    Profile profile = computeMedianProfile(runs, wallTimes);
    profile.firstRunMilliseconds = firstRunMilliseconds;
    return profile;
}

}  // namespace opscope
