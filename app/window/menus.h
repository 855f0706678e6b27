#pragma once

#include <QObject>
#include <functional>

class QAction;
class QKeySequence;
class QMenu;

namespace opscope::app {

class MainWindow;
class Workspace;

/// Owns the main window's actions, menus and toolbar.
class Menus : public QObject {
    Q_OBJECT

public:
    explicit Menus(MainWindow& window);

    /// Enables or disables each action according to its condition.
    void updateActions();
    QAction* findAction(const char* name) const;

private:
    using Condition = std::function<bool()>;

    void addFileMenu();
    void addViewMenu();
    void addGoMenu();
    void addEditMenu();
    void addRunMenu();
    void addCompareMenu();
    void addExportCommands(QMenu* menu);
    void showExportDialog();
    void addTimeCommands(QMenu* menu, const Condition& isIdle);
    void addBudgetCommand(QMenu* menu);
    void addColorModes(QMenu* menu);
    void addThemes(QMenu* menu);
    void addToolBar();
    void fillRecentMenu(QMenu* menu);

    /// If `isEnabled` is empty, the action is enabled whenever a model is open. `name` also selects the icon.
    QAction* addCommand(QMenu* menu, const char* name, const QString& text, const QList<QKeySequence>& keys,
                        const std::function<void()>& callback, const Condition& isEnabled = {});
    /// Wraps an `action` that reads the run configuration, so that pending text edits are committed first.
    std::function<void()> withCommittedEdits(std::function<void()> action);
    /// Adds a checkable action whose state is stored under the settings key `name`.
    QAction* addToggle(QMenu* menu, const char* name, const QString& text, const QList<QKeySequence>& keys,
                       bool defaultChecked, const std::function<void(bool)>& apply);

    MainWindow& window_;
    Workspace& workspace_;
    std::vector<std::pair<QAction*, Condition>> conditions_;
};

}  // namespace opscope::app
