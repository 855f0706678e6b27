#include "app/window/main_window.h"

#include <QDialog>
#include <QDockWidget>
#include <QDropEvent>
#include <QFileInfo>
#include <QLabel>
#include <QMimeData>
#include <QProgressBar>
#include <QScreen>
#include <QStackedWidget>
#include <QStatusBar>
#include <QVBoxLayout>

#include "app/common/installation.h"
#include "app/controllers/settings.h"
#include "app/window/compare_window.h"
#include "app/window/file_dialogs.h"
#include "app/window/menus.h"
#include "core/inputs/input_files.h"
#include "core/io/output_path.h"
#include "core/support/file_extension.h"
#include "core/tensor_io/polygraphy.h"
#include "views/common/banner.h"
#include "views/common/text.h"
#include "views/find/find_panel.h"
#include "views/graph/breadcrumbs.h"
#include "views/graph/graph_view.h"
#include "views/graph/image_export.h"
#include "views/start/start_page.h"

namespace opscope::app {

using namespace views;

namespace {

constexpr QSize preferredSize(1440, 900);

std::filesystem::path getExamplePath() {
    return getInstallationDirectory() / "share/opscope/examples/edge_directions.onnx";
}

QString describeRunState(const RunResult& run) {
    const QString timing = toDisplayText(run.trace.formatTiming());
    const QString rerun =
        run.rerunCount ? MainWindow::tr(" Nodes rerun after the change: %L1.").arg(*run.rerunCount) : QString();
    if (run.state == RunResult::State::Failed) return MainWindow::tr("Failed after %1.").arg(timing);
    if (run.state == RunResult::State::Stopped) return MainWindow::tr("Stopped after %1.").arg(timing);
    if (run.state == RunResult::State::Paused) {
        const std::string iteration = run.iteration.empty() ? "" : ", at iteration " + toString(run.iteration);
        return MainWindow::tr("Paused before %1.")
                   .arg(toDisplayText(run.trace.plan->getModel().formatNodeLabel(run.nextNode) + iteration)) +
               rerun;
    }
    const bool isGenerated = std::ranges::any_of(run.sources, &InputSource::isGenerated);
    return MainWindow::tr("Ran %1.").arg(timing) + rerun +
           (isGenerated ? MainWindow::tr(" The inputs were generated.") : QString());
}

/// Returns the path of the first dragged item, or an empty string if that item is not a local file.
QString getDraggedFile(const QDropEvent& event) {
    return event.mimeData()->urls().value(0).toLocalFile();
}

}  // namespace

MainWindow::MainWindow() {
    setWindowIcon(QIcon(":/icons/opscope.svg"));
    setAcceptDrops(true);
    resize(preferredSize.boundedTo(screen()->availableSize() * 0.95).expandedTo({1000, 640}));
    restoreGeometry(openSettings().value("geometry").toByteArray());
    setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    addCentralWidget();
    addPanels();
    menus_ = new Menus(*this);
    dockState_ = openSettings().value("docks").toByteArray();
    if (!restoreState(dockState_)) dockState_.clear();

    status_ = makePlainLabel(this, "status");
    progress_ = new QProgressBar(this);
    progress_->setRange(0, 0);
    progress_->setTextVisible(false);
    progress_->setMaximumSize(120, 14);
    statusBar()->addWidget(status_, 1);
    statusBar()->addPermanentWidget(progress_);

    connect(&workspace_, &Workspace::modelChanged, this, &MainWindow::showModel);
    connect(&workspace_, &Workspace::runChanged, this, &MainWindow::showRun);
    connect(&workspace_.configurationStore(), &ConfigurationStore::changed, this, &MainWindow::updateStatus);
    connect(&workspace_.runController(), &RunController::progressChanged, this, [this](double fraction) {
        progress_->setMaximum(fraction > 0 ? 100 : 0);
        progress_->setValue(qRound(100 * fraction));
    });
    connect(&workspace_, &Workspace::busyChanged, this, &MainWindow::updateStatus);
    connect(&workspace_, &Workspace::selectionChanged, menus_, &Menus::updateActions);
    connect(&workspace_.sceneController(), &SceneController::sceneChanged, menus_, &Menus::updateActions);
    connect(&workspace_, &Workspace::failed, banner_, &Banner::showError);
    connect(&workspace_, &Workspace::saved, this,
            [this](const QString& path) { status_->setText(tr("Saved %1").arg(path)); });
    connect(&workspace_, &Workspace::changedOnDisk, this,
            [this] { banner_->showAction(tr("The model has changed on disk."), menus_->findAction("reload")); });
    workspace_.close();
}

MainWindow::~MainWindow() {
    // The panels outlive the workspace, and some emit signals during destruction.
    for (QWidget* panel : findChildren<QWidget*>()) panel->disconnect(this);
}

void MainWindow::addCentralWidget() {
    auto* central = new QWidget(this);
    banner_ = new Banner(central);
    pages_ = new QStackedWidget(central);
    startPage_ = new StartPage(pages_);
    graphPage_ = new QWidget(pages_);
    auto* breadcrumbs = new Breadcrumbs(graphPage_);
    graph_ = new GraphView(graphPage_);
    pages_->addWidget(startPage_);
    pages_->addWidget(graphPage_);
    // Otherwise the hidden start page would impose its minimum width on the graph view.
    pages_->setMinimumSize(200, 200);
    for (const auto& [container, top, content] :
         {std::tuple<QWidget*, QWidget*, QWidget*>{central, banner_, pages_}, {graphPage_, breadcrumbs, graph_}}) {
        auto* layout = new QVBoxLayout(container);
        layout->setContentsMargins({});
        layout->setSpacing(0);
        layout->addWidget(top);
        layout->addWidget(content, 1);
    }
    setCentralWidget(central);

    SceneController* sceneController = &workspace_.sceneController();
    connect(startPage_, &StartPage::openRequested, this, &MainWindow::promptForModel);
    connect(startPage_, &StartPage::fileSelected, this, &MainWindow::openFile);
    connect(startPage_, &StartPage::exampleRequested, this, [this] { workspace_.open(getExamplePath(), true); });
    connect(breadcrumbs, &Breadcrumbs::graphRequested, &workspace_, &Workspace::enterGraph);
    connect(breadcrumbs, &Breadcrumbs::focusCleared, sceneController,
            [sceneController] { sceneController->setFocusNode(noId, false); });
    connect(graph_, &GraphView::selectionRequested, &workspace_, &Workspace::select);
    connect(graph_, &GraphView::activated, &workspace_, &Workspace::activate);
    connect(sceneController, &SceneController::sceneChanged, breadcrumbs, &Breadcrumbs::setScene);
    connect(sceneController, &SceneController::sceneChanged, graph_, &GraphView::setScene);
    connect(&workspace_, &Workspace::runChanged, graph_, &GraphView::setRun);
    connect(&workspace_, &Workspace::breakpointsChanged, graph_, &GraphView::setBreakpoints);
    connect(&workspace_.valueController(), &ValueController::overlayChanged, graph_, &GraphView::setColorOverlay);
    connect(&workspace_, &Workspace::selectionChanged, graph_, &GraphView::setSelection);
    connect(&workspace_.searchController(), &SearchController::searchFinished, graph_,
            [this](const DocumentPtr& /*document*/, const Hits& hits) { graph_->setHits(hits); });
}

void MainWindow::showSearch(const QString& query) {
    raiseDock("Find");
    findPanel_->setQuery(query);
    findPanel_->focusQuery();
}

void MainWindow::clearRecentFileList() {
    clearRecentFiles();
    startPage_->setRecentFiles({});
}

QString MainWindow::modelName() const {
    return QFileInfo(workspace_.document()->getModel().files.front()).baseName();
}

void MainWindow::promptToSave(const QString& name, const QString& extension,
                              const std::function<std::function<void()>(const std::filesystem::path&)>& makeWriter) {
    const QDialog* dialog = showSaveDialog(this, workspace_.document()->getModel().files.front(), name,
                                           extension.isEmpty() ? QStringList() : QStringList{extension},
                                           [this, makeWriter, extension](const std::filesystem::path& path) {
                                               workspace_.save(path, [path, extension, write = makeWriter(path)] {
                                                   if (!extension.isEmpty())
                                                       requireOutputExtension(path, '.' + extension.toStdString());
                                                   write();
                                               });
                                           });
    connect(&workspace_, &Workspace::modelChanged, dialog, &QDialog::reject);
}

void MainWindow::promptToOpen(const QString& filter,
                              const std::function<void(const std::filesystem::path&)>& onSelected) {
    connect(&workspace_, &Workspace::modelChanged,
            showOpenDialog(this, workspace_.document()->getModel().files.front(), filter, onSelected),
            &QDialog::reject);
}

void MainWindow::openComparison(const std::function<void(CompareRequest&)>& configureRequest) {
    auto* window = new CompareWindow(
        [document = workspace_.document()] { return Session(document); },
        [configureRequest, configuration = workspace_.configurationStore().configuration()] {
            CompareRequest request{.inputs = configuration.inputs, .overrides = configuration.overrides};
            configureRequest(request);
            return request;
        },
        this);
    window->setAttribute(Qt::WA_DeleteOnClose);
    window->show();
}

void MainWindow::exportImage(const QString& extension) {
    promptToSave(modelName(), extension, [this](const std::filesystem::path& path) {
        return [path, document = workspace_.document(), options = workspace_.sceneController().options(),
                run = workspace_.lastRun(),
                theme = Theme::fromPalette(palette())] { saveGraphImage(document, options, run, theme, path); };
    });
}

void MainWindow::promptForModel() {
    showOpenDialog(this, toPath(getRecentFiles().value(0)),
                   tr("Models (*.onnx *.onnxtxt *.pdmodel *.json __model__ *.pdiparams *.tar *.tar.gz)"),
                   [this](const std::filesystem::path& path) { workspace_.open(path); });
}

void MainWindow::openFile(const QString& path) {
    workspace_.open(toPath(path));
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (getDraggedFile(*event).isEmpty()) return;
    // Do not accept the proposed action: a file manager deletes the source file of an accepted move.
    event->setDropAction(Qt::CopyAction);
    event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
    event->setDropAction(Qt::CopyAction);
    event->accept();
    const std::filesystem::path path = toPath(getDraggedFile(*event));
    const bool isBundle = getExtension(path) == ".npz" || isConfigurationFile(path) || findPolygraphyIteration(path);
    if (!workspace_.document() || !(isBundle || isInputFile(path))) {
        workspace_.open(path);
        return;
    }
    isBundle ? workspace_.loadInputs(path) : workspace_.useAsInput(path);
    raiseDock("Inputs");
}

void MainWindow::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::BackButton || event->button() == Qt::ForwardButton)
        workspace_.navigate(event->button() == Qt::BackButton);
}

