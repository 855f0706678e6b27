#include <QPainter>

#include "views/common/text.h"
#include "views/graph/scene_painter.h"

namespace opscope::views {
namespace {

constexpr double minLabeledModuleSize = 14;
constexpr std::size_t maxLabelCandidates = 300;
constexpr double overviewLabelHeight = 16;

QRectF toScreenRect(const QRectF& bounds, const PaintContext& context, QSizeF scale) {
    const QRectF visible =
        (bounds & context.area.adjusted(-2 / scale.width(), -2 / scale.height(), 2 / scale.width(), 2 / scale.height()))
            .translated(-context.area.topLeft());
    return {visible.x() * scale.width(), visible.y() * scale.height(), visible.width() * scale.width(),
            visible.height() * scale.height()};
}

/// Fills pixel-aligned rectangles, skipping those that a recent fill covers: thousands of items may share a pixel.
class PixelFiller {
public:
    explicit PixelFiller(QPainter& painter) : painter_(painter) {}

    void fill(const QRectF& box, const QColor& color, int minSize) {
        const QRect pixels(qRound(box.x()), qRound(box.y()), std::max(qRound(box.width()), minSize),
                           std::max(qRound(box.height()), minSize));
        if (std::ranges::any_of(recentRects_, [&](const QRect& filled) { return filled.contains(pixels); })) return;
        recentRects_[nextSlot_++ % recentRects_.size()] = pixels;
        painter_.fillRect(pixels, color);
    }

private:
    QPainter& painter_;
    std::array<QRect, 4> recentRects_;
    std::size_t nextSlot_ = 0;
};

void paintThinSegments(QPainter& painter, const PaintContext& context, QSizeF scale) {
    const QPointF orientedScale = context.scene.orient({scale.width(), scale.height()});
    const QRectF area(context.scene.orient(context.area.topLeft()), context.scene.orient(context.area.bottomRight()));
    const auto mapPoint = [&](double x, double y) {
        return context.scene.orient({(x - area.left()) * orientedScale.x(),
                                     (std::clamp(y, area.top(), area.bottom()) - area.top()) * orientedScale.y()});
    };
    std::vector<QLineF> lines;
    for (const int index : context.scene.querySegments(context.area)) {
        const layout::EdgeSegment& segment = context.scene.getSegments()[index].geometry;
        if ((segment.end.y - segment.start.y) * orientedScale.y() < 1.5) continue;
        const std::array corners{mapPoint(segment.start.x, segment.start.y), mapPoint(segment.start.x, segment.bendTop),
                                 mapPoint(segment.end.x, segment.bendBottom), mapPoint(segment.end.x, segment.end.y)};
        for (std::size_t lineIndex = 0; lineIndex + 1 < corners.size(); ++lineIndex)
            if (corners[lineIndex] != corners[lineIndex + 1])
                lines.emplace_back(corners[lineIndex], corners[lineIndex + 1]);
    }
    QColor color = context.theme.edge;
    color.setAlpha(150);
    painter.setPen(QPen(color, 0));
    painter.drawLines(lines.data(), static_cast<int>(lines.size()));
}

class OverviewLabelPainter {
public:
    OverviewLabelPainter(Canvas& canvas, const PaintContext& context)
        : canvas_(canvas), context_(context), scene_(context.scene) {}

