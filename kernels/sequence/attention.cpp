#include "kernels/sequence/attention.h"

#include <cmath>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/data_movement.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

/// Each head of `b` is shared by consecutive heads of `a`, whose rows are stacked into one matrix.
Tensor multiplyGroupedHeads(const Tensor& a, const Tensor& b) {
    const Shape& shape = a.shape();
    const Index kvHeadCount = b.shape()[1];
    if (kvHeadCount == 0 || shape[1] % kvHeadCount != 0)
        fail("the query head count {} is not a multiple of the key/value head count {}", shape[1], kvHeadCount);
    const Tensor product = matMul(reshape(a, {shape[0], kvHeadCount, shape[1] / kvHeadCount * shape[2], shape[3]}), b);
    return reshape(product, shape.withValue(3, b.shape()[3]));
}

}  // namespace

Tensor splitHeads(const Tensor& x, Index headCount) {
    if (x.rank() != 3 || headCount < 1 || x.shape()[2] % headCount != 0)
        fail("expected the shape [batch, sequence, {} heads * head size], but got {}", headCount, describe(x));
    return reshape(x, x.shape().takeFront(2) + Shape{headCount, x.shape()[2] / headCount}).permute({0, 2, 1, 3});
}

Tensor mergeHeads(const Tensor& x) {
    return reshape(x.permute({0, 2, 1, 3}), {x.shape()[0], x.shape()[2], x.shape()[1] * x.shape()[3]});
}

Tensor scaleQuery(const Tensor& query, double scale) {
    const Index headSize = requireRank(query, 4, "the query").shape()[3];
    return query * (scale == 0 ? 1 / std::sqrt(static_cast<double>(headSize)) : scale);
}

Tensor computeAttentionScores(const Tensor& query, const Tensor& key, double scale) {
    const Tensor scaled = scaleQuery(query, scale);
    return multiplyGroupedHeads(
        scaled, transposeMatrices(requireShape(key, {query.shape()[0], -1, -1, query.shape()[3]}, "the key")));
}

Tensor applyAttentionWeights(const Tensor& weights, const Tensor& value) {
    requireRank(weights, 4, "the attention weight tensor");
    return multiplyGroupedHeads(weights,
                                requireShape(value, {weights.shape()[0], -1, weights.shape()[3], -1}, "the value"));
}

Tensor applySoftcap(const Tensor& scores, double cap) {
    return cap > 0 ? unary(Unary::Tanh, scores / cap) * cap : scores;
}

Tensor applyMask(const Tensor& scores, const Tensor& isAllowed, double fill) {
    return where(isAllowed.broadcastTo(scores.shape()), scores, makeScalar(scores.type(), fill));
}

Tensor computeKeyDistances(const Shape& scoreShape, const Tensor& pastLength) {
    return makeAxisIndices(scoreShape, 2) + pastLength - makeAxisIndices(scoreShape, 3);
}

Tensor makeCausalMask(const Shape& scoreShape, Index pastLength) {
    return compare(Comparison::LessOrEqual, makeAxisIndices(scoreShape, 3),
                   makeAxisIndices(scoreShape, 2) + Tensor::scalar(pastLength));
}

Tensor applyCausalMask(const Tensor& scores, Index pastLength, double fill) {
    return applyMask(scores, makeCausalMask(scores.shape(), pastLength), fill);
}

Tensor concatenatePast(const Tensor& past, const Tensor& current) {
    return past ? concatenate(std::array{past, current}, 2) : current;
}

Tensor applyRotaryEmbedding(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool isInterleaved) {
    const Index headSize = requireRank(x, 4, "the input").shape()[3];
    const Index pairCount = requireRank(cosines, 3, "the cosine tensor").shape()[2];
    if (2 * pairCount > headSize)
        fail("the rotary embedding has {} angles, but heads of size {} have only {} pairs", pairCount, headSize,
             headSize / 2);
    const auto getComponent = [&](const Tensor& tensor, Index component) {
        return isInterleaved ? tensor.slice(3, component, pairCount, 2)
                             : tensor.slice(3, component * pairCount, pairCount);
    };
    const Tensor first = getComponent(x, 0);
    const Tensor second = getComponent(x, 1);
    const Tensor cosine = unsqueeze(cosines, Shape{1}).broadcastTo(first.shape());
    const Tensor sine = unsqueeze(sines, Shape{1}).broadcastTo(first.shape());
    Tensor result(x.type(), x.shape(), x.getMemoryOrder());
    copyInto(getComponent(result, 0), first * cosine - second * sine);
    copyInto(getComponent(result, 1), first * sine + second * cosine);
    copyInto(result.slice(3, 2 * pairCount, headSize - 2 * pairCount),
             x.slice(3, 2 * pairCount, headSize - 2 * pairCount));
    return result;
}

}  // namespace opscope::kernels
