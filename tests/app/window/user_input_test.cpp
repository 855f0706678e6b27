#include <QComboBox>
#include <QJsonValue>
#include <QPlainTextEdit>
#include <QSpinBox>
#include <QTreeWidget>

#include "app/window/compare_window.h"
#include "tests/app/process_runner.h"
#include "tests/app/window/main_window_driver.h"
#include "tests/support/models.h"

using namespace opscope;
using namespace opscope::test;

/// Tests that values typed in the window are applied to runs, exports and comparisons.
class UserInputTest : public QObject, MainWindowDriver {
    Q_OBJECT

    std::filesystem::path saveModel(const char* name, float lastWeight, int opset = Builder::defaultOpset) const {
        Builder model(opset);
        const Symbol factors = model.constant<float>({2, 2}, {1, 0, 0, lastWeight}).named("w");
        const Symbol product =
            model("MatMul", {model.input("x", float32, {"batch", 2}), factors}).named("/block/product");
        model.output("y", model("Neg", {model("Abs", {product}).named("/block/magnitude")}));
        return tempDir.saveModel(model, name);
    }

    void selectInputSource(InputSetting::Source inputSource) {
        pressKey(Qt::Key_I, Qt::ControlModifier | Qt::ShiftModifier);
        while (findObject<QComboBox>("inputSource")->currentIndex() < static_cast<int>(inputSource)) {
            QTest::keyClick(findObject<QComboBox>("inputSource"), Qt::Key_Down);
            waitUntilIdle();
        }
    }

    /// Replaces the text of `field` without committing it.
    static void replaceText(QWidget* field, const QString& text) {
        field->setFocus();
        QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(field, text);
    }

    void selectTensor(const char* name) {
        getWorkspace().select({noId, getValueId(getWorkspace().document()->getModel(), name)});
        waitUntilIdle();
    }

    std::vector<double> getOutput() const {
        return getElements(
            getWorkspace().lastRun()->trace.getValue(getValueId(getWorkspace().document()->getModel(), "y")).tensor());
    }

    QString getDetail(const char* key) const {
        const auto rows = findObject<QTreeWidget>("nodeDetails")->findItems(key, Qt::MatchRecursive);
        return rows.empty() ? QString() : rows.front()->text(1);
    }

    void exportModelAs(const char* name) {
        pressKey(Qt::Key_S, Qt::ControlModifier | Qt::ShiftModifier);
        QTest::mouseClick(findObject<QWidget>("exportNow"), Qt::LeftButton);
        selectFile(tempDir / name);
    }

private slots:
    void init() { openWindowWithDefaultSettings(); }

    void cleanup() { window.reset(); }

    void runningCommitsTypedValues() {
        dropFile(saveModel("good.onnx", 3));
        selectInputSource(InputSetting::Source::Values);
        replaceText(findObject<QPlainTextEdit>("inputValues"), "1 2");
        pressKey(Qt::Key_F5);
        QCOMPARE(getOutput(), (std::vector<double>{-1, -6}));
        replaceText(findObject<QPlainTextEdit>("inputValues"), "4 5");
        runToEnd();
        QCOMPARE(getOutput(), (std::vector<double>{-4, -15}));
    }

    void longMultilineValuesSurviveAnotherEdit() {
        dropFile(saveModel("good.onnx", 3));
        selectInputSource(InputSetting::Source::Values);
        auto* values = findObject<QPlainTextEdit>("inputValues");
        constexpr int rowCount = 1500;
        values->setFocus();
        QTest::keyClick(values, Qt::Key_A, Qt::ControlModifier);
        values->insertPlainText(QString("1 2\n").repeated(rowCount));
        runToEnd();
        QCOMPARE(getOutput().size(), 2 * rowCount);
        values->setFocus();
        QTest::keyClick(values, Qt::Key_End, Qt::ControlModifier);
        QTest::keyClicks(values, "4 5");
        runToEnd();
        QCOMPARE(getOutput().size(), 2 * (rowCount + 1));
        QCOMPARE(getOutput().back(), -15);
    }

    void continuingCommitsATypedSize() {
        dropFile(saveModel("good.onnx", 3));
        selectInputSource(InputSetting::Source::Constant);
        pressKey(Qt::Key_F10);
        replaceText(findObject<QSpinBox>("size batch"), "2");
        pressKey(Qt::Key_F5);
        QCOMPARE(getOutput(), (std::vector<double>{-1, -3, -1, -3}));
    }

    void runningCommitsAnOpenCellEditor() {
        dropFile(saveModel("broken.onnx", NAN));
        selectInputSource(InputSetting::Source::Constant);
        selectTensor("w");
        clickIndex(findObject<QTableView>("valuesTable"), findObject<QTableView>("valuesTable")->model()->index(1, 1));
        pressKey(Qt::Key_F2);
        replaceText(window->focusWidget(), "8");
        pressKey(Qt::Key_F5);
        QCOMPARE(getOutput(), (std::vector<double>{-1, -8}));
    }

