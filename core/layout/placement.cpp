// Brandes-Köpf coordinate assignment. From each of four corners, items are aligned with a median neighbor into vertical
// blocks, and the blocks are compacted toward that corner's side; each item then takes the mean of its two median
// results. Compaction is a longest path over the blocks, which avoids the incorrect class shifts of the original paper.

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <ranges>

#include "core/layout/layers.h"

namespace opscope::layout {
namespace {

/// Returns the root (first item) of each item's block.
std::vector<int> alignBlocks(const Layers& layers, const Ordering& ordering, bool isDown, bool isLeft) {
    std::vector<int> roots(layers.items.size());
    std::iota(roots.begin(), roots.end(), 0);
    const std::vector<LayerPosition>& itemPositions = isDown ? ordering.topPositions : ordering.bottomPositions;
    const std::vector<LayerPosition>& neighborPositions = isDown ? ordering.bottomPositions : ordering.topPositions;
    const auto getPosition = [&](int item) {
        return isLeft ? neighborPositions[item].position : -neighborPositions[item].position;
    };

    // Prefer aligning boxes with boxes and segments with segments, so a path of nodes stays straight next to a trunk.
    std::vector<bool> hasSameKindAbove(roots.size());
    std::vector<bool> hasSameKindBelow(roots.size());
    const auto areSameKind = [&](int a, int b) { return (layers.items[a].width > 0) == (layers.items[b].width > 0); };
    for (const LayerEdge& edge : layers.edges)
        if (areSameKind(edge.upper, edge.lower)) hasSameKindBelow[edge.upper] = hasSameKindAbove[edge.lower] = true;
    const auto isBranchEdge = [&](int upper, int lower) {
        return !areSameKind(upper, lower) && (hasSameKindBelow[upper] || hasSameKindAbove[lower]);
    };

    for (int step = 0; step < layers.layerCount; ++step) {
        std::vector<int> row =
            isDown ? ordering.startingItems[step] : ordering.endingItems[layers.layerCount - 1 - step];
        if (!isLeft) std::ranges::reverse(row);
        int lastAlignedPosition = std::numeric_limits<int>::min();
        for (const int item : row) {
            std::vector<int> adjacent = isDown ? layers.items[item].above : layers.items[item].below;
            std::erase_if(adjacent, [&](int neighbor) {
                return isDown ? isBranchEdge(neighbor, item) : isBranchEdge(item, neighbor);
            });
            if (adjacent.empty()) continue;
            std::ranges::sort(adjacent, {}, getPosition);
            for (const int median : {adjacent[(adjacent.size() - 1) / 2], adjacent[adjacent.size() / 2]}) {
                const bool crossesSegment =
                    neighborPositions[median].segmentsToLeft != itemPositions[item].segmentsToLeft;
                if (crossesSegment || getPosition(median) <= lastAlignedPosition) continue;
                roots[item] = roots[median];
                lastAlignedPosition = getPosition(median);
                break;
            }
        }
    }
    return roots;
}

double computeSeparation(const Item& left, const Item& right) {
    const bool areBothSegments = left.width == 0 && right.width == 0;
    return (left.width + right.width) / 2 + (areBothSegments ? boxGap / 2 : boxGap);
}

std::vector<double> compactBlocks(const Layers& layers, const Ordering& ordering, const std::vector<int>& roots,
                                  bool isLeft) {
    const std::size_t itemCount = roots.size();
    std::vector<std::vector<std::pair<int, double>>> constraints(itemCount);
    std::vector<int> inDegrees(itemCount);
    for (auto [predecessor, successor] : ordering.neighbors) {
        if (!isLeft) std::swap(predecessor, successor);
        constraints[roots[predecessor]].emplace_back(
            roots[successor], computeSeparation(layers.items[predecessor], layers.items[successor]));
        ++inDegrees[roots[successor]];
    }

    std::vector<int> order;
    for (int item = 0; item < static_cast<int>(itemCount); ++item)
        if (roots[item] == item && inDegrees[item] == 0) order.push_back(item);
    std::vector<double> offsets(itemCount);
    for (std::size_t orderIndex = 0; orderIndex < order.size(); ++orderIndex) {
        for (const auto& [successor, distance] : constraints[order[orderIndex]]) {
            offsets[successor] = std::max(offsets[successor], offsets[order[orderIndex]] + distance);
            if (--inDegrees[successor] == 0) order.push_back(successor);
        }
    }
    // Close the gaps by moving each block toward its nearest successor.
    for (const int block : order | std::views::reverse) {
        if (constraints[block].empty()) continue;
        offsets[block] = std::numeric_limits<double>::max();
        for (const auto& [successor, distance] : constraints[block])
            offsets[block] = std::min(offsets[block], offsets[successor] - distance);
    }

    std::vector<double> centers(itemCount);
    for (std::size_t item = 0; item < itemCount; ++item)
        centers[item] = isLeft ? offsets[roots[item]] : -offsets[roots[item]];
    return centers;
}

}  // namespace

std::vector<double> assignXCoordinates(const Layers& layers, const Ordering& ordering) {
    constexpr int cornerCount = 4;
    const auto isLeft = [](int corner) { return corner % 2 == 0; };
    std::array<std::vector<double>, cornerCount> placements;
    std::array<std::ranges::minmax_result<double>, cornerCount> extents{};
    for (int corner = 0; corner < cornerCount; ++corner) {
        const std::vector<int> roots = alignBlocks(layers, ordering, corner < 2, isLeft(corner));
        placements[corner] = compactBlocks(layers, ordering, roots, isLeft(corner));
        extents[corner] = std::ranges::minmax(placements[corner]);
    }
    const auto narrowest = std::ranges::min(extents, {}, [](const auto& extent) { return extent.max - extent.min; });

    std::vector<double> centers(layers.items.size());
    for (std::size_t item = 0; item < centers.size(); ++item) {
        std::array<double, cornerCount> candidates{};
        for (int corner = 0; corner < cornerCount; ++corner)
            candidates[corner] = placements[corner][item] + (isLeft(corner) ? narrowest.min - extents[corner].min
                                                                            : narrowest.max - extents[corner].max);
        std::ranges::sort(candidates);
        centers[item] = (candidates[1] + candidates[2]) / 2;
    }
    return centers;
}

}  // namespace opscope::layout
