#pragma once

#include <QColor>

#include "core/ops/operator_traits.h"

/// Node item dimensions and colors, shared by layout and painting.
namespace opscope::views::node_style {

constexpr double titleHeight = 22;
constexpr double rowHeight = 13;
constexpr double rowsMargin = 5;
constexpr double padding = 7;
/// Gap between a row's label and value.
constexpr double textGap = 5;
constexpr double cornerRadius = 5;
/// Width reserved beside the title for the node's time.
constexpr double timeWidth = 40;
/// Width of a module's plus or minus sign.
constexpr double expanderWidth = 14;
constexpr double maxTextWidth = 240;
constexpr double framePadding = 12;
constexpr double frameHeaderHeight = 26;
constexpr double labelHeight = 11;

QColor getCategoryColor(ops::Category category);

}  // namespace opscope::views::node_style
