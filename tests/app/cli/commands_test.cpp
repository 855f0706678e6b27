#include <QJsonArray>
#include <QJsonObject>

#include "core/onnx/value_file.h"
#include "kernels/simd/dispatch.h"
#include "tests/app/process_runner.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

class CommandsTest : public QObject {
    Q_OBJECT

    std::unique_ptr<TemporaryDirectory> tempDir_;

    ProcessResult runCommand(const QStringList& arguments, const QStringList& environment = {}) {
        return runOpscope(*tempDir_, arguments, environment);
    }

    void expectError(const QStringList& arguments, const QString& message, const QStringList& environment = {}) {
        const ProcessResult result = runCommand(arguments, environment);
        QCOMPARE(result.stderrText, "opscope: " + message + "\n");
        QCOMPARE(result.exitCode, 2);
    }

    /// Saves y = relu(x w), where w doubles the first column and negates the second.
    void saveModel(const char* name) {
        Builder model;
        const Symbol product =
            model("MatMul", {model.input("x", float32, {"batch", 2}), model.constant<float>({2, 2}, {2, 0, 0, -1})});
        model.output("y", model("Relu", {product.named("/层/product:0")}),
                     {ValueType::Kind::Tensor, float32, {{"batch", 2}}});
        tempDir_->saveModel(model, name);
    }

    void saveTestCase(const std::string& directory, float expected) {
        saveModel((directory + "/model.onnx").c_str());
        saveTensorProto(makeFloats({1, 2}, {1, 1}), "",
                        tempDir_->writeFile(directory + "/test_data_set_0/input_0.pb", ""));
        saveTensorProto(makeFloats({1, 2}, {expected, 0}), "",
                        tempDir_->writeFile(directory + "/test_data_set_0/output_0.pb", ""));
    }

private slots:
    void init() {
        tempDir_ = std::make_unique<TemporaryDirectory>();
        saveModel("m.onnx");
    }

    void infoDescribesTheModel() {
        const ProcessResult result = runCommand({"info", "m.onnx", "--dim", "batch=5"});
        QCOMPARE(result.exitCode, 0);
        QCOMPARE(result.stdoutText, R"(Model
  File        m.onnx
  Format      ONNX, IR version 10
  Producer    opscope
  Opsets      ai.onnx 21
  Nodes       2
  Parameters  4
  FLOPs       40 for x [5,2]
  Memory      16 B of weights, 80 B of node outputs
Inputs
  x  float32[batch,2]
Outputs
  y  float32[batch,2]
Operators
  MatMul  1
  Relu    1
Diagnostics
  none
)");
        QCOMPARE(runCommand({"info", ".", "--json"}).parseJson()["inputs"][0]["shape"],
                 QJsonValue(QJsonArray{"batch", 2}));
        VERIFY_NO_ERROR(runPython(*tempDir_, "onnx.checker.check_model('m.onnx', full_check=True)"));
    }

