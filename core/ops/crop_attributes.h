#pragma once

#include "core/ops/attributes.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::ops {

/// The region of an NCHW tensor that the experimental operator Crop outputs. `axis` is 2 or 3.
class CropAttributes {
public:
    explicit CropAttributes(Attributes& attributes)
        : border_(attributes.getInts("border")), lengths_(attributes.getInts("scale")) {
        if (border_.size() != 4 || std::ranges::min(border_) < 0)
            fail("border is {}, but must be four non-negative numbers: left, top, right, bottom", toString(border_));
        if (!lengths_.empty() && lengths_.size() != 2)
            fail("scale is {}, but must be a height and a width", toString(lengths_));
        // Without `scale`, computeLength subtracts both borders of an axis.
        if (lengths_.empty()) {
            checkedAdd(border_[0], border_[2], "the sum of the left and right borders");
            checkedAdd(border_[1], border_[3], "the sum of the top and bottom borders");
        }
    }

    Index getStart(Index axis) const { return border_[3 - axis]; }

    /// `Length` is an integer or a symbolic dimension.
    template <typename Length>
    Length computeLength(Index axis, const Length& inputLength) const {
        return lengths_.empty() ? inputLength - getStart(axis) - border_[5 - axis] : Length(lengths_[axis - 2]);
    }

private:
    std::vector<Index> border_;
    std::vector<Index> lengths_;
};

}  // namespace opscope::ops
