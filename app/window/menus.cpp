#include "app/window/menus.h"

#include <QActionGroup>
#include <QApplication>
#include <QDockWidget>
#include <QFile>
#include <QMenuBar>
#include <QPointer>
#include <QToolBar>
#include <QToolTip>

#include "app/controllers/settings.h"
#include "app/window/main_window.h"
#include "views/common/text.h"
#include "views/find/find_panel.h"
#include "views/graph/graph_view.h"
#include "views/help/shortcuts_dialog.h"
#include "views/inputs/inputs_panel.h"
#include "views/painting/theme.h"

namespace opscope::app {

using namespace views;

namespace {

bool isAlwaysEnabled() {
    return true;
}

}  // namespace

Menus::Menus(MainWindow& window) : QObject(&window), window_(window), workspace_(window.workspace()) {
    addFileMenu();
    addEditMenu();
    addViewMenu();
    addGoMenu();
    addRunMenu();
    addCompareMenu();
    addCommand(
        window_.menuBar()->addMenu(tr("&Help")), "shortcuts", tr("&Shortcuts"), {tr("F1")},
        [this] { (new ShortcutsDialog(*window_.menuBar(), &window_))->show(); }, isAlwaysEnabled);
    addToolBar();
    for (const char* name : {"breakpoint", "run-to", "show-upstream", "show-downstream", "show-entire-graph",
                             "expand-all", "collapse-all", "overview", "fit"})
        window_.graph().addAction(findAction(name));
}

QAction* Menus::findAction(const char* name) const {
    return window_.menuBar()->findChild<QAction*>(name);
}

void Menus::updateActions() {
    for (const auto& [command, isEnabled] : conditions_) command->setEnabled(isEnabled());
    findAction("run")->setText(workspace_.runController().isPaused() ? tr("&Continue") : tr("&Run"));
}

QAction* Menus::addCommand(QMenu* menu, const char* name, const QString& text, const QList<QKeySequence>& keys,
                           const std::function<void()>& callback, const Condition& isEnabled) {
    QAction* command = menu->addAction(text, this, callback);
    command->setObjectName(name);
    command->setShortcuts(keys);
    if (!keys.empty())
        command->setToolTip(
            QString("%1 (%2)").arg(command->toolTip(), command->shortcut().toString(QKeySequence::NativeText)));
    if (const QString icon = QString(":/icons/%1.svg").arg(name); QFile::exists(icon)) command->setIcon(QIcon(icon));
    conditions_.emplace_back(command, isEnabled ? isEnabled : [this] { return workspace_.document() != nullptr; });
    return command;
}

std::function<void()> Menus::withCommittedEdits(std::function<void()> action) {
    return [this, wrapped = std::move(action)] {
        const bool wasBusy = workspace_.isRunning();
        // Editors commit on focus loss, but shortcuts and tool buttons do not take the focus.
        if (const QPointer<QWidget> editor = window_.focusWidget()) {
            editor->clearFocus();
            if (editor && editor->isVisible()) editor->setFocus();
        }
        QCoreApplication::sendPostedEvents(&workspace_, QEvent::MetaCall);  // cell edits use a queued connection
        if (const QString error = window_.findChild<InputsPanel*>()->editError(); !error.isEmpty()) {
            window_.raiseDock("Inputs");
            emit workspace_.failed(error);
        } else if (wasBusy) {
            wrapped();
        } else {
            workspace_.runController().callWhenIdle(wrapped);
        }
    };
}

QAction* Menus::addToggle(QMenu* menu, const char* name, const QString& text, const QList<QKeySequence>& keys,
                          bool defaultChecked, const std::function<void(bool)>& apply) {
    QAction* command = addCommand(menu, name, text, keys, [] {}, isAlwaysEnabled);
    command->setCheckable(true);
    command->setIconVisibleInMenu(false);
    command->setChecked(openSettings().value(name, defaultChecked).toBool());
    apply(command->isChecked());
    connect(command, &QAction::toggled, this, [name, apply](bool isChecked) {
        openSettings().setValue(name, isChecked);
        apply(isChecked);
    });
    return command;
}

void Menus::addFileMenu() {
    QMenu* menu = window_.menuBar()->addMenu(tr("&File"));
    addCommand(menu, "open", tr("&Open…"), {QKeySequence::Open}, [this] { window_.promptForModel(); }, isAlwaysEnabled);
    QMenu* recentMenu = menu->addMenu(tr("Open &Recent"));
    connect(recentMenu, &QMenu::aboutToShow, this, [this, recentMenu] { fillRecentMenu(recentMenu); });
    addCommand(menu, "reload", tr("Re&load"), {tr("Ctrl+Shift+R")}, [this] { workspace_.reload(); });
    addCommand(menu, "close", tr("&Close"), {tr("Ctrl+W")}, [this] { workspace_.close(); });
    menu->addSeparator();
    addExportCommands(menu);
    menu->addSeparator();
    addCommand(menu, "quit", tr("&Quit"), {tr("Ctrl+Q")}, [this] { window_.close(); }, isAlwaysEnabled);
}

void Menus::addViewMenu() {
    QMenu* menu = window_.menuBar()->addMenu(tr("&View"));
    GraphView* graph = &window_.graph();
    SceneController* sceneController = &workspace_.sceneController();
    addCommand(menu, "zoom-in", tr("Zoom &In"), {tr("Ctrl++"), tr("Ctrl+="), tr("Shift+Up")},
               [graph] { graph->zoomIn(); });
    addCommand(menu, "zoom-out", tr("Zoom &Out"), {tr("Ctrl+-"), tr("Shift+Down")}, [graph] { graph->zoomOut(); });
    addCommand(menu, "fit", tr("&Fit"), {tr("Ctrl+9")}, [graph] { graph->zoomToFit(); });
    addCommand(menu, "actual-size", tr("&Actual Size"), {tr("Ctrl+0"), tr("Shift+Backspace")},
               [graph] { graph->resetZoom(); });
    menu->addSeparator();
    addCommand(menu, "overview", tr("O&verview"), {tr("Ctrl+1")},
               [sceneController] { sceneController->showOverview(); });
    addCommand(menu, "expand-all", tr("Ex&pand All Modules"), {tr("Ctrl+]")},
               [sceneController] { sceneController->expandAllModules(); });
    addCommand(menu, "collapse-all", tr("&Collapse All Modules"), {tr("Ctrl+[")},
               [sceneController] { sceneController->collapseAllModules(); });
    menu->addSeparator();
    const auto addStyleToggle = [&](const char* name, const QString& text, const QString& key,
                                    bool SceneStyle::* field) {
        addToggle(menu, name, text, {key}, SceneStyle{}.*field, [sceneController, field](bool isChecked) {
            SceneStyle style = sceneController->options().style;
            style.*field = isChecked;
            sceneController->setStyle(style);
        });
    };
    addStyleToggle("modules", tr("&Modules"), tr("Ctrl+G"), &SceneStyle::groupsByModule);
    addStyleToggle("fold-constants", tr("Fo&ld Constants"), tr("Ctrl+L"), &SceneStyle::hidesConstants);
    connect(sceneController, &SceneController::sceneChanged, this, [=, this] {
        workspace_.runController().setSkipsStaticNodes(sceneController->options().style.hidesConstants);
    });
    addStyleToggle("weights", tr("&Weights"), tr("Ctrl+I"), &SceneStyle::showsWeights);
    addStyleToggle("attributes", tr("Attri&butes"), tr("Ctrl+D"), &SceneStyle::showsAttributes);
    addStyleToggle("names", tr("&Names"), tr("Ctrl+U"), &SceneStyle::showsNames);
    addStyleToggle("horizontal", tr("&Horizontal"), tr("Ctrl+K"), &SceneStyle::isHorizontal);
    addToggle(menu, "minimap", tr("Minimap"), {}, true,
              [graph](bool isChecked) { graph->setMinimapVisible(isChecked); });
    addToggle(menu, "wheel-zooms", tr("&Zoom with Mouse Wheel"), {tr("Ctrl+M")}, false,
              [graph](bool isChecked) { graph->setWheelZooms(isChecked); });
    addColorModes(menu->addMenu(tr("Colo&r By")));
    addThemes(menu->addMenu(tr("&Theme")));
    QMenu* panels = menu->addMenu(tr("Pan&els"));
    for (QDockWidget* dock : window_.findChildren<QDockWidget*>()) {
        panels->addAction(dock->toggleViewAction());
        conditions_.emplace_back(dock->toggleViewAction(), [this] { return workspace_.document() != nullptr; });
    }
}

void Menus::addThemes(QMenu* menu) {
    static const QPalette systemPalette = QApplication::palette();
    auto* group = new QActionGroup(this);
    const auto addTheme = [&](const char* name, const QString& text, const QPalette& palette) {
        group->addAction(addToggle(menu, name, text, {}, group->actions().empty(), [palette](bool isChecked) {
            if (!isChecked) return;
            QApplication::setPalette(palette);
            QToolTip::setPalette(palette);
        }));
    };
    addTheme("theme-system", tr("&System"), systemPalette);
    addTheme("theme-light", tr("&Light"), Theme::getLight().toPalette());
    addTheme("theme-dark", tr("&Dark"), Theme::getDark().toPalette());
}

void Menus::addGoMenu() {
    QMenu* menu = window_.menuBar()->addMenu(tr("&Go"));
    SceneController* sceneController = &workspace_.sceneController();
    addCommand(menu, "find", tr("&Find"), {QKeySequence::Find},
               [this] { window_.showSearch(window_.findPanel().query()); });
    addCommand(menu, "find-next", tr("Find &Next"), {tr("F3")}, [this] { window_.findPanel().selectNextHit(1); });
    addCommand(menu, "find-previous", tr("Find &Previous"), {tr("Shift+F3")},
               [this] { window_.findPanel().selectNextHit(-1); });
    menu->addSeparator();
    addCommand(
        menu, "back", tr("&Back"), {tr("Alt+Left")}, [this] { workspace_.navigate(true); },
        [this] { return workspace_.canNavigate(true); });
    addCommand(
        menu, "forward", tr("F&orward"), {tr("Alt+Right")}, [this] { workspace_.navigate(false); },
        [this] { return workspace_.canNavigate(false); });
    addCommand(
        menu, "outer", tr("O&uter Graph"), {tr("Backspace"), tr("Alt+Up")}, [this] { workspace_.leaveGraph(); },
        [sceneController] { return sceneController->options().graph != mainGraph; });
    addCommand(menu, "properties", tr("&Model Properties"), {tr("Ctrl+Return")}, [this] {
        workspace_.select({});
        window_.raiseDock("Details");
    });
    menu->addSeparator();
    const auto hasNode = [this] { return workspace_.selection().node != noId; };
    addCommand(
        menu, "show-upstream", tr("Show Up&stream Only"), {tr("Ctrl+Up")},
        [=, this] { sceneController->setFocusNode(workspace_.selection().node, true); }, hasNode);
    addCommand(
        menu, "show-downstream", tr("Show &Downstream Only"), {tr("Ctrl+Down")},
        [=, this] { sceneController->setFocusNode(workspace_.selection().node, false); }, hasNode);
    addCommand(
        menu, "show-entire-graph", tr("Show &Entire Graph"), {tr("Ctrl+E")},
        [sceneController] { sceneController->setFocusNode(noId, false); },
        [sceneController] { return sceneController->options().focusNode != noId; });
}

void Menus::addToolBar() {
    QToolBar* toolBar = window_.addToolBar(tr("Tools"));
    toolBar->setObjectName("tools");
    toolBar->setMovable(false);
    toolBar->toggleViewAction()->setVisible(false);
    toolBar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    toolBar->setIconSize({18, 18});
    for (const std::vector<const char*>& group :
         {std::vector{"open"},
          {"run", "pause", "stop", "step-back", "step-over", "step-into", "step-out"},
          {"back", "forward", "find"},
          {"zoom-in", "zoom-out", "fit"},
          {"overview", "modules", "fold-constants", "horizontal"}}) {
        if (!toolBar->actions().empty()) toolBar->addSeparator();
        for (const char* name : group) toolBar->addAction(findAction(name));
    }
    // The toolbar shows only the icons of these actions.
    for (const char* name :
         {"pause", "stop", "step-back", "step-over", "step-into", "step-out", "back", "forward", "zoom-in", "zoom-out"})
        findAction(name)->setPriority(QAction::LowPriority);
}

void Menus::fillRecentMenu(QMenu* menu) {
    menu->clear();
    const QStringList paths = getRecentFiles();
    for (const QString& path : paths)
        menu->addAction(escapeMnemonics(path), this, [this, path] { window_.openFile(path); });
    menu->addSeparator();
    menu->addAction(tr("Clear Recent Files"), this, [this] { window_.clearRecentFileList(); })
        ->setEnabled(!paths.empty());
}

}  // namespace opscope::app
