#include "views/node/node_panel.h"

#include <QEvent>
#include <QHeaderView>
#include <QLabel>
#include <QScopedValueRollback>
#include <QTreeWidget>
#include <QVBoxLayout>

#include "core/graph/graph_queries.h"
#include "core/onnx/schemas.h"
#include "core/support/formatting.h"
#include "views/common/text.h"
#include "views/graph/breadcrumbs.h"
#include "views/painting/theme.h"

namespace opscope::views {
namespace {

enum ColumnIndex : std::uint8_t { Key, Detail, Name, ColumnCount };
constexpr int valueRole = Qt::UserRole;
/// The link target: a Selection, a GraphId or a search query.
constexpr int linkRole = Qt::UserRole + 1;
constexpr int maxAutoColumnWidth = 220;
constexpr std::size_t maxSectionRows = 200;

QTreeWidgetItem* addRow(QTreeWidgetItem* section, const QStringList& cells) {
    auto* row = new QTreeWidgetItem(section, cells);
    for (int column = 0; column < cells.size(); ++column) row->setToolTip(column, makePlainToolTip(cells[column]));
    row->setFlags(Qt::ItemIsEnabled);
    return row;
}

}  // namespace

NodePanel::NodePanel(QWidget* parent)
    : QWidget(parent),
      title_(makePlainLabel(this, "nodeTitle")),
      subtitle_(makePlainLabel(this, "nodeSubtitle")),
      diagnosticsLabel_(makePlainLabel(this, "nodeDiagnostics")),
      tree_(new QTreeWidget(this)) {
    QFont headingFont = font();
    headingFont.setBold(true);
    headingFont.setPointSizeF(headingFont.pointSizeF() * 1.25);
    title_->setFont(headingFont);
    diagnosticsLabel_->setWordWrap(true);
    diagnosticsLabel_->setStyleSheet("color: #d92c2c");

    tree_->setObjectName("nodeDetails");
    tree_->setColumnCount(ColumnCount);
    tree_->setHeaderHidden(true);
    tree_->setUniformRowHeights(true);
    tree_->setTextElideMode(Qt::ElideMiddle);
    tree_->setIndentation(14);
    connect(tree_, &QTreeWidget::currentItemChanged, this, [this](QTreeWidgetItem* item) {
        if (!item || !item->data(Key, valueRole).isValid()) return;
        const QScopedValueRollback guard(isSelectingValue_, true);
        emit selectionRequested({selection_.node, item->data(Key, valueRole).toInt(), selection_.module});
    });
    connect(tree_, &QTreeWidget::itemClicked, this, &NodePanel::followLink);
    connect(tree_, &QTreeWidget::itemActivated, this, &NodePanel::followLink);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 4, 6, 4);
    layout->setSpacing(3);
    for (QWidget* widget : std::initializer_list<QWidget*>{title_, subtitle_, diagnosticsLabel_, tree_})
        layout->addWidget(widget);
}

void NodePanel::followLink(const QTreeWidgetItem* item) {
    // Queued, because following a link deletes the clicked row.
    QMetaObject::invokeMethod(
        this,
        [this, scene = scene_, target = item->data(Key, linkRole)] {
            if (scene != scene_) return;
            if (target.metaType() == QMetaType::fromType<Selection>())
                emit selectionRequested(target.value<Selection>());
            if (target.metaType() == QMetaType::fromType<GraphId>()) emit graphRequested(target.toInt());
            if (target.metaType() == QMetaType::fromType<QString>()) emit searchRequested(target.toString());
        },
        Qt::QueuedConnection);
}

void NodePanel::setScene(ScenePtr scene) {
    const ScenePtr previous = std::exchange(scene_, std::move(scene));
    if (previous && scene_ && &previous->getDocument() == &document()) {
        if (!selection_.module.empty() && previous->getOptions().costs != scene_->getOptions().costs) rebuild();
        return;
    }
    run_.reset();
    selection_ = {};
    rebuild();
}

