#include <cmath>
#include <numbers>

#include "core/export/to_onnx.h"
#include "core/graph/nchwc_block_size.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "tests/core/ops/microsoft_checks.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

Tensor permuteToNhwc(const Tensor& x) {
    return x.permute({0, 2, 3, 1});
}

/// Pads an OIHW weight with zeros and stores it as ONNX Runtime's optimizer does.
Tensor makeBlockedWeight(const Tensor& weight, Index blockSize) {
    const Shape& shape = weight.shape();
    const Index inputBlockSize = shape[1] < blockSize ? 1 : blockSize;
    const Shape blocks{
        ceilDiv(shape[0], blockSize), ceilDiv(shape[1], inputBlockSize), shape[2], shape[3], inputBlockSize, blockSize};
    const Tensor stored = generateTensor(float32, blocks, [&](const Shape& index) {
        const Index output = index[0] * blockSize + index[5];
        const Index input = index[1] * inputBlockSize + index[4];
        return output < shape[0] && input < shape[1] ? getElement(weight, {output, input, index[2], index[3]}) : 0;
    });
    return kernels::reshape(stored, {blocks[0] * blockSize, blocks[1] * inputBlockSize, shape[2], shape[3]});
}

/// Builds one network with com.microsoft.nchwc operators, or with standard ones if `blockSize` is 0.
class NchwcBuilder {
public:
    explicit NchwcBuilder(Index blockSize) : blockSize_(blockSize) { model.import(std::string(nchwcDomain), 1); }

    Symbol addNode(const std::string& op, const std::vector<Symbol>& inputs,
                   const std::vector<AttributeArgument>& attributes = {}) {
        return model(blockSize_ > 0 ? "com.microsoft.nchwc." + op : op, inputs, attributes);
    }
    Symbol addWeight(const Tensor& weight) {
        return model.constant(blockSize_ > 0 ? makeBlockedWeight(weight, blockSize_) : weight);
    }
    Symbol addInput(Index channelCount) {
        const Symbol x = model.input("x", float32, {1, channelCount, 6, 5});
        return blockSize_ > 0 && channelCount >= blockSize_ ? addNode("ReorderInput", {x}) : x;
    }
    PlanPtr finish(Symbol y, Index channelCount) {
        model.output("y", blockSize_ > 0 ? addNode("ReorderOutput", {y}, {{"channels", channelCount}}) : y);
        return buildPlan(model);
    }

    Builder model;

private:
    Index blockSize_;
};

PlanPtr buildSingleConv(Index blockSize, const Tensor& weight) {
    NchwcBuilder network(blockSize);
    const Symbol x = network.addInput(weight.shape()[1]);
    return network.finish(network.addNode("Conv", {x, network.addWeight(weight)}), weight.shape()[0]);
}

PlanPtr buildEveryNchwcOperator(Index blockSize) {
    Random random(2);
    NchwcBuilder network(blockSize);
    Builder& model = network.model;
    const AttributeArgument pads{"pads", {1, 1, 1, 1}};
    const Symbol stem = network.addNode("Conv",
                                        {network.addInput(3), network.addWeight(random.makeTensor({32, 3, 3, 3})),
                                         model.constant(random.makeTensor({32}))},
                                        {pads});
    const Symbol depthwiseWeight = network.addWeight(random.makeTensor({32, 1, 3, 3}));
    Symbol x = blockSize > 0 ? network.addNode("Conv", {stem, depthwiseWeight, {}, stem},
                                               {pads, {"group", 32}, {"activation", "Relu"}})
                             : model("Relu", {model("Conv", {stem, depthwiseWeight}, {pads, {"group", 32}}) + stem});
    x = network.addNode("Conv", {x, network.addWeight(random.makeTensor({32, 16, 1, 1}))}, {{"group", 2}});
    x = network.addNode("MaxPool", {x}, {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}, {"ceil_mode", 1}});
    for (const char* mode : {"nearest", "linear"}) {
        const std::vector<AttributeArgument> attributes{
            {"mode", mode},
            {"coordinate_transformation_mode", mode == std::string("linear") ? "half_pixel" : "asymmetric"}};
        x = blockSize > 0 ? network.addNode("Upsample", {x}, {attributes[0], attributes[1], {"scales", {1, 1, 2, 3}}})
                          : model("Resize", {x, {}, model.constant<float>({4}, {1, 1, 2, 3})},
                                  {attributes[0], attributes[1], {"nearest_mode", "floor"}});
        x = network.addNode(
            "AveragePool", {x},
            {{"kernel_shape", {3, 3}}, {"strides", {2, 2}}, pads, {"count_include_pad", mode[0] == 'l'}});
    }
    const Symbol gate = network.addNode("GlobalAveragePool", {x}) + network.addNode("GlobalMaxPool", {x});
    // The optimizer broadcasts through reshapes that depend on the blocked element order.
    const auto splitChannels = [&](Symbol value) {
        return model("Reshape", {value, model.integers({0, -1, 0, 0, blockSize})});
    };
    x = blockSize > 0 ? model("Reshape", {splitChannels(x) * splitChannels(gate), model.integers({0, -1, 0, 0})})
                      : x * gate;
    x = model("Concat", {x, model("Relu", {x})}, {{"axis", 1}});
    return network.finish(network.addNode("Conv", {x, network.addWeight(random.makeTensor({29, 64, 1, 1}))}), 29);
}

