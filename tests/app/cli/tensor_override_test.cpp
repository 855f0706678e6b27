#include <QJsonArray>

#include "tests/app/process_runner.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

/// Tests that every command applies the tensor overrides and the seed of a run configuration.
class TensorOverrideTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory tempDir_;

    void saveModel(const char* name, float secondWeight, int opset = Builder::defaultOpset) const {
        Builder model(opset);
        const Symbol factors = model.constant<float>({2}, {2, secondWeight}).named("w");
        const Symbol scaled = (model.input("x", float32, {2}) * factors).named("scaled");
        model.output(model("Tanh", {scaled}).named("y"), float32, {2});
        tempDir_.saveModel(model, name);
    }

    void writeOverrideFile(const char* file, const char* tensor, const char* value) const {
        tempDir_.writeFile(file, formatText(R"({{"format": "opscope-setup", "version": 1, "seed": 7, "edits":
            [{{"tensor": "{}", "reach": "element", "at": [1], "value": "{}"}}]}})",
                                            tensor, value));
    }

    ProcessResult runCommand(const QString& arguments) const { return runOpscope(tempDir_, arguments.split(' ')); }

private slots:
    void initTestCase() {
        saveModel("broken.onnx", NAN);
        saveModel("good.onnx", 3);
        saveModel("newer.onnx", 3, 99);
        writeOverrideFile("weight.json", "w", "3");
        writeOverrideFile("other-weight.json", "w", "4");
        writeOverrideFile("input.json", "x", "0.5");
        writeOverrideFile("computed.json", "scaled", "9");
    }

    void jsonListsOverrides() {
        for (const QString command : {"run", "profile"})
            QCOMPARE(runCommand(command + " broken.onnx --inputs weight.json --json").parseJson()["edits"].toArray(),
                     QJsonArray{"w[1] = 3"});
    }

    void zeroSeedOptionOverridesRunConfiguration() {
        const auto getOutputs = [&](const QString& options) {
            return runCommand("run good.onnx --json " + options).parseJson()["outputs"].toArray();
        };
        QCOMPARE(getOutputs("--inputs weight.json --seed 0"), getOutputs("--seed 0"));
        QCOMPARE(getOutputs("--inputs weight.json"), getOutputs("--seed 7"));
        QVERIFY(getOutputs("--seed 7") != getOutputs("--seed 0"));
    }

    void compareAppliesOverrides_data() {
        QTest::addColumn<int>("status");
        QTest::newRow("broken.onnx good.onnx") << 1;
        QTest::newRow("broken.onnx good.onnx --inputs weight.json") << 0;
        QTest::newRow("broken.onnx good.onnx --inputs weight.json --fused") << 0;
        QTest::newRow("broken.onnx good.onnx --inputs other-weight.json") << 1;
        QTest::newRow("good.onnx good.onnx --inputs input.json") << 0;
        QTest::newRow("good.onnx good.onnx --inputs computed.json") << 1;
        QTest::newRow("good.onnx --precision fp16 --inputs computed.json") << 0;
        QTest::newRow("good.onnx --seed 7 --inputs-b weight.json") << 0;
        QTest::newRow("good.onnx --seed 7 --inputs-b computed.json") << 1;
        QTest::newRow("good.onnx dump.npz --seed 7") << 0;
        QTest::newRow("good.onnx dump.npz --inputs other-weight.json") << 1;
        QTest::newRow("good.onnx dump.npz --inputs computed.json") << 1;
        runCommand("run good.onnx --seed 7 --all -o dump.npz");
        VERIFY_NO_ERROR(runPython(tempDir_, R"(
tensors = dict(np.load('dump.npz'))
np.savez('dump.npz', x=tensors['scaled'] / np.float32([2, 3]), **tensors))"));
    }

    void compareAppliesOverrides() {
        const ProcessResult result = runCommand(QString("compare --json ") + QTest::currentDataTag());
        QTEST(result.exitCode, "status");
        const ProcessResult rerunResult = runShell(tempDir_, result.parseJson()["command"].toString() + " --json");
        QCOMPARE(rerunResult.parseJson()["pairs"], result.parseJson()["pairs"]);
        QCOMPARE(rerunResult.parseJson()["notes"], result.parseJson()["notes"]);
    }

    void incompatibleDumpInputIsRejectedWithInputsFile() {
        Builder model;
        const Symbol x = model.input("x", float32, {2});
        model.output("y", x + model.input("z", float32, {2}));
        tempDir_.saveModel(model, "sum.onnx");
        VERIFY_NO_ERROR(runPython(tempDir_, R"(
np.savez('z.npz', z=np.ones(2, 'f'))
np.savez('wide.npz', x=np.ones(3, 'f'), y=np.ones(2, 'f')))"));
        const ProcessResult result = runCommand("compare sum.onnx wide.npz --inputs z.npz");
        QVERIFY2(result.stderrText.contains("is float32[2], but the tensor in the dump is float32[3]"),
                 qPrintable(result.stderrText));
    }

    void structureComparisonDetectsOverriddenWeights() {
        QCOMPARE(runCommand("compare good.onnx good.onnx --structure --inputs weight.json").exitCode, 0);
        QCOMPARE(runCommand("compare good.onnx good.onnx --structure --inputs other-weight.json").exitCode, 1);
    }

    void rerunCommandIncludesEveryOption() {
        QCOMPARE(runCommand("export good.onnx -o weights.npz").exitCode, 0);
        QCOMPARE(
            runCommand("compare broken.onnx good.onnx --weights weights.npz --fused --json").parseJson()["command"],
            "opscope compare broken.onnx good.onnx --weights=weights.npz --fused --seed=0");
    }

    void exportWritesWeightOverrides() {
        for (const QString output : {"fixed.onnx", "fixed.npz", "case --test-data", "part.onnx --to scaled"})
            QCOMPARE(runCommand("export broken.onnx --inputs weight.json -o " + output).exitCode, 0);
        VERIFY_NO_ERROR(runPython(tempDir_, R"(
for name in ('fixed.onnx', 'case/model.onnx', 'part.onnx'):
    assert onnx.numpy_helper.to_array(onnx.load(name).graph.initializer[0]).tolist() == [2, 3]
assert np.load('fixed.npz')['w'].tolist() == [2, 3])"));
        QCOMPARE(runCommand("verify case").exitCode, 0);
    }

    void exportRejectsOverrideOfComputedTensor() {
        const ProcessResult result = runCommand("export good.onnx --inputs computed.json -o lost.onnx");
        QVERIFY2(result.stderrText.contains("the override scaled[1] = 9 cannot be exported"),
                 qPrintable(result.stderrText));
        QVERIFY(!std::filesystem::exists(tempDir_ / "lost.onnx"));
        QCOMPARE(runCommand("export good.onnx --inputs computed.json --from scaled --test-data -o tail").exitCode, 0);
        QCOMPARE(runCommand("verify tail").exitCode, 0);
    }

    void aFailureOfOnlyTheFusedRunIsReported() {
        QVERIFY(runCommand("profile good.onnx --inputs computed.json --fused")
                    .stderrText.contains("a fused run computes only"));
    }

    void aNewerOpsetRunsOnlyOnRequest() {
        QCOMPARE(runCommand("info newer.onnx").exitCode, 0);
        for (const QString command : {"run newer.onnx", "profile newer.onnx --fused", "compare good.onnx newer.onnx",
                                      "export newer.onnx --test-data -o newer"}) {
            const ProcessResult rejected = runCommand(command);
            QVERIFY2(rejected.exitCode == 2 && rejected.stderrText.contains("--allow-newer-opset"),
                     qPrintable(rejected.stderrText));
            const ProcessResult allowed = runCommand(command + " --allow-newer-opset");
            QVERIFY2(allowed.exitCode == 0, qPrintable(allowed.stderrText));
        }
        QCOMPARE(runCommand("verify newer").exitCode, 1);
        QCOMPARE(runCommand("verify newer --allow-newer-opset").exitCode, 0);
    }
};

OPSCOPE_SUITE(TensorOverrideTest)
#include "tensor_override_test.moc"
