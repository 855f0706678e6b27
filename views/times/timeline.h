#pragma once

#include <QWidget>

#include "core/report/time_table.h"

namespace opscope::views {

/// Shows node times as consecutive bars in their operator colors. The wheel zooms.
class Timeline : public QWidget {
    Q_OBJECT

public:
    explicit Timeline(QWidget* parent = nullptr);

    /// `rows` has one row per node, in execution order.
    void setRows(std::shared_ptr<const std::vector<TimeRow>> rows);
    void setCurrentNode(NodeId node);

signals:
    void nodeClicked(opscope::NodeId node);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    bool event(QEvent* event) override;

private:
    double toTime(double x) const;
    /// Returns the row at `x`, or null if `x` is past the last row.
    const TimeRow* findRow(double x) const;

    std::shared_ptr<const std::vector<TimeRow>> rows_;
    /// The end time of each row, in milliseconds.
    std::vector<double> endTimes_;
    double visibleStart_ = 0;
    double visibleDuration_ = 1;
    NodeId currentNode_ = noId;
};

}  // namespace opscope::views
