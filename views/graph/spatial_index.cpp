#include "views/graph/spatial_index.h"

#include <algorithm>
#include <numeric>

namespace opscope::views {

SpatialIndex::SpatialIndex(std::vector<QRectF> rectangles, bool isHorizontal)
    : rectangles_(std::move(rectangles)), sortedIndices_(rectangles_.size()) {
    std::iota(sortedIndices_.begin(), sortedIndices_.end(), 0);
    std::ranges::stable_sort(sortedIndices_, {}, [&](int index) {
        return isHorizontal ? rectangles_[index].left() : rectangles_[index].top();
    });
    for (std::size_t index = 0; index < sortedIndices_.size(); ++index) {
        if (index % groupSize == 0) groupBounds_.emplace_back();
        groupBounds_.back() |= rectangles_[sortedIndices_[index]];
    }
}

std::vector<int> SpatialIndex::findIntersecting(const QRectF& area) const {
    std::vector<int> matches;
    for (std::size_t group = 0; group < groupBounds_.size(); ++group) {
        if (!groupBounds_[group].intersects(area)) continue;
        for (std::size_t index = group * groupSize; index < std::min((group + 1) * groupSize, sortedIndices_.size());
             ++index)
            if (rectangles_[sortedIndices_[index]].intersects(area)) matches.push_back(sortedIndices_[index]);
    }
    return matches;
}

}  // namespace opscope::views
