#include "views/graph/camera_view.h"

#include <QApplication>
#include <QMouseEvent>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <cmath>

namespace opscope::views {
namespace {

constexpr double zoomStep = 1.25;
constexpr double maxZoom = 4;
constexpr double defaultMinZoom = 0.1;
constexpr double viewMargin = 20;
constexpr int scrollStep = 32;

}  // namespace

CameraView::CameraView(QWidget* parent) : QAbstractScrollArea(parent) {
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::StrongFocus);
    // Showing and hiding the scroll bars would shift the content.
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    horizontalScrollBar()->setSingleStep(scrollStep);
    verticalScrollBar()->setSingleStep(scrollStep);
}

QPointF CameraView::viewportCenter() const {
    return QRectF(viewport()->rect()).center();
}

QPointF CameraView::toScene(QPointF viewportPoint) const {
    return center_ + (viewportPoint - viewportCenter()) / zoom_;
}

QPointF CameraView::toViewport(QPointF scenePoint) const {
    return (scenePoint - center_) * zoom_ + viewportCenter();
}

QRectF CameraView::visibleArea() const {
    return {toScene({0, 0}), QSizeF(viewport()->size()) / zoom_};
}

double CameraView::computeFitZoom() const {
    const auto computeAxisZoom = [](int available, double extent) {
        return std::max(available - 2 * viewMargin, viewMargin) / std::max(extent, 1.0);
    };
    return std::min({computeAxisZoom(viewport()->width(), extent_.width()),
                     computeAxisZoom(viewport()->height(), extent_.height()), 1.0});
}

void CameraView::centerOn(QPointF center) {
    // Keep part of the scene visible.
    const QPointF maxOverscroll = (viewportCenter() - QPointF(viewMargin, viewMargin)) / zoom_;
    const auto clampPosition = [](double position, double extent, double overscroll) {
        return std::clamp(position, -std::max(overscroll, 0.0), extent + std::max(overscroll, 0.0));
    };
    center_ = {clampPosition(center.x(), extent_.width(), maxOverscroll.x()),
               clampPosition(center.y(), extent_.height(), maxOverscroll.y())};
    const QScopedValueRollback guard(isSyncingScrollBars_, true);
    const auto syncScrollBar = [&](QScrollBar* bar, double position, double extent, int page) {
        bar->setRange(0, qRound(extent * zoom_));
        bar->setPageStep(page);
        bar->setValue(qRound(position * zoom_));
    };
    syncScrollBar(horizontalScrollBar(), center_.x(), extent_.width(), viewport()->width());
    syncScrollBar(verticalScrollBar(), center_.y(), extent_.height(), viewport()->height());
    viewport()->update();
    emit cameraMoved();
}

void CameraView::zoomAround(QPointF viewportPoint, double zoom) {
    const QPointF anchor = toScene(viewportPoint);
    zoom_ = std::clamp(zoom, std::min(defaultMinZoom, computeFitZoom()), maxZoom);
    centerOn(anchor - (viewportPoint - viewportCenter()) / zoom_);
}

void CameraView::zoomIn() {
    zoomAround(viewportCenter(), zoom_ * zoomStep);
}

void CameraView::zoomOut() {
    zoomAround(viewportCenter(), zoom_ / zoomStep);
}

void CameraView::zoomToFit() {
    zoom_ = computeFitZoom();
    centerOn(QRectF({}, extent_).center());
}

void CameraView::scrollContentsBy(int dx, int dy) {
    if (isSyncingScrollBars_) return;
    centerOn({dx != 0 ? horizontalScrollBar()->value() / zoom_ : center_.x(),
              dy != 0 ? verticalScrollBar()->value() / zoom_ : center_.y()});
}

void CameraView::resizeEvent(QResizeEvent* /*event*/) {
    centerOn(center_);
}

void CameraView::wheelEvent(QWheelEvent* event) {
    if (event->modifiers().testFlag(Qt::ControlModifier) != wheelZooms_) {
        const double wheelSteps = event->angleDelta().y() / double{QWheelEvent::DefaultDeltasPerStep};
        zoomAround(event->position(), zoom_ * std::pow(zoomStep, wheelSteps));
        return;
    }
    const QPoint pixels = event->pixelDelta().isNull() ? event->angleDelta() : event->pixelDelta();
    // The wheel scrolls horizontally if the scene overflows the viewport only in width.
    const bool isWide = extent_.height() * zoom_ < viewport()->height() &&
                        extent_.width() * zoom_ > viewport()->width() && pixels.x() == 0;
    centerOn(center_ -
             QPointF(event->modifiers().testFlag(Qt::ShiftModifier) != isWide ? pixels.transposed() : pixels) / zoom_);
}

void CameraView::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton || event->button() == Qt::MiddleButton)
        drag_ = Drag{event->position()};
    else
        event->ignore();
}

void CameraView::mouseMoveEvent(QMouseEvent* event) {
    if (!drag_) return;
    const QPointF delta = event->position() - drag_->lastPosition;
    if (!drag_->hasMoved && delta.manhattanLength() < QApplication::startDragDistance()) return;
    drag_ = Drag{event->position(), true};
    viewport()->setCursor(Qt::ClosedHandCursor);
    centerOn(center_ - delta / zoom_);
}

void CameraView::mouseReleaseEvent(QMouseEvent* event) {
    const bool isClick = drag_ && !drag_->hasMoved && event->button() == Qt::LeftButton;
    drag_.reset();
    viewport()->unsetCursor();
    if (isClick) handleClick(event->position());
}

bool CameraView::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::NativeGesture) return QAbstractScrollArea::viewportEvent(event);
    const auto* gesture = static_cast<QNativeGestureEvent*>(event);
    if (gesture->gestureType() == Qt::ZoomNativeGesture)
        zoomAround(gesture->position(), zoom_ * (1 + gesture->value()));
    return true;
}

}  // namespace opscope::views
