#include "core/debug/debugger.h"

#include <QThread>
#include <thread>

#include "core/debug/diagnosis.h"
#include "core/report/time_table.h"
#include "core/runtime/ort_profile.h"
#include "core/runtime/recompute.h"
#include "kernels/tensor/buffer_pool.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

using StepCommand = Debugger::StepCommand;

/// Builds a random graph with two inputs, parallel branches, a Loop and a random operator.
PlanPtr buildRandomPlan(Random& random) {
    Builder model;
    std::vector values{model.input("a", float32, {4, 4}), model.input("b", float32, {4, 4})};
    const auto chooseValue = [&] { return values[random.nextInt(0, std::ssize(values) - 1)]; };
    for (int step = 0; step < 14; ++step) {
        const Index kind = random.nextInt(0, 3);
        const Symbol next =
            step == 5   ? addDoublingLoop(model, model.constant(Index{2}), chooseValue())
            : kind == 0 ? chooseValue() + model("RandomUniformLike", {chooseValue()}).named(formatText("noise{}", step))
            : kind == 1 ? model("Tanh", {chooseValue()})
                        : model("MatMul", {chooseValue(), chooseValue()});
        values.push_back(next.named(formatText("v{}", step)));
    }
    model.output(values.back());
    return buildPlan(model);
}

Feeds makeRandomFeeds(const Plan& plan, Random& random) {
    Feeds feeds;
    for (const ValueId input : plan.getModel().getMainGraph().inputs)
        feeds[input] = random.makeTensor(plan.getModel().values[input].type.getStaticShape().value_or(Shape{}));
    return feeds;
}

std::string compareTraces(const Trace& actual, const Trace& expected) {
    std::string difference;
    std::size_t outputCount = 0;
    visitNodeOutputs(actual, [&](ValueId id, const RuntimeValue& value) {
        difference += compareTensors(value.tensor(), expected.getValue(id).tensor()) +
                      compareTensors(recomputeValue(actual, id).tensor(), value.tensor());
        ++outputCount;
    });
    return outputCount == expected.plan->getModel().getMainGraph().nodes.size() ? difference : "some nodes did not run";
}

std::string formatPosition(const Debugger& debugger) {
    return debugger.isFinished() ? "end"
                                 : formatText("{}{}", debugger.getNextNode(), toString(debugger.getIterationPath()));
}

}  // namespace

class DebuggerTest : public QObject {
    Q_OBJECT

private slots:
    void anyCommandSequenceMatchesAnUninterruptedRun() {
        VERIFY_NO_ERROR(forEachSeed(40, [](Random& random) {
            const PlanPtr plan = buildRandomPlan(random);
            Feeds feeds = makeRandomFeeds(*plan, random);
            RunOptions options{.budgetBytes = random.nextBool() ? 300 : RunOptions{}.budgetBytes};
            Debugger debugger(plan, feeds, options);
            for (int step = 0; step < 30; ++step) {
                const Index action = random.nextInt(0, 9);
                if (action == 0) feeds.begin()->second = random.makeTensor({4, 4});
                if (action == 1)
                    options.overrides = resolveOverrides(plan->getModel(), {{formatText("v{}", random.nextInt(0, 13)),
                                                                             {},
                                                                             TensorOverride::Scope::Element,
                                                                             {1, 2},
                                                                             "0.25"}});
                if (action == 2) options.seed = random.nextInt(0, 2);
                action < 3 ? debugger.updateInputs(feeds, options)
                           : debugger.executeCommand(static_cast<StepCommand>(random.nextInt(1, 4)));
            }
            debugger.executeCommand(StepCommand::Continue);
            options.budgetBytes = RunOptions{}.budgetBytes;
            return compareTraces(debugger.getTrace(), runPlan(plan, feeds, options));
        }));
    }

