#pragma once

#include <cmath>

#include "views/common/run_result.h"
#include "views/painting/canvas.h"
#include "views/painting/theme.h"

namespace opscope::views {

enum class ColorMode : std::uint8_t { Operator, Time, Memory, Range, NonFinite };

/// A per-node metric that colors the node items on a logarithmic scale.
struct ColorOverlay {
    QString title;
    /// Indexed by NodeId; NaN for a node without a value.
    std::vector<double> values;
    /// Whether a module shows the sum of its nodes' values instead of the maximum.
    bool isAdditive = false;
    double minValue = 1;
    double maxValue = 1;
    QString (*formatValue)(double) = nullptr;

    QColor getColor(double value) const;
};

using ColorOverlayPtr = std::shared_ptr<const ColorOverlay>;

/// Returns null for `ColorMode::Operator`. May scan every value of `run`.
ColorOverlayPtr makeColorOverlay(const RunResult& run, ColorMode colorMode);

/// `corner` is the bottom-left corner of the legend.
void paintLegend(Canvas& canvas, const ColorOverlay& overlay, const Theme& theme, QPointF corner);

}  // namespace opscope::views
