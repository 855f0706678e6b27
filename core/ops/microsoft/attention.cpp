#include "kernels/sequence/attention.h"

#include "core/ops/conv_matmul_common.h"
#include "core/ops/microsoft/common.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/quantize/quantization.h"
#include "kernels/reduce/normalization.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::ops {
namespace {

using kernels::Comparison;
using kernels::splitHeads;

void requireUnset(Attributes& attributes, std::initializer_list<const char*> names) {
    for (const char* name : names)
        if (attributes.getBool(name)) fail("the attribute \"{}\" is supported only when it is 0", name);
}

/// Returns a boolean tensor of the keys that `mask` allows, shaped to broadcast over the scores. `mask` holds key
/// counts [batch], end and then start positions [2 * batch], or flags [batch, keys] or [batch, queries, keys].
Tensor decodePaddingMask(const Tensor& mask, const Shape& scoreShape) {
    const Index batchSize = scoreShape[0];
    if (mask.rank() == 2 || mask.rank() == 3)
        return kernels::compare(Comparison::Greater,
                                kernels::unsqueeze(mask, mask.rank() == 2 ? Shape{1, 2} : Shape{1}),
                                kernels::makeZeroScalar(mask.type()));
    if (mask.shape() != Shape{batchSize} && mask.shape() != Shape{2 * batchSize})
        fail("the mask is {}, but must have shape [{}] or [{}], or 2 or 3 axes", describe(mask), batchSize,
             2 * batchSize);
    const auto readBound = [&](Index offset) {
        return kernels::reshape(kernels::cast(mask.slice(0, offset, batchSize), ElementType::Int64),
                                {batchSize, 1, 1, 1});
    };
    const Tensor keyPositions = kernels::makeAxisIndices(scoreShape, 3);
    Tensor isBeforeEnd = kernels::compare(Comparison::Less, keyPositions, readBound(0));
    if (mask.size() == batchSize) return isBeforeEnd;
    return kernels::bitwise(kernels::Bitwise::And, isBeforeEnd,
                            kernels::compare(Comparison::GreaterOrEqual, keyPositions, readBound(batchSize)));
}

/// The attributes and computation shared by Attention, QAttention and MultiHeadAttention.
struct MaskedAttention {
    Index headCount;
    double scale;
    double maskFilterValue;
    bool isCausal;

    explicit MaskedAttention(Attributes& attributes)
        : headCount(attributes.require<Index>("num_heads")),
          scale(attributes.getFloat("scale", 0)),
          maskFilterValue(attributes.getFloat("mask_filter_value", -10000)),
          isCausal(attributes.getBool("unidirectional")) {}

    /// `key` includes the `pastLength` past keys. `mask` and `bias` may be null tensors.
    Tensor computeScores(const Tensor& query, const Tensor& key, Index pastLength, const Tensor& mask,
                         const Tensor& bias) const {
        Tensor result = kernels::computeAttentionScores(query, key, scale);
        if (bias) result = result + bias.broadcastTo(result.shape());
        if (mask) {
            const Tensor maskBias =
                kernels::where(decodePaddingMask(mask, result.shape()), kernels::makeZeroScalar(result.type()),
                               kernels::makeScalar(result.type(), maskFilterValue));
            result = result + maskBias.broadcastTo(result.shape());
        }
        return isCausal && query.shape()[2] > 1
                   ? kernels::applyCausalMask(result, pastLength, std::numeric_limits<float>::lowest())
                   : result;
    }

    static Tensor computeOutput(const Tensor& scores, const Tensor& value) {
        return kernels::mergeHeads(kernels::applyAttentionWeights(kernels::softmax(scores, -1, false), value));
    }

