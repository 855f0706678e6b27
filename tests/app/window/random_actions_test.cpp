#include <QApplication>
#include <QComboBox>
#include <QMenuBar>
#include <QThread>
#include <QTimer>

#include "core/tensor_io/npy.h"
#include "tests/app/window/main_window_driver.h"
#include "tests/support/paddle_files.h"
#include "tests/support/wire_format.h"

using namespace opscope;
using namespace opscope::test;

namespace fs = std::filesystem;

/// Performs random actions on the window, mostly without waiting for background jobs. OPSCOPE_WALK_SEED sets the seed.
class RandomActionsTest : public QObject, MainWindowDriver {
    Q_OBJECT

    Random random_{static_cast<std::uint64_t>(qEnvironmentVariableIntValue("OPSCOPE_WALK_SEED"))};
    std::vector<fs::path> files_;
    std::map<fs::path, std::string> fileContents_;
    int savedFileCount_ = 0;

    template <typename List>
    auto selectRandom(const List& choices) {
        return *std::next(choices.begin(), random_.nextInt(0, std::ssize(choices) - 1));
    }

    void writeInputFiles() {
        Builder blocksModel;
        blocksModel.output("y", addResidualBlocks(blocksModel, 3));
        Builder loopModel;
        loopModel.output("y",
                         addDoublingLoop(loopModel, loopModel.constant(Index{3}), loopModel.input("x", float32, {2})));
        Builder imageModel;
        const Symbol features = imageModel("Conv", {imageModel.input("x", float32, {"batch", 3, 8, 8}),
                                                    imageModel.constant(random_.makeTensor({4, 3, 3, 3}))});
        imageModel.output("y", imageModel("Sqrt", {features}));
        PirBuilder paddleFile;
        paddleFile.addOutput(
            "y", paddleFile.addOp("add", {paddleFile.addOp("relu", {paddleFile.addInput("x", float32, {-1, 2})}),
                                          paddleFile.addParameter("w", {2})}));
        tempDir.writeFile("paddle.pdiparams", encodePaddleWeight(makeFloats({2}, {1, 2})));
        saveNpy(makeFloats({2}, {1, NAN}), tempDir / "x.npy");
        files_ = {tempDir.saveModel(loopModel, "loop.onnx"),
                  tempDir.saveModel(blocksModel, "blocks.onnx"),
                  tempDir.saveModel(imageModel, "image.onnx"),
                  tempDir.writeFile("paddle.json", paddleFile.serialize()),
                  tempDir.writeFile("broken.onnx",
                                    wire::encodeModel(wire::encodeNode("Odd", {"a"}, "y") +
                                                      wire::encodeNode("Neg", {"y"}, "a") + wire::encodeOutput("y"))),
                  tempDir.writeFile("page.onnx", "<html>"),
                  tempDir.writeFile("x.csv", "1,2"),
                  tempDir / "x.npy"};
        for (const fs::path& file : files_) fileContents_[file] = readFileContents(file);
    }

    template <typename Widget>
    QList<Widget*> findInteractiveWidgets() const {
        QList<Widget*> widgets = window->findChildren<Widget*>();
        widgets.removeIf(
            [](Widget* widget) { return !widget->isVisible() || !widget->isEnabled() || widget->size().isEmpty(); });
        return widgets;
    }

    QPoint generateRandomPoint(const QWidget* widget) {
        return {static_cast<int>(random_.nextInt(0, widget->width() - 1)),
                static_cast<int>(random_.nextInt(0, widget->height() - 1))};
    }

    /// File dialogs receive no random key events, which could delete files.
    void handleFileDialog(QFileDialog* dialog) {
        if (random_.nextInt(0, 3) == 0) return dialog->reject();
        const bool isSaveDialog = dialog->acceptMode() == QFileDialog::AcceptSave;
        auto* fileNameEdit = dialog->findChild<QLineEdit*>("fileNameEdit");
        fileNameEdit->setText(QString::fromStdString(isSaveDialog ? tempDir / formatText("saved_{}", ++savedFileCount_)
                                                                  : selectRandom(files_)));
        QTest::keyClick(fileNameEdit, Qt::Key_Return);
    }

    void triggerRandomAction(QList<QAction*> actions) {
        actions.removeIf(
            [](QAction* action) { return !action->isEnabled() || action->menu() || action->objectName() == "quit"; });
        if (!actions.empty()) selectRandom(actions)->trigger();
    }

    void triggerRandomMenuAction() {
        QList<QAction*> actions;
        for (const QMenuBar* menuBar : findInteractiveWidgets<QMenuBar>())
            for (const QMenu* menu : menuBar->findChildren<QMenu*>()) actions << menu->actions();
        for (const QWidget* widget : findInteractiveWidgets<QWidget>()) actions << widget->actions();
        triggerRandomAction(actions);
    }

    void closePopup() {
        QWidget* popup = QApplication::activePopupWidget();
        if (!popup) return;
        popup->close();
        if (auto* menu = qobject_cast<QMenu*>(popup)) triggerRandomAction(menu->actions());
    }