    void aStepBackUndoesAStepInsideALoop() {
        Builder model;
        model.output(addDoublingLoop(model, model.constant(Index{3}), model("Neg", {model.constant(1.F)})));
        Debugger debugger(buildPlan(model), {});
        std::vector<std::string> positions;
        for (debugger.executeCommand(StepCommand::StepInto); !debugger.isFinished();
             debugger.executeCommand(StepCommand::StepInto))
            positions.push_back(formatPosition(debugger));
        QVERIFY(positions.size() >= 5);
        Debugger replayDebugger(debugger.getTrace().plan, {});
        for (std::size_t index = 0; index < positions.size(); ++index)
            replayDebugger.executeCommand(StepCommand::StepInto);
        for (positions.pop_back(); !positions.empty(); positions.pop_back()) {
            replayDebugger.executeCommand(StepCommand::StepBack);
            QCOMPARE(formatPosition(replayDebugger), positions.back());
        }
    }

    void anInputChangeRerunsOnlyDownstreamNodes() {
        Builder model;
        const Symbol left = model("Neg", {model("Abs", {model.input("a", float32, {})})});
        model.output("y", left + model("Relu", {model.input("b", float32, {})}));
        const PlanPtr plan = buildPlan(model);
        const ValueId b = getValueId(plan->getModel(), "b");
        Feeds feeds{{getValueId(plan->getModel(), "a"), makeFloats({}, {2})}, {b, makeFloats({}, {3})}};
        Debugger debugger(plan, feeds);
        debugger.executeCommand(StepCommand::Continue);
        feeds[b] = makeFloats({}, {7});
        debugger.updateInputs(feeds, {});
        QCOMPARE(debugger.getExecutedCount(), 2);
        QCOMPARE(getElements(debugger.getTrace().getValue(getValueId(plan->getModel(), "y")).tensor()),
                 std::vector{5.0});
    }

    void aLargeTraceStaysWithinItsMemoryBudget() {
#ifdef __SANITIZE_ADDRESS__
        QSKIP("With AddressSanitizer, tensors bypass the buffer pool that this test measures.");
#endif
        constexpr Index budgetBytes = Index{8} << 20;
        Builder model;
        Symbol x = model.input("x", float32, {512, 512});
        for (int step = 0; step < 40; ++step) x = x + model("Tanh", {x});
        model.output(x);
        const PlanPtr plan = buildPlan(model);
        Random random(1);
        const Feeds feeds = makeRandomFeeds(*plan, random);
        const Index baselineBytes = getPoolUsage().usedBytes;
        Index peakBytes = 0;
        Executor executor(plan, feeds, {.budgetBytes = budgetBytes});
        while (!executor.isFinished()) {
            executor.step();
            peakBytes = std::max(peakBytes, getPoolUsage().usedBytes - baselineBytes);
        }
        QVERIFY2(peakBytes > budgetBytes / 2 && peakBytes <= budgetBytes, qPrintable(QString::number(peakBytes)));
        const Trace fullTrace = runPlan(plan, feeds);
        visitNodeOutputs(executor.getTrace(), [&](ValueId id, const RuntimeValue& value) {
            QVERIFY(std::ranges::equal(value.tensor().getBytes(), fullTrace.getValue(id).tensor().getBytes()));
        });
    }

    void aLongRunningNodeCanBeCanceledAndResumed() {
        Builder model;
        const Symbol x = model("Expand", {model.constant(1.F), model.integers({3000, 3000})});
        model.output("y", model("MatMul", {x, x}));
        Debugger debugger(buildPlan(model), {});
        const std::stop_source stopSource;
        std::jthread cancelThread;
        const auto cancelAfterFirstNode = [&](double fraction) {
            if (fraction > 0 && !stopSource.stop_requested())
                cancelThread = std::jthread([&] {
                    QThread::msleep(2);
                    stopSource.request_stop();
                });
        };
        debugger.executeCommand(StepCommand::Continue,
                                {.stopToken = stopSource.get_token(), .onProgress = cancelAfterFirstNode});
        QCOMPARE(debugger.getNextNode(), getNodeId(debugger.getTrace().plan->getModel(), "y"));
        debugger.executeCommand(StepCommand::Continue);
        QCOMPARE(
            getElement(debugger.getTrace().getValue(getValueId(debugger.getTrace().plan->getModel(), "y")).tensor(),
                       {2999, 2999}),
            3000);
    }

