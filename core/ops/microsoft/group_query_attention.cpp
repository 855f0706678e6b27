#include "core/ops/microsoft/common.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/reduce/normalization.h"
#include "kernels/reduce/reduction.h"
#include "kernels/sequence/attention.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::ops {
namespace {

/// A decoder's attention over a key-value cache in which each batch entry has its own length.
class GroupQueryAttention {
public:
    explicit GroupQueryAttention(Attributes& attributes)
        : headCount_(attributes.require<Index>("num_heads")),
          kvHeadCount_(attributes.require<Index>("kv_num_heads")),
          scale_(attributes.getFloat("scale", 0)),
          softcap_(attributes.getFloat("softcap", 0)),
          windowSize_(attributes.getInt("local_window_size", -1)),
          qkOutput_(attributes.getInt("qk_output", 0)),
          queryEpsilon_(attributes.getFloat("q_norm_epsilon", attributes.getFloat("qk_norm_epsilon", 1e-6F))),
          keyEpsilon_(attributes.getFloat("k_norm_epsilon", attributes.getFloat("qk_norm_epsilon", 1e-6F))),
          isCausal_(attributes.getBool("causal", true)),
          isCacheWindowed_(attributes.getBool("sliding_window_cache")),
          isRotary_(attributes.getBool("do_rotary")),
          isInterleaved_(attributes.getBool("rotary_interleaved")),
          usesSmoothSoftmax_(attributes.getInt("smooth_softmax", 0) == 1) {
        if (attributes.getBool("kv_cache_bit_width")) fail("a quantized cache (kv_cache_bit_width) is not supported");
        for (const char* name : {"k_quant_type", "v_quant_type"}) attributes.getEnum<int>(name, {"NONE"});
        if (headCount_ < 1 || kvHeadCount_ < 1 || !Shape{headCount_, kvHeadCount_}.isValid())
            fail("num_heads ({}) and kv_num_heads ({}) must be positive sizes", headCount_, kvHeadCount_);
        if (qkOutput_ < 0 || qkOutput_ > 2) fail("qk_output is {}, but must be 0, 1 or 2", qkOutput_);
        if (!isCausal_ && windowSize_ >= 0) fail("local_window_size is {}, which requires causal = 1", windowSize_);
        if (isCacheWindowed_ && windowSize_ < 1)
            fail("sliding_window_cache requires a positive local_window_size, but got {}", windowSize_);
    }

    void operator()(OpContext& context) const {
        if (context.hasInput(KeyScale) || context.hasInput(ValueScale))
            fail("a quantized cache (k_scale, v_scale) is not supported");
        if (context.hasOutput(3) && qkOutput_ == 0) fail("output 3 (output_qk) requires the attribute qk_output");
        std::vector<Tensor> qkv = splitInputs(context);
        const Step step = resolveStep(context, qkv[0].shape(), qkv[1].shape()[2]);
        embedPositions(context, step, qkv[0], qkv[1]);
        const Tensor keys = appendToCache(context.getOptionalInput(PastKey), qkv[1], step);
        const Tensor values = appendToCache(context.getOptionalInput(PastValue), qkv[2], step);

        Tensor scores = kernels::applySoftcap(
            kernels::computeAttentionScores(qkv[0], keys.slice(2, 0, step.keyCount), scale_), softcap_);
        if (context.hasInput(Bias))
            scores = scores +
                     kernels::slice(requireRank(context.getInput(Bias), 4, "attention_bias"), 3, 0, step.keyCount, 1)
                         .broadcastTo(scores.shape());
        const Tensor isAllowed = computeAttentionMask(scores.shape(), step);
        const Tensor weights =
            computeWeights(kernels::applyMask(scores, isAllowed, -infinity), context.getOptionalInput(HeadSink));
        context.setOutput(
            0, kernels::mergeHeads(kernels::applyAttentionWeights(weights, values.slice(2, 0, step.keyCount))));
        context.setOutput(1, evictFromCache(keys, step));
        context.setOutput(2, evictFromCache(values, step));
        if (context.hasOutput(3))
            context.setOutput(3, qkOutput_ == 1 ? kernels::applyMask(scores, isAllowed, 0) : weights);
    }

private:
    enum Input : std::uint8_t {
        Query,
        Key,
        Value,
        PastKey,
        PastValue,
        LastPositions,
        TotalLength,
        CosCache,
        SinCache,
        PositionIds,
        Bias,
        HeadSink,
        KeyScale,
        ValueScale,
        QueryNormWeight,
        KeyNormWeight,
        QueryLengths
    };