void MainWindow::closeEvent(QCloseEvent* /*event*/) {
    openSettings().setValue("geometry", saveGeometry());
    openSettings().setValue("docks", workspace_.document() ? saveState() : dockState_);
}

void MainWindow::showModel(const DocumentPtr& document) {
    const bool hasModel = document != nullptr;
    const bool hadModel = pages_->currentWidget() == graphPage_;
    if (hadModel && !hasModel) dockState_ = saveState();
    if (!hasModel || (!hadModel && !restoreState(dockState_)))
        for (QDockWidget* dock : findChildren<QDockWidget*>()) dock->setVisible(hasModel);
    if (hasModel && !hadModel && dockState_.isEmpty()) arrangeDocks();
    diagnosticsDock_->setVisible(hasModel && !document->getPlan()->getDiagnostics().empty());
    banner_->hide();
    if (hasModel) {
        const std::filesystem::path& file = document->getModel().files.front();
        if (file != getExamplePath()) addRecentFile(QFileInfo(QFile::decodeName(file.c_str())).absoluteFilePath());
        // A single "[*]" is Qt's placeholder for the unsaved-changes marker, so escape it.
        setWindowTitle(toDisplayText(file.filename().string()).replace("[*]", "[*][*]") + u" – Opscope");
        pages_->setCurrentWidget(graphPage_);
        graph_->setFocus();
    } else {
        setWindowTitle("Opscope");
        startPage_->setRecentFiles(getRecentFiles());
        pages_->setCurrentWidget(startPage_);
    }
    updateStatus();
}

