#include "core/layout/layers.h"

#include <algorithm>

namespace opscope::layout {

Layers buildLayers(const Graph& graph, const std::vector<int>& ranks) {
    Layers layers;
    for (std::size_t box = 0; box < graph.boxes.size(); ++box) {
        layers.items.push_back({ranks[box], ranks[box], graph.boxes[box].width});
        layers.layerCount = std::max(layers.layerCount, ranks[box] + 1);
    }
    for (int hyperedge = 0; hyperedge < std::ssize(graph.hyperedges); ++hyperedge) {
        const auto addEdge = [&](int upper, int lower) {
            layers.edges.push_back({hyperedge, upper, lower});
            layers.items[upper].below.push_back(lower);
            layers.items[lower].above.push_back(upper);
            if (const auto port = graph.ports.find({hyperedge, upper}); port != graph.ports.end())
                layers.items[lower].portOffsetAbove += port->second;
            if (const auto port = graph.ports.find({hyperedge, lower}); port != graph.ports.end())
                layers.items[upper].portOffsetBelow += port->second;
        };
        int previousItem = graph.hyperedges[hyperedge].source;
        std::vector<int> targets = graph.hyperedges[hyperedge].targets;
        std::erase_if(targets, [&](int target) { return target <= previousItem; });
        std::ranges::sort(targets, {}, [&](int target) { return std::pair(ranks[target], target); });
        targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
        for (const int target : targets) {
            if (const int previousLayer = layers.items[previousItem].bottomLayer; previousLayer < ranks[target] - 1) {
                layers.items.push_back({previousLayer + 1, ranks[target] - 1});
                const int segment = static_cast<int>(layers.items.size()) - 1;
                addEdge(std::exchange(previousItem, segment), segment);
            }
            addEdge(previousItem, target);
        }
    }
    return layers;
}

}  // namespace opscope::layout