    static constexpr double infinity = std::numeric_limits<double>::infinity();

    /// One batch entry, in absolute token positions.
    struct BatchEntry {
        /// The number of tokens in the cache after this step, without padding.
        Index length;
        Index pastLength;
        /// The number of key and value rows that are appended to the cache.
        Index appendedCount;
        Index firstQueryPosition;
        /// The number of query rows that attend to any key.
        Index queryCount;
    };

    struct Step {
        std::vector<BatchEntry> entries;
        bool isFirstPrompt = false;
        /// The sequence dimension of past_key.
        Index capacity = 0;
        /// The number of columns of the scores.
        Index keyCount = 0;

        /// Returns `field` of each entry, shaped [batch, 1, ...] with `rank` axes.
        Tensor collectField(Index BatchEntry::* field, Index rank) const {
            std::vector<Index> values;
            values.reserve(entries.size());
            for (const BatchEntry& entry : entries) values.push_back(entry.*field);
            return Tensor::of(Shape::makeFilled(rank, 1).withValue(0, std::ssize(values)), values);
        }
    };

    std::vector<Tensor> splitInputs(const OpContext& context) const {
        if (context.hasInput(Key) != context.hasInput(Value))
            fail("key and value must both be present or both be absent");
        if (!context.hasInput(Key))
            return kernels::split(kernels::splitHeads(context.getInput(Query), headCount_ + 2 * kvHeadCount_), 1,
                                  Shape{headCount_, kvHeadCount_, kvHeadCount_});
        const Tensor query = kernels::splitHeads(context.getInput(Query), headCount_);
        const Index keyHiddenSize = checkedMultiply(kvHeadCount_, query.shape()[3], "kv_num_heads * head size");
        const Tensor key = requireShape(context.getInput(Key), {query.shape()[0], -1, keyHiddenSize}, "key");
        if (key.shape()[1] != 0 && key.shape()[1] != query.shape()[2])
            fail("key has sequence length {}, but must have that of query ({}) or 0", key.shape()[1], query.shape()[2]);
        const Tensor value = requireShape(context.getInput(Value), key.shape().withValue(2, -1), "value");
        return {query, kernels::splitHeads(key, kvHeadCount_), kernels::splitHeads(value, kvHeadCount_)};
    }

    Step resolveStep(const OpContext& context, const Shape& queryShape, Index kvLength) const {
        const auto readPerEntry = [&](Index input, std::string_view name) {
            if (context.getInput(input).size() != queryShape[0])
                fail("{} is {}, but the batch size is {}", name, describe(context.getInput(input)), queryShape[0]);
            return kernels::toIntegers(kernels::cast(context.getInput(input), ElementType::Int32));
        };
        const Index queryLength = queryShape[2];
        const Index totalLength = context.getInt(TotalLength);
        const std::vector<Index> lastPositions = readPerEntry(LastPositions, "seqlens_k");
        const bool isChunked = context.hasInput(QueryLengths);
        const std::vector<Index> chunkLengths =
            isChunked ? readPerEntry(QueryLengths, "query_seqlens") : std::vector<Index>();
        if (context.hasInput(PastKey) != context.hasInput(PastValue))
            fail("past_key and past_value must both be present or both be absent");
        if (totalLength < (isChunked ? 0 : queryLength))
            fail("total_sequence_length is {}, but query has sequence length {}", totalLength, queryLength);

        Step step{.isFirstPrompt = !isChunked && queryLength == totalLength, .keyCount = totalLength};
        if (context.hasInput(PastKey)) step.capacity = requireRank(context.getInput(PastKey), 4, "past_key").shape()[2];
        if (isCacheWindowed_ && step.capacity < windowSize_)
            fail("past_key has capacity {}, but local_window_size is {}", step.capacity, windowSize_);
        for (std::size_t index = 0; index < lastPositions.size(); ++index) {
            const Index length = lastPositions[index] + 1;
            const Index queryCount = isChunked ? chunkLengths[index] : queryLength;
            if (queryCount < 0 || queryCount > queryLength || (isChunked && queryCount > kvLength))
                fail("query_seqlens[{}] is {}, but key has sequence length {}", index, queryCount, kvLength);
            // A first prompt starts at position 0 and may be right-padded.
            const Index firstQueryPosition = step.isFirstPrompt ? 0 : length - queryCount;
            // Empty key and value mean that the past, shared with another layer, already holds the queries' tokens.
            const BatchEntry entry{length, kvLength == 0 ? length : firstQueryPosition, std::min(kvLength, queryCount),
                                   firstQueryPosition, queryCount};
            if (length < 0 || firstQueryPosition < 0 || length > std::max(totalLength, step.capacity) ||
                countResident(entry.pastLength, step) > step.capacity)
                fail(
                    "seqlens_k[{}] is {}, which is out of range for {} queries, a past of length {} and "
                    "total_sequence_length {}",
                    index, length - 1, queryCount, step.capacity, totalLength);
            step.entries.push_back(entry);
            step.keyCount = std::max(step.keyCount, length);
        }
        return step;
    }