void NodePanel::setRun(RunResultPtr run) {
    run_ = std::move(run);
    rebuild();
}

void NodePanel::setSelection(const Selection& selection) {
    const Selection previous = std::exchange(selection_, selection);
    if (isSelectingValue_ || (selection.node != noId && previous.node == selection.node))
        highlightValue();
    else
        rebuild();
}

void NodePanel::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) rebuild();
}

void NodePanel::rebuild() {
    const QSignalBlocker blocker(tree_);
    tree_->clear();
    diagnosticsLabel_->hide();
    if (!scene_) return;
    if (const int module = scene_->getModuleTree().findModule(selection_.module); module > 0)
        showModule(scene_->getModuleTree().getModules()[module]);
    else if (selection_.node != noId)
        showNode(selection_.node);
    else if (selection_.value != noId)
        showTensor(selection_.value);
    else
        showModel();

    for (int index = tree_->topLevelItemCount() - 1; index >= 0; --index)
        if (tree_->topLevelItem(index)->childCount() == 0) delete tree_->takeTopLevelItem(index);
    tree_->expandAll();
    for (const int column : {Key, Detail}) {
        tree_->resizeColumnToContents(column);
        tree_->setColumnWidth(column, std::min(tree_->columnWidth(column) + 10, maxAutoColumnWidth));
    }
    highlightValue();
}

void NodePanel::showModel() {
    const Model& model = document().getModel();
    title_->setText(tr("Model"));
    subtitle_->setText(toDisplayText(model.files.empty() ? "" : model.files.front().string()));
    const auto addTextRows = [](QTreeWidgetItem* section, const auto& entries) {
        for (const auto& [name, text] : entries) addRow(section, {toDisplayText(name), toDisplayText(text)});
    };
    Summary summary = document().getAnalysis().summary;
    if (run_ && !run_->sources.empty()) {
        summary.cost = computeTotalCost(model, run_->costs);
        for (const InputSource& source : run_->sources)
            summary.inputTypes[source.input] = run_->trace.getValueType(source.input);
    }
    addTextRows(addSection(tr("Summary")), formatSummaryFields(model, summary));
    QTreeWidgetItem* inputs = addSection(tr("Inputs"));
    for (const ValueId input : model.getRequiredInputs())
        addValue(inputs, toDisplayText(model.values[input].name), input);
    QTreeWidgetItem* outputs = addSection(tr("Outputs"));
    for (const ValueId output : model.getMainGraph().outputs)
        addValue(outputs, toDisplayText(model.values[output].name), output);
    addTextRows(addSection(tr("Metadata")), model.metadata);
    addOperatorCounts(document().getAnalysis().summary.operatorCounts);
}

void NodePanel::showModule(const Module& module) {
    title_->setText(toDisplayText(module.name));
    subtitle_->setText(tr("Module %1  ·  %L2 nodes").arg(toDisplayText(module.path)).arg(module.nodeCount));
    addCost(module.cost);
    const std::vector<Module>& modules = scene_->getModuleTree().getModules();
    QTreeWidgetItem* repeats = addSection(tr("Same structure"));
    for (const Module& sibling : modules)
        if (sibling.parent == module.parent && sibling.structureId == module.structureId && &sibling != &module &&
            repeats->childCount() < int{maxSectionRows})
            addLink(repeats, {toDisplayText(sibling.name)}, QVariant::fromValue(Selection{.module = sibling.path}));
    std::map<std::string, Index> counts;
    for (std::vector pending{&module}; !pending.empty();) {
        const Module* current = pending.back();
        pending.pop_back();
        for (const ModuleMember& member : current->members) {
            if (member.module < 0)
                ++counts[getQualifiedOp(document().getModel().nodes[member.node])];
            else
                pending.push_back(&modules[member.module]);
        }
    }
    std::vector<std::pair<std::string, Index>> sorted(counts.begin(), counts.end());
    std::ranges::stable_sort(sorted, std::greater{}, &std::pair<std::string, Index>::second);
    addOperatorCounts(sorted);
}

