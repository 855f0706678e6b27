#include "core/layout/layout.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/layout/layers.h"

namespace opscope::layout {
namespace {

// An edge's port is shifted by this fraction of the distance to its other end, so that edges do not overlap.
constexpr double portOffsetFactor = 0.2;
constexpr double portMargin = 8;

struct LayerExtent {
    double top = 0;
    double bottom = 0;
};

std::vector<LayerExtent> computeLayerExtents(const Graph& graph, const Layers& layers) {
    std::vector<double> heights(layers.layerCount);
    std::vector<double> gaps(layers.layerCount);
    for (std::size_t box = 0; box < graph.boxes.size(); ++box) {
        const int layer = layers.items[box].topLayer;
        heights[layer] = std::max(heights[layer], graph.boxes[box].height);
        gaps[layer] = std::max(gaps[layer], graph.gaps.empty() ? layerGap : graph.gaps[box]);
    }
    if (graph.exitCount > 0 && layers.layerCount > 1) gaps[layers.layerCount - 2] = 0;
    std::vector<LayerExtent> layerExtents;
    for (std::size_t layer = 0; layer < heights.size(); ++layer) {
        const double top = layer == 0 ? 0 : layerExtents.back().bottom + std::max(gaps[layer - 1], exitGap);
        layerExtents.push_back({top, top + heights[layer]});
    }
    return layerExtents;
}

double computePortX(const Item& item, double center, double neighborCenter) {
    const double maxOffset = std::max(item.width / 2 - portMargin, 0.0);
    return center + std::clamp((neighborCenter - center) * portOffsetFactor, -maxOffset, maxOffset);
}

}  // namespace

double EdgeSegment::interpolateX(double y) const {
    const double fraction = std::clamp((y - bendTop) / (bendBottom - bendTop), 0.0, 1.0);
    return start.x + (end.x - start.x) * fraction * fraction * (3 - 2 * fraction);
}

Layout computeLayout(const Graph& graph) {
    if (graph.boxes.empty()) return {};
    const Layers layers = buildLayers(graph, rankBoxes(graph));
    std::vector<double> centers = assignXCoordinates(layers, orderLayers(layers));
    const std::vector<LayerExtent> layerExtents = computeLayerExtents(graph, layers);

    double left = std::numeric_limits<double>::max();
    for (std::size_t item = 0; item < centers.size(); ++item)
        left = std::min(left, centers[item] - layers.items[item].width / 2);
    Layout layout{.size = {0, layerExtents.back().bottom}};
    for (std::size_t item = 0; item < centers.size(); ++item) {
        centers[item] -= left;
        layout.size.width = std::max(layout.size.width, centers[item] + layers.items[item].width / 2);
    }

    const int boxCount = static_cast<int>(graph.boxes.size());
    for (int box = 0; box < boxCount; ++box) {
        const LayerExtent& extent = layerExtents[layers.items[box].topLayer];
        const Size& size = graph.boxes[box];
        layout.corners.push_back(
            {centers[box] - size.width / 2, std::floor((extent.top + extent.bottom - size.height) / 2)});
    }
    for (const auto& [hyperedge, upper, lower] : layers.edges) {
        const Item& upperItem = layers.items[upper];
        const Item& lowerItem = layers.items[lower];
        const bool leavesBox = upper < boxCount;
        const bool entersBox = lower < boxCount;
        layout.edgeSegments.push_back({
            .hyperedge = hyperedge,
            .start = {computePortX(upperItem, centers[upper], centers[lower]),
                      leavesBox ? layout.corners[upper].y + graph.boxes[upper].height
                                : layerExtents[upperItem.bottomLayer].bottom},
            .bendTop = layerExtents[upperItem.bottomLayer].bottom,
            .bendBottom = layerExtents[lowerItem.topLayer].top,
            .end = {computePortX(lowerItem, centers[lower], centers[upper]),
                    entersBox ? layout.corners[lower].y : layerExtents[lowerItem.bottomLayer].bottom},
            .startsAtSource = leavesBox,
            .target = entersBox ? lower : -1,
        });
    }
    return layout;
}

}  // namespace opscope::layout
