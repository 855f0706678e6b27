#include <cmath>
#include <numbers>

#include "core/export/to_onnx.h"
#include "core/runtime/fused_plan.h"
#include "core/shapes/inference.h"
#include "kernels/base/cast.h"
#include "kernels/elementwise/binary.h"
#include "kernels/tensor/stored_bytes.h"
#include "tests/support/node_case.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

// Tests the additions of opsets 25 to 29 against reference implementations and the specification's examples.

namespace {

constexpr int recentOpset = 29;

template <typename T>
Tensor makeVector(std::initializer_list<T> values) {
    return Tensor::vector(std::vector(values));
}

Tensor mapEachElement(const Tensor& x, const std::function<double(double)>& function) {
    return generateTensor(x.type(), x.shape(), [&](const Shape& index) { return function(getElement(x, index)); });
}

/// `isAttended` takes the batch, query and key indices. The output is zero for a query that attends to no key.
Tensor computeReferenceAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const std::function<bool(Index, Index, Index)>& isAttended) {
    return generateTensor(float32, query.shape(), [&](const Shape& index) {
        const Index head = index[1] * key.shape()[1] / query.shape()[1];
        double weightSum = 0;
        double valueSum = 0;
        for (Index keyIndex = 0; keyIndex < key.shape()[2]; ++keyIndex) {
            if (!isAttended(index[0], index[2], keyIndex)) continue;
            double score = 0;
            for (Index k = 0; k < query.shape()[3]; ++k)
                score += getElement(query, index.withValue(3, k)) * getElement(key, {index[0], head, keyIndex, k});
            const double weight = std::exp(score / std::sqrt(query.shape()[3]));
            weightSum += weight;
            valueSum += weight * getElement(value, {index[0], head, keyIndex, index[3]});
        }
        return weightSum == 0 ? 0 : valueSum / weightSum;
    });
}

}  // namespace

class RecentOpsetsTest : public QObject {
    Q_OBJECT

    Random random_{15};
    const Tensor x_ = random_.makeTensor({2, 3, 4});
    const Tensor y_ = random_.makeTensor({2, 3, 4});

private slots:
    void attentionAppliesWindowsAndZeroesFullyMaskedRows() {
        VERIFY_NO_ERROR(forEachSeed(60, [](Random& random) {
            const Index queryCount = random.nextInt(1, 6);
            const Index keyCount = random.nextInt(1, 6);
            const Tensor query = random.makeTensor({2, 2, queryCount, 4});
            const Tensor key = random.makeTensor({2, random.nextInt(1, 2), keyCount, 4});
            const Tensor value = random.makeTensor(key.shape());
            const Tensor mask = generateTensor(ElementType::Bool, {queryCount, keyCount},
                                               [&](const Shape&) { return random.nextBool(); });
            const Tensor counts =
                random.nextBool() ? makeIntegers({2}, {random.nextInt(0, keyCount), keyCount}) : Tensor();
            const Index leftWindowSize = random.nextInt(-1, 2);
            const Index rightWindowSize = random.nextInt(-1, 2);
            const bool isCausal = random.nextBool();
            const Tensor expected =
                computeReferenceAttention(query, key, value, [&](Index batch, Index row, Index column) {
                    const auto validKeyCount = counts ? static_cast<Index>(getElement(counts, {batch})) : keyCount;
                    const Index distance = column - row - (counts ? validKeyCount - queryCount : 0);
                    return getElement(mask, {row, column}) != 0 && column < validKeyCount &&
                           (!isCausal || distance <= 0) && (leftWindowSize < 0 || -distance <= leftWindowSize) &&
                           (rightWindowSize < 0 || distance <= rightWindowSize);
                });
            const Tensor addend = generateTensor(float32, mask.shape(), [&](const Shape& index) {
                return getElement(mask, index) != 0 ? 0 : -INFINITY;
            });
            return checkNodeCase({.op = "Attention",
                                  .opset = 25,
                                  .inputs = {query, key, value, random.nextBool() ? mask : addend, {}, {}, counts},
                                  .attributes = {{"is_causal", isCausal},
                                                 {"left_window_size", leftWindowSize},
                                                 {"right_window_size", rightWindowSize}},
                                  .expected = {expected}});
        }));
    }

