#include "core/compare/comparison.h"

#include "core/api/session.h"
#include "core/compare/structure_comparison.h"
#include "core/report/comparison_text.h"
#include "core/tensor_io/npz.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

using Names = std::vector<std::string>;

/// A small network with a skip connection. If `isFolded`, the tensor names differ and each bias is folded into its
/// Conv.
struct TestNetwork {
    bool isFolded = false;
    std::function<Tensor(int, Tensor)> transformWeight = [](int /*layer*/, Tensor weight) { return weight; };
    Index ceilMode = 0;
    Index softmaxAxis = 1;
    double epsilon = 1e-12;
    float logitScale = 1;
    bool dropsRelu = false;

    void build(Builder& model) const {
        Random random(7);
        const auto setName = [&](Symbol value, const std::string& text) {
            return value.named(isFolded ? text + "'" : text);
        };
        Symbol x = model.input("x", float32, {1, 3, 9, 9});
        Symbol residual;
        for (int layer = 0; layer < 4; ++layer) {
            const Symbol weight =
                model.constant(transformWeight(layer, random.makeTensor({4, layer == 0 ? 3 : 4, 3, 3})))
                    .named(formatText("w{}", layer));
            const Tensor bias = random.makeTensor({4});
            x = setName(
                model("Conv", {x, weight, isFolded ? model.constant(bias) : Symbol()}, {{"pads", {1, 1, 1, 1}}}),
                formatText("conv{}", layer));
            if (!isFolded)
                x = setName(x + model.constant(bias.makeView({4, 1, 1}, {1, 1, 1})), formatText("bias{}", layer));
            if (layer == 2) x = setName(x + residual, "skip");
            if (!dropsRelu || layer != 1) x = setName(model("Relu", {x}), formatText("relu{}", layer));
            if (layer == 0) residual = x;
        }
        x = setName(model("MaxPool", {x}, {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}, {"ceil_mode", ceilMode}}),
                    "pool");
        x = setName(model("LayerNormalization", {x, model.constant(1.F)}, {{"epsilon", epsilon}, {"axis", 1}}), "norm");
        x = setName(model("Softmax", {setName(x * model.constant(1.5F), "scaled")}, {{"axis", softmaxAxis}}),
                    "softmax");
        const Symbol scores = setName(model("GlobalAveragePool", {x}), "mean") - model.constant(0.25F);
        model.output("y",
                     model("Sigmoid", {setName(setName(scores, "centred") * model.constant(logitScale), "logits")}));
    }
};

Tensor generateLike(const Tensor& weight, const std::function<double(const Shape&)>& computeElement) {
    return generateTensor(float32, weight.shape(), computeElement);
}

Tensor perturbOneElement(const Tensor& weight) {
    return generateLike(
        weight, [&](const Shape& index) { return getElement(weight, index) + (index == Shape{1, 1, 1, 1} ? 0.5 : 0); });
}

}  // namespace

class ComparisonTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory directory_;

    Comparison compareNetworks(const TestNetwork& first, const TestNetwork& second, CompareRequest request = {}) {
        Builder firstModel;
        Builder secondModel;
        first.build(firstModel);
        second.build(secondModel);
        request.second = directory_.saveModel(secondModel);
        return Session(firstModel.finish()).compare(request, {});
    }

    /// Formats each culprit as the node names of both runs, such as "conv1 bias1 | conv1'".
    static Names formatCulprits(const Comparison& comparison) {
        Names texts;
        for (const Culprit& culprit : comparison.culprits) {
            const auto joinNodeNames = [&](int runIndex) {
                return joinText(culprit.nodes[runIndex], " ",
                                [&](NodeId id) { return comparison.runs[runIndex].getModel().getNodeName(id); });
            };
            texts.push_back(joinNodeNames(0) + " | " + joinNodeNames(1));
        }
        return texts;
    }

