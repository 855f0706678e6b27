#include "views/graph/breadcrumbs.h"

#include <QLabel>

#include "core/graph/graph_queries.h"
#include "views/common/text.h"

namespace opscope::views {

QString getSubgraphName(const Model& model, GraphId subgraph) {
    const Node& owner = model.nodes[model.graphs[subgraph].owner];
    if (owner.function == subgraph)
        return model.graphs[subgraph].isInternal ? QObject::tr("lowering") : QObject::tr("function");
    for (const Attribute& attribute : owner.attributes)
        if (const auto* reference = std::get_if<Subgraph>(&attribute.value); reference && reference->graph == subgraph)
            return toDisplayText(attribute.name);
    return {};
}

Breadcrumbs::Breadcrumbs(QWidget* parent) : QToolBar(parent) {
    setObjectName("breadcrumbs");
    hide();
}

void Breadcrumbs::addGraph(const QString& text, GraphId graph, bool isCurrent) {
    QAction* action = addAction(escapeMnemonics(text));
    action->setToolTip(makePlainToolTip(text));
    action->setCheckable(isCurrent);
    action->setChecked(isCurrent);
    // Queued, because navigating deletes the action that emitted the signal.
    connect(action, &QAction::triggered, this, [this, graph] { emit graphRequested(graph); }, Qt::QueuedConnection);
}

void Breadcrumbs::setScene(const ScenePtr& scene) {
    qDeleteAll(actions());
    setVisible(scene && (scene->getOptions().graph != mainGraph || scene->getOptions().focusNode != noId));
    if (isHidden()) return;
    const Model& model = scene->getDocument().getModel();
    const GraphId current = scene->getOptions().graph;
    std::vector<GraphId> path;
    for (GraphId graph = current; graph != mainGraph;
         graph = model.nodes[model.getVisibleNode(model.graphs[graph].owner)].graph)
        path.insert(path.begin(), graph);
    addGraph(tr("Model"), mainGraph, path.empty());
    for (const GraphId graph : path) {
        const NodeId owner = model.getVisibleNode(model.graphs[graph].owner);
        addWidget(new QLabel(QString(u'›'), this));
        const QString nodeLabel = TextMetrics::fromSystemFonts().elideMiddle(
            toDisplayText(model.formatNodeLabel(owner)), TextStyle::Title, 200);
        addGraph(nodeLabel + ' ' + getSubgraphName(model, graph), graph, graph == current);
        for (const GraphId sibling : getVisibleSubgraphs(model, owner))
            if (graph == current && sibling != graph) addGraph(getSubgraphName(model, sibling), sibling, false);
    }
    if (scene->getOptions().focusNode == noId) return;
    addSeparator();
    const QString nodeLabel = TextMetrics::fromSystemFonts().elideMiddle(
        toDisplayText(model.formatNodeLabel(scene->getOptions().focusNode)), TextStyle::Title, 300);
    QAction* clearAction = addAction(escapeMnemonics(
        (scene->getOptions().focusesUpstream ? tr("Upstream of %1  ×") : tr("Downstream of %1  ×")).arg(nodeLabel)));
    clearAction->setToolTip(tr("Show the entire graph"));
    connect(clearAction, &QAction::triggered, this, &Breadcrumbs::focusCleared, Qt::QueuedConnection);
}

}  // namespace opscope::views
