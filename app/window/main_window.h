#pragma once

#include <QMainWindow>

#include "app/controllers/workspace.h"
#include "core/compare/comparison.h"

class QLabel;
class QProgressBar;
class QStackedWidget;

namespace opscope::views {
class Banner;
class FindPanel;
class GraphView;
class StartPage;
}  // namespace opscope::views

namespace opscope::app {

class Menus;

/// Connects the panels to the workspace.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow();
    ~MainWindow() override;

    Workspace& workspace() { return workspace_; }
    views::GraphView& graph() { return *graph_; }
    views::FindPanel& findPanel() { return *findPanel_; }

    void promptForModel();
    void openFile(const QString& path);
    void clearRecentFileList();
    /// Prompts for a file with `extension` and saves the graph image to it.
    void exportImage(const QString& extension);
    /// Returns the open model's file name without its directory and extension.
    QString modelName() const;
    /// If the user selects a path, `makeWriter` receives it and returns the function that writes the file.
    void promptToSave(const QString& name, const QString& extension,
                      const std::function<std::function<void()>(const std::filesystem::path&)>& makeWriter);
    void promptToOpen(const QString& filter, const std::function<void(const std::filesystem::path&)>& onSelected);
    /// Opens a comparison of the model with its current inputs and tensor overrides. `configureRequest` runs later, on
    /// a worker thread.
    void openComparison(const std::function<void(CompareRequest&)>& configureRequest);
    void showSearch(const QString& query);
    void raiseDock(const char* name);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    void addCentralWidget();
    void addPanels();
    void addInputsPanel();
    void addTimesPanel();
    void addDebugPanel();
    void addValuesPanel();
    /// Applies the default dock layout.
    void arrangeDocks();
    QDockWidget* addDock(const char* name, QWidget* panel, Qt::DockWidgetArea area);

    void showModel(const DocumentPtr& document);
    void updateStatus();
    void showRun(const views::RunResultPtr& run);
    QString statusText();

    Workspace workspace_;
    Menus* menus_ = nullptr;
    views::Banner* banner_ = nullptr;
    QStackedWidget* pages_ = nullptr;
    views::StartPage* startPage_ = nullptr;
    QWidget* graphPage_ = nullptr;
    views::GraphView* graph_ = nullptr;
    views::FindPanel* findPanel_ = nullptr;
    QDockWidget* diagnosticsDock_ = nullptr;
    /// The dock layout when the docks were last visible. The start page has no docks.
    QByteArray dockState_;
    QLabel* status_ = nullptr;
    QProgressBar* progress_ = nullptr;
};

}  // namespace opscope::app