    void attentionZeroesMaskedWeightsButKeepsNanOfItsInputs() {
        const Tensor query = makeFloats({1, 1, 3, 1}, {NAN, NAN, 1});
        const Tensor key = makeFloats({1, 1, 2, 1}, {1, 1});
        const Tensor mask = Tensor::of<bool>({3, 2}, {false, false, true, true, true, true});
        const std::vector<RuntimeValue> outputs =
            runNode("Attention", {query, key, key, mask}, 4, {{"qk_matmul_output_mode", 3}}, 23);
        VERIFY_NO_ERROR(compareTensors(outputs[0].tensor(), makeFloats({1, 1, 3, 1}, {0, NAN, 1})));
        VERIFY_NO_ERROR(compareTensors(outputs[3].tensor(), makeFloats({1, 1, 3, 2}, {0, 0, NAN, NAN, 0.5, 0.5})));
    }

    void attentionScoresCoverThePastKeys() {
        Builder model(25);
        const Symbol x = model.input("x", float32, {2, "length", 8});
        const Symbol past = model.input("past", float32, {2, 2, 3, 4});
        const std::vector<Symbol> outputs =
            model.node("Attention", {x, x, x, {}, past, past}, 4, {{"q_num_heads", 2}, {"kv_num_heads", 2}});
        model.output("y", outputs[0]);
        model.output("scores", outputs[3]);
        const Model builtModel = model.finish();
        const std::vector<ValueType> types = inferTypes(builtModel);
        QCOMPARE(toString(types[getValueId(builtModel, "y")]), "float32[2,length,8]");
        QCOMPARE(toString(types[getValueId(builtModel, "scores")]), "float32[2,2,length,length+3]");
    }

    void aFusedSoftmaxPatternKeepsTheNanOfAMaskedRow() {
        Builder model;
        const Symbol x = model.input("x", float32, {2, 2});
        const Symbol scores = model("MatMul", {x, x}) + model.constant<float>({2, 1}, {-INFINITY, 0});
        model.output("y", model("MatMul", {model("Softmax", {scores}), x}));
        const Tensor actual =
            computeOutputs(makeFusedPlan(buildPlan(model)), {makeFloats({2, 2}, {1, 1, 1, 1})})[0].tensor();
        VERIFY_NO_ERROR(compareTensors(actual, makeFloats({2, 2}, {NAN, NAN, 1, 1})));
    }

    void signedBitShiftExtendsTheSign() {
        using Byte = std::int8_t;
        const std::vector inputs{makeVector<Byte>({-8, -8, -8, 8, 64, 8}), makeVector<Byte>({1, 8, -1, 8, 1, -1})};
        VERIFY_NO_ERROR(checkNodeCase(
            {"BitShift", 28, inputs, {{"direction", "RIGHT"}}, {makeVector<Byte>({-4, -1, -1, 0, 32, 0})}}));
        VERIFY_NO_ERROR(checkNodeCase(
            {"BitShift", 28, inputs, {{"direction", "LEFT"}}, {makeVector<Byte>({-16, 0, 0, 0, -128, 0})}}));
        COMPARE_ERROR(exportNodeCase({"BitShift", 28, inputs, {{"direction", "LEFT"}}, {inputs[0]}}, 27),
                      "opset 27 cannot express BitShift \"output_0\": BitShift does not support int8. The lowest "
                      "opset that can is 28");
    }

    void flooredModOfFloatsHasTheSignOfTheDivisor() {
        const NodeCase modCase{
            "Mod",
            28,
            {makeVector<float>({-4.5, 4.5, 4, -4, 1, -1}), makeVector<float>({2, -2, -2, 2, INFINITY, INFINITY})},
            {},
            {makeVector<float>({1.5, -1.5, 0, 0, 1, INFINITY})},
            {13}};
        VERIFY_NO_ERROR(checkNodeCase(modCase));
        const Tensor actual = runOp("Mod", {modCase.inputs[0], modCase.inputs[1]}, {}, 28);
        QVERIFY(std::signbit(getElement(actual, {2})) && !std::signbit(getElement(actual, {3})));
    }

