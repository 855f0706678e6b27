#include <cmath>
#include <numbers>

#include "kernels/base/cast.h"
#include "tests/core/ops/microsoft_checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

/// The operands of a linear layer with 4 experts, and the dequantized weights.
struct ExpertOperands {
    Tensor values;
    Tensor stored;
    Tensor bias;
    Tensor scales;
    Tensor zeroPoints;

    /// `bits` is 0 for float weights, and `blockSize` is 0 for one scale per row.
    ExpertOperands(Random& random, Index outputSize, Index inputSize, Index bits, Index blockSize)
        : values(random.makeTensor({4, outputSize, inputSize})),
          stored(values),
          bias(random.makeTensor({4, outputSize})) {
        if (bits == 0) return;
        const Shape scaleShape = blockSize > 0 ? Shape{4, outputSize, inputSize / blockSize} : Shape{4, outputSize};
        const Tensor codes = makeRandomIntegers(random, ElementType::UInt8, values.shape(), 0, (1 << bits) - 1);
        const Tensor zeros = makeRandomIntegers(random, ElementType::UInt8, scaleShape, 0, (1 << bits) - 1);
        scales = generateTensor(float32, scaleShape,
                                [&](const Shape& /*index*/) { return random.nextInt(1, 9) * 0.1 / (1 << bits); });
        stored = packBitFields(codes, bits);
        if (random.nextBool()) zeroPoints = packBitFields(zeros, bits);
        values = generateTensor(float32, codes.shape(), [&](const Shape& index) {
            const Shape block = blockSize > 0 ? index.withValue(2, index[2] / blockSize) : index.takeFront(2);
            return (getElement(codes, index) - (zeroPoints ? getElement(zeros, block) : 1 << (bits - 1))) *
                   getElement(scales, block);
        });
    }

    std::vector<double> apply(Index expert, const std::vector<double>& x) const {
        std::vector<double> y;
        for (Index row = 0; row < values.shape()[1]; ++row) {
            y.push_back(getElement(bias, {expert, row}));
            for (Index column = 0; column < std::ssize(x); ++column)
                y.back() += getElement(values, {expert, row, column}) * x[column];
        }
        return y;
    }
};

/// SwiGLU uses alpha = 1.5, beta = 1 and limit = 0.75.
double computeExpertActivation(std::string_view name, double gate, double linear) {
    if (name == "swiglu") {
        gate = std::min(gate, 0.75);
        return gate / (1 + std::exp(-1.5 * gate)) * (std::clamp(linear, -0.75, 0.75) + 1);
    }
    if (name == "silu") return gate / (1 + std::exp(-gate)) * linear;
    if (name.starts_with("relu")) return std::pow(std::max(gate, 0.0), name == "relu" ? 1 : 2) * linear;
    if (name == "identity") return gate * linear;
    return gate * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (gate + 0.044715 * gate * gate * gate))) / 2 *
           linear;
}

