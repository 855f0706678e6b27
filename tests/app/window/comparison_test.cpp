#include <QJsonArray>
#include <QJsonObject>
#include <QListWidget>

#include "app/window/compare_window.h"
#include "tests/app/process_runner.h"
#include "tests/app/window/main_window_driver.h"
#include "tests/support/suite.h"
#include "views/compare/pair_viewer.h"
#include "views/painting/plot.h"
#include "views/values/tensor_viewer.h"

using namespace opscope;
using namespace opscope::test;

class ComparisonTest : public QObject, MainWindowDriver {
    Q_OBJECT

    static constexpr const char* injectionName = "=cmd()|<script>alert(1)</script>";

    void saveModel(const char* name, double slope) {
        Builder model;
        const Symbol scaled = (model.input("x", float32, {2, 8}) * model.constant(0.7F)).named("before");
        const Symbol leaky = model("LeakyRelu", {scaled}, {{"alpha", slope}}).named(injectionName);
        model.output("y", model("Tanh", {model("Exp", {leaky}).named("after")}));
        tempDir.saveModel(model, name);
    }

    ProcessResult runCommand(const QStringList& arguments) { return runOpscope(tempDir, arguments); }

private slots:
    void initTestCase() {
        saveModel("a.onnx", 0.25);
        saveModel("b.onnx", 0.5);
    }

    void commandReportsCulpritAndSetsExitCode() {
        QCOMPARE(runCommand({"compare", "a.onnx", "a.onnx"}).exitCode, 0);
        const ProcessResult result = runCommand({"compare", "a.onnx", "b.onnx", "--json"});
        QCOMPARE(result.exitCode, 1);
        QCOMPARE(result.parseJson()["equal"], false);
        QCOMPARE(result.parseJson()["culprits"].toArray().size(), 1);
        QCOMPARE(result.parseJson()["culprits"][0]["b"].toArray(), QJsonArray{injectionName});
        QCOMPARE(result.parseJson()["culprits"][0]["cause"],
                 "B would match with alpha = 0.25 instead of 0.5 in LeakyRelu");
        QCOMPARE(runCommand({"compare", "a.onnx", "b.onnx", "--atol", "1"}).exitCode, 0);
        QCOMPARE(runCommand({"compare", "a.onnx", "b.onnx", "--structure"}).stdoutText.section('\n', 0, 0),
                 "Different: 0 added, 0 removed, 1 changed, 3 unchanged.");
        QCOMPARE(runCommand({"compare", "a.onnx", "--seed-b", "1"}).exitCode, 1);
        QCOMPARE(runCommand({"compare", "a.onnx", "--precision", "bf16"}).exitCode, 0);
        QCOMPARE(runCommand({"compare", "a.onnx", "b.onnx", "--fused"}).exitCode, 1);
        const ProcessResult fusedResult = runCommand({"compare", "a.onnx", "--fused"});
        QCOMPARE(fusedResult.exitCode, 0);
        QVERIFY(fusedResult.stdoutText.contains("Note: B's outputs are from a fused run\n"));
        QCOMPARE(runCommand({"compare", "a.onnx"}).exitCode, 2);
    }

