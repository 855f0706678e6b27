#pragma once

#include "core/compare/comparison.h"
#include "core/compare/tensor_matcher.h"

/// Measures the error that a lower precision causes, per layer.
namespace opscope {

using OutputErrorFunction = FunctionRef<double(const RuntimeValue& reference, const RuntimeValue& actual)>;

/// Ranks the low-precision layers by the output error after substituting each layer's local result into the reference
/// run.
std::vector<Layer> rankLayers(const Comparison& comparison, const TensorMatcher& matcher,
                              OutputErrorFunction computeError);

/// Returns the values and constants of `run` that overflow fp16, underflow to 0, or exceed half of the fp16 range, by
/// descending magnitude.
std::vector<RangeFinding> findFloat16RangeIssues(const ComparedRun& run);

}  // namespace opscope
