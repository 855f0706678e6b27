#include <cmath>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/movement/data_movement.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

// These tests cover what the ONNX test cases do not. Each fused or quantized operator is compared with the equivalent
// standard operators, and the other operators with precomputed values.

namespace {

std::vector<RuntimeValue> runMicrosoftOp(const std::string& op, const std::vector<RuntimeValue>& inputs,
                                         const std::vector<AttributeArgument>& attributes = {}, int outputCount = 1) {
    return runNode("com.microsoft." + op, inputs, outputCount, attributes, 1);
}

std::vector<RuntimeValue> runMlOp(const std::string& op, const std::vector<RuntimeValue>& inputs,
                                  const std::vector<AttributeArgument>& attributes, int outputCount = 1) {
    return runNode("ai.onnx.ml." + op, inputs, outputCount, attributes, 3);
}

std::string checkOutput(const std::vector<RuntimeValue>& outputs, const Tensor& expected, std::size_t outputIndex = 0) {
    return compareTensors(outputs[outputIndex].tensor(), expected, 1e-5);
}

Tensor makeRandomBytes(Random& random, const Shape& shape, ElementType type = ElementType::UInt8) {
    return generateTensor(type, shape,
                          [&](const Shape& /*index*/) { return static_cast<double>(random.nextInt(0, 127)); });
}

Tensor runDequantize(const Tensor& x, const Tensor& scale, const Tensor& zeroPoint) {
    return runOp("DequantizeLinear", {x, scale, zeroPoint}, {{"axis", -1}});
}

std::vector<float> makeFloatList(std::initializer_list<float> values) {
    return values;
}

}  // namespace

class OperatorsTest : public QObject {
    Q_OBJECT

