#include "views/graph/minimap.h"

#include <QMouseEvent>
#include <QPainter>

#include "views/graph/scene_painter.h"

namespace opscope::views {
namespace {

constexpr double minimapMargin = 5;
constexpr double maxMinimapScale = 0.15;
constexpr double minFrameSize = 6;

}  // namespace

Minimap::Minimap(QWidget* parent) : QWidget(parent) {
    setObjectName("minimap");
    setAccessibleName(tr("Minimap"));
    setCursor(Qt::PointingHandCursor);
}

void Minimap::setContent(const Scene* scene, const Highlights* highlights) {
    scene_ = scene;
    highlights_ = highlights;
    pixmap_ = {};
    update();
}

void Minimap::setVisibleArea(const QRectF& area) {
    visibleArea_ = area;
    update();
}

QSizeF Minimap::scale() const {
    const QSizeF size = scene_->getSize().expandedTo({1, 1});
    return {std::min((width() - 2 * minimapMargin) / size.width(), maxMinimapScale),
            std::min((height() - 2 * minimapMargin) / size.height(), maxMinimapScale)};
}

QRectF Minimap::thumbnailRect() const {
    QRectF area(0, 0, scene_->getSize().width() * scale().width(), scene_->getSize().height() * scale().height());
    area.moveCenter(QRectF(rect()).center());
    return area;
}

void Minimap::paintEvent(QPaintEvent* /*event*/) {
    if (!scene_ || std::min(width(), height()) <= 2 * minimapMargin) return;
    const Theme& theme = Theme::fromPalette(palette());
    if (pixmap_.size() != size() * devicePixelRatioF()) {
        pixmap_ = QPixmap(size() * devicePixelRatioF());
        pixmap_.setDevicePixelRatio(devicePixelRatioF());
        pixmap_.fill(palette().color(QPalette::AlternateBase));
        QPainter painter(&pixmap_);
        painter.translate(thumbnailRect().topLeft().toPoint());
        paintBlocks(painter, {*scene_, *highlights_, theme, {{}, scene_->getSize()}}, scale());
    }
    QPainter painter(this);
    painter.drawPixmap(0, 0, pixmap_);
    const QTransform sceneToWidget(scale().width(), 0, 0, scale().height(), thumbnailRect().left(),
                                   thumbnailRect().top());
    QRectF frame = sceneToWidget.mapRect(visibleArea_) & QRectF(rect()).adjusted(0, 0, -1, -1);
    frame.setSize(frame.size().expandedTo({minFrameSize, minFrameSize}));
    QColor tint = theme.selection;
    tint.setAlpha(28);
    painter.setPen(theme.selection);
    painter.setBrush(tint);
    painter.drawRect(frame.toRect());
}

void Minimap::mousePressEvent(QMouseEvent* event) {
    mouseMoveEvent(event);
}

void Minimap::mouseMoveEvent(QMouseEvent* event) {
    if (!scene_) return;
    const QPointF offset = event->position() - thumbnailRect().topLeft();
    emit centerRequested({offset.x() / scale().width(), offset.y() / scale().height()});
}

void Minimap::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) pixmap_ = {};
}

}  // namespace opscope::views
