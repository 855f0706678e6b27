#include <QHeaderView>
#include <QListWidget>
#include <QPushButton>
#include <QTreeWidget>

#include "tests/app/window/main_window_driver.h"
#include "views/diagnostics/diagnostics_panel.h"
#include "views/times/times_panel.h"

using namespace opscope;
using namespace opscope::test;

class MainWindowTest : public QObject, MainWindowDriver {
    Q_OBJECT

    /// The input is named "mask", so its generated values are ones.
    std::filesystem::path saveSmallModel(const char* name = "small.onnx") {
        Builder model;
        const Symbol scaled = model.input("mask", float32, {2, 3}) *
                              model.constant<float>({2, 3}, {1, -2, 3, -4, 5, 0.5}).named("factors");
        model.output("y",
                     model("Neg", {model("LeakyRelu", {scaled.named("scaled")}, {{"alpha", 0.25}}).named("leaky")}));
        return tempDir.saveModel(model, name);
    }

    std::filesystem::path saveInfiniteLoopModel() {
        Builder model;
        model.output(addDoublingLoop(model, {}, model("Neg", {model.input("mask", float32, {})}).named("before")));
        return tempDir.saveModel(model, "endless.onnx");
    }

private slots:
    void init() {
        openSettings().clear();
        openWindow();
    }

    void cleanup() { window.reset(); }

    void opensRunsAndShowsValuesOfClickedNode() {
        dropFile(saveSmallModel());
        QCOMPARE(window->windowTitle(), "small.onnx – Opscope");
        clickNode("leaky");
        QCOMPARE(getLabelText("nodeTitle"), "LeakyRelu");
        QCOMPARE(getLabelText("valuesMessage"), "Run the model to see this value.");
        QCOMPARE(findObject<QTreeWidget>("nodeDetails")->findItems("alpha", Qt::MatchRecursive).at(0)->text(1), "0.25");

        runToEnd();
        QTRY_COMPARE(getLabelText("valuesTitle"), "float32[2,3]  leaky");
        QCOMPARE((QStringList{getCellText(0, 0), getCellText(0, 1), getCellText(0, 2), getCellText(1, 0),
                              getCellText(1, 1), getCellText(1, 2)}),
                 (QStringList{"1", "-0.5", "3", "-1", "5", "0.5"}));
        QCOMPARE((QStringList{getLabelText("min"), getLabelText("max"), getLabelText("mean"), getLabelText("NaN")}),
                 (QStringList{"-1", "5", "1.33333", "0"}));
        QVERIFY(getLabelText("status").startsWith("Ran 3 nodes in "));

        clickNode("scaled");
        QTRY_COMPARE(getCellText(1, 0), "-4");
    }

    void weightIsDisplayedWithoutRun() {
        dropFile(saveSmallModel());
        clickNode("scaled");
        auto* details = findObject<QTreeWidget>("nodeDetails");
        clickIndex(details, details->indexFromItem(details->findItems("B", Qt::MatchRecursive).at(0)));
        QTRY_COMPARE(getLabelText("valuesTitle"), "float32[2,3]  factors");
        QCOMPARE(getCellText(0, 1), "-2");
    }

    void exampleButtonRunsExampleModel() {
        QTest::mouseClick(findObject<QPushButton>("exampleButton"), Qt::LeftButton);
        QTRY_COMPARE(getLabelText("valuesTitle"), "float32[1,4]  direction");
        QCOMPARE(getLabelText("mean"), "0.25");
        QCOMPARE(findObject<QTableView>("timesTable")->model()->rowCount(), 10);
    }

    void timingTableSortsAndSyncsSelection() {
        dropFile(saveSmallModel());
        QTest::keyClick(window.get(), Qt::Key_F5);
        auto* timesTable = findObject<QTableView>("timesTable");
        QTRY_COMPARE(timesTable->model()->rowCount(), 3);
        QHeaderView* header = timesTable->horizontalHeader();
        QTest::mouseClick(header->viewport(), Qt::LeftButton, {},
                          {header->sectionViewportPosition(TimesPanel::Name) + 20, 5});
        clickIndex(timesTable, timesTable->model()->index(0, TimesPanel::Name));
        QCOMPARE(getWorkspace().selection(), makeNodeSelection("leaky"));
        clickNode("y");
        QCOMPARE(timesTable->currentIndex().row(), 2);
    }

    void closedModelIsListedInRecentFiles() {
        dropFile(saveSmallModel("a & <b>é.onnx"));
        QTest::keyClick(window.get(), Qt::Key_W, Qt::ControlModifier);
        QVERIFY(!getWorkspace().document());
        auto* recentFiles = findObject<QListWidget>("recentFiles");
        QTRY_VERIFY(recentFiles->isVisible());
        clickIndex(recentFiles, recentFiles->model()->index(0, 0));
        QTRY_COMPARE(window->windowTitle(), "a & <b>é.onnx – Opscope");
    }

    void invalidFileReportsErrorAndKeepsCurrentModel() {
        dropFile(saveSmallModel());
        const std::filesystem::path emptyFile = tempDir.writeFile("empty.onnx", "");
        dropFile(emptyFile);
        QCOMPARE(getLabelText("errorMessage").toStdString(),
                 "\"" + emptyFile.string() +
                     "\" is empty, probably from a failed download or export. Download or export the file again");
        QCOMPARE(window->windowTitle(), "small.onnx – Opscope");
    }

    void unsupportedOperatorIsListedAndRunStopsAtIt() {
        Builder model;
        model.output("odd",
                     model("Frobnicate",
                           {model("Neg", {model.input("mask", float32, {}) + model.constant(1.F)}).named("before")}));
        dropFile(tempDir.saveModel(model));
        auto* diagnosticsPanel = findObject<DiagnosticsPanel>();
        QTRY_VERIFY(diagnosticsPanel->visualItemRect(diagnosticsPanel->item(0)).isValid());
        clickIndex(diagnosticsPanel, diagnosticsPanel->model()->index(0, 0));
        QCOMPARE(getWorkspace().selection(), makeNodeSelection("odd"));
        runToEnd();
        QCOMPARE(getLabelText("errorMessage"),
                 "Frobnicate \"odd\": the operator Frobnicate is not supported; `opscope ops` lists those that are");
        clickNode("before");
        QTRY_COMPARE(getCellText(0, 0), "-2");
    }

    void infiniteLoopKeepsWindowResponsiveAndCanBeCanceled() {
        dropFile(saveInfiniteLoopModel());
        clickToolButton("run");
        QTest::qWait(50);
        clickNode("before");
        QCOMPARE(getLabelText("nodeTitle"), "Neg");
        QCOMPARE(getLabelText("status"), "Running…");
        clickToolButton("stop");
        QTRY_VERIFY(getLabelText("status").startsWith("Stopped after "));
        QTRY_COMPARE(getCellText(0, 0), "-1");
    }

    void openingModelCancelsCurrentRun() {
        dropFile(saveInfiniteLoopModel());
        clickToolButton("run");
        dropFile(saveSmallModel());
        QVERIFY(!getWorkspace().lastRun());
        runToEnd();
        QTRY_COMPARE(getLabelText("valuesTitle"), "float32[2,3]  y");
    }
};

OPSCOPE_SUITE(MainWindowTest)
#include "main_window_test.moc"
