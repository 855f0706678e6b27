#pragma once

#include <QRectF>
#include <vector>

namespace opscope::views {

/// Finds the rectangles that intersect an area. Rectangles are grouped by position along the flow direction, so one
/// bounds test rejects a distant group.
class SpatialIndex {
public:
    SpatialIndex() = default;
    /// Every element of `rectangles` must have a nonzero width and height.
    SpatialIndex(std::vector<QRectF> rectangles, bool isHorizontal);

    /// Returns indices into the constructor's `rectangles`.
    std::vector<int> findIntersecting(const QRectF& area) const;

private:
    static constexpr std::size_t groupSize = 64;

    std::vector<QRectF> rectangles_;
    std::vector<int> sortedIndices_;
    std::vector<QRectF> groupBounds_;
};

}  // namespace opscope::views
