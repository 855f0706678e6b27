#pragma once

#include "core/ops/operator_def.h"

/// Helpers shared by the ai.onnx.ml operators, which compute in float64.
namespace opscope::ops::ml {

/// Returns `input` as contiguous float64 [samples, features]. A vector is one sample.
Tensor readSamples(const OpContext& context, Index input = 0);

/// Returns the non-empty attribute among `names` (a list, a scalar or a tensor) as a vector, or a null tensor if all
/// are absent or empty.
Tensor readTensorAttribute(Attributes& attributes, std::initializer_list<std::string> names);
/// Returns the result of readTensorAttribute as float64, or an empty vector if all of `names` are absent or empty.
Tensor readFloat64Attribute(Attributes& attributes, std::initializer_list<std::string> names);
/// Returns a classifier's class labels, as strings or int64.
Tensor readLabels(Attributes& attributes);

/// The values match the `post_transform` codes of TreeEnsemble.
enum class PostTransform : std::uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };
PostTransform readPostTransform(Attributes& attributes);
/// Applies `transform` to `scores`, which is [samples, classes].
Tensor applyPostTransform(const Tensor& scores, PostTransform transform);

/// Returns samples * weights^T + intercepts. `weights` is a flattened matrix with one row per score.
Tensor computeLinearScores(const Tensor& samples, const Tensor& weights, const Tensor& intercepts);
/// Expands the single score of a binary classifier into two columns, for the negative and the positive class.
Tensor expandBinaryScores(const Tensor& scores, bool isProbability);
/// Sets output 0 to the label with the highest entry in `labelScores`, and output 1 to the transformed `scores` as
/// float32.
void setClassifierOutputs(OpContext& context, const Tensor& labels, const Tensor& labelScores, const Tensor& scores,
                          PostTransform transform);

}  // namespace opscope::ops::ml
