#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QSpinBox>
#include <QToolButton>

#include "tests/app/window/main_window_driver.h"
#include "tests/support/suite.h"
#include "views/times/times_panel.h"

using namespace opscope;
using namespace opscope::test;

class DebuggingTest : public QObject, MainWindowDriver {
    Q_OBJECT

    /// Saves a loop that sums the square roots of 1.5 - i, so the third iteration computes sqrt(-0.5).
    std::filesystem::path saveSqrtLoopModel() {
        Builder model;
        const Symbol initial =
            (model.input("mask", float32, {2}) * model.constant<float>({2}, {9, 1.5})).named("start");
        const Subgraph body = model.body([&] {
            const Symbol iteration = model("Cast", {model.input("i", ElementType::Int64, {})}, {{"to", 1}});
            model.output(model("Identity", {model.input("going", ElementType::Bool, {})}));
            const Symbol sum = model.input("sum", float32, {2});
            model.output((sum + model("Sqrt", {(initial - iteration).named("left")}).named("root")).named("added"));
        });
        const Symbol total =
            model("Loop", {model.constant(Index{3}), {}, model.constant<float>({2}, {0, 0})}, {{"body", body}})
                .named("loop");
        model.output("y", model("Neg", {total}));
        return tempDir.saveModel(model, "roots.onnx");
    }

    /// Saves a classifier whose classes are red, green and blue.
    std::filesystem::path saveClassifier() {
        Builder model;
        const Symbol means =
            model("GlobalAveragePool", {model.input("image", float32, {"batch", 3, 8, 8})}).named("means");
        model.output("scores", model("Softmax", {model("Flatten", {means}).named("flat")}));
        return tempDir.saveModel(model, "colors.onnx");
    }

    void selectComboItem(const char* comboName, const char* itemText) {
        auto* comboBox = findObject<QComboBox>(comboName);
        while (comboBox->currentIndex() != comboBox->findText(itemText))
            QTest::keyClick(comboBox,
                            comboBox->currentIndex() < comboBox->findText(itemText) ? Qt::Key_Down : Qt::Key_Up);
        waitUntilIdle();
        waitUntilIdle();
    }

    QString getTopLabel() const { return findObject<QTableView>("valuesRows")->model()->index(0, 2).data().toString(); }
    const Highlights& getHighlights() const { return findObject<GraphView>()->highlights(); }
    int getItemIndex(const char* name) const {
        return findObject<GraphView>()->scene()->findItem(makeNodeSelection(name));
    }

private slots:
    void init() { openWindowWithDefaultSettings(); }

    void cleanup() { window.reset(); }

    void classifiesAnImage() {
        dropFile(saveClassifier());
        QImage image(30, 20, QImage::Format_RGB32);
        image.fill(qRgb(255, 51, 0));
        QVERIFY(image.save(QString::fromStdString(tempDir / "red.png")));
        dropFile(tempDir / "red.png");
        QTRY_VERIFY2(getLabelText("inputOrigin").endsWith("red.png: upright, stretched to 8x8, RGB in 0..1, NCHW"),
                     qPrintable(getLabelText("inputOrigin")));
        QVERIFY(findObject<QWidget>("inputPreview")->isVisible());
        pressKey(Qt::Key_F5);
        selectComboItem("viewMode", "Top-k");
        QTest::mouseClick(findObject<QToolButton>("chooseLabels"), Qt::LeftButton);
        selectFile(tempDir.writeFile("labels.txt", "\xEF\xBB\xBFred\r\ngreen\r\nblue\r\n"));
        QTRY_COMPARE(getTopLabel(), "red");
        QCOMPARE(getLabelText("max"), formatNumber(std::exp(1) / (std::exp(1) + std::exp(0.2) + 1)));

        selectComboItem("channelOrder", "BGR");
        QTRY_COMPARE(getTopLabel(), "blue");
        findObject<GraphView>()->setFocus();
        pressKey(Qt::Key_Z, Qt::ControlModifier);
        QTRY_COMPARE(getTopLabel(), "red");

        enterText(findObject<QLineEdit>("preprocessingDivisor"), "255 1 1");
        QVERIFY2(getLabelText("inputError").contains("one divisor for all channels"),
                 qPrintable(getLabelText("inputError")));
        enterText(findObject<QLineEdit>("preprocessingDivisor"), "51");
        QTRY_COMPARE(getLabelText("max"), formatNumber(std::exp(5) / (std::exp(5) + std::exp(1) + 1)));
    }

