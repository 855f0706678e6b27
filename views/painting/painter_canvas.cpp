#include <QPaintEngine>
#include <QPainter>
#include <QPainterPath>

#include "views/painting/canvas.h"

namespace opscope::views {

PainterCanvas::PainterCanvas(QPainter& painter) : painter_(painter) {
    for (int style = 0; style < textStyleCount; ++style) fonts_[style] = makeFont(static_cast<TextStyle>(style));
}

void PainterCanvas::setStroke(const Stroke& stroke) {
    // A width of 0 is one pixel at any zoom, and takes Qt's fast path.
    const bool isThin =
        stroke.width * painter_.deviceTransform().m11() <= 1 && painter_.paintEngine()->type() == QPaintEngine::Raster;
    painter_.setPen(stroke.color.isValid() ? QPen(stroke.color, isThin ? 0 : stroke.width,
                                                  stroke.isDashed ? Qt::DashLine : Qt::SolidLine, Qt::FlatCap)
                                           : Qt::NoPen);
}

void PainterCanvas::drawBox(const QRectF& bounds, double radius, const QColor& fill, const Stroke& stroke) {
    if (radius == 0 && !stroke.color.isValid()) {
        painter_.fillRect(bounds, fill);
        return;
    }
    setStroke(stroke);
    painter_.setBrush(fill.isValid() ? QBrush(fill) : Qt::NoBrush);
    painter_.drawRoundedRect(bounds, radius, radius);
}

void PainterCanvas::drawCurve(const Curve& points, const Stroke& stroke) {
    setStroke(stroke);
    if (points.front().x() == points.back().x() || points.front().y() == points.back().y()) {
        painter_.drawLine(points.front(), points.back());
        return;
    }
    QPainterPath path(points[0]);
    path.lineTo(points[1]);
    path.cubicTo(points[2], points[3], points[4]);
    path.lineTo(points[5]);
    painter_.setBrush(Qt::NoBrush);
    painter_.drawPath(path);
}

void PainterCanvas::drawTriangle(const std::array<QPointF, 3>& corners, const QColor& fill) {
    painter_.setPen(Qt::NoPen);
    painter_.setBrush(fill);
    painter_.drawConvexPolygon(corners.data(), corners.size());
}

void PainterCanvas::drawText(QPointF anchor, Qt::Alignment alignment, TextStyle style, const QColor& color,
                             const QString& text) {
    if (alignment != Qt::AlignLeft)
        anchor.rx() -= TextMetrics::fromSystemFonts().measureWidth(text, style) / (alignment == Qt::AlignRight ? 1 : 2);
    painter_.setFont(fonts_[static_cast<int>(style)]);
    painter_.setPen(color);
    painter_.drawText(anchor, text);
}

}  // namespace opscope::views
