#pragma once

#include "app/controllers/configuration_store.h"
#include "app/controllers/file_watcher.h"
#include "app/controllers/navigation_history.h"
#include "app/controllers/save_queue.h"
#include "app/controllers/scene_controller.h"
#include "app/controllers/search_controller.h"
#include "app/controllers/value_controller.h"

namespace opscope::app {

/// Owns the open model, the selection and the controllers. Panels update in response to its signals.
class Workspace : public QObject {
    Q_OBJECT

public:
    explicit Workspace(QObject* parent = nullptr);

    const DocumentPtr& document() const { return document_; }
    const views::RunResultPtr& lastRun() const { return runController_.lastRun(); }
    const views::Selection& selection() const { return selection_; }
    SceneController& sceneController() { return sceneController_; }
    SearchController& searchController() { return searchController_; }
    ConfigurationStore& configurationStore() { return configurationStore_; }
    RunController& runController() { return runController_; }
    ValueController& valueController() { return valueController_; }
    bool isLoading() const { return openJob_.isBusy(); }
    bool isRunning() const { return runController_.isBusy(); }
    bool isSaving() const { return saveQueue_.isBusy(); }

    /// The current model stays open until the new one has loaded, and also if loading fails.
    void open(const std::filesystem::path& path, bool runsImmediately = false, bool allowsNewerOpset = false);
    /// Preserves the expanded modules, scroll position and selection where their names still exist.
    void reload();
    /// Reloads the model with `Model::allowsNewerOpset` set.
    void allowNewerOpset() { reopen(true); }
    void close();
    void runToSelection();
    /// `path` is a setup file, an npz file or a Polygraphy JSON file.
    void loadInputs(const std::filesystem::path& path);
    /// Assigns the file `path` to the selected input, or else to the first compatible input.
    void useAsInput(const std::filesystem::path& path);
    void addOverride(const TensorOverride& tensorOverride);
    void showIteration(const IterationPath& iteration) {
        valueController_.inspect(document_, selection_.value, iteration);
    }
    /// Cancels loading a model, and stops the run, keeping the values computed so far.
    void stop();
    /// Calls `write` in the background. Fails if `path` is a file of the model or of its run configuration.
    void save(const std::filesystem::path& path, std::function<void()> write);

    /// Sets the selection and reveals the selected node.
    void select(const views::Selection& selection);
    /// Expands or collapses a module, or enters a node's subgraph.
    void activate(const views::Selection& selection);
    void enterGraph(GraphId graph);
    void leaveGraph();
    bool canNavigate(bool isBackward) const { return history_.canNavigate(isBackward); }
    void navigate(bool isBackward);

signals:
    /// `document` is null after the model is closed. The run and the selection are also cleared.
    void modelChanged(const opscope::DocumentPtr& document);
    void runChanged(const opscope::views::RunResultPtr& run);
    void selectionChanged(const opscope::views::Selection& selection);
    void breakpointsChanged(const std::vector<opscope::NodeId>& nodes);
    void busyChanged();
    void changedOnDisk();
    void saved(const QString& path);
    void failed(const QString& message);

private:
    void reopen(bool allowsNewerOpset);
    void setScene(const views::ScenePtr& scene, bool keepsPosition);
    void onRunChanged(const views::RunResultPtr& run, bool hasMoved);
    void onConfigurationChanged(const RunConfiguration& configuration);
    void setSelection(const views::Selection& selection);
    void inspectSelection() { valueController_.inspect(document_, selection_.value); }
    NavigationHistory::Location currentLocation() const { return {sceneController_.options().graph, selection_}; }

    DocumentPtr document_;
    views::Selection selection_;
    NavigationHistory history_;
    SceneController sceneController_;
    SearchController searchController_;
    FileWatcher watcher_;
    views::JobTracker openJob_;
    ConfigurationStore configurationStore_;
    RunController runController_;
    ValueController valueController_{runController_};
    SaveQueue saveQueue_;
};

}  // namespace opscope::app
