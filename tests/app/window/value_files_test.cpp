#include <QComboBox>
#include <QToolButton>

#include "core/weights/tensor_files.h"
#include "tests/app/window/main_window_driver.h"

using namespace opscope;
using namespace opscope::test;

/// Tests the Labels and Save buttons of the Values panel.
class ValueFilesTest : public QObject, MainWindowDriver {
    Q_OBJECT

    /// Runs a model whose scores descend with the class index, and selects the Top view.
    void showScores(Index classCount) {
        Builder model;
        model.output("scores",
                     model("Neg", {model.constant(generateTensor(float32, {1, classCount}, [](const Shape& index) {
                               return static_cast<double>(index[1]);
                           }))}));
        dropFile(tempDir.saveModel(model));
        waitUntilIdle();
        pressKey(Qt::Key_F5);
        QTRY_VERIFY(findObject<QComboBox>("viewMode")->isVisible());
        QTest::keyClick(findObject<QComboBox>("viewMode"), Qt::Key_End);
        QTRY_VERIFY(findObject<QTableView>("valuesRows")->isVisible());
    }

    void loadLabels(std::string_view contents) {
        QTest::mouseClick(findObject<QToolButton>("chooseLabels"), Qt::LeftButton);
        selectFile(tempDir.writeFile("labels.txt", contents));
    }

    QString getVisibleLabels() const {
        const QAbstractItemModel* rows = findObject<QTableView>("valuesRows")->model();
        QStringList labels;
        for (int row = 0; row < std::min(rows->rowCount(), 4); ++row) labels << rows->index(row, 2).data().toString();
        return labels.join('|');
    }

    void saveValue(const char* name) {
        QTest::mouseClick(findObject<QToolButton>("saveValue"), Qt::LeftButton);
        QTRY_VERIFY(findObject<QFileDialog>());
        // Skip the overwrite confirmation, as if the user had accepted it.
        findObject<QFileDialog>()->setOption(QFileDialog::DontConfirmOverwrite);
        selectFile(tempDir / name);
    }

private slots:
    void init() { openWindowWithDefaultSettings(); }

    void cleanup() { window.reset(); }

    void labelsAlignWithClassesOrReportCountMismatch_data() {
        QTest::addColumn<QString>("contents");
        QTest::addColumn<int>("classCount");
        QTest::addColumn<QString>("labels");
        QTest::addColumn<QString>("note");
        const QString mismatch = " labels for 4 classes: each class needs one line, so no labels are shown";
        QTest::newRow("PaddleOCR") << "\u3000\na\n"
                                   << 4 << "(blank)|(U+3000)|a|(space)"
                                   << "2 labels for 4 classes: class 0 is the CTC blank, and the last is a space";
        QTest::newRow("trailing space label") << "a\r\nb\r\n \r\n"
                                              << 4 << "(blank)|a|b|(space)"
                                              << "3 labels for 4 classes: class 0 is the CTC blank";
        QTest::newRow("extra whitespace") << " \nant\nbee \ncat\ndog\n \n\n" << 4 << "ant|bee|cat|dog" << "";
        QTest::newRow("whitespace line before characters") << " \na\nb\nc\nd\n" << 4 << "a|b|c|d" << "";
        QTest::newRow("blank and space listed") << "(blank)\na\nb\n " << 4 << "(blank)|a|b|(space)" << "";
        QTest::newRow("unnamed class 0") << "\nant\nbee\ncat" << 4 << "(blank)|ant|bee|cat" << "";
        QTest::newRow("background") << "background\nant\nbee\ncat\ndog" << 4 << "ant|bee|cat|dog"
                                    << "5 labels for 4 classes: the first label, for the background, is skipped";
        QTest::newRow("ImageNet") << QString("ant\nbee\n").repeated(500) << 1001 << "(background)|ant|bee|ant"
                                  << "1000 labels for 1001 classes: class 0 is the background";
        QTest::newRow("one extra label") << "ant\nbee\ncat\ndog\neel" << 4 << "|||" << "5" + mismatch;
        QTest::newRow("one missing label") << "ant\nbee\ncat" << 4 << "|||" << "3" + mismatch;
        QTest::newRow("empty") << "\n"
                               << 4 << "|||"
                               << QString("the label file \"%1\" is empty").arg((tempDir / "labels.txt").c_str());
    }

    void labelsAlignWithClassesOrReportCountMismatch() {
        QFETCH(const QString, contents);
        QFETCH(const int, classCount);
        QFETCH(const QString, labels);
        QFETCH(const QString, note);
        showScores(classCount);
        loadLabels(contents.toStdString());
        QTRY_COMPARE(getLabelText("valuesNote"), note);
        QTRY_COMPARE(getVisibleLabels(), labels);
    }

    void saveWritesOnlyNpyFiles() {
        showScores(2);
        tempDir.writeFile("other.onnx", "model");
        saveValue("other.onnx");
        QTRY_VERIFY(
            getLabelText("errorMessage").endsWith("other.onnx\": the format is npy, so the name must end in .npy"));
        QCOMPARE(readFileContents(tempDir / "other.onnx"), "model");
        saveValue("scores");
        VERIFY_NO_ERROR(
            compareTensors(readTensorFile(tempDir / "scores.npy")[0].value.tensor(), makeFloats({1, 2}, {0, -1})));
    }

    void runConfigurationIsSavedOnlyAsJson() {
        showScores(2);
        pressKey(Qt::Key_S, Qt::ControlModifier);
        selectFile(tempDir / "setup.onnx");
        QTRY_VERIFY(getLabelText("errorMessage").endsWith("the format is json, so the name must end in .json"));
        QVERIFY(!std::filesystem::exists(tempDir / "setup.onnx"));
    }
};

OPSCOPE_SUITE(ValueFilesTest)
#include "value_files_test.moc"
