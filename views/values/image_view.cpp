#include "views/values/image_view.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace opscope::views {

ImageView::ImageView(QWidget* parent) : QWidget(parent) {
    setMouseTracking(true);
    setMinimumSize(80, 80);
}

void ImageView::setImage(TensorImage image) {
    if (image.image.size() != image_.image.size()) zoom_.reset();
    image_ = std::move(image);
    update();
}

QRectF ImageView::imageRect() const {
    // Without a minimum, a 16 by 3,000 slice would be drawn as a line.
    constexpr double minSide = 60;
    QRectF fitted({}, QSizeF(image().size()).scaled(size(), Qt::KeepAspectRatio).expandedTo({minSide, minSide}));
    fitted.moveCenter(QRectF(rect()).center());
    return zoom_.mapRect(fitted);
}

void ImageView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::SmoothPixmapTransform, imageRect().width() < image().width());
    painter.drawImage(imageRect(), image());
}

std::optional<Shape> ImageView::findElement(QPointF point) const {
    const QPointF offset = point - imageRect().topLeft();
    const QPoint pixel(qFloor(offset.x() / imageRect().width() * image().width()),
                       qFloor(offset.y() / imageRect().height() * image().height()));
    return image().valid(pixel) ? image_.findElement(pixel) : std::nullopt;
}

void ImageView::mouseMoveEvent(QMouseEvent* event) {
    if (const std::optional<Shape> element = findElement(event->position())) emit elementHovered(*element);
}

void ImageView::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const std::optional<Shape> element = findElement(event->position())) emit elementActivated(*element);
}

void ImageView::wheelEvent(QWheelEvent* event) {
    constexpr double maxZoom = 64;
    const double factor = std::min(std::pow(1.002, event->angleDelta().y()), maxZoom / zoom_.m11());
    const QPointF anchor = event->position();
    zoom_ *= QTransform(factor, 0, 0, factor, anchor.x() * (1 - factor), anchor.y() * (1 - factor));
    if (zoom_.m11() <= 1) zoom_.reset();
    update();
}

}  // namespace opscope::views
