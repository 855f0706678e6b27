#include <cmath>
#include <set>

#include "core/runtime/fused_plan.h"
#include "core/runtime/profile.h"
#include "kernels/base/parallel.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

constexpr double fusionTolerance = 1e-5;

/// A model and the values of its inputs.
struct FusionCase {
    explicit FusionCase(Random& generator) : random(generator) {}

    Symbol addInput(const Tensor& tensor) {
        const Symbol symbol =
            model.input(formatText("input{}", feeds.size()), ValueType::makeTensorType(tensor.type(), tensor.shape()));
        feeds[symbol.id] = tensor;
        return symbol;
    }
    Symbol addInput(const Shape& shape) { return addInput(random.randomizeLayout(random.makeTensor(shape))); }
    Symbol addWeight(const Shape& shape) { return model.constant(random.makeTensor(shape)); }
    Symbol addScalar(float value) { return model.constant(value); }

    Tensor makeBytes(ElementType type, const Shape& shape) {
        const Index low = type == ElementType::Int8 ? -128 : 0;
        return generateTensor(type, shape,
                              [&](const Shape&) { return static_cast<double>(random.nextInt(low, low + 255)); });
    }

    /// Applies a random fusible operator or activation pattern to `x`. Both `x` and `earlierValue` have the shape
    /// `shape`.
    Symbol addRandomOp(Symbol x, Symbol earlierValue, const Shape& shape) {
        Shape broadcastShape = shape;
        for (Index& size : broadcastShape) size = random.nextBool() ? 1 : size;
        const auto addChannelWeight = [&] { return addWeight({shape[1]}); };
        switch (random.nextInt(0, 15)) {
            case 0: return x + earlierValue;
            case 1: return addWeight(broadcastShape) - x;
            case 2: return x * addInput(broadcastShape);
            case 3: return x / (model("Abs", {earlierValue}) + addScalar(1));
            case 4: return model("Relu", {x});
            case 5: return model("Clip", {x, addScalar(-0.5F), addScalar(6)});
            case 6: return x * model("Sigmoid", {x});
            case 7:
                return x * (model("Erf", {x / addScalar(std::numbers::sqrt2_v<float>)}) + addScalar(1)) *
                       addScalar(0.5F);
            case 8: return x * (model("Erf", {x / addScalar(1.4F)}) + addScalar(1)) * addScalar(0.5F);
            case 9: return x * model("Clip", {x + addScalar(3), addScalar(0), addScalar(6)}) / addScalar(6);
            case 10: return x * model("HardSigmoid", {x}, {{"alpha", random.nextBool() ? 1 / 6.0 : 0.2}});
            case 11:
                return model("BatchNormalization", {x, addChannelWeight(), addChannelWeight(), addChannelWeight(),
                                                    model("Exp", {addChannelWeight()})});
            case 12:
                return model("LayerNormalization", {x, addWeight({shape.back()}), addWeight({shape.back()})},
                             {{"epsilon", 0.1}});
            case 13: return model("Softmax", {x}, {{"axis", random.nextInt(1, shape.rank() - 1)}});
            case 14: return model("PRelu", {x, addWeight(broadcastShape)});
            default: return model("Where", {model("Less", {addInput(broadcastShape), addScalar(0)}), x, earlierValue});
        }
    }

    /// Intermediate values may have several consumers, and may also be graph outputs.
    void addRandomOpsAndOutput(Symbol start, const Shape& shape) {
        std::vector values{start};
        for (Index opCount = random.nextInt(1, 6); opCount > 0; --opCount) {
            if (random.nextInt(0, 5) == 0) model.output(values.back());
            values.push_back(addRandomOp(values.back(), values[random.nextInt(0, std::ssize(values) - 1)], shape));
        }
        model.output(values.back());
    }

    Trace runFused() {
        plan = plan ? plan : buildPlan(model);
        return runPlan(makeFusedPlan(plan), feeds, {.keepsAllValues = false});
    }

    /// The fused plan runs first, so that the comparison detects a kernel that overwrites its inputs.
    std::string compareWithUnfused(double tolerance = fusionTolerance) {
        const Trace fused = runFused();
        const Trace unfused = runPlan(plan, feeds);
        fused.requireSuccess();
        unfused.requireSuccess();
        for (const NodeTime& time : fused.times)
            if (time.kernelName) kernelNames.insert(time.kernelName);
        std::string difference;
        for (const ValueId output : plan->getModel().getMainGraph().outputs)
            difference += compareTensors(fused.getValue(output).tensor(), unfused.getValue(output).tensor(), tolerance);
        return difference;
    }