std::string checkRandomMoe(Random& random) {
    constexpr Index hiddenSize = 32;
    constexpr Index intermediateSize = 16;
    const Index bits = random.choose({0, 0, 2, 3, 4, 8});
    const Index blockSize = random.choose({0, 16});
    const std::string activation =
        std::array{"swiglu", "swiglu", "geglu", "relu", "relu2", "gelu", "silu", "identity"}[random.nextInt(0, 7)];
    const Index swigluFusion = activation.ends_with("glu") ? random.nextInt(0, 2) : 0;
    const bool hasFc3 = swigluFusion == 0 && (activation.ends_with("glu") || random.nextBool());
    const bool normalizesWeights = random.nextBool();
    const Index topK = random.nextInt(1, 3);
    const ExpertOperands fc1(random, intermediateSize * (swigluFusion > 0 ? 2 : 1), hiddenSize, bits, blockSize);
    const ExpertOperands fc2(random, hiddenSize, intermediateSize, bits, blockSize);
    const ExpertOperands fc3(random, intermediateSize, hiddenSize, bits, blockSize);
    const Tensor x = random.makeTensor({random.nextInt(0, 5), hiddenSize});
    const Tensor logits = random.makeTensor({x.shape()[0], 4});
    const Tensor routerWeights =
        bits > 0 && random.nextBool() ? makeRandomIntegers(random, float32, logits.shape(), 1, 9) : Tensor();

    std::vector<float> expected(x.size());
    for (Index token = 0; token < x.shape()[0]; ++token) {
        std::array<Index, 4> experts{0, 1, 2, 3};
        std::ranges::sort(experts, std::greater{}, [&](Index expert) { return getElement(logits, {token, expert}); });
        const auto getWeight = [&](Index expert) {
            return routerWeights ? getElement(routerWeights, {token, expert})
                                 : std::exp(getElement(logits, {token, expert}));
        };
        const bool sumsSelected = normalizesWeights || (!routerWeights && bits > 0 && bits != 3);
        double denominator = 0;
        for (Index rank = 0; rank < (sumsSelected ? topK : 4); ++rank) denominator += getWeight(experts[rank]);
        if (routerWeights && !normalizesWeights) denominator = 1;
        const std::vector<double> row = getElements(x.slice(0, token, 1));
        for (const Index expert : std::span(experts).first(topK)) {
            const std::vector<double> fc1Output = fc1.apply(expert, row);
            std::vector<double> hidden = fc3.apply(expert, row);
            for (Index index = 0; index < intermediateSize; ++index) {
                const double linear = swigluFusion == 1   ? fc1Output[2 * index + 1]
                                      : swigluFusion == 2 ? fc1Output[intermediateSize + index]
                                      : hasFc3            ? hidden[index]
                                                          : 1;
                hidden[index] =
                    computeExpertActivation(activation, fc1Output[swigluFusion == 1 ? 2 * index : index], linear);
            }
            const std::vector<double> y = fc2.apply(expert, hidden);
            for (Index index = 0; index < hiddenSize; ++index)
                expected[token * hiddenSize + index] += static_cast<float>(y[index] * getWeight(expert) / denominator);
        }
    }

    std::vector<AttributeArgument> attributes{{"k", topK},
                                              {"activation_type", activation.c_str()},
                                              {"swiglu_fusion", swigluFusion},
                                              {"normalize_routing_weights", normalizesWeights},
                                              {"activation_alpha", 1.5},
                                              {"activation_beta", 1.0},
                                              {"swiglu_limit", 0.75}};
    const auto selectIfFc3 = [&](const Tensor& tensor) { return hasFc3 ? tensor : Tensor(); };
    if (bits == 0)
        return checkMicrosoftNode(
            "MoE",
            {x, logits, fc1.stored, fc1.bias, fc2.stored, fc2.bias, selectIfFc3(fc3.stored), selectIfFc3(fc3.bias)},
            attributes, {makeFloats(x.shape(), expected)});
    attributes.insert(attributes.end(), {{"expert_weight_bits", bits}, {"block_size", blockSize}});
    return checkMicrosoftNode("QMoE",
                              {x, logits, fc1.stored, fc1.scales, fc1.bias, fc2.stored, fc2.scales, fc2.bias,
                               selectIfFc3(fc3.stored), selectIfFc3(fc3.scales), selectIfFc3(fc3.bias), fc1.zeroPoints,
                               fc2.zeroPoints, selectIfFc3(fc3.zeroPoints), routerWeights},
                              attributes, {makeFloats(x.shape(), expected)});
}