    /// `projected` holds the queries, keys and values, concatenated along the last axis with the hidden sizes `sizes`.
    /// `past` is [2, batch, heads, ...].
    void computeSelfAttention(OpContext& context, const Tensor& projected, std::vector<Index> sizes, const Tensor& mask,
                              const Tensor& past, const Tensor& bias) const {
        if (sizes.empty()) sizes.assign(3, projected.shape().back() / 3);
        if (sizes.size() != 3) fail("qkv_hidden_sizes is {}, but must have 3 entries", toString(sizes));
        const std::vector<Tensor> qkv = kernels::split(projected, -1, sizes);
        const auto prependPast = [&](Index qkvIndex) {
            return kernels::concatenatePast(
                past ? kernels::selectIndex(requireShape(past, {2, -1, -1, -1, -1}, "the past"), 0, qkvIndex - 1)
                     : past,
                splitHeads(qkv[qkvIndex], headCount));
        };
        const std::array present{prependPast(1), prependPast(2)};
        context.setOutput(0, computeOutput(computeScores(splitHeads(qkv[0], headCount), present[0],
                                                         past ? past.shape()[3] : 0, mask, bias),
                                           present[1]));
        if (context.hasOutput(1)) context.setOutput(1, kernels::stack(present, 0));
    }
};

OpKernel prepareAttention(Attributes& attributes) {
    requireUnset(attributes, {"do_rotary", "rotary_embedding_dim", "past_present_share_buffer"});
    return
        [attention = MaskedAttention(attributes), sizes = attributes.getInts("qkv_hidden_sizes")](OpContext& context) {
            const Tensor product = multiplyByInput(context.getInput(0), context, 1);
            attention.computeSelfAttention(context, context.hasInput(2) ? product + context.getInput(2) : product,
                                           sizes, context.getOptionalInput(3), context.getOptionalInput(4),
                                           context.getOptionalInput(5));
        };
}

OpKernel prepareQAttention(Attributes& attributes) {
    requireUnset(attributes, {"do_rotary", "past_present_share_buffer"});
    return [attention = MaskedAttention(attributes)](OpContext& context) {
        const Tensor sums = multiplyByQuantizedInput(
            makeQuantizedMatrix(context.getInput(0), context.getOptionalInput(6)), context, 1, 7);
        const Tensor projected =
            kernels::dequantize(sums, {context.getInput(3) * context.getInput(4)}) + context.getInput(2);
        attention.computeSelfAttention(context, projected, {}, context.getOptionalInput(5), context.getOptionalInput(8),
                                       {});
    };
}

/// Returns query, key and value, split into heads and with `bias` added. `qkv` may be packed as [batch, sequence,
/// heads, 3 or 2, size]. A key or value that is already split into heads already includes the bias.
std::array<Tensor, 3> separateInputs(std::array<Tensor, 3> qkv, const Tensor& bias, Index headCount) {
    for (const Index packedIndex : {0, 1}) {
        if (qkv[packedIndex].rank() != 5) continue;
        const Tensor packed =
            requireShape(qkv[packedIndex], {-1, -1, headCount, 3 - packedIndex, -1}, "the packed input");
        for (Index qkvIndex = packedIndex; qkvIndex < 3; ++qkvIndex)
            qkv[qkvIndex] =
                kernels::mergeHeads(kernels::selectIndex(packed, 3, qkvIndex - packedIndex).permute({0, 2, 1, 3}));
    }
    Index biasStart = 0;
    for (Tensor& part : qkv) {
        if (!part) fail("required input key or value is missing");
        const bool isBiasApplied = part.rank() == 4;
        if (!isBiasApplied) part = splitHeads(part, headCount);
        if (!bias) continue;
        const Index hiddenSize = checkedMultiply(headCount, part.shape()[3], "num_heads * head size");
        const Index biasEnd = checkedAdd(biasStart, hiddenSize, "the bias length");
        if (!isBiasApplied)
            part = part + kernels::reshape(kernels::slice(requireRank(bias, 1, "the bias"), 0, biasStart, biasEnd, 1),
                                           {headCount, 1, part.shape()[3]});
        biasStart = biasEnd;
    }
    return qkv;
}

/// The keys or values of one step: those to attend to, and the cache to output.
struct CacheUpdate {
    Tensor attended;
    Tensor present;
};

/// Writes `current` at position `pastLength` of a buffer [batch, heads, capacity, size] that keeps its size. In a beam
/// search, `indirection` [batch / beams, beams, capacity] names the beam whose row holds each past position.
CacheUpdate updateSharedCache(const Tensor& past, const Tensor& current, Index pastLength, const Tensor& indirection) {
    requireSameType(requireShape(past, current.shape().withValue(2, -1), "the past"), current);
    const Shape& shape = past.shape();
    const Index currentLength = current.shape()[2];
    if (pastLength < 0 || pastLength > shape[2] - currentLength)
        fail("past_sequence_length is {}, but the past {} must have capacity for {} more positions", pastLength,
             describe(past), currentLength);
    const Tensor present = kernels::makeCopy(past, shape);
    kernels::copyInto(present.slice(2, pastLength, currentLength), current);
    if (!indirection) return {present.slice(2, 0, pastLength + currentLength), present};

    const Shape beamShape = requireShape(indirection, {-1, -1, shape[2]}, "cache_indirection").shape().takeFront(2);
    if (beamShape.getElementCount() != shape[0])
        fail("cache_indirection is {}, but the batch size is {}", describe(indirection), shape[0]);
    const Tensor beams = indirection.slice(2, 0, pastLength);
    for (const Index beam : kernels::toIntegers(beams))
        if (beam < 0 || beam >= beamShape[1])
            fail("cache_indirection holds {}, but the beam width is {}", beam, beamShape[1]);
    const Tensor validPast = past.slice(2, 0, pastLength);
    const Tensor pastByBeam = kernels::reshape(validPast, beamShape + validPast.shape().dropFront(1));
    const Tensor selected =
        kernels::gatherElements(pastByBeam, kernels::unsqueeze(beams, Shape{2, 4}).broadcastTo(pastByBeam.shape()), 1);
    return {kernels::concatenatePast(kernels::reshape(selected, validPast.shape()), current), present};
}

/// MultiHeadAttention and DecoderMaskedMultiHeadAttention have the same inputs in a different order.
struct MultiHeadInputs {
    std::array<Tensor, 3> qkv;
    Tensor bias;
    Tensor mask;
    Tensor attentionBias;
    std::array<Tensor, 2> past;
    /// Set if past and present are one buffer of fixed capacity.
    std::optional<Index> pastLength;
    Tensor indirection;
};

void attendWithCache(OpContext& context, const MaskedAttention& attention, const MultiHeadInputs& inputs) {
    const std::array<Tensor, 3> qkv = separateInputs(inputs.qkv, inputs.bias, attention.headCount);
    if (static_cast<bool>(inputs.past[0]) != static_cast<bool>(inputs.past[1]))
        fail("past_key and past_value must both be present or both be absent");
    if (inputs.past[0] && inputs.indirection && !inputs.pastLength)
        fail("cache_indirection requires past_sequence_length");
    const auto updateCache = [&](const Tensor& past, const Tensor& current) {
        if (past && inputs.pastLength) return updateSharedCache(past, current, *inputs.pastLength, inputs.indirection);
        const Tensor present = kernels::concatenatePast(past, current);
        return CacheUpdate{present, present};
    };
    const CacheUpdate keys = updateCache(inputs.past[0], qkv[1]);
    const CacheUpdate values = updateCache(inputs.past[1], qkv[2]);
    const Tensor scores = attention.computeScores(qkv[0], keys.attended, keys.attended.shape()[2] - qkv[1].shape()[2],
                                                  inputs.mask, inputs.attentionBias);
    context.setOutput(0, MaskedAttention::computeOutput(scores, values.attended));
    context.setOutput(1, keys.present);
    context.setOutput(2, values.present);
    context.setOutput(3, scores);
}

OpKernel prepareMultiHeadAttention(Attributes& attributes) {
    return [attention = MaskedAttention(attributes)](OpContext& context) {
        attendWithCache(context, attention,
                        {.qkv = {context.getInput(0), context.getOptionalInput(1), context.getOptionalInput(2)},
                         .bias = context.getOptionalInput(3),
                         .mask = context.getOptionalInput(4),
                         .attentionBias = context.getOptionalInput(5),
                         .past = {context.getOptionalInput(6), context.getOptionalInput(7)},
                         .pastLength = context.hasInput(8) ? std::optional(context.getInt(8)) : std::nullopt,
                         .indirection = context.getOptionalInput(9)});
    };
}

/// The key cache has the layout of ONNX Runtime's CPU kernel, not the interleaved layout of the CUDA kernel.
OpKernel prepareDecoderMaskedAttention(Attributes& attributes) {
    const bool sharesBuffer = attributes.getBool("past_present_share_buffer");
    const bool outputsQk = attributes.getBool("output_qk");
    return [=, attention = MaskedAttention(attributes)](OpContext& context) {
        const Tensor query = requireShape(context.getInput(0), {-1, 1, -1}, "query");
        if (context.hasOutput(3) && !outputsQk) fail("output 3 (qk) requires output_qk = 1");
        MultiHeadInputs inputs{.qkv = {query, context.getOptionalInput(1), context.getOptionalInput(2)},
                               .bias = context.getOptionalInput(10),
                               .mask = context.getOptionalInput(3),
                               .attentionBias = context.getOptionalInput(4),
                               .past = {context.getOptionalInput(5), context.getOptionalInput(6)},
                               .indirection = context.getOptionalInput(9)};
        if (!context.hasInput(1) && !context.hasInput(2))
            std::ranges::copy(kernels::split(query, 2, Shape::makeFilled(3, query.shape()[2] / 3)), inputs.qkv.begin());
        if (context.hasInput(5)) {
            if (sharesBuffer) inputs.pastLength = context.getInt(7);
            const Index beamWidth = context.hasInput(8) ? context.getInt(8) : 1;
            if (context.hasInput(9))
                requireShape(inputs.indirection, {-1, std::max<Index>(beamWidth, 0), -1}, "cache_indirection");
            else if (beamWidth != 1)
                fail("beam_width is {}, which requires cache_indirection", beamWidth);
        }
        attendWithCache(context, attention, inputs);
    };
}

OpKernel prepareRotaryEmbedding(Attributes& attributes) {
    requireUnset(attributes, {"is_packed_batching"});
    if (attributes.getFloat("scale", 1) != 1) fail("the attribute \"scale\" is supported only when it is 1");
    const Index headCount = attributes.getInt("num_heads", 0);
    const Index rotaryDim = attributes.getInt("rotary_embedding_dim", 0);
    const bool isInterleaved = attributes.getBool("interleaved");
    return [=](OpContext& context) {
        const Tensor input = context.getInput(0);
        const Index pairCount =
            rotaryDim > 0 ? rotaryDim / 2 : requireRank(context.getInput(2), 2, "cos_cache").shape()[1];
        if (input.rank() < 3 || pairCount < 1)
            fail("the input is {} with {} rotary pairs, but must have at least 3 axes and 1 pair", describe(input),
                 pairCount);
        const Tensor x = input.rank() == 4
                             ? input
                             : splitHeads(input, headCount > 0 ? headCount : input.shape()[2] / (2 * pairCount));
        Tensor positions = context.getInput(1);
        if (positions.size() == 1)
            positions = kernels::makeAxisIndices({1, x.shape()[2]}, 1) + kernels::reshape(positions, {});
        const Tensor rotated = rotateByPositions(x, positions, context, 2, pairCount, isInterleaved);
        return input.rank() == 4 ? rotated : kernels::mergeHeads(rotated);
    };
}

}  // namespace