    Random& random;
    Builder model;
    Feeds feeds;
    PlanPtr plan;
    std::set<std::string> kernelNames;
};

void addAttention(FusionCase& test, Index queryCount, Index keyCount) {
    Builder& model = test.model;
    const Index headSize = test.random.nextBoundarySize();
    const Symbol query = test.addInput({2, 3, queryCount, headSize});
    const Symbol key = model("Transpose", {test.addInput({2, 3, keyCount, headSize})}, {{"perm", {0, 1, 3, 2}}});
    const Symbol value = test.addInput({2, 3, keyCount, test.random.nextBoundarySize()});
    // A fully masked row produces NaN.
    const Symbol mask = test.addInput(generateTensor(float32, {2, 1, queryCount, keyCount}, [&](const Shape& index) {
        return index[2] == 1 || index[3] > index[2] + 2 ? -INFINITY : 0;
    }));
    model.output(
        model("MatMul", {model("Softmax", {model("MatMul", {query, key}) * test.addScalar(0.3F) + mask}), value}));
}

}  // namespace

class FusionTest : public QObject {
    Q_OBJECT

private slots:
    void fusedElementwiseOpsMatchUnfused() {
        VERIFY_NO_ERROR(forEachSeed(150, [](Random& random) {
            FusionCase test(random);
            const Shape shape = random.makeShape(random.nextInt(1, 3), 6) + Shape{random.nextBoundarySize()};
            const Tensor x = random.makeTensor(shape);
            if (random.nextBool()) x.data<float>()[random.nextInt(0, x.size() - 1)] = NAN;
            test.addRandomOpsAndOutput(test.model("Neg", {test.addInput(random.randomizeLayout(x))}), shape);
            return test.compareWithUnfused();
        }));
    }

    void convolutionEpiloguesMatchUnfused() {
        VERIFY_NO_ERROR(forEachSeed(80, [](Random& random) {
            FusionCase test(random);
            const Index kind = random.nextInt(0, 3);
            const Index channelCount = kind == 0 ? 32 : random.nextBoundarySize();
            const Index imageSize = kind == 0 ? 24 : random.nextInt(3, 16);
            const Index groupCount = kind == 1 ? channelCount : 1;
            const Symbol x = test.addInput({1, channelCount, imageSize, imageSize}) * test.addScalar(0.1F);
            const Symbol convolution = test.model(
                kind == 2 ? "ConvTranspose" : "Conv",
                {x, test.addWeight({channelCount, channelCount / groupCount, 3, 3}), test.addWeight({channelCount})},
                {{"group", groupCount}, {"pads", {1, 1, 1, 1}}});
            test.addRandomOpsAndOutput(convolution, {1, channelCount, imageSize, imageSize});
            return test.compareWithUnfused();
        }));
    }

    void matMulEpiloguesMatchUnfused() {
        VERIFY_NO_ERROR(forEachSeed(80, [](Random& random) {
            FusionCase test(random);
            const Shape shape{2, random.nextBoundarySize(), random.nextBoundarySize()};
            const Index kSize = random.nextInt(1, 20);
            const Symbol b =
                random.nextBool() ? test.addWeight({kSize, shape[2]}) : test.addInput({2, kSize, shape[2]});
            test.addRandomOpsAndOutput(test.model("MatMul", {test.addInput(shape.withValue(2, kSize)), b}), shape);
            return test.compareWithUnfused();
        }));
    }

    void attentionRunsAsOneKernel() {
        VERIFY_NO_ERROR(forEachSeed(12, [](Random& random) {
            FusionCase test(random);
            addAttention(test, random.nextInt(30, 70), random.nextInt(30, 70));
            const std::string difference = test.compareWithUnfused();
            return test.kernelNames.contains("blocked attention") ? difference
                                                                  : "the fused attention kernel did not run";
        }));
    }

