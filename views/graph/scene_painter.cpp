#include "views/graph/scene_painter.h"

#include "views/common/text.h"
#include "views/graph/node_style.h"

namespace opscope::views {
namespace {

constexpr double minRowZoom = 0.55;
constexpr double arrowLength = 6;
constexpr double arrowHalfWidth = 2.8;
constexpr double titleBaseline = 15;

class ScenePainter {
public:
    ScenePainter(Canvas& canvas, const PaintContext& context)
        : canvas_(canvas),
          context_(context),
          scene_(context.scene),
          highlights_(context.highlights),
          theme_(context.theme) {}

    void paint() {
        std::vector<int> items = scene_.queryItems(context_.area);
        std::ranges::sort(items);
        for (const int item : items)
            if (scene_.getItems()[item].kind == NodeItem::Kind::ExpandedModule) paintFrame(item);
        for (const int segment : scene_.querySegments(context_.area)) paintSegment(scene_.getSegments()[segment]);
        if (context_.zoom >= minRowZoom)
            for (const int label : scene_.queryLabels(context_.area)) paintLabel(scene_.getLabels()[label]);
        for (const int item : items) paintItem(item);
    }

private:
    /// QPainter clips beyond 32,768 pixels, so subtract the camera offset here and clamp long shapes to the area.
    QPointF toLocal(QPointF point) const {
        const QRectF& area = context_.area;
        const double margin = 2 * node_style::maxTextWidth;
        return scene_.isHorizontal()
                   ? QPointF(std::clamp(point.x(), area.left() - margin, area.right() + margin), point.y()) -
                         area.topLeft()
                   : QPointF(point.x(), std::clamp(point.y(), area.top() - margin, area.bottom() + margin)) -
                         area.topLeft();
    }

    QRectF toLocal(const QRectF& bounds) const { return {toLocal(bounds.topLeft()), toLocal(bounds.bottomRight())}; }

    QColor getRoleColor(Highlights::Role role, const QColor& defaultColor) const {
        return std::array{defaultColor, theme_.selection, theme_.producer, theme_.consumer}[static_cast<int>(role)];
    }

    void paintFrame(int itemIndex) {
        const QRectF box = toLocal(scene_.getItems()[itemIndex].bounds);
        const bool isSelected = itemIndex == highlights_.selectedItem;
        // Fill with square corners, because filling a large rounded rectangle is slow.
        canvas_.drawBox(box.adjusted(1, 1, -1, -1), 0, theme_.frame, {});
        canvas_.drawBox(box, node_style::cornerRadius, {},
                        {isSelected ? theme_.selection : theme_.frameBorder, isSelected ? 2.0 : 1.0});
    }

    void paintSegment(const SceneSegment& segment) {
        const Highlights::Role role = highlights_.getValueRole(segment.value);
        const Stroke stroke{getRoleColor(role, theme_.edge),
                            role == Highlights::Role::None ? 1 : std::max(1.8, 1.2 / context_.zoom)};
        const layout::EdgeSegment& geometry = segment.geometry;
        const auto mapPoint = [&](double x, double y) { return toLocal(scene_.orient({x, y})); };
        const double arrowheadLength = segment.hasArrow ? arrowLength : 0;
        const double bendEnd = std::min(geometry.bendBottom, geometry.end.y - arrowheadLength);
        const double controlOffset = (bendEnd - geometry.bendTop) * 0.6;
        canvas_.drawCurve({mapPoint(geometry.start.x, geometry.start.y), mapPoint(geometry.start.x, geometry.bendTop),
                           mapPoint(geometry.start.x, geometry.bendTop + controlOffset),
                           mapPoint(geometry.end.x, bendEnd - controlOffset), mapPoint(geometry.end.x, bendEnd),
                           mapPoint(geometry.end.x, geometry.end.y - arrowheadLength)},
                          stroke);
        if (segment.hasArrow)
            canvas_.drawTriangle({mapPoint(geometry.end.x, geometry.end.y),
                                  mapPoint(geometry.end.x - arrowHalfWidth, geometry.end.y - arrowheadLength),
                                  mapPoint(geometry.end.x + arrowHalfWidth, geometry.end.y - arrowheadLength)},
                                 stroke.color);
    }

