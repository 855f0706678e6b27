#include "core/report/summary.h"
#include "kernels/base/cast.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

PlanPtr buildDoublingPlan(Index tripCount) {
    Builder model;
    model.output("y", model("Neg", {addDoublingLoop(model, model.constant(tripCount), model.constant(1.F))}));
    return buildPlan(model);
}

double getScalarValue(const RuntimeValue& value) {
    return getElements(value.tensor()).at(0);
}

/// Builds a model whose tensors are large enough that every kernel runs in several tasks.
PlanPtr buildParallelPlan() {
    Random random(1);
    Builder model;
    const Symbol x = model.input("x", float32, {1, 24, 40, 40});
    const Symbol dense =
        model("Conv", {x, model.constant(random.makeTensor({70, 24, 3, 3}))}, {{"pads", {1, 1, 1, 1}}});
    const Symbol depthwise =
        model("Conv", {model("Gelu", {dense}), model.constant(random.makeTensor({70, 1, 3, 3}))}, {{"group", 70}});
    const Symbol rows = model("Reshape", {depthwise, model.integers({70, -1})});
    const Symbol scores = model("MatMul", {rows, model("Transpose", {rows})});
    for (const Symbol output :
         {scores, model("Softmax", {rows}), model("ReduceSum", {depthwise}), model("GlobalAveragePool", {dense})})
        model.output(output);
    return buildPlan(model);
}

}  // namespace

class ExecutorTest : public QObject {
    Q_OBJECT

private slots:
    void pausesBetweenAnyTwoStepsInsideALoop() {
        const PlanPtr plan = buildDoublingPlan(2);
        Executor executor(plan, {});
        std::vector<std::string> positions;
        for (; !executor.isFinished(); executor.step())
            positions.push_back(plan->getModel().getNodeName(executor.getNextNode()) +
                                toString(executor.getIterationPath()));
        QCOMPARE(positions,
                 (std::vector<std::string>{"loop[]", "doubled[0]", "loop[0]", "doubled[1]", "loop[1]", "y[]"}));
        QCOMPARE(getScalarValue(executor.getTrace().getValue(getValueId(plan->getModel(), "y"))), -4);
    }

    void aPausedRunResumesWithTheSameResult() {
        const PlanPtr plan = buildDoublingPlan(5);
        const ValueId doubled = getValueId(plan->getModel(), "doubled");
        Executor executor(plan, {});
        executor.runUntil([&] { return executor.getIterationPath() == IterationPath{3}; });
        QCOMPARE(executor.getFrames().size(), 2);
        QCOMPARE(getScalarValue(executor.getTrace().getValue(doubled)), 8);
        executor.runUntil([] { return false; });
        const Trace& trace = executor.getTrace();
        QCOMPARE(getScalarValue(trace.getIterationValue(doubled, {1})), 4);
        QCOMPARE(getScalarValue(trace.getIterationValue(doubled, {4})), 32);
        QVERIFY(!trace.getIterationValue(doubled, {5}));
        QCOMPARE(trace.times[getNodeId(plan->getModel(), "doubled")].executionCount, 5);
    }

