#pragma once

#include "core/graph/model.h"

namespace opscope {

class WeightRecord;

/// Returns the initializers of every graph, or a Paddle model's stored weights, and the Constant nodes with several
/// float or byte elements, which some exporters use instead. A duplicate name gets the suffix "#2", "#3" and so on.
std::vector<NamedWeight> collectWeights(const Model& model, bool convertsToFloat16);

/// Throws if `weights` has a name that `model` lacks, or lacks an initializer with several float or byte elements.
void replaceWeights(Model& model, const WeightRecord& weights);

}  // namespace opscope
