#include "kernels/base/cast.h"
#include "tests/support/models.h"
#include "tests/support/reference_window.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

enum class Padding : std::uint8_t { None, Symmetric, Asymmetric, SameUpper, SameLower };

struct ConvCase {
    kernels::WindowOptions window;
    Padding padding;
    bool isDepthwise;
    bool hasBias;
    bool isHalf;
    bool usesConstantNodes;
};

constexpr Index inputExtent = 25;

std::vector<Index> computePads(const ConvCase& convCase) {
    const Index rank = convCase.window.kernel.rank();
    std::vector<Index> pads(2 * rank);
    for (Index axis = 0; axis < rank; ++axis) {
        const Index stride = convCase.window.strides[axis];
        const Index outputSize = (inputExtent + stride - 1) / stride;
        const Index totalPadding =
            std::max<Index>((outputSize - 1) * stride +
                                (convCase.window.kernel[axis] - 1) * convCase.window.dilations[axis] + 1 - inputExtent,
                            0);
        const std::array<std::pair<Index, Index>, 5> choices{{{0, 0},
                                                              {2, 2},
                                                              {axis, axis + 3},
                                                              {totalPadding / 2, totalPadding - totalPadding / 2},
                                                              {totalPadding - totalPadding / 2, totalPadding / 2}}};
        std::tie(pads[axis], pads[rank + axis]) = choices[static_cast<int>(convCase.padding)];
    }
    return pads;
}

AttributeArgument makeIntsAttribute(const char* name, std::span<const Index> values) {
    return {name, std::vector(values.begin(), values.end())};
}

std::string checkConvCase(ConvCase convCase, Random& random, const Tensor& input) {
    const ElementType type = convCase.isHalf ? ElementType::Float16 : float32;
    const Index groupCount = convCase.isDepthwise ? 3 : 1;
    const Tensor x = kernels::cast(input, type);
    const Tensor weight = kernels::cast(random.makeTensor(Shape{3, 3 / groupCount} + convCase.window.kernel), type);
    const Tensor bias = convCase.hasBias ? kernels::cast(random.makeTensor({3}), type) : Tensor();
    convCase.window.pads = computePads(convCase);
    const Tensor expected = computeReferenceConv(kernels::widenToFloat32(x), kernels::widenToFloat32(weight),
                                                 kernels::widenToFloat32(bias), groupCount, convCase.window);

    std::vector<AttributeArgument> attributes{makeIntsAttribute("strides", convCase.window.strides),
                                              makeIntsAttribute("dilations", convCase.window.dilations),
                                              {"group", groupCount}};
    if (convCase.padding >= Padding::SameUpper)
        attributes.emplace_back("auto_pad", convCase.padding == Padding::SameUpper ? "SAME_UPPER" : "SAME_LOWER");
    else
        attributes.push_back(makeIntsAttribute("pads", convCase.window.pads));
    return forEachKernelSet([&] {
        Builder model;
        const auto addWeight = [&](const Tensor& tensor) {
            return convCase.usesConstantNodes ? model("Constant", {}, {{"value", tensor}}) : model.constant(tensor);
        };
        model.output(
            model("Conv", {model.input("x"), addWeight(weight), bias ? addWeight(bias) : Symbol{}}, attributes));
        const Tensor actual = computeOutputs(buildPlan(model), {x})[0].tensor();
        // float16 rounds the result to 11 bits.
        return actual.type() != type
                   ? "unexpected result type " + describe(actual)
                   : compareTensors(kernels::widenToFloat32(actual), expected, convCase.isHalf ? 0x1p-11 + 1e-5 : 1e-5);
    });
}

/// Builds a random model node by node, and computes each node's expected output with reference loops. All tensors are
/// [N, C, H, W].
class RandomGraph {
public:
    explicit RandomGraph(Random& random) : random_(random) {
        const Tensor x = random.makeTensor(
            {random.nextInt(1, 2), random.choose({1, 3, 7, 17, 33}), random.nextInt(5, 9), random.nextInt(5, 9)});
        addOutput(model_.constant(x), x);
    }