    void aLongLoopKeepsOnlyItsFirstIterations() {
        const PlanPtr plan = buildDoublingPlan(100);
        const ValueId doubled = getValueId(plan->getModel(), "doubled");
        const Trace trace = runPlan(plan, {}, {.iterationBudgetBytes = 10'000});
        QCOMPARE(getScalarValue(trace.getIterationValue(doubled, {0})), 2);
        QVERIFY(!trace.getIterationValue(doubled, {50}));
        QCOMPARE(getScalarValue(trace.getValue(doubled)), 0x1p100);
    }

    void outerValuesStayAliveForSubgraphs() {
        Builder model;
        const Symbol outer = model("Neg", {model.input("x")}).named("outer");
        const auto makeBranch = [&](const char* op) { return model.body([&] { model.output(model(op, {outer})); }); };
        model.output("y", model("If", {model.input("condition")},
                                {{"then_branch", makeBranch("Abs")}, {"else_branch", makeBranch("Relu")}}));
        const PlanPtr plan = buildPlan(model);
        const Model& builtModel = plan->getModel();
        for (const bool condition : {true, false}) {
            const Trace trace = runPlan(plan,
                                        {{getValueId(builtModel, "x"), Tensor::scalar(3.F)},
                                         {getValueId(builtModel, "condition"), Tensor::scalar(condition)}},
                                        {.keepsAllValues = false});
            QCOMPARE(getScalarValue(trace.getValue(getValueId(builtModel, "y"))), condition ? 3 : 0);
            QVERIFY(!trace.getValue(getValueId(builtModel, "outer")));
        }
    }

    void aFailureKeepsEarlierValues() {
        Builder model;
        const Symbol before = model("Neg", {model.constant(2.F)}).named("before");
        model.output("after", model("Abs", {model("Frobnicate", {before}).named("odd")}));
        const PlanPtr plan = buildPlan(model);
        const Trace trace = runPlan(plan, {});
        QCOMPARE(trace.failure.value_or(Diagnostic{}).node, getNodeId(plan->getModel(), "odd"));
        QCOMPARE(getScalarValue(trace.getValue(getValueId(plan->getModel(), "before"))), -2);
        QVERIFY(!trace.getValue(getValueId(plan->getModel(), "after")));
    }

    void aFailureInALoopNamesItsIteration() {
        Builder model;
        const Symbol table = model.integers({5, 6});
        const Subgraph body = model.body([&] {
            const Symbol iteration = model.input("i");
            model.output(model.input("goes_on"));
            model.output("pick", model("Gather", {table, iteration}));
        });
        model.output("picks", model("Loop", {model.constant(Index{3})}, {{"body", body}}));
        COMPARE_ERROR(
            computeOutputs(buildPlan(model)),
            "Gather \"pick\": index 2 is out of range for an axis of size 2 (in Loop \"picks\", at iteration [2])");
    }

    void invalidAttributesAndInputCountsAreErrors() {
        const Tensor x = makeFloats({1}, {1});
        COMPARE_ERROR(runOp("Relu", {x}, {{"slope", 0.5}}),
                      "Relu \"node\": the attribute \"slope\" is not supported at opset 21");
        COMPARE_ERROR(runOp("Softmax", {x}, {{"axis", 0.5}}),
                      "Softmax \"node\": the attribute \"axis\" is a float, but must be an integer");
        COMPARE_ERROR(runOp("Relu", {x, x}), "Relu \"node\": the node has 2 inputs, but Relu takes at most 1");
        COMPARE_ERROR(runOp("Add", {x}), "Add \"node\": input 1 is missing");
    }

    void halfPrecisionRoundsAtEachNode() {
        const Tensor x = kernels::cast(makeFloats({2}, {2048, 60000}), ElementType::Float16);
        const Tensor sum = runOp("Add", {x, kernels::cast(makeFloats({2}, {1, 10000}), ElementType::Float16)});
        QCOMPARE(sum.type(), ElementType::Float16);
        QCOMPARE(kernels::toDoubles(sum), (std::vector<double>{2048, std::numeric_limits<double>::infinity()}));
    }

    void resultsAreBitIdenticalForAnyThreadCount() {
        VERIFY_NO_ERROR(forEachKernelSet([] {
            const PlanPtr plan = buildParallelPlan();
            const Tensor x = Random(2).makeTensor({1, 24, 40, 40});
            const std::vector<RuntimeValue> expected = computeOutputs(plan, {x});
            std::string differences;
            for (const int threadCount : {1, 2, 5}) {
                ThreadPool(threadCount).execute([&] {
                    const std::vector<RuntimeValue> outputs = computeOutputs(plan, {x});
                    for (std::size_t index = 0; index < outputs.size(); ++index)
                        differences += compareTensors(outputs[index].tensor(), expected[index].tensor());
                });
            }
            return differences;
        }));
    }

    void anOutOfRangeAxisDoesNotCrashTheSummary() {
        Builder model;
        const Symbol x = model.input("x", float32, {3, 4});
        model.output(model.node("LayerNormalization", {x, x}, 3, {{"axis", Index{1} << 31}})[2]);
        QCOMPARE(summarizeModel(*buildPlan(model)).cost.flops, 0);
    }

    void flopCountsUseComputedShapes() {
        Builder model;
        const Symbol x = model.input("x", float32, {"batch", 6, 4});
        const Symbol batch = model("Slice", {model("Shape", {x}), model.integers({0}), model.integers({1})});
        const Symbol rows = model("Reshape", {x, model("Concat", {batch, model.integers({24})}, {{"axis", 0}})});
        model.output("y", model("MatMul", {rows, model.constant(Random(1).makeTensor({24, 10}))}));
        const Summary summary = summarizeModel(*buildPlan(model), {.dimensions = {{"batch", 3}}});
        QCOMPARE(summary.cost.flops, 2 * 3 * 24 * 10);
        QCOMPARE(summary.cost.uncountedNodeCount, 0);
    }
};

OPSCOPE_SUITE(ExecutorTest)
#include "executor_test.moc"
