#pragma once

#include <QColor>
#include <QRectF>

#include "core/analysis/module_tree.h"
#include "views/common/run_result.h"
#include "views/common/selection.h"
#include "views/graph/scene_options.h"
#include "views/painting/text_metrics.h"

namespace opscope::views {

struct NodeItem {
    enum class Kind : std::uint8_t { Node, Terminal, OuterValue, CollapsedModule, ExpandedModule };
    /// A weight, a constant or an attribute.
    struct Row {
        QString label;
        QString value;
    };

    Kind kind = Kind::Node;
    Selection target;
    /// Index in the module tree; -1 if the item is not a module.
    int moduleIndex = -1;
    QString title;
    /// The repeat number, shown after a module's title.
    QString badge;
    std::vector<Row> rows;
    QColor color;
    bool hasDiagnostic = false;
    /// Whether a double-click enters a subgraph.
    bool hasSubgraph = false;
    QRectF bounds;

    bool isModule() const { return moduleIndex >= 0; }
};

/// Creates the items of one scene and sizes each to fit its text.
class NodeItemFactory {
public:
    NodeItemFactory(const Document& document, const SceneStyle& style, const TextMetrics& metrics);

    /// `isFolded` returns whether a value has no source item and is therefore shown as a row.
    NodeItem makeNodeItem(NodeId id, FunctionRef<bool(ValueId)> isFolded);
    NodeItem makeTerminalItem(ValueId value, NodeItem::Kind kind) const;
    NodeItem makeModuleItem(const ModuleTree& moduleTree, int moduleIndex, bool isExpanded) const;

private:
    struct OperatorStyle {
        QString title;
        std::vector<QString> roles;
    };

    QString formatConstant(ValueId value) const;
    NodeItem fitToText(NodeItem item, TextStyle titleStyle, double extraTitleWidth) const;

    const Document& document_;
    const Model& model_;
    const SceneStyle& style_;
    const TextMetrics& metrics_;
    /// Cached by operator, because most operators occur many times.
    std::map<std::string, OperatorStyle> operatorStyles_;
};

}  // namespace opscope::views