std::string compareWithStandardConv(const PlanPtr& plan, const Tensor& weight) {
    const Tensor x = Random(3).makeTensor({1, weight.shape()[1], 6, 5});
    return compareTensors(computeOutputs(plan, {x})[0].tensor(), runOp("Conv", {x, weight}), 1e-5);
}

}  // namespace

class MicrosoftLayoutTest : public QObject {
    Q_OBJECT

    Random random_{1};

private slots:
    void nchwcOperatorsMatchStandardOperators() {
        const Tensor x = random_.makeTensor({1, 3, 6, 5});
        const Tensor expected = computeOutputs(buildEveryNchwcOperator(0), {x})[0].tensor();
        for (const Index blockSize : {8, 16}) {
            const PlanPtr plan = buildEveryNchwcOperator(blockSize);
            QCOMPARE(getNchwcBlockSize(plan->getModel()), blockSize);
            QCOMPARE(toString(inferTypes(plan->getModel())[plan->getModel().getMainGraph().outputs[0]]),
                     describe(expected));
            VERIFY_NO_ERROR(compareTensors(computeOutputs(plan, {x})[0].tensor(), expected, 1e-5));
        }
    }

    void blockSizeIsInferredFromChannelCounts() {
        // Each row is {block size, output channels, input channels}.
        for (const Shape& row : {Shape{8, 24, 16},
                                 {8, 16, 20},
                                 {8, 16, 8},
                                 {8, 5, 3},
                                 {16, 24, 16},
                                 {16, 16, 20},
                                 {16, 16, 8},
                                 {16, 16, 12},
                                 {16, 5, 3}}) {
            const Tensor weight = random_.makeTensor({row[1], row[2], 3, 3});
            const PlanPtr plan = buildSingleConv(row[0], weight);
            QCOMPARE(getNchwcBlockSize(plan->getModel()), row[0]);
            QVERIFY(plan->getModel().diagnostics.empty());
            VERIFY_NO_ERROR(compareWithStandardConv(plan, weight));
        }
    }

    void blockSizeIsInferredFromFilterMagnitudes() {
        const Tensor weight = random_.makeTensor({128, 16, 3, 3}) * random_.makeTensor({128, 1, 1, 1});
        for (const Index blockSize : {8, 16}) {
            const PlanPtr plan = buildSingleConv(blockSize, weight);
            QVERIFY(plan->getModel().diagnostics.at(0).message.find(
                        formatText("the weights indicate {};", blockSize)) != std::string::npos);
            VERIFY_NO_ERROR(compareWithStandardConv(plan, weight));
        }
    }