    void pausesOnNanInLoopAndContinuesAfterOverride() {
        dropFile(saveSqrtLoopModel());
        pressKey(Qt::Key_B, Qt::ControlModifier);
        QTest::mouseClick(findObject<QCheckBox>("pauseOnNan"), Qt::LeftButton, {}, {8, 8});
        pressKey(Qt::Key_F5);
        QCOMPARE(getLabelText("errorMessage"),
                 R"(Paused after Sqrt "root": produces "root"[1] = NaN, from "left"[1] = -0.5)");
        QCOMPARE(getLabelText("status"), R"(Paused before Add "added", at iteration [2].)");
        QCOMPARE(getWorkspace().selection(), makeNodeSelection("root"));
        QTRY_COMPARE(getHighlights().nextItem, getItemIndex("added"));
        QTRY_COMPARE(getCellText(1, 0), "NaN");
        enterText(findObject<QSpinBox>("iteration"), "0");
        QCOMPARE(getCellText(0, 0), "3");
        enterText(findObject<QSpinBox>("iteration"), "2");

        editCell(1, 0, "10");
        QTRY_COMPARE(getCellText(1, 0), "10");
        QCOMPARE(
            getLabelText("status"),
            R"(Paused before Add "added", at iteration [2]. Nodes rerun after the change: 1. 1 tensor override is active.)");
        pressKey(Qt::Key_F5);
        QVERIFY(getLabelText("status").startsWith("Ran "));
        findObject<GraphView>()->setFocus();
        pressKey(Qt::Key_Backspace);
        clickNode("y");
        QTRY_COMPARE(getLabelText("min"), formatNumber(-std::sqrt(1.5) - std::sqrt(0.5) - 10));

        window.reset();
        openWindow();
        dropFile(tempDir / "roots.onnx");
        QCOMPARE(findObject<QListWidget>("breakpointList")->item(0)->text(), "Set root[1] = 10 at iteration [2]");
        QVERIFY(findObject<QCheckBox>("pauseOnNan")->isChecked());
    }

    void stepsOverIntoOutAndBack() {
        dropFile(saveSqrtLoopModel());
        const auto pressKeyAndGetStatus = [&](Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
            pressKey(key, modifiers);
            return getLabelText("status").remove("Paused before ");
        };
        QCOMPARE(pressKeyAndGetStatus(Qt::Key_F10), R"(Mul "start".)");
        QCOMPARE(pressKeyAndGetStatus(Qt::Key_F10), R"(Loop "loop".)");
        QVERIFY(getHighlights().isPending(getItemIndex("y")) && !getHighlights().isPending(getItemIndex("start")));
        QCOMPARE(getCellText(0, 0), "9");
        QVERIFY(pressKeyAndGetStatus(Qt::Key_F11).endsWith("at iteration [0]."));
        QVERIFY(getWorkspace().sceneController().options().graph != mainGraph);
        clickNode("root");
        QCOMPARE(pressKeyAndGetStatus(Qt::Key_F10, Qt::ControlModifier), R"(Sqrt "root", at iteration [0].)");
        QCOMPARE(pressKeyAndGetStatus(Qt::Key_F9), R"(Sqrt "root", at iteration [0].)");
        QVERIFY(getHighlights().breakpointItems.contains(getItemIndex("root")));
        QCOMPARE(pressKeyAndGetStatus(Qt::Key_F5), R"(Sqrt "root", at iteration [1].)");
        pressKeyAndGetStatus(Qt::Key_F9);
        QCOMPARE(pressKeyAndGetStatus(Qt::Key_F11, Qt::ShiftModifier), R"(Neg "y".)");
        QCOMPARE(pressKeyAndGetStatus(Qt::Key_F7), R"(Loop "loop".)");
        QVERIFY(pressKeyAndGetStatus(Qt::Key_F5, Qt::ShiftModifier).startsWith("Stopped after 1 node"));
    }