    Random random_{1};
    const Tensor x_ = random_.makeTensor({2, 5, 16});
    const Tensor vector_ = random_.makeTensor({16});

private slots:
    void fusedActivationsAndMatMulsMatchStandardOperators() {
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("BiasGelu", {x_, vector_}), runOp("Gelu", {x_ + vector_})));
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("FastGelu", {x_}), runOp("Gelu", {x_}, {{"approximate", "tanh"}})));
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("QuickGelu", {x_}), x_ * runOp("Sigmoid", {x_ * 1.702})));
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("FusedMatMul", {x_, x_}, {{"transB", 1}, {"alpha", 0.5}}),
                                    runOp("Einsum", {x_, x_}, {{"equation", "bik,bjk->bij"}}) * 0.5));
        const Tensor weight = random_.makeTensor({5, 5, 1});
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("FusedConv", {x_, weight, {}, x_}, {{"activation", "Relu"}}),
                                    runOp("Relu", {runOp("Conv", {x_, weight}) + x_})));
        const Tensor square = random_.makeTensor({16, 16});
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("FusedGemm", {square, square, vector_}, {{"activation", "Tanh"}}),
                                    runOp("Tanh", {runOp("Gemm", {square, square, vector_})})));
    }

    void fusedNormalizationsMatchStandardOperators() {
        const Tensor skip = random_.makeTensor({5, 16});
        const auto runNormalization = [&](const char* op, const Tensor& sum) {
            return runOp(op, {sum, vector_}, {{"epsilon", 1e-12}}, 23);
        };
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("SkipLayerNormalization", {x_, skip, vector_, {}, vector_}),
                                    runNormalization("LayerNormalization", x_ + skip + vector_)));
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("SkipSimplifiedLayerNormalization", {x_, skip, vector_}),
                                    runNormalization("RMSNormalization", x_ + skip)));
        const Tensor ids = Tensor::of<int>({1, 5}, {4, 0, 1, 1, 3});
        const std::vector<RuntimeValue> embedded =
            runMicrosoftOp("EmbedLayerNormalization",
                           {ids, {}, skip, skip, {}, vector_, {}, Tensor::of<int>({1, 5}, {1, 1, 1, 0, 0})}, {}, 2);
        VERIFY_NO_ERROR(
            checkOutput(embedded, runNormalization("LayerNormalization", runOp("Gather", {skip, ids}) + skip)) +
            checkOutput(embedded, Tensor::of<int>({1}, {3}), 1));
    }

    void attentionVariantsMatchStandardAttention() {
        const Tensor weight = random_.makeTensor({16, 48});
        const std::vector<Tensor> qkv = kernels::split(runOp("MatMul", {x_, weight}), 2, Shape{16, 16, 16});
        const Tensor past = random_.makeTensor({2, 2, 2, 3, 8});
        const Tensor pastKey = kernels::selectIndex(past, 0, 0);
        const Tensor pastValue = kernels::selectIndex(past, 0, 1);
        const Tensor expected = runOp("Attention", {qkv[0], qkv[1], qkv[2], {}, pastKey, pastValue},
                                      {{"q_num_heads", 2}, {"kv_num_heads", 2}, {"is_causal", 1}}, 23);
        const std::vector<AttributeArgument> causal{{"num_heads", 2}, {"unidirectional", 1}};
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("Attention", {x_, weight, {}, {}, past}, causal), expected));
        VERIFY_NO_ERROR(checkOutput(
            runMicrosoftOp("MultiHeadAttention", {qkv[0], qkv[1], qkv[2], {}, {}, {}, pastKey, pastValue}, causal),
            expected));
        VERIFY_NO_ERROR(checkOutput(runMicrosoftOp("GroupQueryAttention",
                                                   {qkv[0], qkv[1], qkv[2], pastKey, pastValue,
                                                    Tensor::of<int>({2}, {7, 7}), Tensor::scalar(8)},
                                                   {{"num_heads", 2}, {"kv_num_heads", 2}}),
                                    expected));

        const Tensor angles = random_.makeTensor({9, 4});
        const Tensor positions = makeIntegers({2, 5}, {2, 3, 4, 5, 6, 2, 3, 4, 5, 6});
        VERIFY_NO_ERROR(
            checkOutput(runMicrosoftOp("RotaryEmbedding", {x_, makeIntegers({1}, {2}), angles, angles * 2}),
                        runOp("RotaryEmbedding", {x_, angles, angles * 2, positions}, {{"num_heads", 2}}, 23)));
    }

    void quantizedMatMulsMatchDequantizedMatMul() {
        const Tensor weight = makeRandomBytes(random_, {16, 70}, ElementType::Int8);
        const Tensor scales = random_.makeTensor({70});
        const Tensor zeros = makeRandomBytes(random_, {70}, ElementType::Int8);
        const std::vector<RuntimeValue> quantizedA =
            runNode("DynamicQuantizeLinear", {kernels::selectIndex(x_, 0, 0)}, 3);
        const Tensor expected =
            runOp("MatMul", {runOp("DequantizeLinear", quantizedA), runDequantize(weight, scales, zeros)});
        VERIFY_NO_ERROR(forEachKernelSet([&] {
            return checkOutput(
                       runMicrosoftOp("DynamicQuantizeMatMul", {kernels::selectIndex(x_, 0, 0), weight, scales, zeros}),
                       expected) +
                   checkOutput(runMicrosoftOp("MatMulIntegerToFloat",
                                              {quantizedA[0], weight, quantizedA[1], scales, quantizedA[2], zeros}),
                               expected) +
                   checkOutput(
                       runMicrosoftOp("QGemm", {quantizedA[0], quantizedA[1], quantizedA[2], weight, scales, zeros}),
                       expected);
        }));
    }

    void fourBitWeightsAreUnpackedLowNibbleFirst() {
        const Tensor packed = makeRandomBytes(random_, {3, 1, 8});
        const Tensor scales = random_.makeTensor({3});
        const Tensor weight = generateTensor(float32, {16, 3}, [&](const Shape& index) {
            return ((static_cast<int>(getElement(packed, {index[1], 0, index[0] / 2})) >> (index[0] % 2 * 4) & 15) -
                    8) *
                   getElement(scales, {index[1]});
        });
        VERIFY_NO_ERROR(
            checkOutput(runMicrosoftOp("MatMulNBits", {x_, packed, scales}, {{"K", 16}, {"N", 3}, {"block_size", 16}}),
                        runOp("MatMul", {x_, weight})));
    }

    void qLinearOperatorsRequantize() {
        const Tensor half = Tensor::scalar(0.5F);
        const Tensor ten = Tensor::scalar<std::uint8_t>(10);
        const Tensor x = Tensor::of<std::uint8_t>({1, 1, 3}, {0, 14, 250});
        QCOMPARE(getElements(runMicrosoftOp("QLinearAdd", {x, half, ten, x, half, {}, half, ten})[0].tensor()),
                 (std::vector<double>{0, 28, 255}));
        QCOMPARE(getElements(
                     runMicrosoftOp("QLinearGlobalAveragePool", {x, half, ten, Tensor::scalar(1.F), ten})[0].tensor()),
                 std::vector<double>{49});
        QCOMPARE(getElements(runMicrosoftOp("QLinearReduceMean", {x, half, ten, Tensor::scalar(1.F), ten},
                                            {{"axes", {2}}, {"keepdims", 0}})[0]
                                 .tensor()),
                 std::vector<double>{49});
    }

    void quantizedLstmApproximatesFloatLstm() {
        const Tensor scale = makeFloats({1}, {0.004F});
        const Tensor zero = Tensor::of<std::int8_t>({1}, {64});
        const Tensor w = makeRandomBytes(random_, {1, 16, 12}, ElementType::Int8);
        const Tensor r = makeRandomBytes(random_, {1, 3, 12}, ElementType::Int8);
        const Tensor expected = runOp(
            "LSTM",
            {x_, runDequantize(w, scale, zero).permute({0, 2, 1}), runDequantize(r, scale, zero).permute({0, 2, 1})},
            {{"hidden_size", 3}});
        // The inputs are quantized to 8 bits, a resolution of 1/255.
        VERIFY_NO_ERROR(compareTensors(
            runMicrosoftOp("DynamicQuantizeLSTM", {x_, w, r, {}, {}, {}, {}, {}, scale, zero, scale, zero})[0].tensor(),
            expected, 2.0 / 255));
    }

    void aBinaryTreeClassifierScoresBothClasses() {
        const std::vector<RuntimeValue> outputs =
            runMlOp("TreeEnsembleClassifier", {makeFloats({3, 1}, {0, 1, NAN})},
                    {{"nodes_treeids", {0, 0, 0}},
                     {"nodes_nodeids", {0, 1, 2}},
                     {"nodes_featureids", {0, 0, 0}},
                     {"nodes_values", makeFloatList({0.5, 0, 0})},
                     {"nodes_modes", std::vector<std::string>{"BRANCH_LEQ", "LEAF", "LEAF"}},
                     {"nodes_truenodeids", {1, 0, 0}},
                     {"nodes_falsenodeids", {2, 0, 0}},
                     {"nodes_missing_value_tracks_true", {1, 0, 0}},
                     {"class_treeids", {0, 0}},
                     {"class_nodeids", {1, 2}},
                     {"class_ids", {0, 0}},
                     {"class_weights", makeFloatList({0.25, 1})},
                     {"classlabels_int64s", {3, 7}}},
                    2);
        VERIFY_NO_ERROR(checkOutput(outputs, makeIntegers({3}, {3, 7, 3})) +
                        checkOutput(outputs, makeFloats({3, 2}, {0.75, 0.25, 0, 1, 0.75, 0.25}), 1));
    }

    void aTiedBinaryVoteGoesToTheFirstClass() {
        // In float64 these weights add up to 0.50000002.
        const std::vector<Index> zeros(7, 0);
        const std::vector<RuntimeValue> outputs = runMlOp("TreeEnsembleClassifier", {makeFloats({1, 1}, {0})},
                                                          {{"nodes_treeids", {Index{0}}},
                                                           {"nodes_nodeids", {Index{0}}},
                                                           {"nodes_featureids", {Index{0}}},
                                                           {"nodes_values", makeFloatList({0})},
                                                           {"nodes_modes", std::vector<std::string>{"LEAF"}},
                                                           {"nodes_truenodeids", {Index{0}}},
                                                           {"nodes_falsenodeids", {Index{0}}},
                                                           {"class_treeids", zeros},
                                                           {"class_nodeids", zeros},
                                                           {"class_ids", zeros},
                                                           {"class_weights", std::vector<float>(7, 1.F / 14)},
                                                           {"classlabels_int64s", {3, 7}}},
                                                          2);
        VERIFY_NO_ERROR(checkOutput(outputs, makeIntegers({1}, {3})));
    }

    void linearAndSvmModelsGiveExpectedValues() {
        const Tensor samples = makeFloats({2, 2}, {1, 0, 0, 2});
        VERIFY_NO_ERROR(checkOutput(runMlOp("LinearRegressor", {samples},
                                            {{"coefficients", makeFloatList({0.475F, 0.17065F})},
                                             {"intercepts", makeFloatList({0.5})},
                                             {"post_transform", "PROBIT"}}),
                                    makeFloats({2, 1}, {1.959964F, 0.999815F})));
        const std::vector<AttributeArgument> svmAttributes{{"kernel_type", "RBF"},
                                                           {"kernel_params", makeFloatList({1, 0, 0})},
                                                           {"support_vectors", makeFloatList({1, 0, 0, 2})},
                                                           {"coefficients", makeFloatList({1, -1})},
                                                           {"rho", makeFloatList({0})}};
        const float margin = 1 - std::exp(-5.F);
        VERIFY_NO_ERROR(
            checkOutput(runMlOp("SVMRegressor", {samples}, svmAttributes), makeFloats({2, 1}, {margin, -margin})));
        std::vector<AttributeArgument> classifierAttributes{{"vectors_per_class", {1, 1}},
                                                            {"classlabels_ints", {4, 9}}};
        classifierAttributes.insert(classifierAttributes.end(), svmAttributes.begin(), svmAttributes.end());
        VERIFY_NO_ERROR(
            checkOutput(runMlOp("SVMClassifier", {samples}, classifierAttributes, 2), makeIntegers({2}, {4, 9})));
    }

    void mapsWorkAsInputsAndOutputs() {
        const RuntimeValue map = RuntimeValue::Map{makeIntegers({2}, {3, 1}), makeFloats({2}, {30, 10})};
        VERIFY_NO_ERROR(checkOutput(runMlOp("CastMap", {map}, {}), makeFloats({1, 2}, {10, 30})));
        VERIFY_NO_ERROR(
            checkOutput(runMlOp("CastMap", {map}, {{"map_form", "SPARSE"}, {"max_map", 3}, {"cast_to", "TO_INT64"}}),
                        makeIntegers({1, 3}, {0, 10, 0})));
        VERIFY_NO_ERROR(checkOutput(runMlOp("DictVectorizer", {map}, {{"int64_vocabulary", {1, 2, 3}}}),
                                    makeFloats({1, 3}, {10, 0, 30})));
        const RuntimeValue zipped =
            runMlOp("ZipMap", {makeFloats({2, 2}, {1, 2, 3, 4})}, {{"classlabels_int64s", {5, 6}}})[0];
        VERIFY_NO_ERROR(compareTensors(zipped.sequence().at(1).map().values, makeFloats({2}, {3, 4})));
    }

    void gradientsMatchFiniteDifferences() {
        const auto makeFloat64Tensor = [&](const Shape& shape) {
            return random_.makeTensor(shape, ElementType::Float64);
        };
        Builder model;
        model.import("ai.onnx.preview.training", 1);
        const Symbol w = model.input("w");
        const Symbol hidden =
            model("Tanh", {model("Gemm", {model.constant(makeFloat64Tensor({4, 3})), w, model("ReduceSum", {w})},
                                 {{"transB", 1}, {"alpha", 0.5}})});
        const Symbol mixed = model("MatMul", {model("Softmax", {hidden}), model("Relu", {w})}) /
                             model("Exp", {model("Sigmoid", {model("ReduceMean", {w, model.integers({0})})})});
        model.output("loss", model("ReduceMean", {model("LogSoftmax", {model("Transpose", {mixed})}) *
                                                  model("Reshape", {mixed - mixed * mixed, model.integers({3, 4})})}));
        model.output(
            model("ai.onnx.preview.training.Gradient", {w}, {{"xs", std::vector<std::string>{"w"}}, {"y", "loss"}}));
        const PlanPtr plan = buildPlan(model);
        const Tensor point = makeFloat64Tensor({2, 3});
        const Tensor expected = generateTensor(ElementType::Float64, point.shape(), [&](const Shape& perturbedIndex) {
            const auto computeLoss = [&](double step) {
                return getElements(computeOutputs(plan, {generateTensor(point.type(), point.shape(),
                                                                        [&](const Shape& index) {
                                                                            return getElement(point, index) +
                                                                                   (index == perturbedIndex ? step : 0);
                                                                        })})[0]
                                       .tensor())[0];
            };
            return (computeLoss(1e-6) - computeLoss(-1e-6)) / 2e-6;
        });
        VERIFY_NO_ERROR(checkOutput(computeOutputs(plan, {point}), expected, 1));
    }

    void olderOpsetsKeepTheirSemantics() {
        const Tensor x = makeFloats({2, 2}, {1, 2, 3, 4});
        VERIFY_NO_ERROR(compareTensors(runOp("Add", {x, makeFloats({2}, {10, 20})}, {{"broadcast", 1}, {"axis", 0}}, 6),
                                       makeFloats({2, 2}, {11, 12, 23, 24})));
        VERIFY_NO_ERROR(compareTensors(runOp("Cast", {x}, {{"to", "INT64"}}, 1), makeIntegers({2, 2}, {1, 2, 3, 4})));
        VERIFY_NO_ERROR(compareTensors(runOp("Reshape", {x}, {{"shape", {-1}}}, 1), makeFloats({4}, {1, 2, 3, 4})));
        VERIFY_NO_ERROR(compareTensors(runOp("Pad", {x}, {{"paddings", {0, 0, 0, 1}}, {"value", 9.0}}, 1),
                                       makeFloats({2, 3}, {1, 2, 9, 3, 4, 9})));
        VERIFY_NO_ERROR(compareTensors(runOp("Tile", {x, makeFloats({}, {2}), makeFloats({}, {1})}, {}, 1),
                                       makeFloats({2, 4}, {1, 2, 1, 2, 3, 4, 3, 4})));
        VERIFY_NO_ERROR(compareTensors(runOp("Split", {x, makeFloats({1}, {2})}, {}, 1), x));
        VERIFY_NO_ERROR(compareTensors(
            runOp("OneHot", {makeIntegers({1}, {-1}), makeIntegers({}, {2}), makeIntegers({2}, {0, 1})}, {}, 9),
            makeIntegers({1, 2}, {0, 0})));
    }

    void maxUnpoolRestoresMaximaInAnOddSizedImage() {
        const Tensor image = makeFloats({1, 2, 1, 3}, {1, 2, 0, 4, 3, 0});
        const std::vector<AttributeArgument> window{{"kernel_shape", {1, 2}}, {"strides", {1, 2}}};
        std::vector<RuntimeValue> pooled = runNode("MaxPool", {image}, 2, window);
        pooled.emplace_back(makeIntegers({4}, {1, 2, 1, 3}));
        VERIFY_NO_ERROR(
            compareTensors(runOp("MaxUnpool", pooled, window), makeFloats({1, 2, 1, 3}, {0, 2, 0, 4, 0, 0})));
    }

    void resizeToleratesRoundingErrorInTheScale() {
        QCOMPARE(describe(runOp("Resize", {random_.makeTensor({10}), {}, makeFloats({1}, {0.7F})})), "float32[7]");
    }

    void inverseDftOfARampIsExact() {
        const Tensor spectrum = runOp("DFT", {makeFloats({1, 4, 1}, {0, 1, 2, 3})}, {{"inverse", 1}});
        VERIFY_NO_ERROR(compareTensors(spectrum, makeFloats({1, 4, 2}, {1.5, 0, -0.5, -0.5, -0.5, 0, -0.5, 0.5})));
    }
};

OPSCOPE_SUITE(OperatorsTest)
#include "operators_test.moc"