    void anInvalidShapeBlocksTheRun() {
        dropFile(saveModel("good.onnx", 3));
        selectInputSource(InputSetting::Source::Generated);
        replaceText(findObject<QLineEdit>("inputShape"), "3xtwo");
        pressKey(Qt::Key_F5);
        QVERIFY(!getWorkspace().lastRun() && getLabelText("errorMessage").contains("\"two\""));
        replaceText(findObject<QLineEdit>("inputShape"), "3x2");
        pressKey(Qt::Key_F5);
        QCOMPARE(getOutput().size(), 6U);
    }

    void exportWritesWeightOverrideAndRejectsOtherOverrides() {
        dropFile(saveModel("broken.onnx", NAN));
        selectTensor("w");
        editCell(1, 1, "3");
        exportModelAs("fixed.onnx");
        const PlanPtr fixedPlan = openModel(tempDir / "fixed.onnx");
        QCOMPARE(getElements(fixedPlan->getModel().values[getValueId(fixedPlan->getModel(), "w")].weight->getTensor()),
                 (std::vector<double>{1, 0, 0, 3}));
        pressKey(Qt::Key_F5);
        selectTensor("y");
        editCell(0, 0, "1");
        exportModelAs("lost.onnx");
        QVERIFY(getLabelText("errorMessage").contains("cannot be exported"));
        QVERIFY(!std::filesystem::exists(tempDir / "lost.onnx"));
    }

    void reportCommandReproducesTypedValuesAndOverrides() {
        dropFile(saveModel("broken.onnx", NAN));
        selectTensor("w");
        editCell(1, 1, "3");
        selectInputSource(InputSetting::Source::Values);
        replaceText(findObject<QPlainTextEdit>("inputValues"), "4 5");
        pressKey(Qt::Key_C, Qt::ControlModifier | Qt::ShiftModifier);
        selectFile(saveModel("good.onnx", 3));
        auto* compareWindow = findObject<CompareWindow>();
        QTRY_VERIFY(compareWindow->comparison() && !compareWindow->isBusy());
        QVERIFY(getLabelText("verdict").startsWith("Equal"));
        compareWindow->findChild<QAction*>("report")->trigger();
        selectFile(tempDir / "report.json");
        QTRY_VERIFY(!compareWindow->isBusy());
        const auto report =
            QJsonDocument::fromJson(QByteArray::fromStdString(readFileContents(tempDir / "report.json")));
        const ProcessResult rerunResult = runShell(tempDir, report["command"].toString() + " --json");
        QCOMPARE(rerunResult.parseJson()["equal"], true);
        QCOMPARE(rerunResult.parseJson()["inputs"][0]["origin"], "typed");
    }

    void costsUseInputShapeOfLastRun() {
        dropFile(saveModel("good.onnx", 3));
        QVERIFY(getDetail("FLOPs").startsWith("8 "));
        selectInputSource(InputSetting::Source::Generated);
        replaceText(findObject<QSpinBox>("size batch"), "50");
        pressKey(Qt::Key_F5);
        pressKey(Qt::Key_Return, Qt::ControlModifier);
        QCOMPARE(getDetail("FLOPs"), "400 for x [50,2]");
        getWorkspace().select(makeNodeSelection("/block/product"));
        QCOMPARE(getDetail("FLOPs"), "400");
        QCOMPARE(getWorkspace().sceneController().scene()->getModuleTree().getModules().back().cost.flops, 400);
    }

    void selectingAnUndefinedTensorBeforeARunShowsAMessage() {
        dropFile(tempDir.writeFile("undefined.onnxtxt", R"(<ir_version: 9, opset_import: ["" : 20]>
            main (float[1] x) => (float[1] y) { y = Add (x, missing) })"));
        selectInputSource(InputSetting::Source::Generated);
        QTRY_VERIFY(getWorkspace().runController().inputs());
        selectTensor("missing");
        QCOMPARE(getLabelText("valuesMessage"), "Run the model to see this value.");
    }

    void aNewerOpsetRunsOnlyOnRequest() {
        dropFile(saveModel("newer.onnx", 3, 99));
        selectInputSource(InputSetting::Source::Constant);
        pressKey(Qt::Key_F5);
        QVERIFY(getLabelText("errorMessage").contains("Allow a Newer Opset"));
        findObject<QAction>("allow-newer-opset")->trigger();
        waitUntilIdle();
        pressKey(Qt::Key_F5);
        QCOMPARE(getOutput(), (std::vector<double>{-1, -3}));
    }
};

OPSCOPE_SUITE(UserInputTest)
#include "user_input_test.moc"