void NodePanel::showTensor(ValueId id) {
    const Value& value = document().getModel().values[id];
    title_->setText(value.weight ? tr("Weight") : tr("Tensor"));
    subtitle_->setText(toDisplayText(value.name));
    addValue(addSection(tr("Value")), toDisplayText(value.name), id);
    addNeighbors(tr("Producer"), {value.producer}, Theme::fromPalette(palette()).producer);
    addNeighbors(tr("Consumers"), value.consumers, Theme::fromPalette(palette()).consumer);
}

void NodePanel::addCost(const Cost& cost) {
    QTreeWidgetItem* section = addSection(tr("Cost"));
    if (cost.parameterCount > 0)
        addRow(section, {tr("Parameters"), toDisplayText(formatGroupedDigits(cost.parameterCount)),
                         toDisplayText(formatWithUnit(static_cast<double>(cost.parameterBytes), "B"))});
    if (cost.flops > 0) addRow(section, {tr("FLOPs"), toDisplayText(formatWithMetricPrefix(cost.flops))});
    if (cost.outputBytes > 0)
        addRow(section, {tr("Output memory"), toDisplayText(formatWithUnit(cost.outputBytes, "B"))});
}

void NodePanel::addOperatorCounts(const std::vector<std::pair<std::string, Index>>& counts) {
    QTreeWidgetItem* section = addSection(tr("Operators"));
    for (const auto& [op, count] : counts)
        addLink(section, {toDisplayText(op), toDisplayText(formatGroupedDigits(count))},
                "op:" + toDisplayText(op.substr(op.rfind('.') + 1)) + '$');
}

void NodePanel::addLink(QTreeWidgetItem* section, const QStringList& cells, const QVariant& target) {
    QTreeWidgetItem* row = addRow(section, cells);
    row->setData(Key, linkRole, target);
    row->setForeground(Key, Theme::fromPalette(palette()).selection);
}

void NodePanel::addNeighbors(const QString& title, std::vector<NodeId> nodes, const QColor& tint) {
    const Model& model = document().getModel();
    std::erase(nodes, noId);
    const bool isInLowering = model.graphs[scene_->getOptions().graph].isInternal;
    for (NodeId& node : nodes) node = isInLowering ? node : model.getVisibleNode(node);
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    QTreeWidgetItem* section = addSection(
        nodes.size() > maxSectionRows ? tr("%1 (the first %2 of %L3)").arg(title).arg(maxSectionRows).arg(nodes.size())
                                      : title);
    section->setForeground(Key, tint);
    for (const NodeId node : std::span(nodes).first(std::min(nodes.size(), maxSectionRows)))
        addLink(section, {toDisplayText(model.nodes[node].op), toDisplayText(model.getNodeName(node))},
                QVariant::fromValue(Selection::fromNode(model, node)));
}

