#pragma once

#include "core/shapes/constraint_solver.h"

namespace opscope {

/// The sizes that dynamic dimensions get where the graph does not constrain them.
struct DefaultSizes {
    Index sequenceLength;
    /// The length of a decoder's key-value cache.
    Index pastLength;
    Index imageSize;
};

/// The first entry is preferred. The others are fallbacks for constraints that shape inference can check but not
/// express symbolically.
std::span<const DefaultSizes> listDefaultSizes();

/// Returns the preferred size of the dynamic dimension `axis` of `input`, based on its name and position. `hasCache` is
/// whether any input of the model is a key-value cache.
shapes::SolverVariable chooseDefaultSize(const Model& model, const Value& input, std::size_t axis,
                                         const DefaultSizes& defaults, bool hasCache);

}  // namespace opscope
