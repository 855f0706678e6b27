#pragma once

#include "core/graph/model.h"

namespace opscope {

/// Returns Markdown documentation for the operator of `node`: the ONNX specification at the node's opset, or a Paddle
/// operator's lowering. Contains no text from the model. Empty if no documentation is available.
std::string getNodeDocumentation(const Model& model, NodeId node);

}  // namespace opscope