    void namesAreEscapedInEveryReportFormat() {
        QStringList arguments{"compare", "a.onnx", "b.onnx"};
        for (const char* extension : {"html", "pdf", "md", "csv", "json", "xml"})
            arguments << "--report" << QString("report.") + extension;
        QCOMPARE(runCommand(arguments).exitCode, 1);
        const QString script = R"py(
import csv, hashlib, html.parser, json, xml.etree.ElementTree as tree
name = '=cmd()|<script>alert(1)</script>'
tags, texts = [], []
class ReportParser(html.parser.HTMLParser):
    def handle_starttag(self, tag, attributes): tags.append(tag)
    def handle_data(self, text): texts.append(text)
ReportParser().feed(open('report.html').read())
assert tags.count('script') == 1 and tags.count('svg') == 4 and name in texts, tags
assert hashlib.sha256(open('b.onnx', 'rb').read()).hexdigest() in texts and 'opscope compare a.onnx b.onnx --seed=0' in texts
assert list(csv.DictReader(open('report.csv')))[2]['tensor in A'] == chr(39) + name
assert 'own error' in csv.DictReader(open('report.csv')).fieldnames and 'local error' in texts
assert name in tree.parse('report.xml').findall('testcase/failure')[1].get('message')
assert json.load(open('report.json'))['culprits'][0]['a'] == [name]
assert r'=cmd()\|\<script\>' in open('report.md').read() and '<script>' not in open('report.md').read()
assert open('report.pdf', 'rb').read().startswith(b'%PDF')
)py";
        VERIFY_NO_ERROR(runPython(tempDir, script));
    }

    void reproducerFailsUntilModelIsFixed() {
        QCOMPARE(runCommand({"compare", "a.onnx", "b.onnx", "--reproducer", "cases"}).exitCode, 1);
        QCOMPARE(runCommand({"verify", "cases"}).exitCode, 1);
        const QString script = R"py(
model = onnx.load('cases/culprit_1/model.onnx')
onnx.checker.check_model(model, full_check=True)
assert len(model.graph.node) == 1
model.graph.node[0].attribute[0].f = 0.25
onnx.save(model, 'cases/culprit_1/model.onnx')
)py";
        VERIFY_NO_ERROR(runPython(tempDir, script));
        QCOMPARE(runCommand({"verify", "cases"}).exitCode, 0);
        QCOMPARE(runCommand({"compare", "a.onnx", "b.onnx", "--reproducer", "cases"}).exitCode, 2);
    }

    void everyDumpFormatIsRead() {
        const QString script = R"py(
import base64, io, json, os
x = np.linspace(-1, 1, 16, dtype='f').reshape(2, 8)
before = x * np.float32(0.7)
after = np.exp(np.where(before > 0, before, before / 2))
tensors = {'x': x, 'before': before, 'after': after, 'y': np.tanh(after)}
os.mkdir('npy'); os.mkdir('pb')
def encode_tensor(value):
    np.save(stream := io.BytesIO(), value)
    return {'values': {'array': base64.b64encode(stream.getvalue()).decode(), 'polygraphy_class': 'ndarray'}}
for index, (name, value) in enumerate(tensors.items()):
    np.save(f'npy/{name}.npy', value)
    onnx.save_tensor(onnx.numpy_helper.from_array(value, name), f'pb/{index}.pb')
np.save('x.npy', tensors.pop('x'))
json.dump({'lst': [['runner', [{'outputs': {name: encode_tensor(value) for name, value in tensors.items()}}]]], 'polygraphy_class': 'RunResults'}, open('outputs.json', 'w'))
)py";
        VERIFY_NO_ERROR(runPython(tempDir, script));
        for (const QStringList& dumpArguments :
             {QStringList{"npy"}, QStringList{"pb"}, QStringList{"outputs.json", "--inputs", "x.npy"}}) {
            QCOMPARE(runCommand(QStringList{"compare", "b.onnx"} + dumpArguments).exitCode, 0);
            QCOMPARE(runCommand(QStringList{"compare", "a.onnx", "--json"} + dumpArguments)
                         .parseJson()["culprits"][0]["a"]
                         .toArray(),
                     (QJsonArray{injectionName, "after"}));
        }
        QVERIFY(
            runCommand({"compare", "b.onnx", "outputs.json"}).stderrText.contains("the dump lacks the input \"x\""));
    }

    void clickIsIgnoredWithoutComparison() {
        CompareWindow failedWindow([]() -> Session { fail("no model"); }, [] { return CompareRequest(); });
        failedWindow.show();
        QTRY_VERIFY(!failedWindow.isBusy());
        emit failedWindow.findChild<Plot*>()->pointClicked(0);
        emit failedWindow.graph(0).selectionRequested({});
        QVERIFY(!failedWindow.comparison());
    }

    void windowSynchronizesSelectionAndSavesReport() {
        openWindow();
        dropFile(tempDir / "a.onnx");
        pressKey(Qt::Key_C, Qt::ControlModifier | Qt::ShiftModifier);
        selectFile(tempDir / "b.onnx");
        auto* compareWindow = findObject<CompareWindow>();
        QTRY_VERIFY(compareWindow->comparison() && !compareWindow->isBusy());
        QVERIFY(getLabelText("verdict").startsWith("Different: 1 culprit."));
        QVERIFY(findObject<QListWidget>("culprits")->item(0)->text().contains(injectionName));
        const auto getSelectedTitle = [&](int runIndex) {
            return compareWindow->graph(runIndex)
                .scene()
                ->getItems()[compareWindow->graph(runIndex).highlights().selectedItem]
                .title;
        };
        QCOMPARE((QStringList{getSelectedTitle(0), getSelectedTitle(1)}), (QStringList{"LeakyRelu", "LeakyRelu"}));

        QTest::mouseClick(compareWindow->graph(0).viewport(), Qt::LeftButton, {},
                          compareWindow->graph(0).getViewportRect(makeNodeSelection("before")).center().toPoint());
        QCOMPARE(getSelectedTitle(1), "Mul");
        const TensorViewer* differenceViewer = qobject_cast<TensorViewer*>(findObject<PairViewer>()->widget(2));
        QTRY_VERIFY(differenceViewer->inspection() &&
                    differenceViewer->inspection()->tensors[0].statistics.zeroCount == 16);
        QCOMPARE(findObject<QTableView>("pairs")->currentIndex().row(), 1);

        compareWindow->findChild<QAction*>("report")->trigger();
        selectFile(tempDir / "window.md");
        QTRY_VERIFY(!compareWindow->isBusy());
        QVERIFY(readFileContents(tempDir / "window.md").starts_with("# Different"));
        window.reset();
    }
};

OPSCOPE_SUITE(ComparisonTest)
#include "comparison_test.moc"
