#include <cmath>

#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"
#include "tests/core/ops/microsoft_checks.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

/// One step of GroupQueryAttention with 4 query heads and 2 key-value heads of size 4, and its reference
/// implementation.
struct GroupQueryStep {
    Index queryLength = 1;
    Index capacity = 0;
    /// The total sequence length of each batch entry after the step.
    std::vector<Index> lengths;
    bool sharesCache = false;
    bool isRotary = false;
    bool hasPositionIds = false;
    bool hasBiasAndSink = false;
    bool hasNorms = false;
    bool isCausal = true;
    Index windowSize = -1;
    double softcap = 0;
    std::vector<Index> chunkLengths;

    std::string check(Random& random) const {
        const Index batchSize = std::ssize(lengths);
        const Index totalLength = std::max(std::ranges::max(lengths), queryLength);
        const Index kvLength = sharesCache ? 0 : queryLength;
        const bool isFirstPrompt = chunkLengths.empty() && totalLength == queryLength;
        const auto makeOptional = [&](bool isPresent, const Shape& shape) {
            return isPresent ? random.makeTensor(shape) : Tensor();
        };
        const auto makeCounts = [&](const std::vector<Index>& counts, Index offset) {
            return generateTensor(ElementType::Int32, {batchSize},
                                  [&](const Shape& index) { return counts[index[0]] + offset; });
        };
        const std::vector<Tensor> inputs{
            random.makeTensor({batchSize, queryLength, 16}),
            random.makeTensor({batchSize, kvLength, 8}),
            random.makeTensor({batchSize, kvLength, 8}),
            random.makeTensor({batchSize, 2, capacity, 4}),
            random.makeTensor({batchSize, 2, capacity, 4}),
            makeCounts(lengths, -1),
            Tensor::scalar(static_cast<std::int32_t>(totalLength)),
            makeOptional(isRotary, {20, 2}),
            makeOptional(isRotary, {20, 2}),
            hasPositionIds ? makeRandomIntegers(random, ElementType::Int64, {batchSize, queryLength}, 0, 9) : Tensor(),
            makeOptional(hasBiasAndSink, {batchSize, 1, queryLength, totalLength}),
            makeOptional(hasBiasAndSink, {4}),
            {},
            {},
            makeOptional(hasNorms, {4}),
            makeOptional(hasNorms, {4}),
            chunkLengths.empty() ? Tensor() : makeCounts(chunkLengths, 0)};

        const auto countRows = [&](Index batch) { return chunkLengths.empty() ? queryLength : chunkLengths[batch]; };
        const auto getStart = [&](Index batch) { return isFirstPrompt ? 0 : lengths[batch] - countRows(batch); };
        const auto computeEmbedding = [&](Index input, Index batch, Index row, Index head, Index feature) {
            const auto readFeature = [&](Index index) {
                return getElement(inputs[input], {batch, row, head * 4 + index});
            };
            const auto normalizeFeature = [&](Index index) {
                if (!hasNorms || input == 2) return readFeature(index);
                double squareSum = 0;
                for (Index featureIndex = 0; featureIndex < 4; ++featureIndex)
                    squareSum += readFeature(featureIndex) * readFeature(featureIndex);
                return readFeature(index) / std::sqrt(squareSum / 4 + 1e-6) * getElement(inputs[14 + input], {index});
            };
            if (!isRotary || input == 2) return normalizeFeature(feature);
            const Index position = !hasPositionIds ? getStart(batch) + row
                                   : isFirstPrompt ? static_cast<Index>(getElement(inputs[9], {0, 0})) + row
                                                   : static_cast<Index>(getElement(inputs[9], {batch, row}));
            return normalizeFeature(feature) * getElement(inputs[7], {position, feature % 2}) +
                   (feature < 2 ? -1 : 1) * normalizeFeature(feature ^ 2) *
                       getElement(inputs[8], {position, feature % 2});
        };
        const auto makePresent = [&](Index input) {
            return generateTensor(float32, {batchSize, 2, std::max(totalLength, capacity), 4}, [&](const Shape& index) {
                const Index row = index[2] - (sharesCache ? lengths[index[0]] : getStart(index[0]));
                if (row < 0) return getElement(inputs[input + 2], index);
                return !sharesCache && row < countRows(index[0])
                           ? computeEmbedding(input, index[0], row, index[1], index[3])
                           : 0;
            });
        };
        const Tensor keys = makePresent(1);
        const Tensor values = makePresent(2);
        const Tensor output = generateTensor(float32, inputs[0].shape(), [&](const Shape& index) {
            const Index batch = index[0];
            const Index row = index[1];
            const Index head = index[2] / 4;
            double sum = 0;
            double denominator = hasBiasAndSink ? std::exp(getElement(inputs[11], {head})) : 0;
            for (Index key = 0; key < lengths[batch] && row < countRows(batch); ++key) {
                const Index distance = getStart(batch) + row - key;
                if (isCausal && (distance < 0 || (windowSize >= 0 && distance >= windowSize))) continue;
                double score = 0;
                for (Index feature = 0; feature < 4; ++feature)
                    score += computeEmbedding(0, batch, row, head, feature) *
                             getElement(keys, {batch, head / 2, key, feature}) / 2;
                if (softcap > 0) score = softcap * std::tanh(score / softcap);
                if (hasBiasAndSink) score += getElement(inputs[10], {batch, 0, row, key});
                sum += std::exp(score) * getElement(values, {batch, head / 2, key, index[2] % 4});
                denominator += std::exp(score);
            }
            return denominator > 0 ? sum / denominator : 0;
        });
        return checkMicrosoftNode("GroupQueryAttention", inputs,
                                  {{"num_heads", 4},
                                   {"kv_num_heads", 2},
                                   {"do_rotary", isRotary},
                                   {"causal", isCausal},
                                   {"local_window_size", windowSize},
                                   {"softcap", softcap}},
                                  {output, keys, values});
    }
};

