#pragma once

#include "kernels/tensor/tensor.h"

/// Attention tensors are [batch, heads, sequence, head size]. There may be fewer key and value heads than query heads.
namespace opscope::kernels {

/// Returns a [batch, heads, sequence, head size] view of `x`, which is [batch, sequence, heads * head size].
Tensor splitHeads(const Tensor& x, Index headCount);
Tensor mergeHeads(const Tensor& x);

/// Multiplies `query` by `scale`, or by 1 / sqrt(head size) if `scale` is 0.
Tensor scaleQuery(const Tensor& query, double scale);
/// Returns the scaled `query` times the transposed `key`.
Tensor computeAttentionScores(const Tensor& query, const Tensor& key, double scale);
Tensor applyAttentionWeights(const Tensor& weights, const Tensor& value);

/// Returns cap * tanh(scores / cap), or `scores` if `cap` is 0.
Tensor applySoftcap(const Tensor& scores, double cap);
/// Replaces `scores` with `fill` where `isAllowed`, which broadcasts, is false.
Tensor applyMask(const Tensor& scores, const Tensor& isAllowed, double fill);
/// Returns the query position minus the key position over `scoreShape`. The first query is at position `pastLength`.
Tensor computeKeyDistances(const Shape& scoreShape, const Tensor& pastLength);
/// Returns whether each key's position is at most each query's. The first query is at position `pastLength`.
Tensor makeCausalMask(const Shape& scoreShape, Index pastLength);
Tensor applyCausalMask(const Tensor& scores, Index pastLength, double fill);
/// Concatenates `past`, which may be null, and `current` along the sequence axis.
Tensor concatenatePast(const Tensor& past, const Tensor& current);

/// Rotates pairs among the leading elements of each head: adjacent elements if `isInterleaved`, otherwise one from each
/// half. `cosines` and `sines` are [batch, sequence, pairs], and broadcast.
Tensor applyRotaryEmbedding(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool isInterleaved);

}  // namespace opscope::kernels
