#include "views/help/shortcuts_dialog.h"

#include <QDialogButtonBox>
#include <QMenuBar>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace opscope::views {
namespace {

void addCommands(QTreeWidgetItem* section, const QMenu& menu) {
    for (const QAction* action : menu.actions()) {
        if (action->menu()) addCommands(section, *action->menu());
        QStringList keys;
        for (const QKeySequence& key : action->shortcuts()) keys << key.toString(QKeySequence::NativeText);
        if (!keys.empty()) new QTreeWidgetItem(section, {action->iconText(), keys.join("  or  ")});
    }
}

}  // namespace

ShortcutsDialog::ShortcutsDialog(const QMenuBar& menuBar, QWidget* parent) : QDialog(parent) {
    setWindowTitle(tr("Shortcuts"));
    setAttribute(Qt::WA_DeleteOnClose);
    auto* tree = new QTreeWidget(this);
    tree->setColumnCount(2);
    tree->setHeaderHidden(true);
    auto* graphSection = new QTreeWidgetItem(tree, {tr("In the graph")});
    for (const QStringList& row : {QStringList{tr("Select a producer or consumer"), tr("Arrow keys along the flow")},
                                   {tr("Select the adjacent node"), tr("Arrow keys across the flow")},
                                   {tr("Select the first or last node"), tr("Home, End")},
                                   {tr("Toggle a module; enter a subgraph"), tr("Enter  or  double-click")},
                                   {tr("Jump to an edge's far end"), tr("Double-click the edge")},
                                   {tr("Clear the selection"), tr("Esc")},
                                   {tr("Pan"), tr("Drag, mouse wheel, Page Up, Page Down")},
                                   {tr("Zoom"), tr("Ctrl+wheel  or  pinch")}})
        new QTreeWidgetItem(graphSection, row);
    for (const QAction* menu : menuBar.actions())
        addCommands(new QTreeWidgetItem(tree, {menu->iconText()}), *menu->menu());
    tree->expandAll();
    tree->resizeColumnToContents(0);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close, this);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(tree);
    layout->addWidget(buttons);
    resize(620, 720);
}

}  // namespace opscope::views