    void pausesOnConditionalBreakpoint() {
        dropFile(saveSqrtLoopModel());
        pressKey(Qt::Key_B, Qt::ControlModifier);
        enterText(findObject<QLineEdit>("newBreakpoint"), "Relu");
        QCOMPARE(getLabelText("breakpointError"),
                 "\"Relu\" is not an operator or node of the model, or already has a breakpoint");
        enterText(findObject<QLineEdit>("newBreakpoint"), "min < 0");
        pressKey(Qt::Key_F5);
        QCOMPARE(getLabelText("errorMessage"),
                 R"(Paused after Sub "left": the min of "left" is -0.5, which satisfies min < 0)");
    }

    void inputsAreEditedValidatedAndSaved() {
        Builder model;
        model.output("y", model("Neg", {model.input("ids", ElementType::Int64, {"batch", 2})}));
        dropFile(tempDir.saveModel(model));
        pressKey(Qt::Key_I, Qt::ControlModifier | Qt::ShiftModifier);
        enterText(findObject<QSpinBox>("size batch"), "3");
        selectComboItem("inputSource", "Range");
        enterText(findObject<QLineEdit>("inputNumbers"), "10 0.5");
        QVERIFY2(getLabelText("inputError").contains("0.5") && getLabelText("inputError").contains("int64"),
                 qPrintable(getLabelText("inputError")));
        enterText(findObject<QLineEdit>("inputNumbers"), "10 5");
        pressKey(Qt::Key_F5);
        QTRY_COMPARE(getCellText(2, 1), "-35");

        selectComboItem("inputSource", "Typed or pasted");
        enterText(findObject<QPlainTextEdit>("inputValues"), "1, 2, 3, 4, 5, 6");
        pressKey(Qt::Key_Tab);
        QTRY_COMPARE(getCellText(2, 0), "-5");
        pressKey(Qt::Key_S, Qt::ControlModifier);
        selectFile(tempDir / "saved.json");
        findObject<QAction>("reset-setup")->trigger();
        QTRY_COMPARE(getLabelText("valuesTitle"), "int64[1,2]  y");
        dropFile(tempDir / "saved.json");
        QTRY_COMPARE(getCellText(2, 0), "-5");
    }

    void timingsAreMeasuredGroupedExportedAndOverlaid() {
        dropFile(saveSqrtLoopModel());
        pressKey(Qt::Key_T, Qt::ControlModifier);
        QCOMPARE(getLabelText("timesSource"), "median of 100 runs");
        QTest::mouseClick(findObject<QToolButton>("measureFusedButton"), Qt::LeftButton);
        QTRY_COMPARE(getLabelText("timesSource"), "median of 100 fused runs");
        selectComboItem("timeGrouping", "By operator");
        QCOMPARE(findObject<TimesPanel>()->rows().size(), 8U);
        findObject<QAction>("export-times")->trigger();
        selectFile(tempDir / "times.csv");
        QVERIFY(readFileContents(tempDir / "times.csv").find("\n\"Sqrt\",\"1 node\",") != std::string::npos);
        pressKey(Qt::Key_5, Qt::AltModifier);
        QTRY_COMPARE(getHighlights().getOverlayValue(getItemIndex("y")), 1);
        QCOMPARE(getHighlights().getOverlayValue(getItemIndex("start")), 0);
    }

    void evictedValueIsRecomputedWhenSelected() {
        Builder model;
        Symbol value = model.input("mask", float32, {400, 400});
        for (int step = 0; step < 6; ++step) value = (value + value).named(formatText("double{}", step));
        model.output(value);
        openSettings().setValue("memory-budget", 2);
        openWindow();
        dropFile(tempDir.saveModel(model));
        pressKey(Qt::Key_F5);
        QVERIFY(getWorkspace().lastRun()->trace.evictedValues.contains(makeNodeSelection("double1").value));
        clickNode("double1");
        QTRY_COMPARE(getLabelText("mean"), "4");
    }

private:
    static QString formatNumber(double value) { return QString::number(value, 'g', 6); }
};

OPSCOPE_SUITE(DebuggingTest)
#include "debugging_test.moc"
