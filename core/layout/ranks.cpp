#include <algorithm>
#include <limits>

#include "core/layout/layers.h"

namespace opscope::layout {

std::vector<int> rankBoxes(const Graph& graph) {
    const int boxCount = static_cast<int>(graph.boxes.size());
    std::vector<std::vector<int>> successors(boxCount);
    std::vector<int> inDegrees(boxCount);
    for (const Hyperedge& hyperedge : graph.hyperedges) {
        for (const int target : hyperedge.targets) {
            if (target <= hyperedge.source) continue;
            successors[hyperedge.source].push_back(target);
            ++inDegrees[target];
        }
    }

    std::vector<int> ranks(boxCount, graph.entryCount > 0 ? 1 : 0);
    std::fill_n(ranks.begin(), graph.entryCount, 0);
    for (int box = 0; box < boxCount; ++box)
        for (const int successor : successors[box]) ranks[successor] = std::max(ranks[successor], ranks[box] + 1);

    const auto firstExit = ranks.end() - graph.exitCount;
    if (firstExit != ranks.begin()) std::fill(firstExit, ranks.end(), *std::max_element(ranks.begin(), firstExit) + 1);

    // Move side branches down to just above their first consumer, unless that adds more edge length than it saves.
    for (int box = boxCount - 1; box >= graph.entryCount; --box) {
        if (successors[box].empty() || inDegrees[box] > std::ssize(successors[box]) + 1) continue;
        int minSuccessorRank = std::numeric_limits<int>::max();
        for (const int successor : successors[box]) minSuccessorRank = std::min(minSuccessorRank, ranks[successor]);
        ranks[box] = minSuccessorRank - 1;
    }
    return ranks;
}

}  // namespace opscope::layout