std::string checkRandomGather(Random& random) {
    using enum ElementType;
    const ElementType type = std::array{UInt8, UInt8, UInt4, Int4, Float8E4M3FN}[random.nextInt(0, 4)];
    const Index bits = type == UInt8 ? random.choose({2, 4, 8}) : 4;
    const Shape shape{random.nextInt(1, 20), random.nextInt(1, 20), 4 * random.nextInt(1, 9)};
    const Index gatherAxis = type == UInt8 ? 0 : random.nextInt(0, 2);
    const Index quantizeAxis = type == UInt8 ? 2 : random.nextInt(0, 2);
    Shape blockShape = shape.withValue(quantizeAxis, ceilDiv(shape[quantizeAxis], 16));
    if (isFloat(type) && quantizeAxis != 0) blockShape[0] = 1;
    const Index min = type == Int4 ? -8 : 0;
    const Tensor codes = makeRandomIntegers(random, Int32, shape, min, min + (1 << bits) - 1);
    const Tensor zeros = makeRandomIntegers(random, Int32, blockShape, min, min + (1 << bits) - 1);
    const Tensor scales = random.makeTensor(blockShape);
    const bool hasZeroPoints = !isFloat(type) && random.nextBool();
    const Index size = shape[gatherAxis];
    const Tensor indices = makeRandomIntegers(random, Int64, {2, random.nextInt(0, 3)}, -size - 1, size);

    const Shape resultShape = shape.takeFront(gatherAxis) + indices.shape() + shape.dropFront(gatherAxis + 1);
    const Tensor expected = generateTensor(float32, resultShape, [&](const Shape& index) {
        const auto position = static_cast<Index>(getElement(indices, index.dropFront(gatherAxis).takeFront(2)));
        if (position < -size || position >= size) return 0.0;
        const Shape source = index.withoutAxis(gatherAxis).withValue(gatherAxis, (position + size) % size);
        const Shape block = source.withValue(quantizeAxis, source[quantizeAxis] / 16);
        const double zero = hasZeroPoints ? getElement(zeros, block) : type == UInt8 ? 1 << (bits - 1) : 0;
        return (getElement(codes, source) - zero) * getElement(scales, block);
    });
    const auto encodeCodes = [&](const Tensor& x) {
        return type == UInt8 ? packBitFields(x, bits) : kernels::cast(x, type);
    };
    return checkMicrosoftNode(
        "GatherBlockQuantized", {encodeCodes(codes), indices, scales, hasZeroPoints ? encodeCodes(zeros) : Tensor()},
        {{"gather_axis", gatherAxis}, {"quantize_axis", quantizeAxis - 3}, {"block_size", 16}, {"bits", bits}},
        {expected});
}

}  // namespace

class MicrosoftWeightsTest : public QObject {
    Q_OBJECT

    Random random_{1};

private slots:
    void gatherBlockQuantizedMatchesReference() { VERIFY_NO_ERROR(forEachSeed(60, checkRandomGather)); }

    void gatherBlockQuantizedReadsOnlyItsRowsFromTheFile() {
        Builder model;
        model.import("com.microsoft", 1);
        const Tensor codes = makeRandomIntegers(random_, ElementType::UInt8, {400, 16}, 0, 255);
        const Tensor scales = kernels::cast(makeRandomIntegers(random_, float32, {400, 1}, 1, 4), ElementType::Float16);
        model.output("y", model("com.microsoft.GatherBlockQuantized",
                                {model.constant(codes).named("table"), model.integers({399}), model.constant(scales)},
                                {{"bits", 8}, {"block_size", 16}}));
        const TemporaryDirectory directory;
        const PlanPtr plan = openModel(directory.saveModel(model));
        const Tensor y = computeOutputs(plan)[0].tensor();
        QCOMPARE(y.type(), ElementType::Float16);
        VERIFY_NO_ERROR(
            compareTensors(kernels::widenToFloat32(y), generateTensor(float32, {1, 16}, [&](const Shape& index) {
                               return (getElement(codes, {399, index[1]}) - 128) *
                                      getElement(kernels::widenToFloat32(scales), {399, 0});
                           })));
        QVERIFY(!plan->getModel().values[getValueId(plan->getModel(), "table")].weight->isLoaded());
    }