    /// Returns how many of the last `length` tokens the cache holds. A full windowed cache evicts all tokens outside
    /// the window at once.
    Index countResident(Index length, const Step& step) const {
        if (!isCacheWindowed_ || length <= step.capacity) return length;
        return length - roundUp(length - step.capacity, step.capacity - windowSize_ + 1);
    }

    /// Applies the optional RMS normalization, then the optional rotary embedding.
    void embedPositions(const OpContext& context, const Step& step, Tensor& query, Tensor& key) const {
        if (context.hasInput(QueryNormWeight) || context.hasInput(KeyNormWeight)) {
            const auto normalize = [&](const Tensor& x, Index input, float epsilon) {
                const Tensor weight =
                    requireShape(context.getInput(input), {x.shape()[3]}, "q_norm_weight or k_norm_weight");
                return kernels::rmsNorm(x, -1, weight, epsilon).values;
            };
            query = normalize(query, QueryNormWeight, queryEpsilon_);
            key = normalize(key, KeyNormWeight, keyEpsilon_);
        }
        if (!isRotary_) return;
        const Tensor positions = computeRotaryPositions(context, step, query.shape()[2]);
        for (Tensor* x : {&query, &key})
            if (x->shape()[2] > 0)
                *x = rotateByPositions(*x, positions, context, CosCache, x->shape()[3] / 2, isInterleaved_);
    }

    static Tensor computeRotaryPositions(const OpContext& context, const Step& step, Index queryLength) {
        const Tensor rows = kernels::makeAxisIndices({1, queryLength}, 1);
        if (!context.hasInput(PositionIds)) {
            // A chunk's padding rows may lie past the end of cos_cache.
            return kernels::where(
                kernels::compare(kernels::Comparison::Less, rows, step.collectField(&BatchEntry::queryCount, 2)),
                step.collectField(&BatchEntry::firstQueryPosition, 2) + rows, Tensor::scalar(Index{0}));
        }
        const Tensor ids =
            kernels::cast(requireRank(context.getInput(PositionIds), 2, "position_ids"), ElementType::Int64);
        // For a first prompt, the operator's definition uses only the first element, as an offset.
        if (step.isFirstPrompt && ids.size() > 0) return ids.slice(0, 0, 1).slice(1, 0, 1) + rows;
        return requireShape(kernels::slice(ids, 1, 0, queryLength, 1), {-1, queryLength}, "position_ids");
    }

    /// Returns the cache indexed by absolute position: each entry's past, then its appended rows, and zeros elsewhere.
    Tensor appendToCache(const Tensor& past, const Tensor& current, const Step& step) const {
        if (past) requireSameType(requireShape(past, current.shape().withValue(2, step.capacity), "the past"), current);
        Tensor cache = kernels::makeCopy(kernels::makeZeroScalar(current.type()),
                                         current.shape().withValue(2, std::max(step.keyCount, step.capacity)));
        for (Index index = 0; index < std::ssize(step.entries); ++index) {
            const BatchEntry& entry = step.entries[index];
            const Index residentCount = countResident(entry.pastLength, step);
            copyRows(cache, entry.pastLength - residentCount, past, 0, index, residentCount);
            copyRows(cache, entry.pastLength, current, 0, index, entry.appendedCount);
        }
        return cache;
    }