    void everyInputFormatGivesSameResult() {
        VERIFY_NO_ERROR(runPython(*tempDir_, R"(
x = np.array([[1, 2], [-3, -4], [5, 6]], np.float32)
np.save('c.npy', x); np.save('fortran.npy', np.asfortranarray(x)); np.save('big.npy', x.astype('>f8'))
np.savez('named.npz', x=x); np.savez_compressed('lone.npz', x); np.savez('two.npz', other=x * 2, x=x)
onnx.save_tensor(onnx.numpy_helper.from_array(x, 'x'), 'x.pb')
)"));
        const QStringList inputOptions{"-i x=c.npy", "-i x=fortran.npy",   "-i x=big.npy",      "-i x=two.npz",
                                       "-i x=x.pb",  "--inputs named.npz", "--inputs lone.npz", "--inputs x.pb"};
        for (qsizetype index = 0; index < inputOptions.size(); ++index) {
            const ProcessResult result =
                runCommand(QString("run %1 m.onnx -o out%2.npz --all").arg(inputOptions[index]).arg(index).split(' '),
                           {"LC_ALL=C"});
            QVERIFY2(result.exitCode == 0, qPrintable(result.stderrText));
        }
        VERIFY_NO_ERROR(runPython(*tempDir_, R"(
for index in range(8):
    saved = np.load(f'out{index}.npz')
    assert saved.files == ['/层/product:0', 'y'], saved.files
    assert saved['/层/product:0'].tolist() == [[2, -2], [-6, 4], [10, -6]]
    assert saved['y'].dtype == np.float32 and saved['y'].tolist() == [[2, 0], [0, 4], [10, 0]]
)"));
    }

    void everyElementTypeAndViewRoundTrips() {
        Builder model;
        const QStringList types{"bool", "int8", "uint16", "int32", "uint64", "float16", "float64", "complex64", "U3"};
        for (const QString& type : types)
            model.output(type.toStdString() + "_t", model("Transpose", {model.input(type.toStdString())}));
        model.output("scalar_t", model("Identity", {model.input("scalar")}));
        model.output("empty_t", model("Transpose", {model.input("empty")}));
        tempDir_->saveModel(model, "types.onnx");
        VERIFY_NO_ERROR(runPython(*tempDir_, QString("np.savez('in.npz', scalar=2.5, empty=np.zeros((0, 3)), **{t: "
                                                     "np.arange(6).reshape(2, 3).astype(t) for t in '%1'.split()})")
                                                 .arg(types.join(' '))));
        QCOMPARE(runCommand({"run", "types.onnx", "--inputs", "in.npz", "-o", "out.npz"}).exitCode, 0);
        VERIFY_NO_ERROR(
            runPython(*tempDir_,
                      "for name, x in np.load('in.npz').items(): "
                      "np.testing.assert_array_equal(np.load('out.npz')[name + '_t'], x.T, strict=name != 'U3')"));
    }

    void generatedInputsAreLabeledAndSeeded() {
        QVERIFY(runCommand({"run", "m.onnx", "--shape", "x=4x2"})
                    .stdoutText.startsWith("Inputs\n  x  float32[4,2]  generated: random, from -1 to 1\n"));
        const auto getOutputMean = [&](const char* seed) {
            return runCommand({"run", "m.onnx", "--dim", "batch=9", "--seed", seed, "--json"})
                .parseJson()["outputs"][0]["mean"];
        };
        QCOMPARE(getOutputMean("1"), getOutputMean("1"));
        QCOMPARE_NE(getOutputMean("1"), getOutputMean("2"));
    }

    void profileTimesEachNode() {
        const QJsonDocument profile =
            runCommand({"profile", "m.onnx", "--repeat", "3", "--threads", "3", "--trace", "trace.json", "--json"})
                .parseJson();
        for (const char* key : {"load_ms", "first_run_ms", "run_ms"}) QCOMPARE_GT(profile[key].toDouble(), 0);
        QCOMPARE(profile["threads"].toInt(), 3);
        QCOMPARE(profile["nodes"][1]["name"].toString(), "y");
        QCOMPARE(profile["nodes"][1]["op"].toString(), "Relu");
        QCOMPARE_GT(profile["nodes"][1]["ms"].toDouble(), 0);
        QCOMPARE(QJsonDocument::fromJson(readFileContents(*tempDir_ / "trace.json").c_str())["traceEvents"][0]["cat"]
                     .toString(),
                 "MatMul");
    }

    void theEnvironmentForcesALowerInstructionSet() {
        const auto getActiveIsa = [&](const QString& requestedIsa) {
            return runCommand({"profile", "m.onnx", "--json"}, {"OPSCOPE_ISA=" + requestedIsa})
                .parseJson()["isa"]
                .toString();
        };
        for (const simd::KernelSet* kernelSet : simd::getSupportedKernelSets())
            QCOMPARE(getActiveIsa(kernelSet->name), kernelSet->name);
        QCOMPARE(getActiveIsa(""), simd::getSupportedKernelSets().back()->name);
        QCOMPARE(runCommand({"run", "m.onnx"}, {"OPSCOPE_ISA=mmx"}).exitCode, 2);
    }

    void verifyCountsPassesAndFailures() {
        saveTestCase("cases/right", 2);
        saveTestCase("cases/deeper/tolerant", 2.1F);
        tempDir_->writeFile("cases/deeper/tolerant/data.json", R"({"rtol": 0.1, "atol": 0})");
        saveTestCase("cases/wrong", 2.1F);
        const ProcessResult result = runCommand({"verify", "cases"});
        QCOMPARE(result.stdoutText,
                 "FAIL cases/wrong: output \"y\" of test_data_set_0: 1 of 2 elements differ; the first, at [0,0], is 2 "
                 "but should be 2.1\n2 passed, 1 failed\n");
        QCOMPARE(result.exitCode, 1);
        QCOMPARE(runCommand({"verify", "cases", "--atol", "0.2"}).exitCode, 0);
        QCOMPARE(runCommand({"verify", "cases/right", "cases/deeper", "--json"}).parseJson()["passed"].toInt(), 2);
    }

    void opsListsSupportedOperators() {
        QVERIFY(runCommand({"ops"}).stdoutText.contains(QRegularExpression("\n  LayerNormalization +17 to 29\n")));
        QCOMPARE(runCommand({"ops", "--json"}).parseJson()["operators"][0]["name"].toString(), "Abs");
    }

    void anUnknownOperatorOpensButDoesNotRun() {
        Builder model;
        model.output("odd\xff", model("Frobnicate", {model.constant(1.F)}));
        tempDir_->saveModel(model, "odd.onnx");
        const ProcessResult infoResult = runCommand({"info", "odd.onnx", "--json"});
        QCOMPARE(infoResult.exitCode, 0);
        QCOMPARE(infoResult.parseJson()["problems"][0]["op"].toString(), "Frobnicate");
        expectError(
            {"run", "odd.onnx", "-o", "out.npz"},
            R"(Frobnicate "odd\xff": the operator Frobnicate is not supported; `opscope ops` lists those that are)");
        QVERIFY(!std::filesystem::exists(*tempDir_ / "out.npz"));
    }

    void userErrorsAreReportedWithExitCode2() {
        VERIFY_NO_ERROR(runPython(*tempDir_, "np.save('pickled.npy', np.array([{}]))"));
        expectError({"info", "gone.onnx"}, "cannot open \"gone.onnx\": No such file or directory");
        expectError({"inof", "m.onnx"}, "\"inof\" is neither a command nor a file; see `opscope --help`");
        expectError({"run", "m.onnx", "--shape", "x=1xtwo"},
                    R"("two" in "x=1xtwo" is not a size; sizes are non-negative integers, as in 1x3x224x224)");
        expectError(
            {"run", "m.onnx", "-i", "x=pickled.npy"},
            "cannot read \"pickled.npy\": the array contains pickled Python objects, which are never loaded; save a "
            "numeric array");
        expectError({"run", "m.onnx", "-o", "no/out.npz"}, "cannot write \"no/out.npz\": No such file or directory");
        expectError({"verify", "."},
                    "no test cases found in \".\"; a test case is a directory with a model and a test_data_set_0");
        QCOMPARE(runCommand({"run", "gone.onnx", "--json"}).parseJson()["error"].toString(),
                 "cannot open \"gone.onnx\": No such file or directory");
    }

    void outputNeverOverwritesInput() {
        const std::string originalContents = readFileContents(*tempDir_ / "m.onnx");
        expectError({"run", "m.onnx", "-o", "./m.onnx"},
                    "\"./m.onnx\" is one of this command's inputs; choose another output file");
        QCOMPARE(readFileContents(*tempDir_ / "m.onnx"), originalContents);
    }

    void windowReportsMissingDisplay() {
        const ProcessResult result = runCommand({"m.onnx"}, {"QT_QPA_PLATFORM=xcb"});
        QCOMPARE(result.exitCode, 2);
        QVERIFY2(result.stderrText.startsWith("opscope: cannot open the window"), qPrintable(result.stderrText));
    }
};

OPSCOPE_SUITE(CommandsTest)
#include "commands_test.moc"
