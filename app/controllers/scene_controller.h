#pragma once

#include "views/common/job_tracker.h"
#include "views/graph/highlights.h"

namespace opscope::app {

/// Owns the scene: the displayed graph and its expanded modules. Each change rebuilds the scene in the background.
class SceneController : public QObject {
    Q_OBJECT

public:
    explicit SceneController(QObject* parent = nullptr);

    /// Null if no model is open.
    const views::ScenePtr& scene() const { return scene_; }
    /// Includes changes whose layout is still pending.
    const views::SceneOptions& options() const { return options_; }
    bool isBusy() const { return layoutJob_.isBusy(); }

    void setScene(views::ScenePtr scene, bool keepsPosition);
    void setStyle(const views::SceneStyle& style);
    /// Shows a run's `costs`. A paused run refines them at each step, so if `isPaused`, only a change in FLOPs triggers
    /// a new layout.
    void setCosts(const std::vector<Cost>& costs, bool isPaused);

    void toggleModule(const std::string& path);
    void expandAllModules();
    void collapseAllModules();
    void showOverview();
    void enterGraph(GraphId graph);
    /// Shows only the nodes upstream or downstream of `node`; `noId` shows the entire graph.
    void setFocusNode(NodeId node, bool isUpstream);
    /// If the selected node is not visible, switches to its graph and expands its modules.
    void revealSelection(const views::Selection& selection);

signals:
    void sceneChanged(const opscope::views::ScenePtr& scene, bool keepsPosition);
    void failed(const QString& message);

private:
    void rebuildScene(bool keepsPosition);
    void setGraph(GraphId graph);

    views::ScenePtr scene_;
    views::SceneOptions options_;
    /// The expanded modules of each previously visited graph.
    std::map<GraphId, std::optional<std::set<std::string>>> expandedModulesByGraph_;
    views::JobTracker layoutJob_;
};

}  // namespace opscope::app
