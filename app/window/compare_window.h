#pragma once

#include <QMainWindow>

#include "app/controllers/save_queue.h"
#include "app/controllers/scene_controller.h"
#include "views/compare/error_highlights.h"

class QLabel;
class QProgressBar;

namespace opscope::views {
class Banner;
class FindingsPanel;
class GraphView;
class PairViewer;
class Plot;
}  // namespace opscope::views

namespace opscope::app {

/// Shows two graphs side by side with the comparison results. All views track the selected tensor pair.
class CompareWindow : public QMainWindow {
    Q_OBJECT

public:
    /// Both functions run in the background for each comparison, so they may read files.
    CompareWindow(std::function<Session()> openSession, std::function<CompareRequest()> makeRequest,
                  QWidget* parent = nullptr);

    /// Null until the first comparison has finished.
    const std::shared_ptr<const Comparison>& comparison() const { return comparison_; }
    bool isBusy() const {
        return compareJob_.isBusy() || saveQueue_.isBusy() || sceneControllers_[0].isBusy() ||
               sceneControllers_[1].isBusy();
    }
    views::GraphView& graph(int runIndex) { return *graphs_[runIndex]; }

private:
    QWidget* makeGraphViews();
    void addCommands();
    void startComparison();
    void setComparison(std::shared_ptr<const Comparison> comparison, const PerRun<views::ScenePtr>& scenes);
    void updateErrorViews();
    void updateStatus();
    void selectPair(int pair);
    void selectInRun(int runIndex, const views::Selection& selection);
    void showSelection(int runIndex, const views::Selection& selection);
    void promptToSave(const QString& name, const QStringList& extensions,
                      const std::function<void(const std::filesystem::path&)>& write);

    std::function<Session()> openSession_;
    std::function<CompareRequest()> makeRequest_;
    std::shared_ptr<const Comparison> comparison_;
    int currentPair_ = -1;
    views::Banner* banner_;
    QLabel* verdict_;
    PerRun<QLabel*> titles_{};
    PerRun<views::GraphView*> graphs_{};
    views::FindingsPanel* findings_;
    views::Plot* plot_;
    views::PairViewer* viewer_;
    QLabel* status_;
    QProgressBar* progress_;
    QAction* accumulatedAction_ = nullptr;
    QAction* skipPaddingAction_ = nullptr;
    QAction* reportAction_ = nullptr;
    QAction* reproducerAction_ = nullptr;
    QAction* stopAction_ = nullptr;
    PerRun<SceneController> sceneControllers_;
    SaveQueue saveQueue_;
    views::JobTracker compareJob_;
};

}  // namespace opscope::app
