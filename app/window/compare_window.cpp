#include "app/window/compare_window.h"

#include <QFile>
#include <QLabel>
#include <QProgressBar>
#include <QScreen>
#include <QStatusBar>
#include <QToolBar>
#include <QVBoxLayout>

#include "app/window/file_dialogs.h"
#include "core/compare/reproducer.h"
#include "core/report/time_table.h"
#include "core/tensor_io/npy.h"
#include "views/common/banner.h"
#include "views/common/text.h"
#include "views/compare/findings_panel.h"
#include "views/compare/pair_viewer.h"
#include "views/graph/graph_view.h"
#include "views/painting/plot.h"
#include "views/report/report_export.h"

namespace opscope::app {

using namespace views;
namespace fs = std::filesystem;

namespace {

constexpr QSize compareWindowSize(1500, 950);

QWidget* makeColumn(std::initializer_list<QWidget*> rows) {
    auto* container = new QWidget;
    auto* column = new QVBoxLayout(container);
    column->setContentsMargins({});
    column->setSpacing(0);
    for (QWidget* row : rows) column->addWidget(row, row == *std::prev(rows.end()) ? 1 : 0);
    return container;
}

QSplitter* makeSplitter(Qt::Orientation orientation, std::initializer_list<std::pair<QWidget*, int>> weightedWidgets) {
    auto* splitter = new QSplitter(orientation);
    QList<int> sizes;
    for (const auto& [widget, weight] : weightedWidgets) {
        splitter->addWidget(widget);
        sizes << weight * 1000;
    }
    splitter->setSizes(sizes);
    return splitter;
}

}  // namespace

CompareWindow::CompareWindow(std::function<Session()> openSession, std::function<CompareRequest()> makeRequest,
                             QWidget* parent)
    : QMainWindow(parent),
      openSession_(std::move(openSession)),
      makeRequest_(std::move(makeRequest)),
      banner_(new Banner(this)),
      verdict_(makePlainLabel(this, "verdict")),
      findings_(new FindingsPanel(this)),
      plot_(new Plot(this)),
      viewer_(new PairViewer(this)),
      status_(makePlainLabel(this, "status")),
      progress_(new QProgressBar(this)) {
    setWindowIcon(QIcon(":/icons/opscope.svg"));
    setWindowTitle(tr("Comparison – Opscope"));
    resize(compareWindowSize.boundedTo(screen()->availableSize() * 0.95));
    verdict_->setWordWrap(true);
    QWidget* upper = makeSplitter(
        Qt::Horizontal, {{makeGraphViews(), 3}, {makeSplitter(Qt::Vertical, {{findings_, 3}, {plot_, 1}}), 2}});
    setCentralWidget(makeColumn({banner_, verdict_, makeSplitter(Qt::Vertical, {{upper, 5}, {viewer_, 3}})}));
    progress_->setRange(0, 0);
    progress_->setMaximumSize(120, 14);
    statusBar()->addWidget(status_, 1);
    statusBar()->addPermanentWidget(progress_);
    addCommands();

    connect(findings_, &FindingsPanel::pairSelected, this, &CompareWindow::selectPair);
    connect(findings_, &FindingsPanel::nodeSelected, this, [this](int runIndex, NodeId node) {
        selectInRun(runIndex, Selection::fromNode(comparison_->runs[runIndex].getModel(), node));
    });
    connect(plot_, &Plot::pointClicked, this, &CompareWindow::selectPair);
    connect(plot_, &Plot::pointHovered, status_, &QLabel::setText);
    connect(viewer_, &PairViewer::saveRequested, this, [this](const QString& name, const Tensor& tensor) {
        promptToSave(name, {"npy"}, [tensor](const fs::path& path) { saveNpy(tensor, path); });
    });
    connect(&compareJob_, &JobTracker::busyChanged, this, &CompareWindow::updateStatus);
    connect(&compareJob_, &JobTracker::failed, banner_, &Banner::showError);
    connect(&saveQueue_, &SaveQueue::busyChanged, this, &CompareWindow::updateStatus);
    connect(&saveQueue_, &SaveQueue::failed, banner_, &Banner::showError);
    connect(&saveQueue_, &SaveQueue::saved, this,
            [this](const QString& path) { status_->setText(tr("Saved %1").arg(path)); });
    startComparison();
}

QWidget* CompareWindow::makeGraphViews() {
    for (int runIndex = 0; runIndex < 2; ++runIndex) {
        GraphView* graph = graphs_[runIndex] = new GraphView(this);
        SceneController* sceneController = &sceneControllers_[runIndex];
        titles_[runIndex] = makePlainLabel(this);
        titles_[runIndex]->setMargin(4);
        connect(sceneController, &SceneController::sceneChanged, graph, &GraphView::setScene);
        connect(graph, &GraphView::selectionRequested, this,
                [this, runIndex](const Selection& selection) { selectInRun(runIndex, selection); });
        connect(graph, &GraphView::activated, sceneController, [sceneController](const Selection& selection) {
            if (!selection.module.empty()) sceneController->toggleModule(selection.module);
        });
    }
    return makeSplitter(Qt::Horizontal,
                        {{makeColumn({titles_[0], graphs_[0]}), 1}, {makeColumn({titles_[1], graphs_[1]}), 1}});
}

void CompareWindow::addCommands() {
    QToolBar* toolBar = addToolBar(tr("Tools"));
    toolBar->setObjectName("tools");
    toolBar->setMovable(false);
    toolBar->toggleViewAction()->setVisible(false);
    toolBar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    toolBar->setIconSize({18, 18});
    const auto addCommand = [&](const char* name, const QString& text, const QKeySequence& key,
                                const std::function<void()>& callback) {
        QAction* action = toolBar->addAction(text, key, this, callback);
        action->setObjectName(name);
        if (const QString icon = QString(":/icons/%1.svg").arg(name); QFile::exists(icon)) action->setIcon(QIcon(icon));
        if (!key.isEmpty())
            action->setToolTip(QString("%1 (%2)").arg(action->toolTip(), key.toString(QKeySequence::NativeText)));
        return action;
    };
    addCommand("run", tr("Compare Again"), tr("F5"), [this] { startComparison(); });
    stopAction_ = addCommand("stop", tr("Stop"), tr("Shift+F5"), [this] { compareJob_.discard(); });
    toolBar->addSeparator();
    reportAction_ = addCommand("report", tr("Save Report…"), QKeySequence::Save, [this] {
        promptToSave("comparison", {"html", "pdf", "md", "csv", "json", "xml"},
                     [comparison = comparison_](const fs::path& path) { saveReport(comparison, path); });
    });
    reproducerAction_ = addCommand("reproducer", tr("Save Reproducer…"), tr("Ctrl+Shift+S"), [this] {
        promptToSave("reproducer", {},
                     [culprit = *findings_->currentCulprit()](const fs::path& path) { saveReproducer(culprit, path); });
    });
    toolBar->addSeparator();
    accumulatedAction_ =
        addCommand("accumulated", tr("Accumulated Error"), tr("Ctrl+E"), [this] { updateErrorViews(); });
    skipPaddingAction_ = addCommand("padding", tr("Skip Padding"), {}, [this] { startComparison(); });
    accumulatedAction_->setCheckable(true);
    skipPaddingAction_->setCheckable(true);
    toolBar->addSeparator();
    addCommand("zoom-in", "", tr("Ctrl++"), [this] { std::ranges::for_each(graphs_, &GraphView::zoomIn); });
    addCommand("zoom-out", "", tr("Ctrl+-"), [this] { std::ranges::for_each(graphs_, &GraphView::zoomOut); });
    addCommand("fit", tr("Fit"), tr("Ctrl+9"), [this] { std::ranges::for_each(graphs_, &GraphView::zoomToFit); });
    addAction(tr("Close"), tr("Ctrl+W"), this, &QWidget::close);
}

void CompareWindow::startComparison() {
    banner_->hide();
    compareJob_.start([this, openSession = openSession_, createRequest = makeRequest_,
                       skipsPadding = skipPaddingAction_->isChecked()](const ExecutionContext& context) {
        CompareRequest request = createRequest();
        request.skipsPadding = skipsPadding;
        const auto comparison = std::make_shared<const Comparison>(openSession().compare(std::move(request), context));
        PerRun<ScenePtr> scenes;
        for (int runIndex = 0; runIndex < 2; ++runIndex)
            if (!comparison->runs[runIndex].isDump)
                scenes[runIndex] = std::make_shared<const Scene>(
                    std::make_shared<const Document>(comparison->runs[runIndex].trace.plan),
                    SceneOptions{.costs = std::make_shared<const std::vector<Cost>>(
                                     computeTraceCosts(comparison->runs[runIndex].trace))},
                    TextMetrics::fromSystemFonts());
        return [=, this] { setComparison(comparison, scenes); };
    });
}

void CompareWindow::setComparison(std::shared_ptr<const Comparison> comparison, const PerRun<ScenePtr>& scenes) {
    comparison_ = std::move(comparison);
    QStringList lines{toDisplayText(formatVerdict(*comparison_))};
    for (const std::string& note : comparison_->notes) lines << tr("Note: %1.").arg(toDisplayText(note));
    if (const std::string recommendation = formatFloat32Advice(*comparison_); !recommendation.empty())
        lines << toDisplayText(recommendation);
    verdict_->setText(lines.join('\n'));
    verdict_->setStyleSheet(
        QString("background: %1; color: white; padding: 6px").arg(comparison_->isEqual ? "#1a7f45" : "#b42323"));
    for (int runIndex = 0; runIndex < 2; ++runIndex) {
        titles_[runIndex]->setText(
            toDisplayText(comparison_->runs[runIndex].label + ": " + describeRun(*comparison_, runIndex)));
        titles_[runIndex]->setToolTip(makePlainToolTip(titles_[runIndex]->text()));
        graphs_[runIndex]->parentWidget()->setVisible(scenes[runIndex] != nullptr);
        sceneControllers_[runIndex].setScene(scenes[runIndex], false);
        graphs_[runIndex]->setHits(makeCulpritHits(comparison_->culprits, runIndex));
    }
    findings_->setComparison(comparison_);
    updateErrorViews();
    updateStatus();
    const std::size_t initialPair = !comparison_->culprits.empty() ? comparison_->culprits[0].pairIndex
                                    : !comparison_->layers.empty() ? comparison_->layers[0].pairIndex
                                                                   : comparison_->pairs.size() - 1;
    selectPair(static_cast<int>(initialPair));
    std::ranges::for_each(graphs_, &GraphView::resetZoom);
}

void CompareWindow::updateErrorViews() {
    if (!comparison_) return;
    const ErrorKind kind = accumulatedAction_->isChecked() ? ErrorKind::Accumulated : ErrorKind::Local;
    for (int runIndex = 0; runIndex < 2; ++runIndex)
        graphs_[runIndex]->setColorOverlay(makeErrorOverlay(*comparison_, runIndex, kind));
    plot_->setSeries(makeErrorSeries(comparison_, kind));
    plot_->setCurrentPoint(currentPair_ < std::ssize(comparison_->pairs) ? currentPair_ : -1);
}

void CompareWindow::updateStatus() {
    progress_->setVisible(compareJob_.isBusy() || saveQueue_.isBusy());
    stopAction_->setEnabled(compareJob_.isBusy());
    reportAction_->setEnabled(comparison_ != nullptr);
    reproducerAction_->setEnabled(findings_->currentCulprit() != nullptr);
    verdict_->setVisible(comparison_ != nullptr);
    const bool isGenerated = comparison_ && std::ranges::any_of(comparison_->inputs.sources, &InputSource::isGenerated);
    status_->setText(compareJob_.isBusy()  ? tr("Comparing…")
                     : saveQueue_.isBusy() ? tr("Saving…")
                     : isGenerated         ? tr("The inputs were generated.")
                                           : QString());
}

void CompareWindow::showSelection(int runIndex, const Selection& selection) {
    graphs_[runIndex]->setSelection(selection);
    sceneControllers_[runIndex].revealSelection(selection);
}

void CompareWindow::selectPair(int pair) {
    if (!comparison_) return;
    currentPair_ = pair;
    findings_->setCurrentPair(pair);
    plot_->setCurrentPoint(pair);
    viewer_->setPair(comparison_, pair);
    for (int runIndex = 0; runIndex < 2; ++runIndex) {
        const ValueId value = pair < 0 ? noId : comparison_->pairs[pair].values[runIndex];
        showSelection(runIndex, value == noId
                                    ? Selection{}
                                    : Selection{comparison_->runs[runIndex].getModel().values[value].producer, value});
    }
}

/// If the selected value has no pair, selects the first pair downstream.
void CompareWindow::selectInRun(int runIndex, const Selection& selection) {
    if (!comparison_) return;
    const Model& model = comparison_->runs[runIndex].getModel();
    int pair = -1;
    for (ValueId value = selection.value; value != noId && pair < 0;) {
        const auto match = std::ranges::find_if(
            comparison_->pairs, [&](const TensorPair& candidate) { return candidate.values[runIndex] == value; });
        if (match != comparison_->pairs.end()) pair = static_cast<int>(match - comparison_->pairs.begin());
        const std::vector<NodeId>& consumers = model.values[value].consumers;
        const auto consumer = std::ranges::find_if(
            consumers, [&](NodeId id) { return model.nodes[id].graph == mainGraph && model.nodes[id].op != "Shape"; });
        value = consumer == consumers.end() ? noId : Selection::fromNode(model, *consumer).value;
    }
    selectPair(pair);
    showSelection(runIndex, selection);
}

void CompareWindow::promptToSave(const QString& name, const QStringList& extensions,
                                 const std::function<void(const fs::path&)>& write) {
    showSaveDialog(this, comparison_->runs[0].getModel().files.front(), name, extensions,
                   [this, write](const fs::path& path) {
                       saveQueue_.save(path, comparison_->getInputFiles(), [=] { write(path); });
                   });
}

}  // namespace opscope::app
