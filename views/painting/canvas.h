#pragma once

#include <QColor>
#include <QRectF>

#include "views/painting/text_metrics.h"

class QPainter;

namespace opscope::views {

/// An invalid `color` disables the stroke.
struct Stroke {
    QColor color;
    double width = 1;
    bool isDashed = false;
};

/// A line segment, a cubic Bézier curve with two control points, and another line segment.
using Curve = std::array<QPointF, 6>;

/// The drawing primitives needed to paint a graph.
class Canvas {
public:
    virtual ~Canvas() = default;

    virtual void drawBox(const QRectF& bounds, double radius, const QColor& fill, const Stroke& stroke) = 0;
    virtual void drawCurve(const Curve& points, const Stroke& stroke) = 0;
    virtual void drawTriangle(const std::array<QPointF, 3>& corners, const QColor& fill) = 0;
    /// `anchor` is the left end, the middle or the right end of the baseline.
    virtual void drawText(QPointF anchor, Qt::Alignment alignment, TextStyle style, const QColor& color,
                          const QString& text) = 0;
};

class PainterCanvas : public Canvas {
public:
    explicit PainterCanvas(QPainter& painter);

    void drawBox(const QRectF& bounds, double radius, const QColor& fill, const Stroke& stroke) override;
    void drawCurve(const Curve& points, const Stroke& stroke) override;
    void drawTriangle(const std::array<QPointF, 3>& corners, const QColor& fill) override;
    void drawText(QPointF anchor, Qt::Alignment alignment, TextStyle style, const QColor& color,
                  const QString& text) override;

private:
    void setStroke(const Stroke& stroke);

    QPainter& painter_;
    std::array<QFont, textStyleCount> fonts_;
};

/// Writes SVG directly: QSvgGenerator requires a GUI application, and repeats the full painter state for every shape.
class SvgCanvas : public Canvas {
public:
    SvgCanvas(QSizeF size, const QColor& background);

    void drawBox(const QRectF& bounds, double radius, const QColor& fill, const Stroke& stroke) override;
    void drawCurve(const Curve& points, const Stroke& stroke) override;
    void drawTriangle(const std::array<QPointF, 3>& corners, const QColor& fill) override;
    void drawText(QPointF anchor, Qt::Alignment alignment, TextStyle style, const QColor& color,
                  const QString& text) override;

    std::string finish() &&;

private:
    void append(double number);
    void append(char command, QPointF point);
    void append(std::string_view name, double number);
    void append(std::string_view name, const QColor& color);
    void append(const Stroke& stroke);

    std::string svg_;
};

}  // namespace opscope::views
