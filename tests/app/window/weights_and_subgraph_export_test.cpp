#include <QCheckBox>
#include <QComboBox>
#include <QPushButton>

#include "core/api/test_cases.h"
#include "core/weights/tensor_files.h"
#include "tests/app/process_runner.h"
#include "tests/app/window/main_window_driver.h"

using namespace opscope;
using namespace opscope::test;

/// Tests the export of weights files and subgraphs, from the command line and from the window.
class WeightsAndSubgraphExportTest : public QObject, MainWindowDriver {
    Q_OBJECT

    void expectScriptSuccess(const QString& script) {
        const ProcessResult result = runShell(tempDir, "set -e\n" + script);
        QVERIFY2(result.exitCode == 0, qPrintable(result.stdoutText + result.stderrText));
    }

    void clickWidget(const char* name) { QTest::mouseClick(findObject<QWidget>(name), Qt::LeftButton, {}, {8, 8}); }

private slots:
    void initTestCase() {
        Builder model;
        const Symbol x = model.input("x", float32, {"batch", 4});
        const Symbol scaled = (x * model.constant<float>({4}, {1, 2, 3, 0.1F}).named("w")).named("scaled");
        const std::vector<Symbol> halves =
            model.node("Split", {model("Relu", {scaled}).named("relu")}, 2, {{"axis", 1}, {"num_outputs", 2}});
        model.output("y", (halves[0].named("left") - halves[1].named("right")).named("gap") +
                              model.constant<float>({2}, {5, 6}).named("b"));
        model.output("z", model("Gather", {x, model.integers({9}).named("i")}));
        tempDir.saveModel(model, "m.onnx");
    }

    void weightsFilesAreReadableFromPython() {
        expectScriptSuccess(
            "for extension in mpk mpk.gz json safetensors npz; do opscope export m.onnx --half -o w.$extension; done");
        VERIFY_NO_ERROR(runPython(tempDir, R"(
import gzip, json, struct
w = np.array([1, 2, 3, 0.1], np.float16)
assert np.load('w.npz')['w'].tobytes() == w.tobytes() and np.load('w.npz')['i'].dtype == np.int64
entry = json.load(open('w.json'))['tensors']['w']
assert (entry['type'], entry['shape']) == ('float16', [4]) and np.array(entry['data'], np.float16).tobytes() == w.tobytes()
stored = open('w.safetensors', 'rb').read()
length, = struct.unpack('<Q', stored[:8])
header, data = json.loads(stored[8:8 + length]), stored[8 + length:]
assert header['w']['dtype'] == 'F16' and data[slice(*header['w']['data_offsets'])] == w.tobytes()
assert length % 8 == 0 and header['i']['data_offsets'] == [0, 8] and len(data) == 8 + 8 + 4
packed = open('w.mpk', 'rb').read()
assert gzip.open('w.mpk.gz').read() == packed and b'\xa4data\xc6\0\0\0\x08' + w.tobytes() in packed)"));
    }

    void extractedSubgraphRunsOnTracedValues() {
        tempDir.writeFile("x.csv", "1,-1,2,-2");
        expectScriptSuccess(
            "opscope export m.onnx -i x=x.csv --from scaled --to gap --test-data -o case; opscope verify case\n"
            "opscope export m.onnx --from relu --from left --opset 13 -o part.onnx");
        VERIFY_NO_ERROR(runPython(tempDir, R"(
from onnx.reference import ReferenceEvaluator
load_tensor = lambda name: onnx.numpy_helper.to_array(onnx.load_tensor(f'case/test_data_set_0/{name}_0.pb'))
assert np.allclose(load_tensor('input'), [[1, -2, 6, -0.2]]) and load_tensor('output').tolist() == [[-5, 0]]
assert [node.op_type for node in onnx.load('case/model.onnx').graph.node] == ['Relu', 'Split', 'Sub']
for path in ('case/model.onnx', 'part.onnx'): onnx.checker.check_model(path, full_check=True)
feeds = {'relu': np.float32([[0, 0, 1, 2]]), 'left': np.float32([[10, 20]])}
assert [y.tolist() for y in ReferenceEvaluator('part.onnx').run(None, feeds)] == [[[14, 24]]])"));
    }

    void invalidSubgraphExportReportsError() {
        const auto getExportError = [&](const QString& arguments) {
            return runShell(tempDir, "opscope export m.onnx " + arguments).stderrText;
        };
        QCOMPARE(getExportError("--to gone -o p.onnx"),
                 "opscope: the main graph has no tensor or node named \"gone\"\n");
        QCOMPARE(getExportError("--from gap --to relu -o p.onnx"),
                 "opscope: no output of the subgraph depends on \"gap\"\n");
        QCOMPARE(
            getExportError("--to z --dim batch=1 --test-data -o p"),
            "opscope: the run has not reached \"z\": Gather \"z\": index 9 is out of range for an axis of size 1\n");
        QCOMPARE(getExportError("--half -o p.onnx"),
                 "opscope: --half applies only to weights files and C++, not to an ONNX file\n");
    }

    void windowExportsSelectedSubgraph() {
        openWindow();
        dropFile(tempDir / "m.onnx");
        runToEnd();
        pressKey(Qt::Key_S, Qt::ControlModifier | Qt::ShiftModifier);
        getWorkspace().select(makeNodeSelection("relu"));
        clickWidget("exportFromSelected");
        getWorkspace().select(makeNodeSelection("gap"));
        clickWidget("exportToSelected");
        clickWidget("exportTestData");
        clickWidget("exportNow");
        selectFile(tempDir / "selected");
        QCOMPARE(verifyTestCase(tempDir / "selected").value_or("passes"), "passes");
        QCOMPARE(readTensorFile(tempDir / "selected/test_data_set_0/input_0.pb")[0].name, "relu");

        pressKey(Qt::Key_S, Qt::ControlModifier | Qt::ShiftModifier);
        for (int row = 0; row < 3; ++row) QTest::keyClick(findObject<QComboBox>("exportFormat"), Qt::Key_Down);
        clickWidget("exportFloat16");
        clickWidget("exportNow");
        selectFile(tempDir / "source");
        QCOMPARE(describe(readTensorFile(tempDir / "source.safetensors")[0].value), "float16[2]");
        QVERIFY(readFileContents(tempDir / "source.h").find("struct Source : opscope::Session") != std::string::npos);
        window.reset();
    }
};

OPSCOPE_SUITE(WeightsAndSubgraphExportTest)
#include "weights_and_subgraph_export_test.moc"