Tensor rotateByPositions(const Tensor& x, const Tensor& positions, const OpContext& context, Index cosineInput,
                         Index pairCount, bool isInterleaved) {
    // Gather would count a negative index from the end of cos_cache and sin_cache.
    for (const Index position : kernels::toIntegers(positions))
        if (position < 0) fail("position_ids holds {}, but must not be negative", position);
    const auto readRotaryCache = [&](Index input) {
        return kernels::slice(requireRank(kernels::gather(context.getInput(input), positions, 0), 3,
                                          input == cosineInput ? "cos_cache" : "sin_cache"),
                              2, 0, pairCount, 1);
    };
    return kernels::applyRotaryEmbedding(x, readRotaryCache(cosineInput), readRotaryCache(cosineInput + 1),
                                         isInterleaved);
}

OperatorDefs getMicrosoftAttentionOperators() {
    return {
        {"com.microsoft.Attention", 1, 6, Category::Attention, Arithmetic, prepareAttention},
        {"com.microsoft.DecoderMaskedMultiHeadAttention", 1, 11, Category::Attention, Arithmetic,
         prepareDecoderMaskedAttention},
        {"com.microsoft.MultiHeadAttention", 1, 10, Category::Attention, Arithmetic, prepareMultiHeadAttention},
        {"com.microsoft.QAttention", 1, 9, Category::Attention, Arithmetic | IsQuantized, prepareQAttention},
        {"com.microsoft.RotaryEmbedding", 1, 4, Category::Attention, Arithmetic, prepareRotaryEmbedding},
    };
}

}  // namespace opscope::ops
