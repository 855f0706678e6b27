#pragma once

#include "core/graph/model.h"
#include "core/onnx/tensor_proto.h"

namespace opscope::onnx_format {

/// Converts `proto` to a resolved model. `Model::files` is left empty.
Model readModel(const onnx::ModelProto& proto, WeightReader& weights);

}  // namespace opscope::onnx_format