    void dequantizedConvolutionsRunOnIntegers() {
        VERIFY_NO_ERROR(forEachSeed(30, [](Random& random) {
            FusionCase test(random);
            Builder& model = test.model;
            const auto chooseByteType = [&] { return random.nextBool() ? ElementType::Int8 : ElementType::UInt8; };
            const ElementType inputType = chooseByteType();
            const ElementType weightType = chooseByteType();
            const Index channelCount = random.nextBoundarySize();
            const Index filterCount = random.nextBoundarySize();
            const Symbol x =
                model("DequantizeLinear", {test.addInput(test.makeBytes(inputType, {1, channelCount, 6, 7})),
                                           test.addScalar(0.02F), model.constant(test.makeBytes(inputType, {}))});
            const Symbol zeroPoints =
                random.nextBool() ? model.constant(test.makeBytes(weightType, {filterCount})) : Symbol();
            const Symbol weight = model("DequantizeLinear",
                                        {model.constant(test.makeBytes(weightType, {filterCount, channelCount, 3, 3})),
                                         test.addWeight({filterCount}), zeroPoints},
                                        {{"axis", 0}});
            model.output(model("Conv", {x, weight, test.addWeight({filterCount})}, {{"pads", {1, 0, 1, 2}}}));
            const std::string difference = test.compareWithUnfused();
            return test.kernelNames.contains("direct convolution") ? "the convolution used the float kernel"
                                                                   : difference;
        }));
    }

    void resultsAreBitIdenticalForAnyThreadCount() {
        Random random(1);
        FusionCase test(random);
        addAttention(test, 150, 130);
        const Symbol dense = test.model("Conv", {test.addInput({1, 40, 30, 30}), test.addWeight({70, 40, 3, 3})});
        test.addRandomOpsAndOutput(
            test.model("Conv", {test.model("Relu", {dense}), test.addWeight({70, 1, 3, 3})}, {{"group", 70}}),
            {1, 70, 26, 26});
        test.addRandomOpsAndOutput(test.model("MatMul", {test.addInput({200, 300}), test.addWeight({300, 170})}),
                                   {200, 170});
        const Trace expected = test.runFused();
        for (const int threadCount : {1, 3, 7}) {
            Trace actual;
            ThreadPool(threadCount).execute([&] { actual = test.runFused(); });
            for (const ValueId output : test.plan->getModel().getMainGraph().outputs)
                VERIFY_NO_ERROR(compareTensors(actual.getValue(output).tensor(), expected.getValue(output).tensor()));
        }
    }

    void anErrorInAFusionIsAttributedToItsNode() {
        Random random(1);
        FusionCase test(random);
        test.model.output(
            test.model("Relu", {(test.model("Exp", {test.addInput({2, 3})}) + test.addInput({4})).named("sum")}));
        const Trace fused = test.runFused();
        QVERIFY(fused.failure);
        QCOMPARE(test.plan->getModel().formatDiagnostic(fused.failure.value_or(Diagnostic{})),
                 test.plan->getModel().formatDiagnostic(runPlan(test.plan, test.feeds).failure.value_or(Diagnostic{})));
    }

    void profileTimesBelongToTheOriginalNodes() {
        Random random(1);
        FusionCase test(random);
        const Symbol transposed = test.model("Transpose", {test.addWeight({8, 8})}).named("turned");
        test.model.output(
            "y", test.model("Relu", {test.model("MatMul", {test.addInput({8, 8}), transposed}).named("product")}));
        const PlanPtr plan = buildPlan(test.model);
        const Profile profile = profileFusedPlan(plan, test.feeds, 3, {}, {});
        const auto getKernelName = [&](const char* node) {
            return QString(profile.times[getNodeId(plan->getModel(), node)].kernelName);
        };
        QCOMPARE(getKernelName("turned"), "kept constant");
        QCOMPARE(getKernelName("product"), "packed GEMM");
        QCOMPARE(getKernelName("y"), "fused");
    }

    void foldedConstantsFollowAnOverriddenInitializer() {
        Builder builder;
        const Symbol scale = builder.constant(makeFloats({2}, {1, 2}));
        builder.output("y", builder("Neg", {scale}));
        Model model = builder.finish();
        model.graphs[mainGraph].inputs.push_back(scale.id);
        const auto plan = std::make_shared<const Plan>(std::move(model));
        const auto computeResult = [&](const Feeds& feeds) {
            return getElements(
                runPlan(plan, feeds, {.cachesConstants = true}).getValue(getValueId(plan->getModel(), "y")).tensor());
        };
        QCOMPARE(computeResult({}), (std::vector{-1.0, -2.0}));
        QCOMPARE(computeResult({{scale.id, makeFloats({2}, {3, 4})}}), (std::vector{-3.0, -4.0}));
        QCOMPARE(computeResult({}), (std::vector{-1.0, -2.0}));
    }
};

OPSCOPE_SUITE(FusionTest)
#include "fusion_test.moc"