void MainWindow::updateStatus() {
    const bool isBusy = workspace_.isLoading() || workspace_.isRunning();
    if (isBusy)
        banner_->hide();
    else
        progress_->setMaximum(0);
    menus_->updateActions();
    progress_->setVisible(isBusy || workspace_.isSaving());
    status_->setText(statusText());
}

void MainWindow::showRun(const RunResultPtr& run) {
    updateStatus();
    if (!run || !run->breakpointHit || run->breakpointHit->node == run->nextNode) return;
    banner_->showAction(
        tr("Paused after %1").arg(toDisplayText(run->trace.plan->getModel().formatDiagnostic(*run->breakpointHit))),
        menus_->findAction("run"));
}

QString MainWindow::statusText() {
    if (workspace_.isLoading()) return tr("Opening…");
    if (workspace_.isRunning()) return tr("Running…");
    if (workspace_.isSaving()) return tr("Saving…");
    if (!workspace_.document()) return {};
    const RunResultPtr& run = workspace_.lastRun();
    QString text = run && run->state != RunResult::State::NotRun ? describeRunState(*run)
                                                                 : tr("Press Run to see every node's output and time.");
    if (const std::size_t overrideCount = workspace_.configurationStore().configuration().overrides.size();
        overrideCount > 0)
        text += overrideCount == 1 ? tr(" 1 tensor override is active.")
                                   : tr(" %1 tensor overrides are active.").arg(overrideCount);
    return text;
}

}  // namespace opscope::app
