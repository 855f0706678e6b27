#pragma once

#include <QWidget>

#include "views/painting/series.h"

namespace opscope::views {

class Plot : public QWidget {
    Q_OBJECT

public:
    explicit Plot(QWidget* parent = nullptr);

    const Series& series() const { return series_; }
    void setSeries(Series series);
    /// A `point` of -1 removes the marker.
    void setCurrentPoint(int point);

signals:
    void pointHovered(const QString& description);
    void pointClicked(int point);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    Series series_;
    int currentPoint_ = -1;
};

}  // namespace opscope::views