    void matMulBnb4MatchesReference() {
        // FP4 has a sign bit, 2 exponent bits and 1 mantissa bit, and is divided by its maximum of 12. The NF4 values
        // are from the QLoRA paper.
        constexpr std::array fp4Magnitudes{0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0};
        constexpr std::array nf4{-1.0,     -0.696193, -0.525073, -0.394917, -0.284441, -0.184773, -0.091050, 0.0,
                                 0.079580, 0.160930,  0.246112,  0.337915,  0.440710,  0.562617,  0.722957,  1.0};
        VERIFY_NO_ERROR(forEachSeed(20, [&](Random& random) {
            const Index n = random.nextBoundarySize();
            const Index k = random.nextBoundarySize();
            const bool isNf4 = random.nextBool();
            const bool isTransposed = random.nextBool();
            const Tensor bytes = makeRandomIntegers(random, ElementType::UInt8, {ceilDiv(n * k, 2)}, 0, 255);
            const Tensor absmax = random.makeTensor({ceilDiv(n * k, 32)});
            const Tensor a = random.makeTensor({2, 3, isTransposed ? k : n});
            const Tensor expected = generateTensor(float32, {2, 3, isTransposed ? n : k}, [&](const Shape& index) {
                double sum = 0;
                for (Index term = 0; term < a.shape()[2]; ++term) {
                    const Index offset = isTransposed ? index[2] * k + term : term * k + index[2];
                    const auto byte = static_cast<Index>(getElement(bytes, {offset / 2}));
                    const Index code = offset % 2 == 0 ? byte / 16 : byte % 16;
                    const double value = isNf4 ? nf4[code] : fp4Magnitudes[code % 8] / (code < 8 ? 12 : -12);
                    sum += getElement(a, index.withValue(2, term)) * value * getElement(absmax, {offset / 32});
                }
                return sum;
            });
            return checkMicrosoftNode(
                "MatMulBnb4", {a, bytes, absmax},
                {{"N", n}, {"K", k}, {"block_size", 32}, {"quant_type", isNf4}, {"transB", isTransposed}}, {expected});
        }));
    }

    void moeMatchesReference() { VERIFY_NO_ERROR(forEachSeed(50, checkRandomMoe)); }

    void routingBreaksTiesAndSupportsTheSparseMixer() {
        // Expert e outputs the unit vector e, so the output is the routing weights.
        const Tensor identity =
            generateTensor(float32, {4, 4}, [](const Shape& index) { return index[0] == index[1]; });
        const Tensor zeros = makeFloats({4, 4, 4}, std::vector<float>(64));
        const auto checkRouting = [&](const std::vector<float>& logits, bool isSparse,
                                      const std::vector<float>& expected) {
            return checkMicrosoftNode(
                "MoE", {random_.makeTensor({1, 4}), makeFloats({1, 4}, logits), zeros, {}, zeros, identity},
                {{"k", 2}, {"use_sparse_mixer", isSparse}}, {makeFloats({1, 4}, expected)});
        };
        VERIFY_NO_ERROR(checkRouting({1, 1, 1, 1}, false, {0, 0, 0.25, 0.25}));
        // Logits within 2% of the selected logit are included in its softmax.
        VERIFY_NO_ERROR(checkRouting({9.875, 10, 5, 1}, true, {1, 1 / (1 + std::exp(-0.125F)), 0, 0}));
        VERIFY_NO_ERROR(checkRouting({4.9375, 10, 5, 1}, true, {0, 1, 1 / (1 + std::exp(-0.0625F)), 0}));
    }

