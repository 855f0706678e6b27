#include "views/painting/plot.h"

#include <QMouseEvent>
#include <QPainter>

namespace opscope::views {

Plot::Plot(QWidget* parent) : QWidget(parent) {
    setMouseTracking(true);
    setMinimumSize(140, 80);
}

void Plot::setSeries(Series series) {
    series_ = std::move(series);
    setCurrentPoint(-1);
}

void Plot::setCurrentPoint(int point) {
    currentPoint_ = point;
    update();
}

void Plot::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), Theme::fromPalette(palette()).canvas);
    painter.setRenderHint(QPainter::Antialiasing);
    PainterCanvas canvas(painter);
    paintSeries(canvas, series_, size(), Theme::fromPalette(palette()), currentPoint_);
}

void Plot::mouseMoveEvent(QMouseEvent* event) {
    if (const int point = findNearestPoint(series_, size(), event->position().x()); point >= 0)
        emit pointHovered(series_.describePoint(point));
}

void Plot::mousePressEvent(QMouseEvent* event) {
    if (const int point = findNearestPoint(series_, size(), event->position().x()); point >= 0)
        emit pointClicked(point);
}

}  // namespace opscope::views
