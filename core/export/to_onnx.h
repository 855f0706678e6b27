#pragma once

#include <map>

#include "core/runtime/plan.h"

namespace opscope {

constexpr int minExportOpset = 9;

/// Returns the model in standard ONNX operators of one opset, with functions and lowerings inlined. Inputs, outputs and
/// tensors keep their names. Without `opset`, an ONNX model keeps its own. If the opset cannot express a node, throws
/// an error that names the node and the nearest opset that can.
Model toOnnx(const Plan& plan, std::optional<int> opset = {});

/// A subset of the main graph's nodes, with its boundary values.
struct SubgraphSpec {
    /// In execution order.
    std::vector<NodeId> nodes;
    std::map<ValueId, ValueType> inputs;
    std::map<ValueId, Tensor> constants;
    std::map<ValueId, ValueType> outputs;
};

/// Converts the subgraph `spec` of `model`, at the model's own opset. Inputs and outputs are ordered by id.
Model toOnnx(const Model& model, const SubgraphSpec& spec);

/// Returns the version of ONNX's default domain that `model` imports, or 0 if it imports none.
int getDefaultOpset(const Model& model);

}  // namespace opscope