private slots:
    void differenceMetricsMatchReference() {
        VERIFY_NO_ERROR(forEachSeed(20, [](Random& random) -> std::string {
            const Tensor a = random.makeTensor(random.makeShape(3, 9) + Shape{2});
            const Tensor b = random.makeTensor(a.shape());
            if (a.size() == 0) return "";
            double squaredErrorSum = 0;
            double squareSum = 0;
            Index mismatchCount = 0;
            double maxError = -1;
            forEachIndex(a.shape(), [&](const Shape& index) {
                const double error = std::abs(getElement(a, index) - getElement(b, index));
                squaredErrorSum += error * error;
                squareSum += getElement(a, index) * getElement(a, index);
                mismatchCount += error > 0.1 + 0.5 * std::abs(getElement(a, index)) ? 1 : 0;
                maxError = std::max(maxError, error);
            });
            const Difference difference =
                measureDifference(random.randomizeLayout(a), random.randomizeLayout(b), {0.1, 0.5});
            const bool isCorrect =
                std::abs(difference.relativeL2Error - std::sqrt(squaredErrorSum / squareSum)) < 1e-12 &&
                difference.mismatchCount == mismatchCount && difference.maxAbsolute == maxError &&
                std::abs(getElement(a, difference.maxAbsoluteCoordinates) -
                         getElement(b, difference.maxAbsoluteCoordinates)) == maxError;
            return isCorrect ? "" : "the difference metrics do not match the reference";
        }));
    }

    void nanAndInfCountOnlyWhereTheyDiffer() {
        const Difference difference = measureDifference(makeFloats({6}, {NAN, NAN, INFINITY, INFINITY, -3e38F, 2}),
                                                        makeFloats({6}, {NAN, 1, INFINITY, 5, -INFINITY, 3}));
        QCOMPARE((std::vector{difference.nanMismatchCount, difference.infinityMismatchCount, difference.mismatchCount}),
                 (std::vector<Index>{1, 1, 3}));
        QCOMPARE(difference.relativeL2Error, 0.5);
        QCOMPARE(measureDifference(makeFloats({0}, {}), makeIntegers({0}, {})).getError(), 0);
        QVERIFY(
            measureDifference(makeIntegers({1}, {9007199254740992}), makeIntegers({1}, {9007199254740993})).getError() >
            0);
    }

    void aFoldedAndRenamedModelIsEqual() {
        const Comparison comparison = compareNetworks({}, {.isFolded = true});
        QVERIFY(comparison.isEqual);
        QCOMPARE(comparison.pairs.size(), 18U);
    }

    void eachDivergenceIsReportedInASeparateRegion() {
        const Comparison comparison =
            compareNetworks({}, {.isFolded = true, .transformWeight = [](int layer, const Tensor& weight) {
                                     return layer % 2 == 1 ? perturbOneElement(weight) : weight;
                                 }});
        QCOMPARE(formatCulprits(comparison), (Names{"conv1 bias1 | conv1'", "conv3 bias3 | conv3'"}));
        QVERIFY(comparison.culprits[0].isConfirmed && !comparison.isEqual);
        QCOMPARE(comparison.culprits[0].cause, "only channel 1 differs");
    }

    void commonCausesAreDiagnosed() {
        const auto findCause = [&](const TestNetwork& second, const std::string& region) {
            const Comparison comparison = compareNetworks({}, second);
            return formatCulprits(comparison) == Names{region}
                       ? comparison.culprits[0].cause
                       : "unexpected culprits: " + joinText(formatCulprits(comparison), "; ", std::identity{});
        };
        QCOMPARE(findCause({.ceilMode = 1}, "pool | pool"), "B would match with ceil_mode = 0 instead of 1 in MaxPool");
        QCOMPARE(findCause({.softmaxAxis = 3}, "softmax | softmax"),
                 "B would match with axis = 1 instead of 3 in Softmax");
        QCOMPARE(findCause({.dropsRelu = true}, "relu1 conv2 | conv2"), "only A has Relu");
        QCOMPARE(findCause({.epsilon = 1e-9}, "norm | norm"),
                 "epsilon is 1e-12 in A and 1e-09 in B, although the effect on this input is negligible");
        const auto swapColorChannels = [](int layer, const Tensor& weight) {
            return layer > 0 ? weight : generateLike(weight, [&](const Shape& index) {
                return getElement(weight, index.withValue(1, 2 - index[1]));
            });
        };
        QCOMPARE(findCause({.isFolded = true, .transformWeight = swapColorChannels}, "conv0 bias0 | conv0'"),
                 "B would match with the weight \"w0\" flipped along the channel axis (RGB/BGR swap)");
    }

    void aSaturatedOutputDoesNotHideADivergence() {
        const Comparison comparison = compareNetworks({.logitScale = 1e7}, {.logitScale = 2e7});
        QCOMPARE(comparison.pairs.back().accumulated.getError(), 0);
        QCOMPARE(formatCulprits(comparison), Names{"logits | logits"});
    }

    void anExplicitToleranceOverridesTheDefault() {
        QVERIFY(!compareNetworks({}, {.logitScale = 1.001F}).isEqual);
        QVERIFY(compareNetworks({}, {.logitScale = 1.001F}, {.tolerance = {.relative = 0.01}}).isEqual);
    }

    void amplifiedRoundingErrorIsNotADivergence() {
        const auto buildModel = [](Builder& model, bool addsLast) {
            const Symbol x = model.input("x", float32, {64});
            const Symbol large = model.constant(3000.F);
            const Symbol small = model("Tanh", {x});
            model.output("y", model("Exp", {addsLast ? ((x + large) - large) + small : ((x + large) + small) - large}));
        };
        Builder first;
        Builder second;
        buildModel(first, true);
        buildModel(second, false);
        const Session session(first.finish());
        const Comparison comparison = session.compare({directory_.saveModel(second)}, {});
        QVERIFY(comparison.pairs.back().accumulated.getError() > 1e-5);
        QVERIFY(comparison.isEqual);
        QVERIFY(
            !session.compare({.second = comparison.request.second, .tolerance = {1e-9, 1e-9}}, {}).culprits.empty());
    }

    void aDumpIsMatchedByNamesAndValues() {
        const auto compareWithDump = [&](const TestNetwork& network) {
            Builder model;
            network.build(model);
            const PlanPtr plan = buildPlan(model);
            const Trace trace = runPlan(plan, makeInputs(plan->getModel(), {.seed = 5}).feeds);
            std::vector<NamedRuntimeValue> arrays;
            for (ValueId id = 0; id < std::ssize(trace.computed); ++id) {
                // Strip the suffix, so that the dump's "conv1" has the values of the model's "bias1".
                std::string name = plan->getModel().values[id].name;
                std::erase(name, '\'');
                if (trace.computed[id]) arrays.push_back({name, trace.computed[id]});
            }
            saveNpz(arrays, directory_ / "dump.npz");
            Builder original;
            TestNetwork{}.build(original);
            return Session(original.finish()).compare({directory_ / "dump.npz"}, {});
        };
        QVERIFY(compareWithDump({.isFolded = true}).isEqual);
        const Comparison divergent = compareWithDump({.isFolded = true, .softmaxAxis = 2});
        QCOMPARE(formatCulprits(divergent), Names{"softmax | "});
        QCOMPARE(divergent.culprits[0].cause, "A would match with axis = 2 instead of 1 in Softmax");
    }

    void halfPrecisionReportsOverflowAndUnderflow() {
        Builder model;
        const Symbol x = model.input("x", float32, {32});
        const Symbol exponentials =
            model("Exp", {(x * x + model.constant(1e-12F).named("tiny")).named("shifted") * model.constant(20.F)})
                .named("huge");
        model.output("y", model("Log", {exponentials}));
        const Comparison comparison = Session(model.finish()).compare({.precision = ElementType::Float16}, {});
        QCOMPARE(formatCulprits(comparison).at(0), "huge | huge");
        QVERIFY2(comparison.culprits[0].cause.ends_with("which exceeds the fp16 maximum of 65504"),
                 comparison.culprits[0].cause.c_str());
        QCOMPARE((Names{comparison.ranges.front().name, comparison.ranges.back().name, comparison.ranges.back().text}),
                 (Names{"huge", "tiny", "underflows to 0"}));
        QCOMPARE(formatFloat32Advice(comparison), R"(Keep in fp32: Exp "huge", Add "shifted")");
    }

    void theRoundingOfAnInputHasAnEffectThroughTheFirstNode() {
        Builder reference;
        reference.output("y", reference("Neg", {reference.input("x", float32, {64})}));
        Builder half;
        const Symbol rounded =
            half("Cast", {half.input("x", float32, {64})}, {{"to", static_cast<int>(ElementType::Float16)}});
        half.output("y", half("Cast", {half("Neg", {rounded})}, {{"to", static_cast<int>(float32)}}));
        const Comparison comparison = Session(reference.finish()).compare({directory_.saveModel(half)}, {});
        const auto inputLayer = std::ranges::find(comparison.layers, noId, &Layer::node);
        QVERIFY(inputLayer != comparison.layers.end());
        // Neg is exact, so the whole error of the output comes from the input.
        QCOMPARE_GT(inputLayer->effect, 0);
        QCOMPARE(inputLayer->effect, comparison.pairs.back().accumulated.getError());
    }

    void layersAreRankedByEffectNotByLocalError() {
        const auto buildModel = [](Builder& model, bool isQuantized) {
            Random random(3);
            const Symbol x = model.input("x", float32, {8, 16});
            const auto addLayer = [&](const char* name, float scale) {
                const Symbol weight = model.constant(random.makeTensor({16, 16}));
                const std::vector quantization{model.constant(scale), model.constant(std::int8_t{0})};
                return model(
                           "MatMul",
                           {x, isQuantized ? model("DequantizeLinear",
                                                   {model("QuantizeLinear", {weight, quantization[0], quantization[1]}),
                                                    quantization[0], quantization[1]})
                                           : weight})
                    .named(name);
            };
            const Symbol lowPrecisionLayer = addLayer("rough", 0.2F) * model.constant(0.001F);
            model.output("y", lowPrecisionLayer + addLayer("fine", 0.05F));
        };
        Builder first;
        Builder second;
        buildModel(first, false);
        buildModel(second, true);
        const Comparison comparison = Session(first.finish()).compare({directory_.saveModel(second)}, {});
        QVERIFY(comparison.culprits.empty() && !comparison.isEqual);
        QCOMPARE((Names{comparison.layers.at(0).name, comparison.layers.at(1).name}), (Names{"fine", "rough"}));
        const auto getLocalError = [&](int rank) {
            return comparison.pairs[comparison.layers[rank].pairIndex].local.value_or(Difference{}).getError();
        };
        QVERIFY(getLocalError(1) > 2 * getLocalError(0));
    }

    void structuralComparisonListsChangesButNotRenames() {
        const auto listChanges = [](const TestNetwork& second) {
            Builder firstModel;
            Builder secondModel;
            TestNetwork{}.build(firstModel);
            second.build(secondModel);
            Model renamed = secondModel.finish();
            for (std::size_t index = 0; index < renamed.nodes.size(); ++index)
                renamed.nodes[index].name = formatText("n{}", index);
            Names texts;
            for (const std::vector<Cell>& row :
                 makeChangeTable(compareStructure(buildPlan(firstModel), std::make_shared<const Plan>(renamed))).rows)
                texts.push_back(row[0].text + " " + row[1].text + ": " + row[3].text);
            return texts;
        };
        QCOMPARE(listChanges({}), Names{});
        QCOMPARE(
            listChanges(
                {.transformWeight =
                     [](int layer, const Tensor& weight) { return layer == 3 ? perturbOneElement(weight) : weight; },
                 .ceilMode = 1,
                 .dropsRelu = true}),
            (Names{"removed Relu \"relu1\": ",
                   "changed Conv \"conv3\": the weight \"w3\" differs in 1 of 144 elements, by up to 0.5 at [1,1,1,1]",
                   "changed MaxPool \"pool\": the attribute ceil_mode is 0 in A and 1 in B; the output is "
                   "float32[1,4,4,4] in A and float32[1,4,5,5] in B"}));
    }
};

OPSCOPE_SUITE(ComparisonTest)
#include "comparison_test.moc"
