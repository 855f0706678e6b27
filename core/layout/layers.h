#pragma once

#include <utility>

#include "core/layout/layout.h"

// The data structures shared by the layout passes.
namespace opscope::layout {

/// A box, or a vertical segment of a hyperedge's trunk. An item has the same x in all of its layers.
struct Item {
    int topLayer = 0;
    int bottomLayer = 0;
    double width = 0;
    /// The adjacent items in the layer above `topLayer`, and in the layer below `bottomLayer`.
    std::vector<int> above;
    std::vector<int> below;
    /// The sums of the port offsets at which this item's edges attach to the items in `above` and `below`.
    double portOffsetAbove = 0;
    double portOffsetBelow = 0;
};

struct LayerEdge {
    int hyperedge;
    int upper;
    int lower;
};

struct Layers {
    /// The boxes come first, at their indices in `Graph::boxes`.
    std::vector<Item> items;
    std::vector<LayerEdge> edges;
    int layerCount = 0;
};

/// The position of an item within its top or bottom layer.
struct LayerPosition {
    int position = 0;
    /// The number of segments to the item's left that continue through the layer gap at this end.
    int segmentsToLeft = 0;
};

struct Ordering {
    std::vector<LayerPosition> topPositions;
    std::vector<LayerPosition> bottomPositions;
    /// The items that start, and that end, in each layer, from left to right.
    std::vector<std::vector<int>> startingItems;
    std::vector<std::vector<int>> endingItems;
    /// All (left, right) pairs of items that are adjacent in some layer.
    std::vector<std::pair<int, int>> neighbors;
};

std::vector<int> rankBoxes(const Graph& graph);
Layers buildLayers(const Graph& graph, const std::vector<int>& ranks);
Ordering orderLayers(const Layers& layers);
/// Returns the x coordinate of each item's center.
std::vector<double> assignXCoordinates(const Layers& layers, const Ordering& ordering);

}  // namespace opscope::layout