    void paintLabel(const EdgeLabel& label) {
        const ValueType computedType = highlights_.run ? highlights_.run->trace.getValueType(label.value) : ValueType{};
        const ValueType& type =
            computedType.dimensions ? computedType : scene_.getDocument().getAnalysis().types[label.value];
        const QString text =
            scene_.getMetrics().elideMiddle(formatShortType(type), TextStyle::Row, node_style::maxTextWidth);
        const bool isLeft = label.alignment == Qt::AlignLeft;
        QRectF box = label.bounds.translated(-context_.area.topLeft());
        const QPointF anchor = (isLeft ? box.bottomLeft() : box.bottomRight()) - QPointF(0, 2);
        const double unusedWidth = box.width() - scene_.getMetrics().measureWidth(text, TextStyle::Row);
        box.adjust(isLeft ? 0 : unusedWidth, 0, isLeft ? -unusedWidth : 0, 0);
        QColor background = theme_.canvas;
        background.setAlpha(170);
        canvas_.drawBox(box, 0, background, {});
        canvas_.drawText(anchor, label.alignment, TextStyle::Row,
                         getRoleColor(highlights_.getValueRole(label.value), theme_.secondaryText), text);
    }

    void paintOutline(const QRectF& box, double radius, double distance, const QColor& color, double width) {
        const double scale = std::max(1.0, 0.8 / context_.zoom);
        const double gap = distance * scale;
        canvas_.drawBox(box.adjusted(-gap, -gap, gap, gap), radius + gap, {}, {color, width * scale});
    }

    void paintItem(int itemIndex) {
        const NodeItem& item = scene_.getItems()[itemIndex];
        const QRectF box = item.bounds.translated(-context_.area.topLeft());
        if (item.kind == NodeItem::Kind::ExpandedModule) {
            paintModuleTitle(itemIndex, box);
            return;
        }
        const bool isTerminal = item.kind == NodeItem::Kind::Terminal || item.kind == NodeItem::Kind::OuterValue;
        const double radius = isTerminal ? node_style::titleHeight / 2 : node_style::cornerRadius;
        if (highlights_.isHit(itemIndex)) paintOutline(box, radius, 3, theme_.highlight, 6);
        if (isTerminal) {
            canvas_.drawBox(box, radius, theme_.terminal, {theme_.edge, 1, item.kind == NodeItem::Kind::OuterValue});
            canvas_.drawText({box.center().x(), box.top() + titleBaseline}, Qt::AlignHCenter, TextStyle::Title,
                             theme_.text, item.title);
        } else if (item.isModule()) {
            const bool isTinted = item.hasDiagnostic || !std::isnan(highlights_.getOverlayValue(itemIndex));
            canvas_.drawBox(box, radius, theme_.module, {context_.getItemColor(itemIndex), isTinted ? 2.5 : 1.0});
            paintModuleTitle(itemIndex, box);
            paintRows(item, box.topLeft() + QPointF(0, node_style::titleHeight - 4), theme_.secondaryText);
            paintMetric(itemIndex, box, theme_.secondaryText);
        } else {
            canvas_.drawBox(box, radius, context_.getItemColor(itemIndex), {});
            if (!item.rows.empty())
                canvas_.drawBox(box.adjusted(1, node_style::titleHeight, -1, -1), radius - 1, theme_.itemBackground,
                                {});
            canvas_.drawText(box.topLeft() + QPointF(node_style::padding, titleBaseline), Qt::AlignLeft,
                             TextStyle::Title, Qt::white, item.title);
            paintRows(item, box.topLeft() + QPointF(0, node_style::titleHeight + 1), theme_.text);
            paintMetric(itemIndex, box, QColor(255, 255, 255, 205));
        }
        if (const Highlights::Role role = highlights_.getItemRole(itemIndex); role != Highlights::Role::None)
            paintOutline(box, radius, 2.5, getRoleColor(role, {}), role == Highlights::Role::Selected ? 2.5 : 1.5);
        if (itemIndex == highlights_.failedItem) paintOutline(box, radius, 6, theme_.error, 2);
        if (highlights_.isPending(itemIndex)) {
            QColor dimColor = theme_.canvas;
            dimColor.setAlpha(150);
            canvas_.drawBox(box.adjusted(-1, -1, 1, 1), radius, dimColor, {});
        }
        const QPointF markerAnchor = box.topLeft() + QPointF(0, node_style::titleHeight / 2);
        if (highlights_.breakpointItems.contains(itemIndex))
            canvas_.drawBox({markerAnchor - QPointF(5.5, 5.5), QSizeF(10, 10)}, 5, theme_.error, {theme_.canvas, 1.5});
        if (itemIndex == highlights_.nextItem)
            canvas_.drawTriangle(
                {markerAnchor - QPointF(7, 0), markerAnchor - QPointF(21, 8), markerAnchor - QPointF(21, -8)},
                theme_.highlight);
    }

