#include "core/inputs/run_failure.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

class InputSolverTest : public QObject {
    Q_OBJECT

    static constexpr ElementType int64 = ElementType::Int64;

    static Symbol addWeight(Builder& model, const Shape& shape) { return model.constant(Random(1).makeTensor(shape)); }

    /// Runs `plan` on generated inputs. Returns their types, such as "float32[1,2] int64[3]", or the run's error.
    static std::string describeRun(const PlanPtr& plan, const InputRequest& request = {}) {
        const Inputs inputs = makeInputs(plan->getModel(), request);
        const Trace trace = runPlan(plan, inputs.feeds);
        if (trace.failure) return describeRunFailure(trace, inputs);
        return joinText(inputs.feeds, " ", [](const auto& feed) { return describe(feed.second); });
    }

    static std::vector<double> getInputElements(const PlanPtr& plan, const char* name,
                                                const InputRequest& request = {}) {
        return getElements(makeInputs(plan->getModel(), request).feeds.at(getValueId(plan->getModel(), name)).tensor());
    }

    /// Builds a decoder as ONNX Runtime GenAI does: the head size is a dynamic dimension, and the sequence lengths are
    /// computed from the mask.
    static PlanPtr makeDecoder() {
        Builder model;
        model.import("com.microsoft", 1);
        const Symbol ids = model.input("input_ids", int64, {"batch", "sequence"});
        const Symbol mask = model.input("attention_mask", int64, {"batch", "total"});
        const Symbol pastKey = model.input("past.key", float32, {"batch", 2, "past", "head_size"});
        const Symbol pastValue = model.input("past.value", float32, {"batch", 2, "past", "head_size"});
        const auto addEmbedding = [&](Index width) { return model("Gather", {addWeight(model, {50, width}), ids}); };
        const auto toInt32 = [&](Symbol value) { return model("Cast", {value}, {{"to", 6}}); };
        const Symbol lastPositions =
            model("ReduceSum", {mask, model.integers({1})}, {{"keepdims", 0}}) - model.constant(Index{1});
        const Symbol total = model("Gather", {model("Shape", {mask}), model.constant(Index{1})});
        model.output("y", model.node("com.microsoft.GroupQueryAttention",
                                     {addEmbedding(96), addEmbedding(48), addEmbedding(48), pastKey, pastValue,
                                      toInt32(lastPositions), toInt32(total)},
                                     3, {{"num_heads", 4}, {"kv_num_heads", 2}})[0]);
        return buildPlan(model);
    }

private slots:
    void solvesDecoderHeadSizeAndLengths() {
        const PlanPtr plan = makeDecoder();
        QCOMPARE(describeRun(plan), "int64[1,16] int64[1,32] float32[1,2,16,24] float32[1,2,16,24]");
        QCOMPARE(describeRun(plan, {.dimensions = {{"sequence", 1}, {"past", 100}}}),
                 "int64[1,1] int64[1,101] float32[1,2,100,24] float32[1,2,100,24]");
        QCOMPARE(describeRun(plan, {.dimensions = {{"total", 20}}}),
                 "int64[1,16] int64[1,20] float32[1,2,4,24] float32[1,2,4,24]");
    }

    void providedIdsStartWithAnEmptyCache() {
        QCOMPARE(describeRun(makeDecoder(), {.settings = {{"input_ids", {InputSetting::Source::Values, "1 2 3 4 5"}}}}),
                 "int64[1,5] int64[1,5] float32[1,2,0,24] float32[1,2,0,24]");
    }

    void tokenTypesAreZeroWhenIdsAreProvided() {
        Builder model;
        const auto addEmbedding = [&](const char* name, Index rowCount) {
            return model("Gather", {addWeight(model, {rowCount, 4}), model.input(name, int64, {1, "sequence"})});
        };
        const Symbol wordEmbeddings = addEmbedding("input_ids", 50);
        model.output("y", wordEmbeddings + addEmbedding("token_type_ids", 2));
        const PlanPtr plan = buildPlan(model);
        const InputRequest request{.settings = {{"input_ids", {InputSetting::Source::Values, "1 2 3 4 5 6 7 8 9"}}}};
        QCOMPARE(getInputElements(plan, "token_type_ids", request), std::vector<double>(9, 0));
        QCOMPARE(std::ranges::max(getInputElements(plan, "token_type_ids")), 1);
    }

    void aConstantIndexSetsAMinimumSize() {
        for (const Index index : {2, -3}) {
            Builder model;
            model.output("y", model("Gather", {model.input("x", float32, {"n", 4}), model.constant(index)}));
            QCOMPARE(describeRun(buildPlan(model)), "float32[3,4]");
        }
    }

    void aPositionTableLimitsTheSequence_data() {
        QTest::addColumn<bool>("isSliced");
        QTest::addColumn<QString>("expected");
        QTest::newRow("Slice") << true << "float32[1,10,4]";
        QTest::newRow("Gather of a Range") << false << "float32[1,10,4]";
    }

    void aPositionTableLimitsTheSequence() {
        QFETCH(const bool, isSliced);
        Builder model;
        const Symbol x = model.input("x", float32, {1, "sequence", 4});
        const Symbol table = addWeight(model, {10, 4});
        const Symbol length = model("Shape", {x}, {{"start", 1}, {"end", 2}});
        const Symbol positions =
            isSliced ? model("Slice", {table, model.integers({0}), length})
                     : model("Gather", {table, model("Range", {model.constant(Index{0}), model("Squeeze", {length}),
                                                               model.constant(Index{1})})});
        model.output("y", x + positions);
        QTEST(QString::fromStdString(describeRun(buildPlan(model))), "expected");
    }

