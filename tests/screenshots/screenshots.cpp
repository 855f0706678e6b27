// Saves screenshots of the window with the models that make.py writes to the working directory. Usage: screenshots
// OUTPUT_DIRECTORY

#include <QApplication>
#include <QComboBox>
#include <iostream>

#include "app/window/compare_window.h"
#include "tests/app/window/main_window_driver.h"
#include "tests/support/models.h"

namespace {

using namespace opscope;
using namespace opscope::test;

class ScreenshotGenerator : MainWindowDriver {
public:
    explicit ScreenshotGenerator(QString outputDirectory) : outputDirectory_(std::move(outputDirectory)) {}

    void captureMainWindow() {
        openModelInWindow("minilm.onnx");
        runToEnd();
        pressKey(Qt::Key_T, Qt::ControlModifier);
        pressKey(Qt::Key_0, Qt::ControlModifier);
        getWorkspace().select(makeNodeSelection("/encoder/layer.0/attention/self/Softmax_output_0"));
        waitUntilIdle();
        GraphView& graphView = window->graph();
        graphView.centerOn(graphView.visibleArea().topLeft() +
                           graphView.getViewportRect(getWorkspace().selection()).center() - QPointF(60, 0));
        saveScreenshot(*window, "window.png");
    }

    void captureDebugger() {
        openModelInWindow("resnet18.onnx");
        getWorkspace().select(makeNodeSelection("/layer1/layer1.0/conv1/Conv_output_0"));
        pressKey(Qt::Key_F9);
        pressKey(Qt::Key_F5);
        pressKey(Qt::Key_F10);
        window->raiseDock("Debug");
        getWorkspace().select(makeNodeSelection("/act1/Relu_output_0"));
        waitUntilIdle();
        selectViewMode(*window, "Feature maps");
        saveScreenshot(*window, "debugging.png");
    }

    void captureComparison() {
        CompareWindow compareWindow([] { return Session("resnet18.onnx"); },
                                    [] { return CompareRequest{"converted.onnx"}; });
        compareWindow.resize(window->size());
        compareWindow.show();
        QTRY_VERIFY_WITH_TIMEOUT(compareWindow.comparison() && !compareWindow.isBusy(), 60'000);
        selectViewMode(compareWindow, "Heat map");
        saveScreenshot(compareWindow, "comparing.png");
    }

private:
    void openModelInWindow(const char* modelPath) {
        openWindow();
        getWorkspace().open(modelPath);
        waitUntilIdle();
    }

    static void selectViewMode(QWidget& widget, const char* viewMode) {
        QComboBox* comboBox = widget.findChildren<QComboBox*>("viewMode").front();
        comboBox->setCurrentText(viewMode);
        emit comboBox->activated(comboBox->currentIndex());
    }

    void saveScreenshot(QWidget& widget, const char* name) const {
        waitUntilIdle();
        QTest::qWait(700);  // process pending layout and paint events
        if (!widget.grab().save(outputDirectory_ + '/' + name)) fail("cannot write {}", name);
    }

    QString outputDirectory_;
};

}  // namespace

int main(int argumentCount, char** arguments) try {
    const QApplication application(argumentCount, arguments);
    ScreenshotGenerator generator(QApplication::arguments().value(1, "."));
    generator.captureMainWindow();
    generator.captureDebugger();
    generator.captureComparison();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