Tensor makeInt32(Index value) {
    return Tensor::vector(std::vector{static_cast<std::int32_t>(value)});
}

}  // namespace

class MicrosoftAttentionTest : public QObject {
    Q_OBJECT

    Random random_{1};

private slots:
    void emptyKeyAndValueAttendToTheSharedCache() {
        for (const bool isRotary : {false, true}) {
            VERIFY_NO_ERROR(
                GroupQueryStep{.capacity = 5, .lengths = {5, 3}, .sharesCache = true, .isRotary = isRotary}.check(
                    random_));
            for (const Index length : {3, 6})
                VERIFY_NO_ERROR(GroupQueryStep{
                    .queryLength = 3, .capacity = 7, .lengths = {length}, .sharesCache = true, .isRotary = isRotary}
                                    .check(random_));
        }
    }

    void aFirstPromptUsesOnlyTheFirstPositionId() {
        VERIFY_NO_ERROR(
            GroupQueryStep{.queryLength = 4, .lengths = {4, 2}, .isRotary = true, .hasPositionIds = true}.check(
                random_));
    }

    void groupQueryAttentionMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(60, [](Random& random) {
            GroupQueryStep step{.queryLength = random.nextInt(1, 4),
                                .sharesCache = random.nextInt(0, 3) == 0,
                                .isRotary = random.nextBool(),
                                .hasPositionIds = random.nextBool(),
                                .hasBiasAndSink = random.nextBool(),
                                .hasNorms = random.nextBool(),
                                .isCausal = random.nextInt(0, 3) > 0,
                                .softcap = random.nextBool() ? 0.5 : 0};
            if (step.isCausal) step.windowSize = random.nextInt(-1, 3);
            const bool isChunked = !step.sharesCache && random.nextInt(0, 3) == 0;
            const bool isPadded = isChunked || random.nextBool();
            for (Index entry = random.nextInt(1, 3); entry > 0; --entry) {
                const Index rowCount = isPadded ? random.nextInt(1, step.queryLength) : step.queryLength;
                step.lengths.push_back(rowCount + (isPadded && !isChunked ? 0 : random.nextInt(0, 4)));
                if (isChunked) step.chunkLengths.push_back(rowCount);
            }
            const bool isDynamic = !isPadded && !step.sharesCache && random.nextBool();
            step.capacity = std::ranges::max(step.lengths) + (isDynamic ? -step.queryLength : random.nextInt(0, 2));
            return step.check(random);
        }));
    }

    void aSlidingWindowCacheMatchesAFullCache() {
        std::array<Tensor, 2> fullCache{random_.makeTensor({1, 1, 0, 4}), random_.makeTensor({1, 1, 0, 4})};
        std::array<Tensor, 2> windowedCache{random_.makeTensor({1, 1, 5, 4}), random_.makeTensor({1, 1, 5, 4})};
        Index length = 0;
        for (const Index rowCount : {2, 1, 3, 1, 7, 1, 1, 2}) {
            length += rowCount;
            const Tensor x = random_.makeTensor({1, rowCount, 12});
            const auto runStep = [&](std::array<Tensor, 2>& cache, bool isWindowed) {
                const std::vector<RuntimeValue> outputs =
                    runNode("com.microsoft.GroupQueryAttention",
                            {x, {}, {}, cache[0], cache[1], makeInt32(length - 1), makeInt32(length)}, 3,
                            {{"num_heads", 1},
                             {"kv_num_heads", 1},
                             {"local_window_size", 3},
                             {"sliding_window_cache", isWindowed}},
                            1);
                cache = {outputs[1].tensor(), outputs[2].tensor()};
                return outputs[0].tensor();
            };
            VERIFY_NO_ERROR(compareTensors(runStep(windowedCache, true), runStep(fullCache, false), 1e-6));
            // A cache of capacity 5 with a window of 3 evicts 3 rows at a time.
            const Index residentCount = length <= 5 ? length : 3 + length % 3;
            VERIFY_NO_ERROR(compareTensors(windowedCache[0].slice(2, 0, residentCount),
                                           fullCache[0].slice(2, length - residentCount, residentCount)));
        }
    }

    void decoderAttentionFollowsBeamsInASharedBuffer() {
        constexpr Index pastLength = 3;
        const Tensor packed = random_.makeTensor({4, 1, 24});
        const std::vector<Tensor> qkv = kernels::split(packed, 2, Shape{8, 8, 8});
        const Tensor bias = random_.makeTensor({24});
        const std::array past{random_.makeTensor({4, 2, 5, 4}), random_.makeTensor({4, 2, 5, 4})};
        const Tensor beams = makeRandomIntegers(random_, ElementType::Int32, {2, 2, 5}, 0, 1);
        const Tensor mask = makeRandomIntegers(random_, ElementType::Int32, {4, pastLength + 1}, 0, 1);
        const Tensor attentionBias = random_.makeTensor({4, 2, 1, pastLength + 1});

        const auto computeProjection = [&](Index qkvIndex, Index batch, Index column) {
            return getElement(qkv[qkvIndex], {batch, 0, column}) + getElement(bias, {qkvIndex * 8 + column});
        };
        const auto makePresent = [&](Index qkvIndex) {
            return generateTensor(float32, past[0].shape(), [&](const Shape& index) {
                return index[2] == pastLength ? computeProjection(qkvIndex, index[0], index[1] * 4 + index[3])
                                              : getElement(past[qkvIndex - 1], index);
            });
        };
        const std::array present{makePresent(1), makePresent(2)};
        const auto readCache = [&](Index qkvIndex, const Shape& index) {
            const auto beam = static_cast<Index>(getElement(beams, {index[0] / 2, index[0] % 2, index[2]}));
            return getElement(present[qkvIndex],
                              index[2] == pastLength ? index : index.withValue(0, index[0] / 2 * 2 + beam));
        };
        const Tensor scores = generateTensor(float32, attentionBias.shape(), [&](const Shape& index) {
            double score = getElement(attentionBias, index) + (getElement(mask, {index[0], index[3]}) == 0 ? -2 : 0);
            for (Index feature = 0; feature < 4; ++feature)
                score += computeProjection(0, index[0], index[1] * 4 + feature) *
                         readCache(0, {index[0], index[1], index[3], feature}) / 2;
            return score;
        });
        const Tensor output = generateTensor(float32, {4, 1, 8}, [&](const Shape& index) {
            double sum = 0;
            double denominator = 0;
            for (Index key = 0; key <= pastLength; ++key) {
                const double weight = std::exp(getElement(scores, {index[0], index[2] / 4, 0, key}));
                sum += weight * readCache(1, {index[0], index[2] / 4, key, index[2] % 4});
                denominator += weight;
            }
            return sum / denominator;
        });
        const std::vector<Tensor> expected{output, present[0], present[1], scores};
        for (const std::vector<Tensor>& qkvInputs : {qkv, {packed, {}, {}}})
            VERIFY_NO_ERROR(checkMicrosoftNode(
                "DecoderMaskedMultiHeadAttention",
                {qkvInputs[0], qkvInputs[1], qkvInputs[2], mask, attentionBias, past[0], past[1], makeInt32(pastLength),
                 makeInt32(2), beams, bias},
                {{"num_heads", 2}, {"mask_filter_value", -2.0}, {"past_present_share_buffer", 1}, {"output_qk", 1}},
                expected));
        VERIFY_NO_ERROR(checkMicrosoftNode(
            "MultiHeadAttention",
            {qkv[0], qkv[1], qkv[2], bias, mask, attentionBias, past[0], past[1], makeInt32(pastLength), beams},
            {{"num_heads", 2}, {"mask_filter_value", -2.0}}, expected));
    }

    void inconsistentLengthsAreRejected() {
        const Tensor x = random_.makeTensor({1, 1, 4});
        const Tensor past = random_.makeTensor({1, 1, 3, 4});
        const std::vector<AttributeArgument> headAttributes{{"num_heads", 1}, {"kv_num_heads", 1}};
        QCOMPARE(
            getMicrosoftError("GroupQueryAttention", {x, x, x, past, past, makeInt32(5), makeInt32(6)}, headAttributes),
            "seqlens_k[0] is 5, which is out of range for 1 queries, a past of length 3 and "
            "total_sequence_length 6");
        const Tensor longerKey = random_.makeTensor({1, 2, 4});
        QCOMPARE(getMicrosoftError("GroupQueryAttention",
                                   {x, longerKey, longerKey, past, past, makeInt32(4), makeInt32(5)}, headAttributes),
                 "key has sequence length 2, but must have that of query (1) or 0");
        QCOMPARE(getMicrosoftError("DecoderMaskedMultiHeadAttention", {x, x, x, {}, {}, past, past, makeInt32(3)},
                                   {{"num_heads", 1}, {"past_present_share_buffer", 1}}),
                 "past_sequence_length is 3, but the past float32[1,1,3,4] must have capacity for 1 more positions");
    }
};

OPSCOPE_SUITE(MicrosoftAttentionTest)
#include "microsoft_attention_test.moc"
