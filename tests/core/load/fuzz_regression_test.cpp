#include "core/export/to_onnx.h"
#include "core/inputs/inputs.h"
#include "core/shapes/inference.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

/// Regression tests for models that caused a crash or a hang.
class FuzzRegressionTest : public QObject {
    Q_OBJECT

    static std::string captureRunError(Builder& model, Symbol output) {
        model.output("y", output);
        const PlanPtr plan = buildPlan(model);
        inferTypes(plan->getModel());
        return captureError([&] { runPlan(plan, makeInputs(plan->getModel()).feeds).requireSuccess(); });
    }

private slots:
    void attentionRejectsZeroHeads() {
        Builder model(23);
        const Symbol x = model.input("x", float32, {2, 4, 24});
        QCOMPARE(captureRunError(model, model("Attention", {x, x, x}, {{"q_num_heads", 3}, {"kv_num_heads", 0}})),
                 "Attention \"y\": expected the shape [batch, sequence, 0 heads * head size], but got float32[2,4,24]");
    }

    void aHugeSizesInputIsRejected() {
        Builder model;
        const Symbol sizes = model.input("sizes", ElementType::Int64, {Index{1} << 50});
        QVERIFY(captureRunError(model, model("AffineGrid", {model.input("x", float32, {2, 3, 4}), sizes}))
                    .starts_with("a tensor needs 9007199254740992 bytes"));
    }

    void resizeRejectsAnOutputLargerThanMemory() {
        Builder model;
        const Symbol x = model.input("x", float32, {1, 4});
        QVERIFY(captureRunError(model, model("Resize", {x, {}, {}, model.integers({1, Index{1} << 40})}))
                    .starts_with("Resize \"y\": a size of 1099511627776 exceeds the memory limit of"));
    }

    void oneHotRejectsAnEmptyDepth() {
        Builder model;
        QCOMPARE(
            captureRunError(model, model("OneHot", {model.integers({0}), model.integers({}), model.integers({0, 1})})),
            "OneHot \"y\": int64[0] has 0 elements, but the shape [] needs 1");
    }

    void scanRejectsTooManyScanInputs() {
        Builder model;
        const Symbol x = model.input("x", float32, {3, 2});
        const Subgraph body = model.body([&] { model.output(model("Neg", {model.input("row")})); });
        QCOMPARE(captureRunError(model, model("Scan", {x}, {{"num_scan_inputs", Index{1} << 32}, {"body", body}})),
                 "Scan \"y\": num_scan_inputs is 4294967296, which is invalid for 1 inputs and a body subgraph with 1 "
                 "outputs");
    }

    void exportPreservesTheMaxInt64() {
        constexpr Index maxValue = std::numeric_limits<Index>::max();
        Builder model;
        model.output("y", model.node("TopK", {model.input("x", float32, {"n"}), model.integers({maxValue})}, 2)[0]);
        QCOMPARE(std::get<Index>(toOnnx(*buildPlan(model), 9).nodes.at(0).attributes.at(0).value), maxValue);
    }

    void exportRejectsANodeWithAMissingInput() {
        Builder model;
        model.output("y", model("Gather", {model.input("x", float32, {2})}));
        COMPARE_ERROR(
            toOnnx(*buildPlan(model), 9),
            "opset 9 cannot express Gather \"y\": a required input is missing. The lowest opset that can is 21");
    }
};

OPSCOPE_SUITE(FuzzRegressionTest)
#include "fuzz_regression_test.moc"