    void aMaskCoversTheComputedPositions() {
        Builder model;
        const auto getLength = [&](Symbol tensor) {
            return model("Gather", {model("Shape", {tensor}), model.constant(Index{1})});
        };
        const Symbol length = getLength(model.input("x", float32, {1, "sequence"}));
        const Symbol offset = getLength(model.input("state", float32, {1, 300}));
        const Symbol positions = model("Range", {model.constant(Index{0}), length, model.constant(Index{1})}) + offset;
        model.output("y", model("Gather", {model.input("mask", int64, {1, "n"}), positions}, {{"axis", 1}}));
        QCOMPARE(describeRun(buildPlan(model)), "float32[1,16] float32[1,300] int64[1,316]");
    }

    void indicesStayInsideTheIndexedAxis() {
        Builder model;
        const Symbol data = model("Relu", {model.input("data", float32, {40, 3})});
        model.output("y", model("Gather", {data, model.input("indices", int64, {200})}, {{"axis", 1}}));
        QCOMPARE(std::ranges::max(getInputElements(buildPlan(model), "indices")), 2);
    }

    void aTargetShapeFollowsTheDeclaredOutput() {
        Builder model;
        const Symbol values = model.input("values", float32, {10});
        model.output(model("Reshape", {values, model.input("target", int64, {2})}), float32, {2, 5});
        QCOMPARE(getInputElements(buildPlan(model), "target"), (std::vector<double>{2, 5}));
    }

    void aTargetShapeFollowsItsConsumers() {
        Builder model;
        const Symbol values = model.input("values", float32, {21});
        const Symbol rows = model.input("rows", int64, {1});
        const Symbol target = model("Concat", {rows, model.input("columns", int64, {1})}, {{"axis", 0}});
        model.output("y", model("MatMul", {model("Reshape", {values, target}), addWeight(model, {7, 2})}));
        const PlanPtr plan = buildPlan(model);
        QCOMPARE(getInputElements(plan, "rows"), std::vector<double>{3});
        QCOMPARE(getInputElements(plan, "columns"), std::vector<double>{7});
    }

    void dimensionsThatShareAPlaceholderNameAreSeparated() {
        Builder model;
        const Symbol image = model.input("image", float32, {"?", 3, "?", "?"});
        const Symbol features = model("Flatten", {model("Conv", {image, addWeight(model, {2, 3, 5, 5})})});
        model.output("y", model("Add", {features, addWeight(model, {4, 2 * 28 * 28})}));
        QCOMPARE(describeRun(buildPlan(model)), "float32[4,3,32,32]");
    }

    void onlyTheTakenBranchConstrainsTheInputs() {
        Builder model;
        const Symbol x = model.input("x", float32, {1, "width"});
        const auto makeBranch = [&](Index width) {
            return model.body([&] { model.output(model("MatMul", {x, addWeight(model, {width, 2})})); });
        };
        const Subgraph elseBranch = makeBranch(5);
        const Subgraph thenBranch = makeBranch(7);
        model.output("y", model("If", {model.input("flag", ElementType::Bool, {})},
                                {{"else_branch", elseBranch}, {"then_branch", thenBranch}}));
        QCOMPARE(describeRun(buildPlan(model)), "float32[1,7] bool[]");
    }

    void findsAnImageSizeForRandomClassifiers() {
        for (int seed = 0; seed < 60; ++seed) {
            Random random(seed);
            Builder model;
            Index channelCount = random.nextInt(1, 4);
            Index imageSize = random.nextInt(40, 150);
            Symbol features = model.input("image", float32, {"n", "c", "h", "w"});
            for (Index layerCount = random.nextInt(1, 3); layerCount > 0; --layerCount) {
                const Index kernel = random.nextInt(1, 4);
                const Index stride = random.nextInt(1, 3);
                const Index pad = random.nextInt(0, 1);
                const Symbol weight = addWeight(model, {2, std::exchange(channelCount, 2), kernel, kernel});
                features =
                    model("Conv", {features, weight}, {{"strides", {stride, stride}}, {"pads", {pad, pad, pad, pad}}});
                imageSize = (imageSize + 2 * pad - kernel) / stride + 1;
            }
            model.output(
                "y", model("MatMul", {model("Flatten", {features}), addWeight(model, {2 * imageSize * imageSize, 1})}));
            const std::string actual = describeRun(buildPlan(model));
            QVERIFY2(actual.starts_with("float32[1,"), formatText("seed {}: {}", seed, actual).c_str());
        }
    }

    void generatesSequencesAndOptionals() {
        Builder model;
        const auto tensor = std::make_shared<const ValueType>(ValueType::makeTensorType(float32, {2}));
        const Symbol items = model.input("items", {.kind = ValueType::Kind::Sequence, .containedType = tensor});
        const Symbol optional = model.input("optional", {.kind = ValueType::Kind::Optional, .containedType = tensor});
        model.output("y", model("SequenceInsert", {items, model("OptionalGetElement", {optional})}));
        QCOMPARE(describeRun(buildPlan(model)), "a sequence of 3 float32[2]");
    }

    void contradictoryConstraintsNameTheDimension() {
        Builder model;
        const Symbol x = model.input("x", float32, {1, "width"});
        const Symbol first = model("MatMul", {x, addWeight(model, {5, 2})});
        model.output("y", first + model("MatMul", {x, addWeight(model, {7, 2})}).named("second"));
        model.output("z", model("Neg", {model.input("unrelated", float32, {"count"})}));
        const std::string actual = describeRun(buildPlan(model));
        QVERIFY2(actual.ends_with("set the incompatible one: --dim width=5") ||
                     actual.ends_with("set the incompatible one: --dim width=7"),
                 actual.c_str());
    }
};

OPSCOPE_SUITE(InputSolverTest)
#include "input_solver_test.moc"
