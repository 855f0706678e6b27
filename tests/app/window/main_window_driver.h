#pragma once

#include <QAction>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QTableView>
#include <QToolBar>

#include "app/common/image_reader.h"
#include "app/controllers/settings.h"
#include "app/window/main_window.h"
#include "core/tensor_io/image_decoder.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "views/graph/graph_view.h"

namespace opscope::test {

using namespace app;
using namespace views;

/// Test fixture that drives the main window with mouse and key events.
struct MainWindowDriver {
    std::unique_ptr<MainWindow> window;
    const TemporaryDirectory tempDir;

    template <typename Object>
    Object* findObject(const char* name = nullptr) const {
        return window->findChild<Object*>(QAnyStringView(name));
    }
    QString getLabelText(const char* labelName) const {
        return findObject<QLabel>(labelName)->isVisible() ? findObject<QLabel>(labelName)->text() : QString();
    }
    Workspace& getWorkspace() const { return window->workspace(); }

    Selection makeNodeSelection(const char* name) const {
        const Model& model = getWorkspace().document()->getModel();
        return Selection::fromNode(model, getNodeId(model, name));
    }

    QString getCellText(int row, int column) const {
        return findObject<QTableView>("valuesTable")->model()->index(row, column).data().toString();
    }

    void dropFile(const std::filesystem::path& path) {
        QMimeData mimeData;
        mimeData.setUrls({QUrl::fromLocalFile(QString::fromStdString(path.string()))});
        QDragEnterEvent enterEvent(QPointF(300, 300), Qt::CopyAction | Qt::MoveAction, &mimeData, Qt::LeftButton,
                                   Qt::ShiftModifier);
        QCoreApplication::sendEvent(window.get(), &enterEvent);
        QDropEvent dropEvent(QPointF(300, 300), Qt::CopyAction | Qt::MoveAction, &mimeData, Qt::LeftButton,
                             Qt::ShiftModifier);
        QCoreApplication::sendEvent(window.get(), &dropEvent);
        QCOMPARE(dropEvent.dropAction(), Qt::CopyAction);
        QTRY_VERIFY(!getWorkspace().isLoading());
    }

    void clickToolButton(const char* actionName) {
        QTest::mouseClick(findObject<QToolBar>("tools")->widgetForAction(findObject<QAction>(actionName)),
                          Qt::LeftButton);
    }

    void runToEnd() {
        clickToolButton("run");
        QTRY_VERIFY(!getWorkspace().isRunning());
    }

    void clickNode(const char* name) {
        auto* graphView = findObject<GraphView>();
        QTest::mouseClick(graphView->viewport(), Qt::LeftButton, {},
                          graphView->getViewportRect(makeNodeSelection(name)).center().toPoint());
    }

    static void clickIndex(QAbstractItemView* view, const QModelIndex& index) {
        view->scrollTo(index);
        QTest::mouseClick(view->viewport(), Qt::LeftButton, {}, view->visualRect(index).center());
    }

    /// Replaces a field's text, and presses Return.
    void enterText(QWidget* field, const QString& text) {
        field->setFocus();
        QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(field, text);
        QTest::keyClick(field, Qt::Key_Return);
        waitUntilIdle();
        waitUntilIdle();
    }

    void editCell(int row, int column, const QString& text) {
        auto* table = findObject<QTableView>("valuesTable");
        clickIndex(table, table->model()->index(row, column));
        pressKey(Qt::Key_F2);
        enterText(window->focusWidget(), text);
    }

    /// Selects `path` in the file dialog that has just opened.
    void selectFile(const std::filesystem::path& path) {
        QTRY_VERIFY(findObject<QFileDialog>() && findObject<QFileDialog>()->isVisible());
        auto* fileNameEdit = findObject<QFileDialog>()->findChild<QLineEdit*>("fileNameEdit");
        fileNameEdit->setText(QString::fromStdString(path));
        QTest::keyClick(fileNameEdit, Qt::Key_Return);
        QTRY_VERIFY(!findObject<QFileDialog>());
        window->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(window.get()));
        waitUntilIdle();
    }

    void openWindow() {
        setImageDecoder(readImage);
        window = std::make_unique<MainWindow>();
        window->resize(1500, 900);
        window->show();
        QVERIFY(QTest::qWaitForWindowActive(window.get()));
    }

    void openWindowWithDefaultSettings() {
        openSettings().clear();
        std::filesystem::remove_all(QFileInfo(openSettings().fileName()).filesystemAbsolutePath() / "setups");
        openWindow();
    }

    /// Sends `key` to the focus widget, and waits for any layout or search job that it starts.
    void pressKey(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        QTest::keyClick(window->focusWidget(), key, modifiers);
        waitUntilIdle();
    }

    void waitUntilIdle() const {
        QCoreApplication::processEvents();
        QTRY_VERIFY(!getWorkspace().isLoading() && !getWorkspace().sceneController().isBusy() &&
                    !getWorkspace().searchController().isBusy() && !getWorkspace().isSaving() &&
                    !getWorkspace().isRunning() && !getWorkspace().runController().isMakingInputs() &&
                    !getWorkspace().valueController().isBusy());
    }
};

}  // namespace opscope::test
