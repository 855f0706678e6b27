// Benchmarks the main window on one model and prints the metrics as JSON. Usage: window_bench MODEL [steps]

#include <QApplication>
#include <QFile>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTemporaryDir>
#include <iostream>

#include "app/window/main_window.h"
#include "core/support/stopwatch.h"
#include "views/find/find_panel.h"
#include "views/graph/graph_view.h"

namespace {

using namespace opscope;

constexpr int framesPerZoomLevel = 12;

/// Returns the milliseconds from calling `startWork` until `isBusy` returns false and the window is repainted.
double measureUntilIdle(app::MainWindow& window, const std::function<void()>& startWork,
                        const std::function<bool()>& isBusy) {
    Stopwatch stopwatch;
    startWork();
    while (isBusy()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
    window.repaint();
    return stopwatch.takeLapMilliseconds();
}

/// Pans at every zoom level from zoom-to-fit to the maximum. Returns the median frame time of the slowest level.
double measureSlowestFrame(views::GraphView& graphView) {
    double maxFrameTime = 0;
    graphView.zoomToFit();
    for (double previousZoom = 0; graphView.zoom() > previousZoom; graphView.zoomIn()) {
        previousZoom = graphView.zoom();
        std::vector<double> frameTimes;
        for (int frame = 0; frame < framesPerZoomLevel; ++frame) {
            graphView.centerOn(graphView.visibleArea().center() +
                               QPointF(0, (frame < framesPerZoomLevel / 2 ? 20 : -20) / graphView.zoom()));
            Stopwatch stopwatch;
            graphView.repaint();
            frameTimes.push_back(stopwatch.takeLapMilliseconds());
        }
        std::ranges::sort(frameTimes);
        maxFrameTime = std::max(maxFrameTime, frameTimes[frameTimes.size() / 2]);
    }
    return maxFrameTime;
}

/// Measures the latency of stepping forward and back in the middle of a run, and of selecting nodes after the run.
QJsonObject measureDebuggerLatency(app::MainWindow& window) {
    constexpr int sampleCount = 40;
    app::Workspace& workspace = window.workspace();
    const Model& model = workspace.document()->getModel();
    const std::vector<NodeId>& nodes = model.getMainGraph().nodes;
    const auto isBusy = [&] {
        return workspace.isRunning() || workspace.valueController().isBusy() || workspace.sceneController().isBusy();
    };
    QJsonObject metrics;
    const auto measureAction = [&](const QString& name, const std::function<void(std::size_t)>& action) {
        std::vector<double> times(sampleCount);
        for (std::size_t index = 0; index < sampleCount; ++index)
            times[index] = measureUntilIdle(window, [&] { action(index); }, isBusy);
        std::ranges::sort(times);
        metrics[name] = times[sampleCount / 2];
        metrics[name + "_slowest"] = times.back();
    };
    measureUntilIdle(
        window, [&] { workspace.runController().advance(Debugger::StepCommand::Continue, nodes[nodes.size() / 2]); },
        isBusy);
    measureAction("step",
                  [&](std::size_t /*index*/) { workspace.runController().advance(Debugger::StepCommand::StepOver); });
    measureAction("back",
                  [&](std::size_t /*index*/) { workspace.runController().advance(Debugger::StepCommand::StepBack); });
    measureUntilIdle(window, [&] { workspace.runController().advance(Debugger::StepCommand::Continue); }, isBusy);
    measureAction("select", [&](std::size_t index) {
        workspace.select(views::Selection::fromNode(model, nodes[index * nodes.size() / sampleCount]));
    });
    return metrics;
}

}  // namespace

int main(int argumentCount, char** arguments) {
    const QTemporaryDir settingsDirectory;
    qputenv("XDG_CONFIG_HOME", settingsDirectory.path().toLocal8Bit());
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qInstallMessageHandler(
        [](QtMsgType, const QMessageLogContext&, const QString&) {});  // silences offscreen size hint warnings
    const QApplication application(argumentCount, arguments);
    app::MainWindow window;
    window.resize(1920, 1080);
    window.show();
    app::Workspace& workspace = window.workspace();
    const bool measuresSteps = QApplication::arguments().value(2) == "steps";
    if (!measuresSteps) workspace.sceneController().setStyle({.groupsByModule = false, .hidesConstants = false});

    QJsonObject metrics;
    metrics["open_ms"] = measureUntilIdle(
        window, [&] { workspace.open(QApplication::arguments().value(1).toStdString()); },
        [&] { return workspace.isLoading(); });
    if (!workspace.document()) return 2;
    if (measuresSteps) {
        std::cout << QJsonDocument(measureDebuggerLatency(window)).toJson().toStdString();
        return 0;
    }
    metrics["nodes"] = qint64{workspace.document()->getModel().countVisibleNodes()};
    const auto measureSearch = [&](const char* query) {
        return measureUntilIdle(
            window, [&] { window.findPanel().setQuery(query); }, [&] { return workspace.searchController().isBusy(); });
    };
    measureSearch("");
    metrics["frame_ms"] = measureSlowestFrame(window.graph());
    metrics["search_ms"] = std::ranges::max(
        {measureSearch("m"), measureSearch("softmax"), measureSearch("shape:x64"), measureSearch("/s.*[0-9]+.*add$/")});
    // getrusage would include the peak RSS inherited from the parent process.
    QFile status("/proc/self/status");
    if (status.open(QIODevice::ReadOnly))
        metrics["peak_mb"] = QString(status.readAll()).section("VmHWM:", 1).section("kB", 0, 0).toDouble() / 1024;
    std::cout << QJsonDocument(metrics).toJson().toStdString();
    return 0;
}
