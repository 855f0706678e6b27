#include <QDockWidget>

#include "app/window/main_window.h"
#include "core/tensor_io/npy.h"
#include "views/breakpoints/breakpoints_panel.h"
#include "views/diagnostics/diagnostics_panel.h"
#include "views/find/find_panel.h"
#include "views/graph/graph_view.h"
#include "views/help/documentation_panel.h"
#include "views/inputs/inputs_panel.h"
#include "views/node/node_panel.h"
#include "views/times/times_panel.h"
#include "views/values/values_panel.h"

namespace opscope::app {

using namespace views;
namespace fs = std::filesystem;

QDockWidget* MainWindow::addDock(const char* name, QWidget* panel, Qt::DockWidgetArea area) {
    auto* dock = new QDockWidget(tr(name), this);
    dock->setObjectName(name);
    dock->setWidget(panel);
    addDockWidget(area, dock);
    return dock;
}

void MainWindow::raiseDock(const char* name) {
    auto* dock = findChild<QDockWidget*>(name);
    dock->show();
    dock->raise();
}

void MainWindow::addPanels() {
    findPanel_ = new FindPanel(this);
    QDockWidget* findDock = addDock("Find", findPanel_, Qt::LeftDockWidgetArea);
    connect(findPanel_, &FindPanel::queryChanged, &workspace_.searchController(), &SearchController::search);
    connect(findPanel_, &FindPanel::selectionRequested, &workspace_, &Workspace::select);
    connect(findPanel_, &FindPanel::dismissed, graph_, qOverload<>(&QWidget::setFocus));
    connect(&workspace_.searchController(), &SearchController::searchFinished, findPanel_, &FindPanel::showHits);

    addInputsPanel();
    addTimesPanel();
    addDebugPanel();
    findDock->raise();

    auto* diagnostics = new DiagnosticsPanel(this);
    // The object name "Problems" is a key in the saved dock state.
    diagnosticsDock_ = addDock("Problems", diagnostics, Qt::LeftDockWidgetArea);
    diagnosticsDock_->setWindowTitle(tr("Diagnostics"));
    connect(diagnostics, &DiagnosticsPanel::selectionRequested, &workspace_, &Workspace::select);
    connect(&workspace_, &Workspace::modelChanged, diagnostics, &DiagnosticsPanel::setDocument);

    auto* nodePanel = new NodePanel(this);
    addDock("Details", nodePanel, Qt::RightDockWidgetArea);
    connect(nodePanel, &NodePanel::selectionRequested, &workspace_, &Workspace::select);
    connect(nodePanel, &NodePanel::graphRequested, &workspace_, &Workspace::enterGraph);
    connect(nodePanel, &NodePanel::searchRequested, this, &MainWindow::showSearch);
    connect(&workspace_.sceneController(), &SceneController::sceneChanged, nodePanel, &NodePanel::setScene);
    connect(&workspace_, &Workspace::runChanged, nodePanel, &NodePanel::setRun);
    connect(&workspace_, &Workspace::selectionChanged, nodePanel, &NodePanel::setSelection);

    addValuesPanel();
}

void MainWindow::addInputsPanel() {
    auto* inputs = new InputsPanel(this);
    QDockWidget* dock = addDock("Inputs", inputs, Qt::LeftDockWidgetArea);
    tabifyDockWidget(findChild<QDockWidget*>("Find"), dock);
    ConfigurationStore* store = &workspace_.configurationStore();
    RunController* runController = &workspace_.runController();
    connect(inputs, &InputsPanel::selectionRequested, &workspace_, &Workspace::select);
    connect(inputs, &InputsPanel::edited, store, [store](const InputRequest& request) {
        store->update([&](RunConfiguration& configuration) { configuration.inputs = request; });
    });
    connect(inputs, &InputsPanel::fileRequested, this, [=, this](ValueId input) {
        promptToOpen(
            tr("Inputs (*.npy *.npz *.pb *.json *.png *.jpg *.jpeg *.bmp *.webp *.wav *.flac *.csv *.tsv *.txt "
               "*.raw *.bin)"),
            [store, name = workspace_.document()->getModel().values[input].name](const fs::path& path) {
                store->setInputFile(name, path);
            });
    });
    // Inputs can be large, so they are created only for a run or while the panel is visible.
    connect(dock, &QDockWidget::visibilityChanged, runController, &RunController::setInputsWatched);
    connect(&workspace_, &Workspace::modelChanged, inputs, &InputsPanel::setDocument);
    connect(&workspace_, &Workspace::selectionChanged, inputs, &InputsPanel::syncSelection);
    connect(store, &ConfigurationStore::changed, inputs,
            [inputs](const RunConfiguration& configuration) { inputs->setRequest(configuration.inputs); });
    connect(runController, &RunController::inputsChanged, inputs, &InputsPanel::showInputs);
}

void MainWindow::addTimesPanel() {
    auto* times = new TimesPanel(this);
    tabifyDockWidget(findChild<QDockWidget*>("Inputs"), addDock("Times", times, Qt::LeftDockWidgetArea));
    connect(times, &TimesPanel::selectionRequested, &workspace_, &Workspace::select);
    connect(times, &TimesPanel::measureRequested, &workspace_.runController(), &RunController::profileRun);
    connect(&workspace_, &Workspace::runChanged, times, &TimesPanel::setRun);
    connect(&workspace_, &Workspace::selectionChanged, times, &TimesPanel::syncSelection);
    connect(&workspace_, &Workspace::runChanged, this, [this, times](const RunResultPtr& run) {
        if (run && findPanel_->query().isEmpty() && !findPanel_->visibleRegion().isEmpty())
            times->parentWidget()->raise();
    });
}

void MainWindow::addDebugPanel() {
    auto* breakpoints = new BreakpointsPanel(this);
    tabifyDockWidget(findChild<QDockWidget*>("Times"), addDock("Debug", breakpoints, Qt::LeftDockWidgetArea));
    connect(breakpoints, &BreakpointsPanel::selectionRequested, &workspace_, &Workspace::select);
    connect(breakpoints, &BreakpointsPanel::configurationEdited, &workspace_.configurationStore(),
            &ConfigurationStore::setConfiguration);
    connect(&workspace_, &Workspace::modelChanged, breakpoints, &BreakpointsPanel::setDocument);
    connect(&workspace_.configurationStore(), &ConfigurationStore::changed, breakpoints,
            &BreakpointsPanel::setConfiguration);
}

void MainWindow::addValuesPanel() {
    auto* values = new ValuesPanel(this);
    QDockWidget* valuesDock = addDock("Values", values, Qt::RightDockWidgetArea);
    const TensorViewer* viewer = &values->viewer();
    connect(&workspace_.valueController(), &ValueController::inspected, values, &ValuesPanel::showInspection);
    connect(&workspace_.valueController(), &ValueController::valueUnavailable, values, &ValuesPanel::showMessage);
    // Queued, because the cell editor is still open.
    connect(viewer, &TensorViewer::overrideRequested, &workspace_, &Workspace::addOverride, Qt::QueuedConnection);
    connect(viewer, &TensorViewer::iterationRequested, &workspace_, &Workspace::showIteration);
    connect(viewer, &TensorViewer::saveRequested, this, [this](const QString& name, const Tensor& tensor) {
        promptToSave(name, "npy", [tensor](const fs::path& path) { return [=] { saveNpy(tensor, path); }; });
    });
    connect(viewer, &TensorViewer::labelsRequested, this, [this] {
        promptToOpen(tr("Label files, one label per line (*.txt)"), [this](const fs::path& path) {
            workspace_.configurationStore().update(
                [&](RunConfiguration& configuration) { configuration.labelsFile = path; });
        });
    });

    auto* documentation = new DocumentationPanel(this);
    tabifyDockWidget(valuesDock, addDock("Documentation", documentation, Qt::RightDockWidgetArea));
    valuesDock->raise();
    connect(&workspace_, &Workspace::modelChanged, documentation, &DocumentationPanel::setModel);
    connect(&workspace_, &Workspace::selectionChanged, documentation, &DocumentationPanel::setSelection);
}

void MainWindow::arrangeDocks() {
    const auto findDock = [this](const char* name) { return findChild<QDockWidget*>(name); };
    for (const char* name : {"Find", "Details", "Values"}) raiseDock(name);
    resizeDocks({findDock("Find"), findDock("Details")}, {width() * 6 / 25, width() * 3 / 10}, Qt::Horizontal);
    resizeDocks({findDock("Details"), findDock("Values")}, {height() * 2 / 5, height() / 2}, Qt::Vertical);
}

}  // namespace opscope::app
