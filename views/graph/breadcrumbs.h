#pragma once

#include <QToolBar>

#include "views/graph/scene.h"

namespace opscope::views {

/// Shows the path from the main graph to the displayed subgraph, and the focus node. Hidden if there is neither.
class Breadcrumbs : public QToolBar {
    Q_OBJECT

public:
    explicit Breadcrumbs(QWidget* parent = nullptr);

    void setScene(const ScenePtr& scene);

signals:
    void graphRequested(opscope::GraphId graph);
    void focusCleared();

private:
    void addGraph(const QString& text, GraphId graph, bool isCurrent);
};

/// Returns a name such as "then_branch", "block 1" or "lowering".
QString getSubgraphName(const Model& model, GraphId subgraph);

}  // namespace opscope::views
