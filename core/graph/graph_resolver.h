#pragma once

#include "core/graph/model.h"

namespace opscope {

/// Converts a number, a string or a list of either to a weight. Returns null for other attribute types.
WeightPtr toConstantWeight(const AttributeValue& attribute);

/// Completes a model whose nodes have their inputs and outputs set: computes consumers and captures, attaches weights
/// to the outputs of Constant nodes, sorts each graph topologically, and reports cycles and unreadable weights.
void resolveGraph(Model& model);
/// Recomputes consumers and captures after nodes have been moved or reconnected.
void recomputeConsumers(Model& model);

}  // namespace opscope