    void anAmbiguousBlockSizeIsReportedAndCanBeSet() {
        const Tensor weight = random_.makeTensor({32, 16, 3, 3});
        const PlanPtr defaultPlan = buildSingleConv(8, weight);
        QCOMPARE(defaultPlan->getModel().diagnostics.size(), 1);
        QCOMPARE(defaultPlan->getModel().diagnostics[0].message,
                 "the model does not record the block size of its com.microsoft.nchwc operators, and 8 is assumed; to "
                 "override it, set OPSCOPE_NCHWC_BLOCK_SIZE to 16 if it was saved on a CPU with AVX-512, else to 8");
        VERIFY_NO_ERROR(compareWithStandardConv(defaultPlan, weight));

        qputenv("OPSCOPE_NCHWC_BLOCK_SIZE", "16");
        const PlanPtr configuredPlan = buildSingleConv(16, weight);
        qunsetenv("OPSCOPE_NCHWC_BLOCK_SIZE");
        VERIFY_NO_ERROR(compareWithStandardConv(configuredPlan, weight));
        VERIFY_NO_ERROR(compareWithStandardConv(std::make_shared<const Plan>(toOnnx(*configuredPlan, 21)), weight));
    }

    void reorderingBlocksAndPadsTheChannels() {
        const Tensor x = random_.makeTensor({2, 12, 3, 2});
        const Tensor blocks = generateTensor(float32, {2, 2, 3, 2, 8}, [&](const Shape& index) {
            const Index channel = index[1] * 8 + index[4];
            return channel < 12 ? getElement(x, index.takeFront(4).withValue(1, channel)) : 0;
        });
        const Tensor blocked = kernels::reshape(blocks, {2, 16, 3, 2});
        for (const bool isChannelsLast : {false, true}) {
            const Tensor unblocked = isChannelsLast ? permuteToNhwc(x) : x;
            const AttributeArgument layout{"channels_last", isChannelsLast};
            VERIFY_NO_ERROR(
                compareTensors(runOp("com.microsoft.nchwc.ReorderInput", {unblocked}, {layout}, 1), blocked));
            VERIFY_NO_ERROR(compareTensors(
                runOp("com.microsoft.nchwc.ReorderOutput", {blocked}, {layout, {"channels", 12}}, 1), unblocked));
        }
        QCOMPARE(getMicrosoftError("nchwc.GlobalMaxPool", {x}, {}),
                 "X is float32[2,12,3,2], but its channel count must be a multiple of the block size 8");
    }

    void channelsLastOperatorsMatchStandardOperators() {
        const Tensor x = random_.makeTensor({2, 6, 7, 8});
        const Tensor weight = random_.makeTensor({4, 3, 3, 2});
        const Tensor bias = random_.makeTensor({4});
        std::vector<AttributeArgument> attributes{{"group", 2}, {"strides", {2, 1}}, {"pads", {1, 0, 2, 1}}};
        const Tensor y = permuteToNhwc(runOp("Conv", {x, weight, bias}, attributes));
        VERIFY_NO_ERROR(
            checkMicrosoftNode("NhwcConv", {permuteToNhwc(x), permuteToNhwc(weight), bias}, attributes, {y}));
        const Tensor residual = random_.makeTensor(y.shape());
        attributes.emplace_back("activation", "Relu");
        VERIFY_NO_ERROR(checkMicrosoftNode("NhwcFusedConv", {permuteToNhwc(x), weight, bias, residual}, attributes,
                                           {runOp("Relu", {y + residual})}));
        const Tensor bytes = random_.makeTensor(x.shape(), ElementType::Int8);
        attributes = {{"kernel_shape", {3, 2}}, {"strides", {3, 2}}, {"ceil_mode", 1}};
        VERIFY_NO_ERROR(checkMicrosoftNode("NhwcMaxPool", {permuteToNhwc(bytes)}, attributes,
                                           {permuteToNhwc(runOp("MaxPool", {bytes}, attributes))}));
    }

