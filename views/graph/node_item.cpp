#include "views/graph/node_item.h"

#include <QObject>
#include <cmath>

#include "core/graph/graph_queries.h"
#include "core/onnx/schemas.h"
#include "core/ops/node_traits.h"
#include "core/support/formatting.h"
#include "core/tensor_io/statistics.h"
#include "views/common/text.h"
#include "views/graph/node_style.h"

namespace opscope::views {
namespace {

constexpr std::size_t maxItemRows = 8;
constexpr Index maxListedIntegers = 6;
constexpr Index maxListedFloats = 2;

}  // namespace

NodeItemFactory::NodeItemFactory(const Document& document, const SceneStyle& style, const TextMetrics& metrics)
    : document_(document), model_(document.getModel()), style_(style), metrics_(metrics) {}

QString NodeItemFactory::formatConstant(ValueId value) const {
    const SymbolicInfo& info = document_.getAnalysis().infos[value];
    const std::optional<Shape> shape = info.getStaticShape();
    const Index elementCount = shape ? shape->getElementCount() : 0;
    QStringList elements;
    if (shape && elementCount > 0 && shape->rank() <= 1 &&
        elementCount <= (isFloat(info.elementType) ? maxListedFloats : maxListedIntegers)) {
        // Show only weights that are already loaded; building a scene must not read the file.
        for (Index index = 0; info.weight && info.weight->isLoaded() && index < elementCount; ++index)
            elements << toDisplayText(formatElement(info.weight->getTensor(), index));
        for (const SymbolicDim& dim : info.symbolicElements.value_or(SymbolicShape{}))
            elements << (dim.toString().empty() ? "?" : abbreviateDimName(dim.toString()));
    }
    if (!elements.empty()) return "= " + elements.join(", ").replace("9223372036854775807", "end");
    const ValueType& type = document_.getAnalysis().types[value];
    return type.elementType == ElementType::Float32 && type.dimensions ? formatDimensions(*type.dimensions)
                                                                       : formatShortType(type);
}

NodeItem NodeItemFactory::fitToText(NodeItem item, TextStyle titleStyle, double extraTitleWidth) const {
    item.title = metrics_.elideMiddle(item.title, titleStyle, node_style::maxTextWidth);
    double width = metrics_.measureWidth(item.title, titleStyle) + extraTitleWidth;
    for (NodeItem::Row& row : item.rows) {
        row.label = metrics_.elideMiddle(row.label, TextStyle::BoldRow, node_style::maxTextWidth / 2);
        const double labelWidth =
            row.label.isEmpty() ? 0 : metrics_.measureWidth(row.label, TextStyle::BoldRow) + node_style::textGap;
        row.value = metrics_.elideMiddle(row.value, TextStyle::Row, node_style::maxTextWidth - labelWidth);
        width = std::max(width, labelWidth + metrics_.measureWidth(row.value, TextStyle::Row));
    }
    const double rowsHeight = item.rows.empty() ? 0
                                                : static_cast<double>(item.rows.size()) * node_style::rowHeight +
                                                      (item.isModule() ? 1 : node_style::rowsMargin);
    item.bounds.setSize({2 * std::ceil(width / 2 + node_style::padding), node_style::titleHeight + rowsHeight});
    return item;
}

NodeItem NodeItemFactory::makeNodeItem(NodeId id, FunctionRef<bool(ValueId)> isFolded) {
    const Node& node = model_.nodes[id];
    OperatorStyle& operatorStyle = operatorStyles_[getQualifiedOp(node)];
    if (operatorStyle.title.isEmpty()) operatorStyle.title = toDisplayText(node.op);
    NodeItem item{.target = Selection::fromNode(model_, id),
                  .title = style_.showsNames ? toDisplayText(model_.getNodeName(id)) : operatorStyle.title,
                  .color = node_style::getCategoryColor(ops::getCategory(model_, node)),
                  .hasSubgraph = !node.getSubgraphs().empty() && !getVisibleSubgraphs(model_, id).empty()};
    for (std::size_t index = 0;
         style_.showsWeights && !item.hasSubgraph && index < node.inputs.size() && item.rows.size() <= maxItemRows;
         ++index) {
        if (node.inputs[index] == noId || !isFolded(node.inputs[index])) continue;
        operatorStyle.roles.resize(std::max(operatorStyle.roles.size(), index + 1));
        if (operatorStyle.roles[index].isEmpty() || !node.inputRoles.empty())
            operatorStyle.roles[index] = toDisplayText(getInputRole(node, index));
        item.rows.push_back({operatorStyle.roles[index], formatConstant(node.inputs[index])});
    }
    if (item.rows.size() > maxItemRows) item.rows.back() = {{}, QString(u'…')};
    for (std::size_t index = 0; style_.showsAttributes && index < std::min(node.attributes.size(), 3 * maxItemRows);
         ++index)
        item.rows.push_back(
            {{}, toDisplayText(node.attributes[index].name + " = " + formatAttribute(node.attributes[index].value))});
    if (item.hasSubgraph) {
        Index nodeCount = 0;
        for (const GraphId subgraph : getVisibleSubgraphs(model_, id))
            nodeCount += std::ssize(model_.graphs[subgraph].nodes);
        item.rows.push_back({{}, QObject::tr("%L1 subgraph nodes ›").arg(nodeCount)});
    }
    return fitToText(std::move(item), TextStyle::Title, style_.reservesTimeWidth ? node_style::timeWidth : 0);
}

NodeItem NodeItemFactory::makeTerminalItem(ValueId value, NodeItem::Kind kind) const {
    return fitToText({.kind = kind, .target = {noId, value}, .title = toDisplayText(model_.values[value].name)},
                     TextStyle::Title, node_style::padding);
}

NodeItem NodeItemFactory::makeModuleItem(const ModuleTree& moduleTree, int moduleIndex, bool isExpanded) const {
    const Module& module = moduleTree.getModules()[moduleIndex];
    NodeItem item{.kind = isExpanded ? NodeItem::Kind::ExpandedModule : NodeItem::Kind::CollapsedModule,
                  .target = {.module = module.path},
                  .moduleIndex = moduleIndex,
                  .title = toDisplayText(module.name)};
    if (module.repeatCount > 1)
        item.badge = QObject::tr("repeat %1 of %2").arg(module.repeatNumber).arg(module.repeatCount);
    double extraTitleWidth =
        node_style::expanderWidth +
        (item.badge.isEmpty() ? 0 : metrics_.measureWidth(item.badge, TextStyle::Row) + 2 * node_style::textGap);
    if (isExpanded) return fitToText(std::move(item), TextStyle::BoldTitle, extraTitleWidth);
    std::string summary = formatGroupedDigits(module.nodeCount) + " nodes";
    if (module.cost.parameterCount > 0)
        summary += " · " + formatWithUnit(static_cast<double>(module.cost.parameterCount), "") + " params";
    if (module.cost.flops > 0) summary += " · " + formatWithUnit(module.cost.flops, "FLOPs");
    item.rows.push_back({{}, toDisplayText(summary)});
    if (style_.reservesTimeWidth) extraTitleWidth += node_style::timeWidth;
    return fitToText(std::move(item), TextStyle::BoldTitle, extraTitleWidth);
}

}  // namespace opscope::views