    Tensor evictFromCache(const Tensor& cache, const Step& step) const {
        if (!isCacheWindowed_) return cache;
        Tensor present =
            kernels::makeCopy(kernels::makeZeroScalar(cache.type()), cache.shape().withValue(2, step.capacity));
        for (Index index = 0; index < std::ssize(step.entries); ++index) {
            const Index length = step.entries[index].length;
            const Index residentCount = countResident(length, step);
            copyRows(present, 0, cache, length - residentCount, index, residentCount);
        }
        return present;
    }

    static void copyRows(const Tensor& target, Index targetRow, const Tensor& source, Index sourceRow, Index batchIndex,
                         Index rowCount) {
        if (rowCount == 0) return;
        kernels::copyInto(target.slice(0, batchIndex, 1).slice(2, targetRow, rowCount),
                          source.slice(0, batchIndex, 1).slice(2, sourceRow, rowCount));
    }

    /// Returns a boolean mask that broadcasts to `scoreShape`.
    Tensor computeAttentionMask(const Shape& scoreShape, const Step& step) const {
        const auto isLess = [](const Tensor& left, const Tensor& right) {
            return kernels::compare(kernels::Comparison::Less, left, right);
        };
        Tensor isAllowed = isLess(kernels::makeAxisIndices(scoreShape, 3), step.collectField(&BatchEntry::length, 4));
        const auto intersect = [&](const Tensor& condition) {
            isAllowed = kernels::bitwise(kernels::Bitwise::And, isAllowed, condition);
        };
        intersect(isLess(kernels::makeAxisIndices(scoreShape, 2), step.collectField(&BatchEntry::queryCount, 4)));
        if (!isCausal_) return isAllowed;
        const Tensor distances =
            kernels::computeKeyDistances(scoreShape, step.collectField(&BatchEntry::firstQueryPosition, 4));
        intersect(isLess(Tensor::scalar(Index{-1}), distances));
        if (windowSize_ >= 0) intersect(isLess(distances, Tensor::scalar(windowSize_)));
        return isAllowed;
    }

    /// Returns the softmax of `scores`, with zeros for a fully masked row. `sinks` holds one extra score per head,
    /// which only adds to the denominator.
    Tensor computeWeights(const Tensor& scores, const Tensor& sinks) const {
        if (sinks || usesSmoothSoftmax_) {
            const Tensor sink =
                sinks ? kernels::reshape(sinks, {headCount_, 1, 1}) : kernels::makeZeroScalar(scores.type());
            const std::array parts{scores, sink.broadcastTo(scores.shape().withValue(3, 1))};
            return kernels::softmax(kernels::concatenate(parts, 3), -1, false).slice(3, 0, scores.shape()[3]);
        }
        const Tensor isMaskedRow =
            kernels::compare(kernels::Comparison::Equal, kernels::reduce(kernels::Reduction::Max, scores, {3}),
                             kernels::makeScalar(scores.type(), -infinity));
        Tensor weights = kernels::softmax(scores, -1, false);
        if (kernels::findNonZeroIndices(isMaskedRow).empty()) return weights;
        return kernels::where(isMaskedRow, kernels::makeZeroScalar(scores.type()), weights);
    }

    Index headCount_;
    Index kvHeadCount_;
    double scale_;
    double softcap_;
    Index windowSize_;
    Index qkOutput_;
    float queryEpsilon_;
    float keyEpsilon_;
    bool isCausal_;
    bool isCacheWindowed_;
    bool isRotary_;
    bool isInterleaved_;
    bool usesSmoothSoftmax_;
};

}  // namespace

OperatorDefs getMicrosoftGroupQueryOperators() {
    return {{"com.microsoft.GroupQueryAttention", 1, 17, Category::Attention, Arithmetic,
             prepareClass<GroupQueryAttention>}};
}

}  // namespace opscope::ops
