#pragma once

#include <QWidget>

#include "views/graph/scene.h"

class QLabel;
class QTreeWidget;
class QTreeWidgetItem;

namespace opscope::views {

/// Shows the details of the selected node, module or tensor, or of the model if nothing is selected. Clicking an input
/// or output selects its value; links navigate to a node or subgraph.
class NodePanel : public QWidget {
    Q_OBJECT

public:
    explicit NodePanel(QWidget* parent = nullptr);

    void setScene(ScenePtr scene);
    void setRun(RunResultPtr run);
    void setSelection(const Selection& selection);

signals:
    void selectionRequested(const opscope::views::Selection& selection);
    void graphRequested(opscope::GraphId graph);
    void searchRequested(const QString& query);

protected:
    void changeEvent(QEvent* event) override;

private:
    const Document& document() const { return scene_->getDocument(); }
    void followLink(const QTreeWidgetItem* item);
    void rebuild();
    void showModel();
    void showModule(const Module& module);
    void showNode(NodeId id);
    void showTensor(ValueId id);
    QTreeWidgetItem* addSection(const QString& title);
    void addCost(const Cost& cost);
    void addOperatorCounts(const std::vector<std::pair<std::string, Index>>& counts);
    void addValue(QTreeWidgetItem* section, const QString& role, ValueId id);
    void addLink(QTreeWidgetItem* section, const QStringList& cells, const QVariant& target);
    void addNeighbors(const QString& title, std::vector<NodeId> nodes, const QColor& tint);
    void highlightValue();

    ScenePtr scene_;
    RunResultPtr run_;
    Selection selection_;
    /// True while this panel selects a value, which must not rebuild the tree.
    bool isSelectingValue_ = false;
    QLabel* title_;
    QLabel* subtitle_;
    QLabel* diagnosticsLabel_;
    QTreeWidget* tree_;
};

}  // namespace opscope::views
