#pragma once

#include "views/graph/highlights.h"
#include "views/painting/canvas.h"
#include "views/painting/theme.h"

namespace opscope::views {

/// Below this zoom, item text is unreadable.
constexpr double minReadableZoom = 0.4;

/// The scene to paint, with the area and zoom.
struct PaintContext {
    const Scene& scene;
    const Highlights& highlights;
    const Theme& theme;
    QRectF area;
    double zoom = 1;

    /// Returns the base color of `item`.
    QColor getItemColor(int item) const;
};

/// Paints in scene units, with the top-left corner of `context.area` at the canvas origin.
void paintScene(Canvas& canvas, const PaintContext& context);

/// Paints items as colored blocks in pixel units, for low zoom levels. `scale` may differ between the axes.
void paintBlocks(QPainter& painter, const PaintContext& context, QSizeF scale);
/// Paints labels for modules and prominent nodes beside the blocks, at a readable size.
void paintOverviewLabels(Canvas& canvas, const PaintContext& context);

}  // namespace opscope::views
