// Crossing reduction by barycenter sweeps. From one layer to the next, the segments that continue keep their order, so
// they never cross each other; the items that start are merged in by the mean position of their neighbors.

#include <algorithm>

#include "core/layout/layers.h"

namespace opscope::layout {
namespace {

constexpr int iterationCount = 2;

class CrossingMinimizer {
public:
    explicit CrossingMinimizer(const Layers& layers)
        : items_(layers.items),
          positions_(items_.size()),
          relativePositions_(items_.size(), 1),
          sortKeys_(items_.size()) {
        ordering_.topPositions.resize(items_.size());
        ordering_.bottomPositions.resize(items_.size());
        ordering_.startingItems.resize(layers.layerCount);
        ordering_.endingItems.resize(layers.layerCount);
        for (int item = 0; item < std::ssize(items_); ++item) {
            ordering_.startingItems[items_[item].topLayer].push_back(item);
            ordering_.endingItems[items_[item].bottomLayer].push_back(item);
        }
    }

    /// Each sweep leaves a complete, consistent ordering.
    void runPass(bool isDown) {
        ordering_.neighbors.clear();
        const int layerCount = static_cast<int>(ordering_.startingItems.size());
        std::vector<int> row;
        for (int step = 0; step < layerCount; ++step) {
            const int layer = isDown ? step : layerCount - 1 - step;
            row = computeNextRow(row, layer, isDown);
            storeRowOrder(row, layer);
        }
    }

    Ordering takeOrdering() { return std::move(ordering_); }

private:
    std::vector<int> computeNextRow(const std::vector<int>& previous, int layer, bool isDown) {
        std::vector<int> passing;
        for (const int item : previous) {
            if (items_[item].topLayer > layer || items_[item].bottomLayer < layer) continue;
            sortKeys_[item] = positions_[item];
            passing.push_back(item);
        }
        std::vector<int> entering = isDown ? ordering_.startingItems[layer] : ordering_.endingItems[layer];
        for (const int item : entering) {
            const std::vector<int>& adjacent = isDown ? items_[item].above : items_[item].below;
            double sum = isDown ? items_[item].portOffsetAbove : items_[item].portOffsetBelow;
            for (const int neighbor : adjacent) sum += positions_[neighbor];
            // An item without neighbors keeps its relative position from the previous sweep.
            sortKeys_[item] = adjacent.empty() ? relativePositions_[item] * static_cast<double>(previous.size()) - 0.5
                                               : sum / static_cast<double>(adjacent.size());
        }
        const auto getSortKey = [&](int item) { return sortKeys_[item]; };
        std::ranges::stable_sort(entering, {}, getSortKey);
        std::vector<int> row;
        std::ranges::merge(passing, entering, std::back_inserter(row), {}, getSortKey, getSortKey);
        return row;
    }

    void storeRowOrder(const std::vector<int>& row, int layer) {
        ordering_.startingItems[layer].clear();
        ordering_.endingItems[layer].clear();
        int passingAbove = 0;
        int passingBelow = 0;
        for (int position = 0; position < std::ssize(row); ++position) {
            const int item = row[position];
            positions_[item] = position;
            relativePositions_[item] = (position + 0.5) / static_cast<double>(row.size());
            if (items_[item].topLayer == layer) {
                ordering_.topPositions[item] = {position, passingAbove};
                ordering_.startingItems[layer].push_back(item);
            } else {
                ++passingAbove;
            }
            if (items_[item].bottomLayer == layer) {
                ordering_.bottomPositions[item] = {position, passingBelow};
                ordering_.endingItems[layer].push_back(item);
            } else {
                ++passingBelow;
            }
            // Two segments that both continue through this layer were already recorded, or are separated transitively.
            if (position > 0 && (isEndpointLayer(item, layer) || isEndpointLayer(row[position - 1], layer)))
                ordering_.neighbors.emplace_back(row[position - 1], item);
        }
    }

    bool isEndpointLayer(int item, int layer) const {
        return items_[item].topLayer == layer || items_[item].bottomLayer == layer;
    }

    const std::vector<Item>& items_;
    Ordering ordering_;
    std::vector<int> positions_;
    std::vector<double> relativePositions_;
    std::vector<double> sortKeys_;
};

}  // namespace

Ordering orderLayers(const Layers& layers) {
    CrossingMinimizer minimizer(layers);
    for (int iteration = 0; iteration < iterationCount; ++iteration) {
        minimizer.runPass(true);
        minimizer.runPass(false);
    }
    minimizer.runPass(true);
    return minimizer.takeOrdering();
}

}  // namespace opscope::layout
