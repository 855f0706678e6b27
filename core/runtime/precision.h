#pragma once

#include "core/runtime/plan.h"

/// Runs a float32 model at another precision. At float16 or bfloat16, inputs, weights and each node's outputs are
/// rounded to that type but stay float32, so any model runs. At float64 they are widened.
namespace opscope {

/// Nodes and values keep their ids.
PlanPtr withPrecision(const PlanPtr& plan, ElementType precision);

RuntimeValue applyPrecision(const Model& model, ValueId valueId, const RuntimeValue& value);

/// Runs a node on float64 inputs or, if its operator does not support them, on float32 inputs.
void runInFloat64(const ops::OpKernel& kernel, ops::OpContext& context, const Model& model, NodeId node,
                  std::vector<RuntimeValue>& computed);

/// Returns a short name such as "fp16".
std::string_view getPrecisionName(ElementType precision);

}  // namespace opscope