    void hammingWindowFollowsItsOpset() {
        const auto makeWindow = [](double alpha, double beta) {
            return generateTensor(float32, {7}, [=](const Shape& index) {
                return alpha - beta * std::cos(2 * std::numbers::pi * index[0] / 7);
            });
        };
        const Tensor size = Tensor::scalar<Index>(7);
        VERIFY_NO_ERROR(checkNodeCase({"HammingWindow", 17, {size}, {}, {makeWindow(25.0 / 46, 21.0 / 46)}, {28, 29}}));
        VERIFY_NO_ERROR(checkNodeCase({"HammingWindow", 29, {size}, {}, {makeWindow(0.54, 0.46)}, {17, 28}}));
        VERIFY_NO_ERROR(checkNodeCase(
            {"HammingWindow", 29, {size}, {{"alpha", 0.7}, {"beta", 0.2}}, {makeWindow(0.7, 0.2)}, {13}}));
    }

    void elementwiseFunctionsAreAccurateNearZero() {
        for (const Tensor& x :
             {makeFloats({2}, {1e-8F, -3e-9F}), makeFloats({6}, {-1, -0.5, 3, -INFINITY, INFINITY, NAN})}) {
            VERIFY_NO_ERROR(checkNodeCase({"Expm1",
                                           recentOpset,
                                           {x},
                                           {},
                                           {mapEachElement(x, [](double value) { return std::expm1(value); })},
                                           {13}}));
            VERIFY_NO_ERROR(checkNodeCase({"Log1p",
                                           recentOpset,
                                           {x},
                                           {},
                                           {mapEachElement(x, [](double value) { return std::log1p(value); })},
                                           {13}}));
        }
        const Tensor x = kernels::cast(x_, ElementType::Float64);
        const Tensor expected =
            mapEachElement(x, [](double value) { return value < 0 ? 3 * std::expm1(value / 3) : value; });
        VERIFY_NO_ERROR(compareTensors(runOp("Celu", {x}, {{"alpha", 3.0}}, 28), expected, 1e-15));
        VERIFY_NO_ERROR(checkNodeCase({"Celu", 28, {x}, {{"alpha", 3.0}}, {expected}, {13}}));
    }

    void logSoftmaxKeepsATinyLogProbability() {
        VERIFY_NO_ERROR(forEachKernelSet([]() -> std::string {
            const Tensor rows = makeFloats({2, 2}, {0, -30, -30, 0});
            for (const Index axis : {0, 1}) {
                const double actual = getElement(runOp("LogSoftmax", {rows}, {{"axis", axis}}), {0, 0});
                if (!(std::abs(actual / -std::exp(-30.0) - 1) < 1e-5)) return formatText("axis {}: {}", axis, actual);
            }
            return "";
        }));
    }

    void gatedActivationsMultiplyTheActivatedGate() {
        const Tensor swish = mapEachElement(x_, [](double value) { return value / (1 + std::exp(-2 * value)); });
        const Tensor gelu =
            mapEachElement(x_, [](double value) { return value / 2 * std::erfc(-value / std::numbers::sqrt2); });
        VERIFY_NO_ERROR(checkNodeCase({"SwiGLU", 28, {x_, y_}, {{"alpha", 2.0}}, {swish * y_}, {13, 29}}));
        VERIFY_NO_ERROR(checkNodeCase({"GeGLU", recentOpset, {x_, y_}, {}, {gelu * y_}, {13, 28}}));
    }

    void logCumSumExpHandlesLargeAndSpecialValues() {
        const auto log2 = std::numbers::ln2_v<float>;
        VERIFY_NO_ERROR(checkNodeCase(
            {"LogCumSumExp",
             recentOpset,
             {makeFloats({3, 3}, {-INFINITY, 100, INFINITY, -INFINITY, 100, 1, 2, -100, NAN})},
             {},
             {makeFloats({3, 3}, {-INFINITY, 100, INFINITY, -INFINITY, 100 + log2, INFINITY, 2, 100 + log2, NAN})}}));
    }

