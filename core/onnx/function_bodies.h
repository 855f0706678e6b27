#pragma once

#include "core/graph/model.h"

namespace opscope {

/// Throws unless the inputs and attributes of `node` match its ONNX operator schema.
void verifyAgainstSchema(const Model& model, const Node& node);

/// Returns a model that computes `node` with the schema's function body for `inputTypes`. The model has one input or
/// output for each input or output of `node` that is present.
Model expandSchemaFunction(const Model& model, const Node& node, const std::vector<ValueType>& inputTypes);

}  // namespace opscope