    void addRandomNode() {
        const auto [symbol, x] = values_.back();
        switch (random_.nextInt(0, 6)) {
            case 0: return addConv(symbol, x, 1, random_.choose({1, 5, 16, 19}));
            case 1: return addConv(symbol, x, x.shape()[1], x.shape()[1]);
            case 2: return addTranspose(symbol, x);
            case 3: return addReverseSlice(symbol, x);
            case 4: return addConcat(symbol, x);
            case 5: return addBroadcast(symbol, x);
            default: break;
        }
        const kernels::WindowOptions window{{2, 2}, {1, 1}, {1, 1}, {1, 0, 0, 1}};
        addOutput(model_("MaxPool", {symbol}, {{"kernel_shape", {2, 2}}, {"pads", {1, 0, 0, 1}}}),
                  computeReferencePool(ReferencePoolKind::Max, x, window));
    }

    std::string checkOutputs() {
        const std::vector<RuntimeValue> outputs = computeOutputs(buildPlan(model_));
        for (std::size_t index = 0; index < outputs.size(); ++index)
            if (const std::string difference = compareTensors(outputs[index].tensor(), values_[index].second, 2e-5);
                !difference.empty())
                return formatText("step {}: {}", index, difference);
        return "";
    }

private:
    void addOutput(Symbol symbol, const Tensor& expected) {
        model_.output(symbol);
        values_.emplace_back(symbol, expected);
    }

    void addConv(Symbol symbol, const Tensor& x, Index groupCount, Index filterCount) {
        const Index size = random_.choose({1, 3});
        const kernels::WindowOptions window{{size, size}, {1, 1}, {1, 1}, std::vector(4, size / 2)};
        const Tensor weight = random_.makeTensor({filterCount, x.shape()[1] / groupCount, size, size});
        addOutput(model_("Conv", {symbol, model_.constant(weight)},
                         {{"group", groupCount}, makeIntsAttribute("pads", window.pads)}),
                  computeReferenceConv(x, weight, {}, groupCount, window));
    }

    void addTranspose(Symbol symbol, const Tensor& x) {
        const Shape order = random_.makePermutation(4);
        addOutput(model_("Transpose", {symbol}, {makeIntsAttribute("perm", order)}),
                  generateTensor(float32, x.shape().gather(order), [&](const Shape& index) {
                      return getElement(x, index.gather(invertPermutation(order)));
                  }));
    }

    void addReverseSlice(Symbol symbol, const Tensor& x) {
        const Index axis = random_.nextInt(0, 3);
        const Index size = x.shape()[axis];
        addOutput(model_("Slice", {symbol, model_.integers({-1}), model_.integers({-1000}), model_.integers({axis}),
                                   model_.integers({-2})}),
                  generateTensor(float32, x.shape().withValue(axis, (size + 1) / 2), [&](const Shape& index) {
                      return getElement(x, index.withValue(axis, size - 1 - 2 * index[axis]));
                  }));
    }

    void addConcat(Symbol symbol, const Tensor& x) {
        const Index axis = random_.nextInt(0, 3);
        const Tensor prefix = random_.makeTensor(x.shape().withValue(axis, 1));
        addOutput(model_("Concat", {model_.constant(prefix), symbol}, {{"axis", axis}}),
                  generateTensor(float32, x.shape().withValue(axis, x.shape()[axis] + 1), [&](const Shape& index) {
                      return index[axis] == 0 ? getElement(prefix, index)
                                              : getElement(x, index.withValue(axis, index[axis] - 1));
                  }));
    }

    void addBroadcast(Symbol symbol, const Tensor& x) {
        const Tensor addend = random_.makeTensor(x.shape().withValue(random_.nextInt(0, 3), 1));
        addOutput(symbol + model_.constant(addend), generateTensor(float32, x.shape(), [&](const Shape& index) {
                      return getElement(x, index) + getElement(addend, index);
                  }));
    }

    Random& random_;
    Builder model_;
    std::vector<std::pair<Symbol, Tensor>> values_;
};

}  // namespace