    void sendRandomMouseEvent(QWidget* widget) {
        const QPoint point = generateRandomPoint(widget);
        const Index gesture = random_.nextInt(0, 9);
        if (gesture == 0) return QTest::mouseDClick(widget, Qt::LeftButton, {}, point);
        if (gesture > 1) return QTest::mouseClick(widget, Qt::LeftButton, {}, point);
        QWheelEvent wheelEvent(point, widget->mapToGlobal(point), {}, {0, random_.nextBool() ? 120 : -120},
                               Qt::NoButton, random_.nextBool() ? Qt::ControlModifier : Qt::NoModifier,
                               Qt::NoScrollPhase, false);
        QCoreApplication::sendEvent(widget, &wheelEvent);
    }

    void clickRandomNode() {
        GraphView* graphView = &window->graph();
        const Model& model = getWorkspace().document()->getModel();
        const NodeId id = model.getVisibleNode(static_cast<NodeId>(random_.nextInt(0, std::ssize(model.nodes) - 1)));
        QTest::mouseClick(graphView->viewport(), Qt::LeftButton, {},
                          graphView->getViewportRect(Selection::fromNode(model, id)).center().toPoint());
    }

    void enterRandomText(QLineEdit* field) {
        field->selectAll();
        QTest::keyClicks(
            field, selectRandom(std::array{"2", "0", "-1", "nan", "1x3", "x", "op:add", "/(/", "max > 1", "<b>&"}));
        QTest::keyClick(field, Qt::Key_Return);
    }

    void overwriteOrRecreateRandomFile() {
        const fs::path file = selectRandom(files_);
        QCOMPARE(readFileContents(file), fileContents_[file]);
        if (random_.nextBool()) fs::remove(file);
        tempDir.writeFile(file.filename().string(), fileContents_[file]);
    }

    void performRandomAction() {
        closePopup();
        if (const QList<QFileDialog*> dialogs = findInteractiveWidgets<QFileDialog>(); !dialogs.empty())
            return handleFileDialog(dialogs.back());
        const Index choice = random_.nextInt(0, 999);
        if (choice < 2) return openWindow();
        if (choice < 6) return overwriteOrRecreateRandomFile();
        if (choice < 25 || !getWorkspace().document()) return getWorkspace().open(selectRandom(files_));
        if (choice < 35) return dropFile(selectRandom(files_));
        if (choice < 70) return waitUntilIdle();
        if (choice < 110) {
            for (QWidget* widget : findInteractiveWidgets<QWidget>())
                if (widget->isWindow() && random_.nextBool()) widget->close();
        } else if (choice < 200) {
            findObject<QAction>(selectRandom(std::array{"run", "step-over", "step-into", "step-back", "stop"}))
                ->trigger();
        } else if (choice < 420) {
            triggerRandomMenuAction();
        } else if (choice < 520) {
            clickRandomNode();
        } else if (choice < 640) {
            QTest::keyClick(
                selectRandom(findInteractiveWidgets<QWidget>()),
                selectRandom(std::array{Qt::Key_Up, Qt::Key_Down, Qt::Key_Left, Qt::Key_Right, Qt::Key_Return,
                                        Qt::Key_Space, Qt::Key_Delete, Qt::Key_F2, Qt::Key_Escape}));
        } else if (const QList<QLineEdit*> fields = findInteractiveWidgets<QLineEdit>();
                   choice < 700 && !fields.empty()) {
            enterRandomText(selectRandom(fields));
        } else {
            sendRandomMouseEvent(selectRandom(findInteractiveWidgets<QWidget>()));
        }
    }

private slots:
    void windowWorksAfterTenThousandRandomActions() {
        writeInputFiles();
        openWindow();
        // A button's menu runs a nested event loop until it is closed.
        QTimer popupTimer;
        popupTimer.callOnTimeout([this] {
            if (thread()->loopLevel() > 0) closePopup();
        });
        popupTimer.start(5);
        for (int actionIndex = 0; actionIndex < 10'000 && !QTest::currentTestFailed(); ++actionIndex) {
            performRandomAction();
            QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
            QCoreApplication::processEvents();
        }
        QCOMPARE_GT(savedFileCount_, 10);
        getWorkspace().open(files_[0]);
        waitUntilIdle();
        getWorkspace().configurationStore().setConfiguration(
            {{.settings = {{"x", {InputSetting::Source::Values, "1 2"}}}}});
        waitUntilIdle();
        getWorkspace().runController().restart();
        waitUntilIdle();
        VERIFY_NO_ERROR(compareTensors(
            getWorkspace().lastRun()->trace.getValue(getValueId(getWorkspace().document()->getModel(), "y")).tensor(),
            makeFloats({2}, {8, 16})));
        window.reset();
    }
};

OPSCOPE_SUITE(RandomActionsTest)
#include "random_actions_test.moc"
