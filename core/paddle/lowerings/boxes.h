#pragma once

#include "core/paddle/lowering_context.h"

namespace opscope::paddle {

/// Boxes as two corners, each with a last axis for x and y. `pixelOffset` is 1 for pixel coordinates, where both ends
/// of a side are inclusive.
struct Boxes {
    Term minCorner;
    Term maxCorner;

    /// The last axis of `corners` is x1, y1, x2, y2.
    static Boxes fromCorners(Term corners) { return {slice(corners, -1, 0, 2), slice(corners, -1, 2, 4)}; }
    static Boxes fromCenters(Term centers, Term sizes, double pixelOffset = 0) {
        return {centers - sizes * 0.5, centers + sizes * 0.5 - pixelOffset};
    }

    Term getCorners() const { return concat({minCorner, maxCorner}, -1); }
    Term getSizes(double pixelOffset) const { return maxCorner - minCorner + pixelOffset; }
    Term getCenters(double pixelOffset) const { return minCorner + getSizes(pixelOffset) * 0.5; }
};

/// Returns `priors` shifted and scaled by `deltas`, whose scale factors are logarithms.
inline Boxes decodeBoxes(const Boxes& priors, Term deltas, double pixelOffset, std::optional<double> maxLogScale = {}) {
    const auto [shifts, logScales] = Boxes::fromCorners(deltas);
    const Term sizes = priors.getSizes(pixelOffset);
    return Boxes::fromCenters(shifts * sizes + priors.getCenters(pixelOffset),
                              exp(maxLogScale ? minimum(logScales, *maxLogScale) : logScales) * sizes, pixelOffset);
}

/// Converts the last axis of `sizes` from [height, width] to [width, height].
inline Term toWidthHeight(Term sizes) {
    return slice(sizes, -1, 1, axisStart, -1);
}

}  // namespace opscope::paddle
