#include "kernels/sequence/attention.h"

#include <cmath>

#include "core/ops/registry.h"
#include "core/ops/stateful_layers.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/movement/pad.h"
#include "kernels/reduce/normalization.h"
#include "kernels/reduce/reduction.h"
#include "kernels/sequence/blocked_attention.h"

namespace opscope::ops {
namespace {

constexpr double maskedScore = -std::numeric_limits<double>::infinity();

Tensor splitHeadsIfNeeded(const Tensor& x, Index headCount) {
    return x.rank() == 4 ? x : kernels::splitHeads(x, headCount);
}

/// Returns the additive bias for `mask`. Keys beyond the last dimension of `mask` are masked out.
Tensor convertMaskToBias(const Tensor& mask, ElementType type, const Shape& scoreShape) {
    if (!mask) return {};
    Tensor bias = mask.type() == ElementType::Bool
                      ? kernels::where(mask, kernels::makeZeroScalar(type), kernels::makeScalar(type, maskedScore))
                      : kernels::cast(mask, type);
    if (bias.rank() == 0) return bias;
    const Shape zeroPads = Shape::makeFilled(bias.rank(), 0);
    const Shape padsAfter =
        zeroPads.withValue(bias.rank() - 1, std::max<Index>(scoreShape.back() - bias.shape().back(), 0));
    return kernels::padWithValue(bias, zeroPads, padsAfter, kernels::makeScalar(type, maskedScore),
                                 bias.getMemoryOrder())
        .broadcastTo(scoreShape);
}

/// The number of keys that a query attends to before and after its position. -1 means unbounded.
struct AttentionWindow {
    Index left = -1;
    Index right = -1;
};

AttentionWindow readAttentionWindow(Attributes& attributes) {
    const auto readSize = [&](std::string_view name) {
        const Index size = attributes.getOpset() >= 25 ? attributes.getInt(name, -1) : -1;
        if (size < -1) fail("{} is {}, but must be at least -1", name, size);
        // Treat a window larger than any tensor as unbounded, since adding it to a position would overflow.
        return Shape{size}.isValid() ? size : -1;
    };
    AttentionWindow window{readSize("left_window_size"), readSize("right_window_size")};
    if (attributes.getBool("is_causal")) window.right = 0;
    return window;
}

/// Returns a null tensor if every key is allowed. `pastKey` and `keyCounts` (nonpad_kv_seqlen) are optional.
Tensor computeAllowedKeys(const Shape& scoreShape, AttentionWindow window, const Tensor& pastKey,
                          const Tensor& keyCounts) {
    using enum kernels::Comparison;
    Tensor isAllowed;
    const auto restrictKeys = [&](kernels::Comparison comparison, const Tensor& bound) {
        const Tensor isInBounds = kernels::compare(comparison, kernels::makeAxisIndices(scoreShape, 3), bound);
        isAllowed = isAllowed ? kernels::bitwise(kernels::Bitwise::And, isAllowed, isInBounds) : isInBounds;
    };
    Tensor firstQueryPosition = Tensor::scalar<Index>(pastKey ? pastKey.shape()[2] : 0);
    if (keyCounts) {
        const Tensor counts = kernels::reshape(keyCounts, {scoreShape[0], 1, 1, 1});
        restrictKeys(Less, counts);
        // With an external cache, the queries occupy the last valid positions of the cache.
        if (!pastKey) firstQueryPosition = counts - Tensor::scalar(scoreShape[2]);
    }
    const Tensor queryPositions = kernels::makeAxisIndices(scoreShape, 2) + firstQueryPosition;
    if (window.left >= 0) restrictKeys(GreaterOrEqual, queryPositions - Tensor::scalar(window.left));
    if (window.right >= 0) restrictKeys(LessOrEqual, queryPositions + Tensor::scalar(window.right));
    return isAllowed;
}

/// Zeroes the rows of `result` whose keys are all masked. The rows are identified from the masks, so NaN from the
/// inputs still propagates.
Tensor zeroFullyMaskedRows(const Tensor& result, const Shape& scoreShape, const Tensor& bias, const Tensor& isAllowed) {
    if (!bias && !isAllowed) return result;
    // Softmax yields NaN for a fully masked row, so a result without NaN has no such row.
    const Tensor maximum = kernels::reduce(kernels::Reduction::Max, result, Shape::makeAxes(result.rank()));
    if (!std::isnan(kernels::toDoubles(maximum).front())) return result;
    Tensor totalBias = (bias ? bias : kernels::makeZeroScalar(result.type())).broadcastTo(scoreShape);
    if (isAllowed) totalBias = kernels::applyMask(totalBias, isAllowed, maskedScore);
    const Tensor isMasked =
        kernels::compare(kernels::Comparison::Equal, kernels::reduce(kernels::Reduction::Max, totalBias, {3}),
                         kernels::makeScalar(totalBias.type(), maskedScore));
    return kernels::where(isMasked, kernels::makeZeroScalar(result.type()), result);
}

/// Returns a null tensor if the blocked kernel does not support the arguments.
Tensor tryBlockedAttention(const Tensor& query, const Tensor& key, const Tensor& value, double scale,
                           const Tensor& bias, const Tensor& isAllowed) {
    FusedElementwise fusion;
    FusedElementwise::Slot scores = fusion.addInput();
    if (bias) scores = fusion.binary(kernels::Binary::Add, scores, fusion.addOperand(bias));
    if (isAllowed)
        scores =
            fusion.select(fusion.addOperand(isAllowed), scores, fusion.addOperand(Tensor::scalar<float>(maskedScore)));
    fusion.outputCandidates = {{fusion.softmax(scores, -1, false)}};
    return kernels::computeBlockedAttention(kernels::scaleQuery(query, scale), kernels::transposeMatrices(key), fusion,
                                            value);
}

Tensor computeSoftmaxWithPrecision(ElementType precision, const Tensor& scores) {
    if (precision == ElementType::Undefined) return kernels::softmax(scores, -1, false);
    const Tensor weights = kernels::softmax(kernels::widenToFloat32(kernels::cast(scores, precision)), -1, false);
    return kernels::cast(kernels::cast(weights, precision), scores.type());
}

OpKernel prepareAttention(Attributes& attributes) {
    const Index queryHeadCount = attributes.getInt("q_num_heads", 0);
    const Index kvHeadCount = attributes.getInt("kv_num_heads", 0);
    const double scale = attributes.getFloat("scale", 0);
    const double softcap = attributes.getFloat("softcap", 0);
    const AttentionWindow window = readAttentionWindow(attributes);
    const ElementType precision = attributes.getElementType("softmax_precision", ElementType::Undefined);
    const Index qkOutputMode = attributes.getInt("qk_matmul_output_mode", 0);
    if (qkOutputMode < 0 || qkOutputMode > 3)
        fail("qk_matmul_output_mode is {}, but must be from 0 to 3", qkOutputMode);
    return [=](OpContext& context) {
        const Tensor query = context.getInput(0);
        const Tensor pastKey = context.getOptionalInput(4);
        const Tensor key = kernels::concatenatePast(pastKey, splitHeadsIfNeeded(context.getInput(1), kvHeadCount));
        const Tensor value =
            kernels::concatenatePast(context.getOptionalInput(5), splitHeadsIfNeeded(context.getInput(2), kvHeadCount));
        const Tensor queryHeads = splitHeadsIfNeeded(query, queryHeadCount);
        const Shape scoreShape = queryHeads.shape().withValue(3, key.shape()[2]);
        const Tensor bias = convertMaskToBias(context.getOptionalInput(3), queryHeads.type(), scoreShape);
        const Tensor isAllowed = computeAllowedKeys(scoreShape, window, pastKey, context.getOptionalInput(6));
        const bool canUseBlockedKernel = softcap <= 0 && !context.hasOutput(3) &&
                                         (precision == ElementType::Undefined || precision == ElementType::Float32);
        Tensor output =
            canUseBlockedKernel ? tryBlockedAttention(queryHeads, key, value, scale, bias, isAllowed) : Tensor();
        if (!output) {
            const Tensor rawScores = kernels::computeAttentionScores(queryHeads, key, scale);
            const Tensor cappedScores = kernels::applySoftcap(rawScores, softcap);
            const Tensor biasedScores = bias ? cappedScores + bias : cappedScores;
            const Tensor scores = isAllowed ? kernels::applyMask(biasedScores, isAllowed, maskedScore) : biasedScores;
            const Tensor weights =
                zeroFullyMaskedRows(computeSoftmaxWithPrecision(precision, scores), scoreShape, bias, isAllowed);
            output = kernels::applyAttentionWeights(kernels::cast(weights, value.type()), value);
            context.setOutput(3, std::array{rawScores, cappedScores, scores, weights}[qkOutputMode]);
        }
        output = zeroFullyMaskedRows(output, scoreShape, bias, isAllowed);
        context.setOutput(0, query.rank() == 4 ? output : kernels::mergeHeads(output));
        context.setOutput(1, key);
        context.setOutput(2, value);
    };
}

OpKernel prepareRotaryEmbedding(Attributes& attributes) {
    const Index headCount = attributes.getInt("num_heads", 0);
    const Index rotaryDim = attributes.getInt("rotary_embedding_dim", 0);
    const bool isInterleaved = attributes.getBool("interleaved");
    return [=](OpContext& context) {
        const Tensor originalInput = context.getInput(0);
        const Tensor x = splitHeadsIfNeeded(originalInput, headCount);
        const auto readRotaryCache = [&](Index input) {
            const Tensor cache = context.hasInput(3) ? kernels::gather(context.getInput(input), context.getInput(3), 0)
                                                     : context.getInput(input);
            return requireShape(cache, {-1, -1, (rotaryDim > 0 ? rotaryDim : x.shape()[3]) / 2},
                                input == 1 ? "cos_cache" : "sin_cache");
        };
        const Tensor rotated = kernels::applyRotaryEmbedding(x, readRotaryCache(1), readRotaryCache(2), isInterleaved);
        return originalInput.rank() == 4 ? rotated : kernels::mergeHeads(rotated);
    };
}

/// Attention with optional subgraphs that modify the scores (score_mod) and the probabilities (prob_mod).
class FlexAttention : public ControlFlow {
public:
    FlexAttention(std::array<GraphId, 2> subgraphs, Tensor scores, Tensor value)
        : subgraphs_(subgraphs), scores_(std::move(scores)), value_(std::move(value)) {}