    void gemmTakesAnyRankFromOpset29() {
        const Tensor b = random_.makeTensor({5, 3});
        const Tensor addend = random_.makeTensor({5});
        const Tensor expected = generateTensor(float32, {2, 4, 5}, [&](const Shape& index) {
            double sum = getElement(addend, {index[2]});
            for (Index k = 0; k < 3; ++k)
                sum += 2 * getElement(x_, {index[0], k, index[1]}) * getElement(b, {index[2], k});
            return sum;
        });
        VERIFY_NO_ERROR(checkNodeCase({"Gemm",
                                       recentOpset,
                                       {x_, b, addend},
                                       {{"transA", 1}, {"transB", 1}, {"alpha", 2.0}},
                                       {expected},
                                       {13, 28}}));
        VERIFY_NO_ERROR(checkNodeCase({"Gemm",
                                       recentOpset,
                                       {makeFloats({2}, {1, 2}), makeFloats({2, 1}, {3, 4})},
                                       {{"transA", 1}},
                                       {makeFloats({1}, {11})},
                                       {13}}));
    }

    void groupedMatMulSelectsAMatrixForEachRow() {
        const Tensor rows = random_.makeTensor({3, 4});
        const Tensor groups = makeIntegers({3, 2}, {1, 0, 1, 1, 0, 1});
        const Tensor addend = random_.makeTensor({2, 3});
        const Tensor expected = generateTensor(float32, {3, 2, 3}, [&](const Shape& index) {
            const auto group = static_cast<Index>(getElement(groups, index.takeFront(2)));
            double sum = getElement(addend, {group, index[2]});
            for (Index k = 0; k < 4; ++k) sum += getElement(rows, {index[0], k}) * getElement(x_, {group, index[2], k});
            return sum;
        });
        VERIFY_NO_ERROR(checkNodeCase(
            {"GroupedMatMul", recentOpset, {rows, x_, groups, addend}, {{"transB", 1}}, {expected}, {13}}));
    }

    void scatterMeanIncludesTheOldValueAndRoundsIntegersDown() {
        const Index maxValue = std::numeric_limits<Index>::max();
        const Tensor indices = makeVector<std::int32_t>({0, 1, 0, -3});
        const NodeCase meanCase{"ScatterElements",
                                recentOpset,
                                {makeFloats({4}, {1, 2, 3, 4}), indices, makeFloats({4}, {2, 4, 6, 3})},
                                {{"reduction", "mean"}},
                                {makeFloats({4}, {3, 3, 3, 4})}};
        VERIFY_NO_ERROR(checkNodeCase(meanCase));
        COMPARE_ERROR(exportNodeCase(meanCase, 28),
                      "opset 28 cannot express ScatterElements \"output_0\": ScatterElements before opset 29 does not "
                      "support reduction "
                      "\"mean\". The lowest opset that can is 29");
        const Tensor actual =
            runOp("ScatterND",
                  {makeIntegers({2}, {-1, maxValue}), makeIntegers({2, 1}, {0, 1}), makeIntegers({2}, {-2, maxValue})},
                  {{"reduction", "mean"}}, recentOpset);
        QCOMPARE(kernels::toIntegers(actual), (std::vector<Index>{-2, maxValue}));
        VERIFY_NO_ERROR(checkNodeCase({"GatherND",
                                       recentOpset,
                                       {makeFloats({2}, {5, 6}), Tensor::of<std::int32_t>({1, 1}, {-1})},
                                       {},
                                       {makeFloats({1}, {6})},
                                       {13}}));
    }

    void spaceToDepthInvertsDepthToSpaceInBothModes() {
        const Tensor image = random_.makeTensor({2, 8, 3, 2});
        for (const char* mode : {"DCR", "CRD"}) {
            const std::vector<AttributeArgument> attributes{{"blocksize", 2}, {"mode", mode}};
            VERIFY_NO_ERROR(checkNodeCase(
                {"SpaceToDepth", 28, {runOp("DepthToSpace", {image}, attributes)}, attributes, {image}, {13}}));
        }
    }

    void meanVarianceNormalizationAddsEpsilonToTheDeviation() {
        VERIFY_NO_ERROR(checkNodeCase({"MeanVarianceNormalization",
                                       recentOpset,
                                       {makeFloats({1, 2}, {1, 7})},
                                       {{"axes", AttributeValue(std::vector<Index>())}, {"epsilon", 1.0}},
                                       {makeFloats({1, 2}, {-0.75, 0.75})},
                                       {13}}));
    }