    void paintModuleTitle(int itemIndex, const QRectF& box) {
        const NodeItem& item = scene_.getItems()[itemIndex];
        if (box.top() < -node_style::frameHeaderHeight - node_style::titleHeight ||
            box.left() < -2 * node_style::maxTextWidth)
            return;
        const QPointF start = box.topLeft() + QPointF(node_style::padding, titleBaseline);
        const double width = scene_.getMetrics().measureWidth(item.title, TextStyle::BoldTitle);
        canvas_.drawText(start, Qt::AlignLeft, TextStyle::BoldTitle, theme_.secondaryText,
                         item.kind == NodeItem::Kind::ExpandedModule ? QString(u'−') : QString(u'+'));
        canvas_.drawText(start + QPointF(node_style::expanderWidth, 0), Qt::AlignLeft, TextStyle::BoldTitle,
                         theme_.text, item.title);
        if (!item.badge.isEmpty() && context_.zoom >= minRowZoom)
            canvas_.drawText(start + QPointF(node_style::expanderWidth + width + 1.5 * node_style::textGap, 0),
                             Qt::AlignLeft, TextStyle::Row, theme_.selection, item.badge);
    }

    void paintRows(const NodeItem& item, QPointF corner, const QColor& color) {
        if (context_.zoom < minRowZoom) return;
        QPointF baseline = corner + QPointF(node_style::padding, node_style::rowHeight - 2);
        for (const NodeItem::Row& row : item.rows) {
            if (!row.label.isEmpty()) canvas_.drawText(baseline, Qt::AlignLeft, TextStyle::BoldRow, color, row.label);
            const double labelWidth =
                row.label.isEmpty()
                    ? 0
                    : scene_.getMetrics().measureWidth(row.label, TextStyle::BoldRow) + node_style::textGap;
            canvas_.drawText(baseline + QPointF(labelWidth, 0), Qt::AlignLeft, TextStyle::Row, color, row.value);
            baseline.ry() += node_style::rowHeight;
        }
    }

    void paintMetric(int itemIndex, const QRectF& box, const QColor& color) {
        const bool hasValue = highlights_.overlay ? !std::isnan(highlights_.getOverlayValue(itemIndex))
                                                  : highlights_.getTime(itemIndex) >= 0;
        if (!hasValue || context_.zoom < minRowZoom || !scene_.getOptions().style.reservesTimeWidth) return;
        canvas_.drawText(box.topRight() + QPointF(-node_style::padding + 2, titleBaseline), Qt::AlignRight,
                         TextStyle::Row, color,
                         highlights_.overlay ? highlights_.overlay->formatValue(highlights_.getOverlayValue(itemIndex))
                                             : formatDuration(highlights_.getTime(itemIndex)));
    }

    Canvas& canvas_;
    const PaintContext& context_;
    const Scene& scene_;
    const Highlights& highlights_;
    const Theme& theme_;
};

}  // namespace

QColor PaintContext::getItemColor(int item) const {
    const NodeItem& nodeItem = scene.getItems()[item];
    if (nodeItem.hasDiagnostic) return theme.error;
    if (highlights.overlay && (nodeItem.kind == NodeItem::Kind::Node || !std::isnan(highlights.getOverlayValue(item))))
        return highlights.overlay->getColor(highlights.getOverlayValue(item));
    return nodeItem.kind == NodeItem::Kind::Node ? nodeItem.color : theme.frameBorder;
}

void paintScene(Canvas& canvas, const PaintContext& context) {
    ScenePainter(canvas, context).paint();
}

}  // namespace opscope::views