    void nonFiniteBreakpointIgnoresMaskInfinityButNotNan() {
        Builder model;
        const Symbol masked = model.input("x", float32, {2}) + model.constant<float>({2}, {0, -INFINITY});
        model.output("y", masked.named("masked") * model.constant(0.F).named("zero"));
        const PlanPtr plan = buildPlan(model);
        Debugger debugger(plan, {{getValueId(plan->getModel(), "x"), makeFloats({2}, {1, 2})}});
        debugger.breakpoints.breaksOnNonFinite = true;
        debugger.executeCommand(StepCommand::Continue);
        QCOMPARE(plan->getModel().formatDiagnostic(debugger.getBreakpointHit().value_or(Diagnostic{})),
                 R"(Mul "y": produces "y"[1] = NaN, from "masked"[1] = -Inf and "zero" = 0)");
    }

    void aBatchSizeFailureNamesTheHardcodedConstant() {
        Builder model;
        const Symbol flat =
            model("Reshape", {model.input("x", float32, {"batch", 2, 3}), model.integers({1, -1}).named("sizes")})
                .named("flat");
        model.output("y", model("MatMul", {flat, model.constant(Random(1).makeTensor({6, 2}))}));
        const PlanPtr plan = buildPlan(model);
        const std::string message =
            describeFailure(runPlan(plan, {{getValueId(plan->getModel(), "x"), Random(1).makeTensor({4, 2, 3})}}));
        QVERIFY2(message.starts_with("MatMul \"y\"") &&
                     message.find(R"(The constant "sizes" [1,-1] of Reshape "flat" fixes a size)") != std::string::npos,
                 message.c_str());
    }

    void invalidOverridesAndConditionsAreRejected() {
        Builder model;
        model.output("y", model("Neg", {model.integers({1, 2})}));
        const PlanPtr plan = buildPlan(model);
        COMPARE_ERROR(resolveOverrides(plan->getModel(), {{"z"}}),
                      "cannot override \"z\": the model has no such tensor");
        QCOMPARE(
            describeFailure(runPlan(plan, {},
                                    {.overrides = resolveOverrides(
                                         plan->getModel(), {{"y", {}, TensorOverride::Scope::Element, {2}, "1"}})})),
            "Neg \"y\": the override y[2] = 1 is out of bounds for the tensor, which is int64[2]");
        QVERIFY(
            captureError([] { validateCondition("max >> 1"); }).starts_with("\"max >> 1\" is not a valid condition"));
    }

    void anOrtProfileIsMappedToModelNodes() {
        Builder model;
        model.output("y", model("Neg", {model("Relu", {model.input("x", float32, {1})}).named("first")}));
        const PlanPtr plan = buildPlan(model);
        std::string events;
        for (const int duration : {900, 10, 30, 20})
            events += formatText(
                R"({{"cat":"Node","name":"first_nchwc_kernel_time","dur":{},"args":{{"op_name":"Relu"}}}},)"
                R"({{"cat":"Node","name":"y_kernel_time","dur":5,"args":{{"op_name":"Neg"}}}},{{"cat":"Session","name":"model_run","dur":99}},)",
                duration);
        events.pop_back();
        const TemporaryDirectory directory;
        const Profile profile =
            readOrtProfile(plan->getModel(), directory.writeFile("profile.json", "[" + events + "]"));
        QVERIFY2(profile.times[0].milliseconds >= 0.02 && profile.times[0].milliseconds <= 0.025,
                 qPrintable(QString::number(profile.times[0].milliseconds)));
        QCOMPARE(profile.times[1].milliseconds, 0.005);
    }

    void moduleTimeIsTheSumOfNodeTimes() {
        Builder model;
        model.output(addResidualBlocks(model, 2));
        const PlanPtr plan = buildPlan(model);
        const Model& builtModel = plan->getModel();
        const std::vector<TimeRow> rows =
            makeTimeRows(builtModel, {.times = std::vector(builtModel.nodes.size(), NodeTime{2, 1})},
                         std::vector<Cost>(builtModel.nodes.size()), TimeGrouping::Module);
        const auto block =
            std::ranges::find_if(rows, [](const TimeRow& row) { return row.name.ends_with("blocks.1"); });
        QVERIFY(block != rows.end());
        QCOMPARE(block->milliseconds,
                 2.0 * static_cast<double>(std::ranges::count_if(builtModel.nodes, [](const Node& node) {
                     return node.name.find("blocks.1/") != std::string::npos;
                 })));
    }
};

OPSCOPE_SUITE(DebuggerTest)
#include "debugger_test.moc"