    void packGivesTheExamplesOfTheSpecification() {
        using Byte = std::uint8_t;
        const auto checkPackAndUnpack = [](const Tensor& codes, const Tensor& packed,
                                           const std::vector<AttributeArgument>& attributes) {
            std::vector<AttributeArgument> packAttributes = attributes;
            packAttributes.emplace_back("output_type", static_cast<Index>(packed.type()));
            return checkNodeCase({"Pack", recentOpset, {codes}, packAttributes, {packed}}) +
                   checkNodeCase(
                       {"Unpack", recentOpset, {packed, Tensor::scalar(codes.shape().back())}, attributes, {codes}});
        };
        VERIFY_NO_ERROR(checkPackAndUnpack(makeVector<Byte>({0, 1, 2, 3, 4, 5, 6, 7}),
                                           makeVector<Byte>({136, 198, 250}), {{"bits", 3}}));
        VERIFY_NO_ERROR(checkPackAndUnpack(Tensor::of<Byte>({2, 3}, {1, 2, 3, 31, 0, 16}),
                                           Tensor::of<Byte>({2, 2}, {65, 12, 31, 64}), {{"bits", 5}}));
        VERIFY_NO_ERROR(
            checkPackAndUnpack(makeVector<Byte>({1, 2, 3}), makeVector<std::uint32_t>({3137}), {{"bits", 5}}));
        VERIFY_NO_ERROR(checkPackAndUnpack(makeVector<Byte>({0, 1, 2, 0, 1, 1, 2}), makeVector<Byte>({102, 7}),
                                           {{"radix", 3}, {"group_size", 5}}));
    }

    void unpackInvertsPack() {
        VERIFY_NO_ERROR(forEachSeed(40, [](Random& random) {
            const Index radix = random.choose({2, 3, 5, 128, 255});
            const Shape shape = random.makeShape(3, 20);
            const Index axis = random.nextInt(0, 2);
            const Tensor codes =
                generateTensor(ElementType::UInt8, shape, [&](const Shape&) { return random.nextInt(0, radix - 1); });
            const std::vector<AttributeArgument> attributes{
                {"radix", radix}, {"group_size", random.nextInt(1, radix <= 3 ? 39 : 7)}, {"axis", axis}};
            const Tensor packed = runOp("Pack", {random.randomizeLayout(codes)}, attributes, recentOpset);
            return compareTensors(runOp("Unpack", {packed, Tensor::scalar(shape[axis])}, attributes, recentOpset),
                                  codes);
        }));
    }

    void dequantizePackedDecodesBlocks() {
        // The scale is float16 2. Byte j holds element j in its low nibble, and element j + 16 in its high one.
        std::vector<std::uint8_t> block{0x00, 0x40};
        for (int index = 0; index < 16; ++index) block.push_back(index | (15 - index) << 4);
        const Tensor expected = generateTensor(
            float32, {1, 32}, [](const Shape& index) { return 2 * (std::min(index[1], 31 - index[1]) - 8); });
        VERIFY_NO_ERROR(checkNodeCase({"DequantizePacked",
                                       recentOpset,
                                       {Tensor::vector(block)},
                                       {{"format", "gguf:q4_0"}, {"shape", {1, 32}}},
                                       {expected}}));

        Builder model(recentOpset);
        model.output("y", model("DequantizePacked", {model.constant(Tensor::vector(block))},
                                {{"format", "gguf:q4_0"}, {"shape", {1, 32}}}));
        VERIFY_NO_ERROR(compareTensors(
            computeOutputs(std::make_shared<const Plan>(toOnnx(*buildPlan(model), 13)))[0].tensor(), expected));
    }

    void float6RoundsToEvenSaturatesAndPacksFourInThreeBytes() {
        const Tensor x = makeFloats({5}, {0.1875, -1.125, 7.3F, 100, -INFINITY});
        const auto roundTrip = [&](ElementType type) {
            const Tensor codes = kernels::cast(x, type);
            const std::string bytes = toStoredBytes(codes);
            return kernels::widenToFloat32(fromStoredBytes(type, x.shape(), std::as_bytes(std::span(bytes))));
        };
        VERIFY_NO_ERROR(
            compareTensors(roundTrip(ElementType::Float6E2M3), makeFloats({5}, {0.25, -1.125, 7.5, 7.5, -7.5})));
        VERIFY_NO_ERROR(compareTensors(roundTrip(ElementType::Float6E3M2), makeFloats({5}, {0.1875, -1, 7, 28, -28})));
        const Tensor codes =
            makeVector<std::uint8_t>({0x01, 0x3E, 0x13, 0x2A, 0x3F}).reinterpretAs(ElementType::Float6E2M3);
        QCOMPARE(toStoredBytes(codes), std::string("\x81\x3F\xA9\x3F"));
    }