    void floatFormatsMatchTheirDequantizedWeights() {
        constexpr std::array e2m1{0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0};
        const Tensor codes = makeRandomIntegers(random_, ElementType::UInt8, {2, 32, 32}, 0, 15);
        const Tensor elements = generateTensor(float32, codes.shape(), [&](const Shape& index) {
            const auto code = static_cast<Index>(getElement(codes, index));
            return e2m1[code % 8] * (code < 8 ? 1 : -1);
        });
        const Tensor x = random_.makeTensor({3, 32});
        const Tensor logits = random_.makeTensor({3, 2});
        const auto checkFormat = [&](const char* format, Index prepacking, const Tensor& stored, const Shape& block,
                                     ElementType scaleType) {
            const Tensor scales =
                generateTensor(float32, {2, ceilDiv(32, block[0]), ceilDiv(32, block[1])},
                               [&](const Shape& /*index*/) { return std::exp2(random_.nextInt(-3, 0)); });
            const Tensor globalScales = block[0] == 1 ? random_.makeTensor({2}) : Tensor();
            const Tensor weight = generateTensor(float32, codes.shape(), [&](const Shape& index) {
                return getElement(elements, index) * (globalScales ? getElement(globalScales, {index[0]}) : 1) *
                       getElement(scales, {index[0], index[1] / block[0], index[2] / block[1]});
            });
            const Tensor storedScales = kernels::cast(scales, scaleType);
            return checkMicrosoftNode(
                "QMoE",
                {x,
                 logits,
                 stored,
                 storedScales,
                 {},
                 stored,
                 storedScales,
                 {},
                 {},
                 {},
                 {},
                 {},
                 {},
                 {},
                 {},
                 globalScales,
                 globalScales},
                {{"quant_type", format}, {"weights_prepacked", prepacking}, {"block_size", block[1]}},
                {runOp("com.microsoft.MoE", {x, logits, weight, {}, weight}, {}, 1)});
        };
        using enum ElementType;
        VERIFY_NO_ERROR(checkFormat("fp4", 1, packBitFields(codes, 4), {1, 32}, Float8E8M0));
        VERIFY_NO_ERROR(checkFormat("nvfp4", 1, packBitFields(codes, 4), {1, 16}, Float8E4M3FN));
        VERIFY_NO_ERROR(checkFormat("nvfp4", -1, packBitFields(codes.permute({0, 2, 1}), 4), {1, 16}, Float8E4M3FN));
        VERIFY_NO_ERROR(checkFormat("fp8", -1, kernels::cast(elements, Float8E4M3FN), {24, 24}, Float32));
    }

    void mismatchedOperandsAreRejected() {
        const Tensor bytes = makeRandomIntegers(random_, ElementType::UInt8, {5, 16}, 0, 255);
        QCOMPARE(getMicrosoftError("GatherBlockQuantized", {bytes, makeIntegers({1}, {0}), random_.makeTensor({5, 1})},
                                   {{"block_size", 16}}),
                 "scales has shape [5,1], but data uint8[5,16] with block_size 16 requires [5,2]");
        QCOMPARE(getMicrosoftError("MatMulBnb4", {random_.makeTensor({1, 32}), bytes, random_.makeTensor({12})},
                                   {{"N", 6}, {"K", 32}, {"block_size", 16}, {"quant_type", 0}}),
                 "B is uint8[5,16], but N = 6 and K = 32 require 96 elements of uint8");
        const std::vector<RuntimeValue> inputs{random_.makeTensor({1, 4}),
                                               random_.makeTensor({1, 2}),
                                               random_.makeTensor({2, 3, 4}),
                                               {},
                                               random_.makeTensor({2, 4, 3})};
        QCOMPARE(getMicrosoftError("MoE", inputs, {{"k", 3}}), "k is 3, but router_probs has 2 experts");
        QCOMPARE(getMicrosoftError("MoE", inputs, {{"activation_type", "swiglu"}, {"swiglu_fusion", 1}}),
                 "fc1_experts_weights has shape [2,3,4], but must have shape [2,6,4]");
    }
};

OPSCOPE_SUITE(MicrosoftWeightsTest)
#include "microsoft_weights_test.moc"
