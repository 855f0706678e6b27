#include "views/times/timeline.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>
#include <cmath>

#include "views/common/text.h"
#include "views/graph/node_style.h"
#include "views/painting/theme.h"

namespace opscope::views {
namespace {

constexpr int barHeight = 26;

}  // namespace

Timeline::Timeline(QWidget* parent) : QWidget(parent) {
    setAccessibleName(tr("Timeline"));
    setFixedHeight(barHeight + fontMetrics().height() + 2);
}

void Timeline::setRows(std::shared_ptr<const std::vector<TimeRow>> rows) {
    rows_ = std::move(rows);
    endTimes_.clear();
    for (const TimeRow& row : *rows_)
        endTimes_.push_back((endTimes_.empty() ? 0 : endTimes_.back()) + row.milliseconds);
    visibleStart_ = 0;
    visibleDuration_ = endTimes_.empty() ? 0 : endTimes_.back();
    update();
}

void Timeline::setCurrentNode(NodeId node) {
    currentNode_ = node;
    update();
}

double Timeline::toTime(double x) const {
    return visibleStart_ + visibleDuration_ * x / width();
}

const TimeRow* Timeline::findRow(double x) const {
    const auto match = std::ranges::upper_bound(endTimes_, toTime(x));
    return match == endTimes_.end() ? nullptr : &(*rows_)[match - endTimes_.begin()];
}

void Timeline::paintEvent(QPaintEvent* /*event*/) {
    if (visibleDuration_ <= 0) return;
    QPainter painter(this);
    const Theme& theme = Theme::fromPalette(palette());
    // Iterate over pixels, because one pixel may cover a hundred nodes.
    for (int start = 0, end = 1; start < width(); start = end++) {
        const TimeRow* row = findRow(start + 0.5);
        while (end < width() && findRow(end + 0.5) == row) ++end;
        if (!row) break;
        const QRect box(start, 0, end - start - (end - start > 3 ? 1 : 0), barHeight);
        painter.fillRect(box,
                         row->node == currentNode_ ? theme.highlight : node_style::getCategoryColor(row->category));
        painter.setPen(Qt::white);
        if (fontMetrics().horizontalAdvance(toDisplayText(row->op)) + 4 < box.width())
            painter.drawText(box, Qt::AlignCenter, toDisplayText(row->op));
    }
    painter.setPen(theme.secondaryText);
    painter.drawText(rect().adjusted(2, 0, -2, 0), Qt::AlignLeft | Qt::AlignBottom,
                     visibleStart_ > 0 ? formatDuration(visibleStart_) : "0");
    painter.drawText(rect().adjusted(2, 0, -2, 0), Qt::AlignRight | Qt::AlignBottom,
                     formatDuration(visibleStart_ + visibleDuration_));
}

void Timeline::mousePressEvent(QMouseEvent* event) {
    if (const TimeRow* row = findRow(event->position().x())) emit nodeClicked(row->node);
}

void Timeline::wheelEvent(QWheelEvent* event) {
    if (endTimes_.empty()) return;
    const double anchor = toTime(event->position().x());
    visibleDuration_ = std::clamp(visibleDuration_ * std::pow(0.998, event->angleDelta().y()), endTimes_.back() / 1e5,
                                  endTimes_.back());
    visibleStart_ = std::clamp(anchor - visibleDuration_ * event->position().x() / width(), 0.0,
                               endTimes_.back() - visibleDuration_);
    update();
}

bool Timeline::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* helpEvent = static_cast<QHelpEvent*>(event);
    const TimeRow* row = findRow(helpEvent->x());
    QToolTip::showText(
        helpEvent->globalPos(),
        row ? makePlainToolTip(toDisplayText(row->op + " " + row->name) + '\n' + formatDuration(row->milliseconds))
            : QString(),
        this);
    return true;
}

}  // namespace opscope::views