    void causalConvolutionDilatesItsKernelAndState() {
        VERIFY_NO_ERROR(checkNodeCase({"CausalConvWithState",
                                       recentOpset,
                                       {makeFloats({1, 1, 3}, {3, 4, 5}), makeFloats({1, 1, 2}, {10, 1}),
                                        makeFloats({1}, {100}), makeFloats({1, 1, 2}, {1, 2})},
                                       {{"dilation", 2}},
                                       {makeFloats({1, 1, 3}, {113, 124, 135}), makeFloats({1, 1, 2}, {4, 5})}}));
    }

    void linearAttentionSharesAKeyHeadAndRecordsItsStates() {
        // With heads of size 1: state = decay * state + key * beta * (value - key * decay * state).
        const auto logHalf = -std::numbers::ln2_v<float>;
        VERIFY_NO_ERROR(checkNodeCase({"LinearAttention",
                                       recentOpset,
                                       {makeFloats({1, 2, 1}, {1, 10}),
                                        makeFloats({1, 2, 1}, {1, 2}),
                                        makeFloats({1, 2, 2}, {4, 8, 3, 5}),
                                        {},
                                        makeFloats({1, 2, 2}, {0, 0, 0, logHalf}),
                                        makeFloats({1, 2, 1}, {0.5, 1})},
                                       {{"q_num_heads", 1}, {"kv_num_heads", 1}, {"v_num_heads", 2}},
                                       {makeFloats({1, 2, 2}, {2, 4, 0, 40}), makeFloats({1, 2, 1, 1}, {0, 4}),
                                        makeFloats({1, 2, 2, 1, 1}, {2, 4, 0, 4})}}));
    }

    void invalidNodesNameTheCause() {
        const Tensor codes = makeVector<std::uint8_t>({255});
        const auto getError = [](std::string_view op, const std::vector<RuntimeValue>& inputs,
                                 const std::vector<AttributeArgument>& attributes, int opset = recentOpset) {
            const std::string message = captureError([&] { runOp(op, inputs, attributes, opset); });
            return message.substr(message.find(": ") + 2);
        };
        QCOMPARE(getError("Pack", {codes}, {{"bits", 3}}), "the code 255 is not below the radix 8");
        QCOMPARE(getError("Pack", {codes}, {{"bits", 3}, {"radix", 8}}),
                 "either the attribute bits, or both radix and group_size, must be set");
        QCOMPARE(getError("Pack", {codes}, {{"radix", 2}, {"group_size", 63}}),
                 "radix 2 to the power of group_size 63 does not fit in int64");
        QCOMPARE(getError("Unpack", {codes, Tensor::scalar<Index>(3)}, {{"bits", 3}}),
                 "count 3 needs 2 words along axis 0, but the input is uint8[1]");
        QCOMPARE(getError("DequantizePacked", {codes}, {{"format", "gguf:q8_0"}, {"shape", {32}}}),
                 "the input is uint8[1], but shape [32] in gguf:q8_0 needs uint8[34]");
        QCOMPARE(getError("GroupedMatMul", {random_.makeTensor({1, 3}), x_, makeIntegers({1, 1}, {-1})}, {}),
                 "the group index -1 is out of range for 2 groups");
        QCOMPARE(getError("Gemm", {x_, random_.makeTensor({4, 2})}, {}, 28),
                 "A and B must be matrices, but have 3 and 2 axes");
        QCOMPARE(getError("Attention", {x_, x_, x_}, {{"left_window_size", -2}}),
                 "left_window_size is -2, but must be at least -1");
        QCOMPARE(getError("LinearAttention", {x_, x_, x_}, {{"q_num_heads", 1}, {"kv_num_heads", 1}}),
                 "update_rule \"gated_delta\" requires input 4 (decay)");
    }
};

OPSCOPE_SUITE(RecentOpsetsTest)
#include "recent_opsets_test.moc"
