#include "core/shapes/constraint_rules.h"

namespace opscope::shapes {
namespace {

struct HeadLayout {
    SymbolicDim batch;
    SymbolicDim headCount;
    SymbolicDim length;
    SymbolicDim headSize;
};

/// The input is [batch, heads, length, size], or [batch, length, heads * size] with `headCount` heads.
HeadLayout getHeadLayout(ConstraintContext& context, Index input, const SymbolicDim& headCount) {
    if (context.getRank(input) == 4)
        return {context.getDim(input, 0), context.getDim(input, 1), context.getDim(input, 2), context.getDim(input, 3)};
    if (context.getRank(input) != 3) throw InsufficientInfo{};
    context.requireMultiple(context.getDim(input, 2), headCount);
    return {context.getDim(input, 0), headCount, context.getDim(input, 1), context.getDim(input, 2) / headCount};
}

/// Returns the length of the KV cache. The past values are the input after `pastKeyInput`.
SymbolicDim constrainCache(ConstraintContext& context, Index pastKeyInput, const HeadLayout& key,
                           const HeadLayout& value) {
    if (!context.hasInput(pastKeyInput)) return 0;
    const SymbolicDim length = context.getDim(pastKeyInput, 2);
    context.requireShape(pastKeyInput, {key.batch, key.headCount, {}, key.headSize});
    context.requireShape(pastKeyInput + 1, {value.batch, value.headCount, length, value.headSize});
    return length;
}

/// Returns the shape of the scores. Query, key and value must be the first three inputs.
SymbolicShape constrainScores(ConstraintContext& context, const SymbolicDim& queryHeadCount,
                              const SymbolicDim& keyHeadCount, Index pastKeyInput) {
    const HeadLayout query = getHeadLayout(context, 0, queryHeadCount);
    const HeadLayout key = getHeadLayout(context, 1, keyHeadCount);
    const HeadLayout value = getHeadLayout(context, 2, keyHeadCount);
    context.requireEqual(key.batch, query.batch);
    context.requireEqual(value.batch, query.batch);
    context.requireEqual(key.headSize, query.headSize);
    context.requireEqual(value.length, key.length);
    context.requireEqual(value.headCount, key.headCount);
    context.requireMultiple(query.headCount, key.headCount);
    return {query.batch, query.headCount, query.length, constrainCache(context, pastKeyInput, key, value) + key.length};
}

void constrainAttention(ConstraintContext& context) {
    SymbolicShape scores = constrainScores(context, context.attributes.getInt("q_num_heads", 1),
                                           context.attributes.getInt("kv_num_heads", 1), 4);
    context.requireShape(6, {scores[0]});
    if (!context.hasInput(3) || context.getRank(3) == 0) return;
    // If the mask is shorter than the key sequence, the remaining keys are masked out.
    if (const SymbolicDim maskLength = context.getDim(3, -1); maskLength.isStatic() && scores[3].isStatic()) {
        context.requireAtMost(maskLength, scores[3]);
        scores[3] = maskLength;
    }
    context.requireBroadcast(context.getShape(3), scores);
}

void constrainFlexAttention(ConstraintContext& context) {
    constrainScores(context, 1, 1, 3);
}

void constrainMaskAndBias(ConstraintContext& context, const SymbolicShape& scores, Index maskInput, Index biasInput) {
    context.requireShape(maskInput, {scores[0], scores[3]});
    context.requireShape(maskInput, {scores[0], scores[2], scores[3]});
    if (context.hasInput(biasInput)) context.requireBroadcast(context.getShape(biasInput), scores);
}

void constrainMultiHeadAttention(ConstraintContext& context) {
    const SymbolicDim headCount = context.attributes.require<Index>("num_heads");
    const SymbolicShape scores = constrainScores(context, headCount, headCount, 6);
    // With past_sequence_length, the cache is a buffer of which only a part is in use.
    if (context.hasInput(6) && context.hasInput(8))
        context.requireAtMost(context.getElements(8).at(0) + scores[2], context.getDim(6, 2));
    else
        constrainMaskAndBias(context, scores, 4, 5);
}

void constrainDecoderMaskedAttention(ConstraintContext& context) {
    const SymbolicDim headCount = context.attributes.require<Index>("num_heads");
    context.requireShape(0, {{}, 1, {}});
    if (context.hasInput(1)) {
        constrainScores(context, headCount, headCount, 5);
    } else {
        HeadLayout packed = getHeadLayout(context, 0, headCount * 3);
        packed.headCount = headCount;
        constrainCache(context, 5, packed, packed);
    }
    if (context.hasInput(5) && context.attributes.getBool("past_present_share_buffer"))
        context.requireAtMost(context.getElements(7).at(0) + 1, context.getDim(5, 2));
}

template <Index MaskInput, Index PastInput>
void constrainSelfAttention(ConstraintContext& context) {
    const SymbolicDim headCount = context.attributes.require<Index>("num_heads");
    const SymbolicDim batch = context.getDim(0, 0);
    context.requireEqual(context.getDim(0, 2), context.getDim(1, 0));
    context.requireShape(PastInput, {2, batch, headCount, {}, context.getDim(1, 1) / (headCount * 3)});
    const SymbolicDim totalLength =
        context.getDim(0, 1) + (context.hasInput(PastInput) ? context.getDim(PastInput, 3) : 0);
    constrainMaskAndBias(context, {batch, headCount, context.getDim(0, 1), totalLength}, MaskInput, PastInput + 1);
}

/// The operator also accepts a cache with unused capacity, but a generated cache is full.
void constrainGroupQueryAttention(ConstraintContext& context) {
    const SymbolicDim headCount = context.attributes.require<Index>("num_heads");
    const SymbolicDim keyHeadCount = context.attributes.require<Index>("kv_num_heads");
    const HeadLayout query = getHeadLayout(context, 0, context.hasInput(1) ? headCount : headCount + keyHeadCount * 2);
    const HeadLayout key{query.batch, keyHeadCount, context.hasInput(1) ? context.getDim(1, 1) : query.length,
                         query.headSize};
    for (const Index input : {1, 2})
        context.requireShape(input, {query.batch, key.length.is(0) ? 0 : query.length, keyHeadCount * query.headSize});
    const SymbolicDim totalLength = constrainCache(context, 3, key, key) + key.length;
    context.requireShape(5, {query.batch});
    context.requireShape(9, {query.batch, query.length});
    context.requireShape(10, {{}, {}, query.length, totalLength});
    if (context.hasInput(7)) context.requireAtMost(totalLength, context.getDim(7, 0));
    context.requireEqual(context.getElements(6).at(0), totalLength);
    for (const SymbolicDim& lastPosition : context.getElements(5)) context.requireEqual(lastPosition + 1, totalLength);
}

void constrainRotaryEmbedding(ConstraintContext& context) {
    const HeadLayout input = getHeadLayout(context, 0, context.attributes.getInt("num_heads", 1));
    const Index rotatedSize = context.attributes.getInt("rotary_embedding_dim", 0);
    context.requireEqual(context.getDim(1, -1) * 2, rotatedSize > 0 ? rotatedSize : input.headSize);
    context.requireShape(2, context.getShape(1));
    if (context.hasInput(3))
        context.requireBroadcast(context.getShape(3), {input.batch, input.length});
    else
        context.requireBroadcast(context.getShape(1), {input.batch, input.length, 1});
}

void constrainContribRotaryEmbedding(ConstraintContext& context) {
    context.requireShape(3, context.getShape(2));
    context.requireBroadcast(context.getShape(1), {context.getDim(0, 0), context.getDim(0, -2)});
    if (context.attributes.getInt("num_heads", 0) == 0 && context.attributes.getInt("rotary_embedding_dim", 0) == 0)
        context.requireMultiple(context.getDim(0, -1), context.getDim(2, 1) * 2);
}

void constrainEmbedLayerNorm(ConstraintContext& context) {
    for (const Index input : {1, 7}) context.requireShape(input, context.getShape(0));
    if (!context.hasInput(8)) context.requireAtMost(context.getDim(0, 1), context.getDim(3, 0));
}

}  // namespace

std::vector<ConstraintRule> getAttentionConstraintRules() {
    return {
        {"Attention", constrainAttention},
        {"ai.onnx.preview.FlexAttention", constrainFlexAttention},
        {"RotaryEmbedding", constrainRotaryEmbedding},
        {"com.microsoft.Attention", constrainSelfAttention<3, 4>},
        {"com.microsoft.QAttention", constrainSelfAttention<5, 8>},
        {"com.microsoft.MultiHeadAttention", constrainMultiHeadAttention},
        {"com.microsoft.DecoderMaskedMultiHeadAttention", constrainDecoderMaskedAttention},
        {"com.microsoft.GroupQueryAttention", constrainGroupQueryAttention},
        {"com.microsoft.RotaryEmbedding", constrainContribRotaryEmbedding},
        {"com.microsoft.EmbedLayerNormalization", constrainEmbedLayerNorm},
    };
}

}  // namespace opscope::shapes
