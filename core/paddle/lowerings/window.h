#pragma once

#include "core/paddle/lowering_context.h"

namespace opscope::paddle {

/// The strides and padding of a convolution or a pooling, over a tensor in the order [N, C, ...].
struct SpatialWindow {
    SpatialWindow(LoweringContext& context, Term input, std::vector<Index> kernelSizes);

    /// Returns the begin and end padding of the spatial `axis`. With `isSamePadding`, both depend on the input size.
    std::pair<Term, Term> getPadding(Index axis) const;

    Term x;
    std::vector<Index> kernel;
    std::vector<Index> strides;
    std::vector<Index> dilations;
    /// The begin padding of each axis, then the end padding of each axis.
    std::vector<Index> pads;
    bool isSamePadding = false;
};

/// Returns the concatenated values of `terms`, or nullopt unless all are constant.
std::optional<std::vector<Index>> findConstantIntegers(const Terms& terms);

}  // namespace opscope::paddle