class ConvolutionTest : public QObject {
    Q_OBJECT

private slots:
    void parameterCombinationsMatchReference_data() {
        QTest::addColumn<int>("rank");
        for (const int rank : {1, 2, 3}) QTest::addRow("%d-D", rank) << rank;
    }

    /// Covers every combination of kernel size, stride, dilation and padding. In 1-D and 2-D, each combination runs
    /// with and without groups, in float32 and float16. In 3-D the reference is slow, so the grouping and the type are
    /// chosen at random. The bias and the weight storage are always chosen at random.
    void parameterCombinationsMatchReference() {
        QFETCH(int, rank);
        const Shape anisotropic = rank == 2 ? Shape{3, 5} : Shape{3, 4, 5}.takeFront(rank);
        const std::array kernelSizes{Shape::makeFilled(rank, 3), Shape::makeFilled(rank, 4), Shape::makeFilled(rank, 5),
                                     anisotropic};
        const std::array stridesOrDilations{Shape::makeFilled(rank, 1), Shape::makeFilled(rank, 2), anisotropic};
        Random random(rank);
        const Tensor x = random.makeTensor(Shape{2, 3} + Shape::makeFilled(rank, inputExtent));
        forEachIndex({4, 3, 3, 5, rank < 3 ? 4 : 1}, [&](const Shape& index) {
            const Index variant = rank < 3 ? index[4] : random.nextInt(0, 3);
            const ConvCase convCase{{kernelSizes[index[0]], stridesOrDilations[index[1]], stridesOrDilations[index[2]]},
                                    static_cast<Padding>(index[3]),
                                    variant % 2 == 1,
                                    random.nextBool(),
                                    variant / 2 == 1,
                                    random.nextBool()};
            const std::string difference = checkConvCase(convCase, random, x);
            QVERIFY2(difference.empty(), (toString(index) + ": " + difference).c_str());
        });
    }

    void transposedConvolutionMatchesItsDefinition() {
        VERIFY_NO_ERROR(forEachSeed(60, [](Random& random) {
            const Index rank = random.nextInt(1, 3);
            const Index groupCount = random.nextInt(1, 3);
            const Shape strides = random.makeShape(rank, 4);
            const Shape dilations = random.makeShape(rank, 3);
            const Tensor x = random.makeTensor(Shape{2, groupCount * random.nextInt(1, 3)} + random.makeShape(rank, 4));
            const Tensor weight =
                random.makeTensor(Shape{x.shape()[1], random.nextInt(1, 3)} + random.makeShape(rank, 4));
            Shape shape{2, groupCount * weight.shape()[1]};
            for (Index axis = 0; axis < rank; ++axis)
                shape.append((x.shape()[axis + 2] - 1) * strides[axis] +
                             (weight.shape()[axis + 2] - 1) * dilations[axis] + 1);
            const Tensor expected = generateTensor(float32, shape, [](const Shape& /*index*/) { return 0; });
            forEachIndex(x.shape(), [&](const Shape& source) {
                forEachIndex(weight.shape().dropFront(1), [&](const Shape& tap) {
                    Index position =
                        source[0] * shape[1] + source[1] / (x.shape()[1] / groupCount) * weight.shape()[1] + tap[0];
                    for (Index axis = 0; axis < rank; ++axis)
                        position = position * shape[axis + 2] + source[axis + 2] * strides[axis] +
                                   tap[axis + 1] * dilations[axis];
                    expected.data<float>()[position] +=
                        static_cast<float>(getElement(x, source) * getElement(weight, Shape{source[1]} + tap));
                });
            });
            return compareTensors(runOp("ConvTranspose", {random.randomizeLayout(x), weight},
                                        {{"group", groupCount},
                                         makeIntsAttribute("strides", strides),
                                         makeIntsAttribute("dilations", dilations)}),
                                  expected, 1e-5);
        }));
    }

    void randomGraphsMatchReference() {
        VERIFY_NO_ERROR(forEachSeed(60, [](Random& random) {
            RandomGraph graph(random);
            for (int step = 0; step < 8; ++step) graph.addRandomNode();
            return graph.checkOutputs();
        }));
    }
};

OPSCOPE_SUITE(ConvolutionTest)
#include "convolution_test.moc"
