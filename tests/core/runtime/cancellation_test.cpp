#include "kernels/base/execution_context.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

/// Cancels each step that can be canceled, and then repeats it. Returns the number of cancellations.
int runWithCancellations(Executor& executor) {
    const std::stop_source source;
    source.request_stop();
    const ExecutionContext context{.stopToken = source.get_token()};
    int cancellationCount = 0;
    while (!executor.isFinished()) {
        try {
            context.execute([&] { executor.step(); });
        } catch (const Cancelled&) {
            ++cancellationCount;
            executor.step();
        }
    }
    return cancellationCount;
}

}  // namespace

class CancellationTest : public QObject {
    Q_OBJECT

private slots:
    void aCanceledRandomOperatorRepeatsItsValues() {
        // Only kernels that are large enough to be split into several tasks can be canceled.
        const AttributeArgument shape("shape", {100'000});
        Builder model;
        model.output("unseeded", model("RandomUniform", {}, {shape}));
        model.output("seeded", model("RandomNormal", {}, {shape, {"seed", 7.0}}));
        const Subgraph body = model.body([&] {
            model.input("iteration");
            model.output(model.input("condition"));
            model.output("draw", model("RandomUniform", {}, {shape}));
        });
        model.output("stacked", model("Loop", {model.constant(Index{2}), {}}, {{"body", body}}));
        const PlanPtr plan = buildPlan(model);

        Executor executor(plan, {});
        QCOMPARE_GE(runWithCancellations(executor), 4);
        const std::vector<RuntimeValue> expected = computeOutputs(plan);
        for (std::size_t index = 0; index < expected.size(); ++index)
            VERIFY_NO_ERROR(
                compareTensors(executor.getTrace().getValue(plan->getModel().getMainGraph().outputs[index]).tensor(),
                               expected[index].tensor()));
    }
};

OPSCOPE_SUITE(CancellationTest)
#include "cancellation_test.moc"
