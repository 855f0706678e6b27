#include "core/api/test_cases.h"
#include "core/inputs/inputs.h"
#include "core/shapes/constraints.h"
#include "core/shapes/inference.h"
#include "tests/app/process_runner.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

/// Tests the input solver on the ONNX node test cases.
class GeneratedInputsTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory tempDir_;
    std::vector<std::filesystem::path> cases_;

private slots:
    void initTestCase() {
        VERIFY_NO_ERROR(runPython(
            tempDir_, "import os; os.symlink(os.path.dirname(onnx.__file__) + '/backend/test/data/node', 'node')"));
        cases_ = findTestCases(tempDir_ / "node");
        QCOMPARE_GT(cases_.size(), 1500U);
    }

    void validInputsViolateNoConstraint() {
        QStringList violations;
        Index satisfiedCount = 0;
        for (const std::filesystem::path& directory : cases_) {
            const PlanPtr plan = openModel(directory);
            const Model& model = plan->getModel();
            std::map<ValueId, SymbolicInfo> inputs;
            for (const auto& [input, value] : makeInputs(model, {.bundle = directory / "test_data_set_0"}).feeds)
                if (value.isTensor())
                    inputs[input] = SymbolicInfo::fromWeight(std::make_shared<const Weight>(value.tensor()));
            inferReachedNodes(model, inputs, [&](NodeId node, shapes::InferenceState& state) {
                for (const shapes::Constraint& constraint : findConstraints(model, model.nodes[node], state)) {
                    satisfiedCount += constraint.evaluate() == true ? 1 : 0;
                    if (constraint.evaluate() == false)
                        violations << QString::fromStdString(directory.filename().string() + " " +
                                                             model.formatNodeLabel(node));
                }
            });
        }
        QCOMPARE(violations.join('\n'), "");
        QCOMPARE_GT(satisfiedCount, 3000);
    }

    void everyCaseRunsOnGeneratedInputs() {
        QStringList failures;
        for (const std::filesystem::path& directory : cases_) {
            const std::string name = directory.filename().string();
            // The skipped cases need an encoded image, several mutually consistent operands, or dimensions greater than
            // 1 for a Squeeze without axes.
            if (name.starts_with("test_affine_grid") && name.ends_with("expanded")) continue;
            if (name.starts_with("test_image_decoder") || name.starts_with("test_col2im")) continue;
            const PlanPtr plan = openModel(directory);
            const std::string error =
                captureError([&] { runPlan(plan, makeInputs(plan->getModel()).feeds).requireSuccess(); });
            if (error != "no error") failures << QString::fromStdString(formatText("{}: {}", name, error));
        }
        QVERIFY2(failures.empty(), qPrintable(failures.join('\n')));
    }
};

OPSCOPE_SUITE(GeneratedInputsTest)
#include "generated_inputs_test.moc"