    void groupNormsMatchReference() {
        VERIFY_NO_ERROR(forEachSeed(20, [](Random& random) {
            const bool isChannelsLast = random.nextBool();
            const bool hasSilu = random.nextBool();
            const auto toLayout = [&](const Tensor& x) { return isChannelsLast ? permuteToNhwc(x) : x; };
            const Tensor x = random.makeTensor({2, 6, 3, 4});
            const Tensor gamma = random.makeTensor({6});
            const Tensor beta = random.makeTensor({6});
            const Tensor bias = random.makeTensor({6});
            const Index skipLayout = random.nextInt(0, 2);
            const Tensor skip = random.makeTensor(skipLayout == 0 ? x.shape() : Shape{2, 6, 1, 1});
            const Tensor sum = generateTensor(float32, x.shape(), [&](const Shape& index) {
                return getElement(x, index) + getElement(skip, index) + getElement(bias, {index[1]});
            });
            const Tensor y = generateTensor(float32, x.shape(), [&](const Shape& index) {
                double mean = 0;
                double meanSquare = 0;
                for (const double value : getElements(sum.slice(0, index[0], 1).slice(1, index[1] / 2 * 2, 2))) {
                    mean += value / 24;
                    meanSquare += value * value / 24;
                }
                const double normalized = (getElement(sum, index) - mean) / std::sqrt(meanSquare - mean * mean + 0.125);
                const double scaled = normalized * getElement(gamma, {index[1]}) + getElement(beta, {index[1]});
                return hasSilu ? scaled / (1 + std::exp(-scaled)) : scaled;
            });
            const std::vector<AttributeArgument> attributes{
                {"groups", 3}, {"activation", hasSilu}, {"epsilon", 0.125}, {"channels_last", isChannelsLast}};
            const Tensor storedSkip = skipLayout == 0
                                          ? toLayout(skip)
                                          : kernels::reshape(skip, skipLayout == 1 ? Shape{2, 6} : Shape{2, 1, 1, 6});
            return checkMicrosoftNode("GroupNorm", {toLayout(sum), gamma, beta}, attributes, {toLayout(y)}) +
                   checkMicrosoftNode("SkipGroupNorm", {toLayout(x), gamma, beta, storedSkip, bias}, attributes,
                                      {toLayout(y), toLayout(sum)});
        }));
    }

    void biasOperatorsMatchReference() {
        const Tensor x = random_.makeTensor({2, 3, 10});
        const Tensor bias = random_.makeTensor({10});
        const Tensor skip = random_.makeTensor(x.shape());
        const auto addBias = [&](const Shape& index) { return getElement(x, index) + getElement(bias, {index[2]}); };
        VERIFY_NO_ERROR(checkMicrosoftNode("BiasAdd", {x, bias, skip}, {},
                                           {generateTensor(float32, x.shape(), [&](const Shape& index) {
                                               return addBias(index) + getElement(skip, index);
                                           })}));
        const Tensor gated = generateTensor(float32, {2, 3, 5}, [&](const Shape& index) {
            const double gate = addBias(index.withValue(2, index[2] + 5));
            return addBias(index) * gate * (1 + std::erf(gate / std::numbers::sqrt2)) / 2;
        });
        VERIFY_NO_ERROR(checkMicrosoftNode("BiasSplitGelu", {x, bias}, {}, {gated}));
    }

    void batchTransposesAndQuantizedOperatorsHaveShapes() {
        const Tensor a = random_.makeTensor({5, 2, 3, 4});
        const Tensor b = random_.makeTensor({6, 2, 3, 4});
        VERIFY_NO_ERROR(checkMicrosoftNode("FusedMatMul", {a, b},
                                           {{"transBatchA", 1}, {"transBatchB", 1}, {"transB", 1}},
                                           {runOp("Einsum", {a, b}, {{"equation", "mabk,nabk->abmn"}})}));
        const Tensor unitScale = Tensor::scalar(1.F);
        const Tensor x = Tensor::of<std::uint8_t>({2, 2}, {1, 3, 5, 9});
        VERIFY_NO_ERROR(checkMicrosoftNode("QLinearReduceMean", {x, unitScale, {}, unitScale},
                                           {{"axes", {1, 0}}, {"keepdims", 0}}, {Tensor::scalar(std::uint8_t{4})}));
        VERIFY_NO_ERROR(checkMicrosoftNode("QLinearWhere",
                                           {Tensor::vector<bool>({true, false}),
                                            Tensor::scalar(std::uint8_t{7}),
                                            unitScale,
                                            {},
                                            x,
                                            unitScale,
                                            {},
                                            unitScale},
                                           {}, {Tensor::of<std::uint8_t>({2, 2}, {7, 3, 7, 9})}));
    }
};

OPSCOPE_SUITE(MicrosoftLayoutTest)
#include "microsoft_layout_test.moc"
