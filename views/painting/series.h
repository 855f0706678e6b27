#pragma once

#include <functional>

#include "views/painting/canvas.h"
#include "views/painting/theme.h"

namespace opscope::views {

/// The data of a plot: evenly spaced points, each a value or a range of values.
struct Series {
    enum class Kind : std::uint8_t { Line, Bars };

    Kind kind = Kind::Line;
    /// A NaN is drawn as a highlighted gap.
    std::vector<double> lows;
    std::vector<double> highs;
    /// Labels for the two ends of the x axis.
    QString firstLabel;
    QString lastLabel;
    /// Returns the description of the hovered point.
    std::function<QString(int)> describePoint;
    bool isLogarithmic = false;
    /// Indices of the points to mark in the error color.
    std::vector<int> flaggedPoints;
    QString title;
};

/// `currentPoint` is the index of the point to mark with a vertical line, or -1.
void paintSeries(Canvas& canvas, const Series& series, QSizeF size, const Theme& theme, int currentPoint = -1);
/// Returns the index of the point nearest to `x`, or -1 if `series` is empty.
int findNearestPoint(const Series& series, QSizeF size, double x);

}  // namespace opscope::views
