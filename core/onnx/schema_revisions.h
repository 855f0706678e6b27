#pragma once

#include <string>

namespace onnx {
class OpSchema;
}

namespace opscope {

/// Looks up `op` in libonnx's registry and in the revisions that onnx 1.24 adds. Returns null if `opset` lacks the
/// operator.
const onnx::OpSchema* findSchema(const std::string& op, int opset, const std::string& domain);

}  // namespace opscope
