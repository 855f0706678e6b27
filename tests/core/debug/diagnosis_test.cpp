#include "core/debug/diagnosis.h"

#include "core/compare/compared_run.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

class DiagnosisTest : public QObject {
    Q_OBJECT

    static Trace runOnInput(const PlanPtr& plan, const Tensor& input, RunOptions options = {}) {
        return runPlan(plan, {{plan->getModel().getMainGraph().inputs.front(), input}}, std::move(options));
    }

private slots:
    void aNanOfANonElementwiseOperatorIsTracedToItsSource_data() {
        QTest::addColumn<QString>("op");
        for (const char* op : {"Einsum", "Attention"}) QTest::newRow(op) << op;
    }

    void aNanOfANonElementwiseOperatorIsTracedToItsSource() {
        QFETCH(const QString, op);
        Builder model(23);
        const Symbol x = model.input("x", float32, {1, 1, 2, 2});
        const Symbol y =
            op == "Einsum" ? model("Einsum", {x, x}, {{"equation", "abij,abjk->abik"}}) : model("Attention", {x, x, x});
        model.output("y", y);
        const PlanPtr plan = buildPlan(model);
        const std::string origin =
            describeNonFiniteOrigin(runOnInput(plan, makeFloats({1, 1, 2, 2}, {1, 2, 3, NAN})), 0);
        QVERIFY2(origin.find(R"(from "x"[0,0,1,1] = NaN)") != std::string::npos, origin.c_str());
    }

    void aFailureWithValidShapesIsNotAttributedToAConstant() {
        Builder model;
        const Symbol x = model.input("x", float32, {"n", 2});
        model.output("y", model("MatMul", {x, model.constant<float>({2, 2}, {1, 2, 3, 4})}));
        const PlanPtr plan = buildPlan(model);
        const TensorOverride tensorOverride{.tensorName = "y", .coordinates = {9, 9}, .valueText = "0"};
        QCOMPARE(describeFailure(runOnInput(plan, makeFloats({1, 2}, {1, 2}),
                                            {.overrides = resolveOverrides(plan->getModel(), {tensorOverride})})),
                 R"(MatMul "y": the override y[9,9] = 0 is out of bounds for the tensor, which is float32[1,2])");
    }

    void outOfMemoryIsNotAttributedToAConstant() {
        Builder model;
        const Symbol row = model("Reshape", {model.input("x", float32, {"n", 2}), model.integers({1, 2})});
        model.output("y", model("Pad", {row, model.integers({Index{1} << 40, 0, 0, 0})}));
        const std::string actual = describeFailure(runOnInput(buildPlan(model), makeFloats({1, 2}, {1, 2})));
        QVERIFY2(actual.starts_with(R"(Pad "y")") && actual.find("fixes a size") == std::string::npos, actual.c_str());
    }

    void aRegionMayStartAtOneOutputOfANodeThatItContains() {
        Builder model;
        const std::vector<Symbol> halves =
            model.node("Split", {model.input("x", float32, {2})}, 2, {{"num_outputs", 2}});
        model.output("y", model("Neg", {halves[0].named("first")}) + halves[1]);
        const ComparedRun comparedRun(runOnInput(buildPlan(model), makeFloats({2}, {1, 20})), "A");
        const ValueId first = getValueId(comparedRun.getModel(), "first");
        std::vector<RuntimeValue> values = comparedRun.trace.computed;
        values[first] = makeFloats({1}, {5});
        const Region region =
            findRegion(comparedRun, getValueId(comparedRun.getModel(), "y"), [&](ValueId id) { return id == first; });
        QCOMPARE(getElements(extractRegion(comparedRun, region, values).computeOutput().tensor()),
                 std::vector<double>{15});
    }
};

OPSCOPE_SUITE(DiagnosisTest)
#include "diagnosis_test.moc"