    void paint() {
        std::vector<int> modules;
        std::vector<int> nodes;
        for (const int index : scene_.queryItems(context_.area)) {
            const NodeItem& item = scene_.getItems()[index];
            const QSizeF size = item.bounds.size() * context_.zoom;
            if (item.kind == NodeItem::Kind::ExpandedModule
                    ? (scene_.isHorizontal() ? size.width() : size.height()) >= minLabeledModuleSize
                    : item.kind != NodeItem::Kind::Node)
                modules.push_back(index);
            else if (!item.rows.empty())
                nodes.push_back(index);
        }
        std::ranges::stable_sort(modules, std::greater{}, [&](int index) {
            return scene_.getItems()[index].bounds.height() + scene_.getItems()[index].bounds.width();
        });
        modules.resize(std::min(modules.size(), maxLabelCandidates));
        if (context_.highlights.selectedItem >= 0)
            paintLabel(context_.highlights.selectedItem, context_.theme.selection, 0);
        for (const int index : modules) paintLabel(index, context_.theme.text, 3);
        if (modules.size() > 4) return;
        for (std::size_t index = 0; index < nodes.size(); index += 1 + nodes.size() / maxLabelCandidates)
            paintLabel(nodes[index], context_.theme.secondaryText, 0);
    }

private:
    /// If the position is occupied, shifts the label outward up to `maxShiftCount` times, so that the labels of nested
    /// modules read like a path.
    void paintLabel(int index, const QColor& color, int maxShiftCount) {
        const NodeItem& item = scene_.getItems()[index];
        if (!item.bounds.intersects(context_.area)) return;
        const Model& model = scene_.getDocument().getModel();
        const bool isNode = item.kind == NodeItem::Kind::Node;
        const TextStyle style = isNode ? TextStyle::Title : TextStyle::BoldTitle;
        const QString text = scene_.getMetrics().elideMiddle(
            isNode ? toDisplayText(model.getNodeName(item.target.node)) : item.title, style, 260);
        const QRectF screenRect = toScreenRect(item.bounds, context_, {context_.zoom, context_.zoom});
        QRectF box(
            scene_.isHorizontal() ? screenRect.bottomLeft() + QPointF(0, 6) : screenRect.topRight() + QPointF(8, 0),
            QSizeF(scene_.getMetrics().measureWidth(text, style) + 8, overviewLabelHeight));
        box.moveRight(std::min(box.right(), context_.area.width() * context_.zoom));
        const QRectF preferred = isNode ? box.adjusted(-overviewLabelHeight, -overviewLabelHeight / 2,
                                                       overviewLabelHeight, overviewLabelHeight / 2)
                                        : box;
        for (QRectF candidate = preferred;; --maxShiftCount) {
            const auto overlap =
                std::ranges::find_if(occupied_, [&](const QRectF& occupied) { return occupied.intersects(candidate); });
            if (overlap == occupied_.end()) {
                box.translate(candidate.topLeft() - preferred.topLeft());
                break;
            }
            if (maxShiftCount <= 0) return;
            candidate.moveTopLeft(scene_.isHorizontal() ? QPointF(candidate.left(), overlap->bottom())
                                                        : QPointF(overlap->right(), candidate.top()));
        }
        occupied_.push_back(box);
        QColor background = context_.theme.canvas;
        background.setAlpha(210);
        canvas_.drawBox(box, 0, background, {});
        canvas_.drawText(box.bottomLeft() + QPointF(2, -4), Qt::AlignLeft, style, color, text);
    }

    Canvas& canvas_;
    const PaintContext& context_;
    const Scene& scene_;
    std::vector<QRectF> occupied_;
};

}  // namespace

void paintBlocks(QPainter& painter, const PaintContext& context, QSizeF scale) {
    const std::vector<NodeItem>& items = context.scene.getItems();
    const std::vector<int> visibleItems = context.scene.queryItems(context.area);
    painter.setPen(QPen(context.theme.frameBorder, 0));
    painter.setBrush(context.theme.frame);
    for (const int index : visibleItems) {
        if (items[index].kind != NodeItem::Kind::ExpandedModule) continue;
        if (const QRectF box = toScreenRect(items[index].bounds, context, scale);
            std::min(box.width(), box.height()) >= 8)
            painter.drawRect(box.toRect());
    }
    paintThinSegments(painter, context, scale);
    PixelFiller blockFiller(painter);
    for (const int index : visibleItems)
        if (items[index].kind != NodeItem::Kind::ExpandedModule)
            blockFiller.fill(toScreenRect(items[index].bounds, context, scale),
                             context.highlights.isPending(index) ? context.theme.terminal : context.getItemColor(index),
                             2);
    PixelFiller hitFiller(painter);
    for (const int index : visibleItems)
        if (context.highlights.isHit(index))
            hitFiller.fill(toScreenRect(items[index].bounds, context, scale).adjusted(-3, -1, 3, 1),
                           context.theme.highlight, 3);
    painter.setBrush(Qt::NoBrush);
    for (const auto& [index, color] : {std::pair(context.highlights.selectedItem, context.theme.selection),
                                       std::pair(context.highlights.nextItem, context.theme.highlight),
                                       std::pair(context.highlights.failedItem, context.theme.error)}) {
        if (index < 0 || !items[index].bounds.intersects(context.area)) continue;
        painter.setPen(QPen(color, 2));
        painter.drawRect(toScreenRect(items[index].bounds, context, scale).adjusted(-3, -3, 3, 3));
    }
}

void paintOverviewLabels(Canvas& canvas, const PaintContext& context) {
    OverviewLabelPainter(canvas, context).paint();
}

}  // namespace opscope::views