void NodePanel::showNode(NodeId id) {
    const Model& model = document().getModel();
    const Node& node = model.nodes[id];
    title_->setText(toDisplayText(getQualifiedOp(node)));
    QString subtitle = toDisplayText(model.getNodeName(id));
    if (run_ && run_->profile.times[id].executionCount > 0)
        subtitle += u"  ·  " + formatDuration(run_->profile.times[id].milliseconds);
    subtitle_->setText(subtitle);

    QStringList diagnostics;
    for (const Diagnostic& diagnostic : document().getPlan()->getDiagnostics())
        if (diagnostic.node == id) diagnostics << toDisplayText(diagnostic.message);
    if (diagnostics.empty() && run_ && run_->trace.failure && run_->trace.failure->node == id)
        diagnostics << toDisplayText(run_->trace.failure->message);
    diagnosticsLabel_->setText(diagnostics.join('\n'));
    diagnosticsLabel_->setVisible(!diagnostics.empty());

    QTreeWidgetItem* attributes = addSection(tr("Attributes"));
    for (const Attribute& attribute : node.attributes)
        addRow(attributes, {toDisplayText(attribute.name), toDisplayText(formatAttribute(attribute.value))});
    QTreeWidgetItem* inputs = addSection(tr("Inputs"));
    for (std::size_t index = 0; index < node.inputs.size(); ++index)
        addValue(inputs, toDisplayText(getInputRole(node, index)), node.inputs[index]);
    QTreeWidgetItem* outputs = addSection(tr("Outputs"));
    for (std::size_t index = 0; index < node.outputs.size(); ++index)
        addValue(outputs, toDisplayText(getOutputRole(node, index)), node.outputs[index]);

    std::vector<GraphId> subgraphs = getVisibleSubgraphs(model, id);
    if (node.domain == paddleDomain && node.function != noId && subgraphs.empty()) subgraphs.push_back(node.function);
    QTreeWidgetItem* subgraphSection = addSection(tr("Subgraphs"));
    for (const GraphId subgraph : subgraphs)
        addLink(subgraphSection,
                {getSubgraphName(model, subgraph), tr("%L1 nodes").arg(model.graphs[subgraph].nodes.size())}, subgraph);
    std::vector<NodeId> producers;
    std::vector<NodeId> consumers;
    for (const ValueId input : node.getDependencies())
        if (!model.values[input].weight) producers.push_back(model.values[input].producer);
    for (const ValueId output : node.outputs)
        if (output != noId) std::ranges::copy(model.values[output].consumers, std::back_inserter(consumers));
    addNeighbors(tr("Producers"), std::move(producers), Theme::fromPalette(palette()).producer);
    addNeighbors(tr("Consumers"), std::move(consumers), Theme::fromPalette(palette()).consumer);
    addCost((run_ ? run_->costs : scene_->getCosts())[id]);
}

QTreeWidgetItem* NodePanel::addSection(const QString& title) {
    auto* section = new QTreeWidgetItem(tree_, {title});
    QFont boldFont = font();
    boldFont.setBold(true);
    section->setFont(Key, boldFont);
    section->setFlags(Qt::ItemIsEnabled);
    section->setFirstColumnSpanned(true);
    return section;
}

void NodePanel::addValue(QTreeWidgetItem* section, const QString& role, ValueId id) {
    if (id == noId || section->childCount() >= int{maxSectionRows}) return;
    const bool isComputed = run_ && run_->trace.computed[id];
    const std::string type =
        isComputed ? describe(run_->trace.computed[id])
                   : toString(run_ && run_->trace.evictedValues.contains(id) ? run_->trace.getValueType(id)
                                                                             : document().getAnalysis().types[id]);
    QString note = selection_.node == noId ? QString() : toDisplayText(document().getModel().values[id].name);
    if (run_ && selection_.node == noId)
        for (const InputSource& source : run_->sources)
            if (source.input == id) note = toDisplayText(source.formatOrigin());
    QTreeWidgetItem* row = addRow(section, {role, toDisplayText(type), note});
    row->setFlags(Qt::ItemIsEnabled | Qt::ItemIsSelectable);
    row->setData(Key, valueRole, id);
}

void NodePanel::highlightValue() {
    const QSignalBlocker blocker(tree_);
    const auto isSelectedValue = [&](const QTreeWidgetItem* item) {
        return item && item->data(Key, valueRole) == QVariant(selection_.value);
    };
    if (isSelectedValue(tree_->currentItem())) return;
    tree_->setCurrentItem(nullptr);
    for (QTreeWidgetItemIterator item(tree_); *item; ++item)
        if (isSelectedValue(*item)) tree_->setCurrentItem(*item);
}

}  // namespace opscope::views