    Continuation start() override { return beginStage(scores_); }
    Continuation resume(std::vector<RuntimeValue> subgraphOutputs) override {
        if (subgraphOutputs.size() != 1)
            fail("subgraph {} has {} outputs, but must have 1", stage_ == 0 ? "score_mod" : "prob_mod",
                 subgraphOutputs.size());
        return finishStage(subgraphOutputs[0].tensor());
    }

private:
    Continuation beginStage(const Tensor& x) {
        return subgraphs_[stage_] == noId ? finishStage(x) : Continuation{subgraphs_[stage_], {x}};
    }

    Continuation finishStage(const Tensor& x) {
        const Tensor widenedInput = kernels::widenToFloat32(x);
        if (stage_++ == 0) return beginStage(kernels::cast(kernels::softmax(widenedInput, -1, false), x.type()));
        return {noId,
                {kernels::cast(kernels::applyAttentionWeights(widenedInput, kernels::cast(value_, widenedInput.type())),
                               value_.type())}};
    }

    std::array<GraphId, 2> subgraphs_;
    Tensor scores_;
    Tensor value_;
    int stage_ = 0;
};

OpKernel prepareFlexAttention(Attributes& attributes) {
    const auto findSubgraph = [&](const char* name) {
        return attributes.find<Subgraph>(name).value_or(Subgraph{noId}).graph;
    };
    const std::array subgraphs{findSubgraph("score_mod"), findSubgraph("prob_mod")};
    const double scale = attributes.getFloat("scale", 0);
    const ElementType precision = attributes.getElementType("softmax_precision", ElementType::Undefined);
    return [=](OpContext& context) {
        const Tensor scores = kernels::computeAttentionScores(context.getInput(0), context.getInput(1), scale);
        context.setControlFlow(std::make_unique<FlexAttention>(
            subgraphs, precision == ElementType::Undefined ? scores : kernels::cast(scores, precision),
            context.getInputValue(2).tensor()));
    };
}

}  // namespace

OperatorDefs getAttentionOperators() {
    return {
        {"Attention", 23, 7, Category::Attention, Arithmetic, prepareAttention, {FlopFormula::Attention, 1}},
        {"CausalConvWithState", 27, 4, Category::Convolution, Arithmetic, prepareCausalConvWithState},
        {"LinearAttention", 27, 6, Category::Attention, Arithmetic, prepareLinearAttention},
        {"RotaryEmbedding", 23, 4, Category::Attention, Arithmetic, prepareRotaryEmbedding},
        {"ai.onnx.preview.FlexAttention", 1, 3, Category::Attention, Arithmetic, prepareFlexAttention},
    };
}

}  // namespace opscope::ops
