#include "views/painting/series.h"

#include <cmath>

#include "views/common/text.h"

namespace opscope::views {
namespace {

QRectF getPlotArea(QSizeF size) {
    return QRectF({}, size).adjusted(58, 10, -8, -18);
}

struct Axis {
    double bottom = INFINITY;
    double top = -INFINITY;
    bool isLogarithmic;

    explicit Axis(const Series& series) : isLogarithmic(series.isLogarithmic) {
        for (const std::vector<double>* values : {&series.lows, &series.highs}) {
            for (const double value : *values) {
                if (!std::isfinite(value) || (isLogarithmic && value <= 0)) continue;
                bottom = std::min(bottom, value);
                top = std::max(top, value);
            }
        }
        if (top < bottom) bottom = top = 1;
        if (isLogarithmic) {
            bottom = std::pow(10, std::ceil(std::log10(bottom)) - 1);
            top = std::pow(10, std::ceil(std::log10(top)));
        } else if (top == bottom) {
            const double margin = std::max(std::abs(top) / 2, 1.0);
            bottom -= margin;
            top += margin;
        }
    }

    double toValue(double fraction) const {
        return isLogarithmic ? std::pow(10, std::round(std::lerp(std::log10(bottom), std::log10(top), fraction)))
                             : std::lerp(bottom, top, fraction);
    }

    double toFraction(double value) const {
        const double clamped = std::clamp(value, bottom, top);
        return isLogarithmic ? (std::log(clamped) - std::log(bottom)) / (std::log(top) - std::log(bottom))
                             : (clamped / 2 - bottom / 2) / (top / 2 - bottom / 2);
    }
};

}  // namespace

int findNearestPoint(const Series& series, QSizeF size, double x) {
    const auto pointCount = static_cast<int>(series.highs.size());
    return std::min(
        std::max(static_cast<int>((x - getPlotArea(size).left()) / getPlotArea(size).width() * pointCount), 0),
        pointCount - 1);
}

void paintSeries(Canvas& canvas, const Series& series, QSizeF size, const Theme& theme, int currentPoint) {
    if (series.highs.empty()) return;
    const QRectF area = getPlotArea(size);
    const Axis axis(series);
    const double pitch = area.width() / static_cast<double>(series.highs.size());
    const auto toX = [&](int point) { return area.left() + pitch * (point + 0.5); };
    const auto toY = [&](double value) { return area.bottom() - axis.toFraction(value) * area.height(); };
    const auto drawBar = [&](int point, double width, double from, double to, const QColor& color) {
        canvas.drawBox({toX(point) - width / 2, from, width, std::max(to - from, 1.0)}, 0, color, {});
    };
    for (const double fraction : {0.0, 0.5, 1.0}) {
        const double y = toY(axis.toValue(fraction));
        canvas.drawBox({area.left(), y, area.width(), 1}, 0, theme.terminal, {});
        canvas.drawText({area.left() - 5, y + 4}, Qt::AlignRight, TextStyle::Title, theme.secondaryText,
                        formatDouble(axis.toValue(fraction), 3));
    }
    const double barWidth = std::max(pitch * 0.85, 1.0);
    for (int index = 0; index < std::ssize(series.highs); ++index) {
        const double high = series.highs[index];
        if (std::isnan(high)) {
            drawBar(index, barWidth, area.top(), area.bottom(), QColor(224, 49, 49, 110));
        } else if (series.kind == Series::Kind::Bars) {
            if (high > 0) drawBar(index, barWidth, toY(high), area.bottom(), theme.selection);
        } else {
            drawBar(index, 1, toY(high), toY(series.lows[index]), theme.selection);
            if (index == 0 || std::isnan(series.highs[index - 1])) continue;
            const QPointF from(toX(index - 1), toY(series.highs[index - 1]));
            const QPointF to(toX(index), toY(high));
            canvas.drawCurve({from, from, from, to, to, to}, {theme.selection});
        }
    }
    for (const int point : series.flaggedPoints)
        canvas.drawBox({toX(point) - 4, toY(std::fmin(series.highs[point], axis.top)) - 4, 8, 8}, 4, theme.error, {});
    if (currentPoint >= 0) drawBar(currentPoint, 1, area.top(), area.bottom(), theme.text);
    const double baseline = area.bottom() + 14;
    canvas.drawText({area.left(), baseline}, Qt::AlignLeft, TextStyle::Title, theme.secondaryText, series.firstLabel);
    canvas.drawText({area.center().x(), baseline}, Qt::AlignHCenter, TextStyle::BoldTitle, theme.text, series.title);
    canvas.drawText({area.right(), baseline}, Qt::AlignRight, TextStyle::Title, theme.secondaryText, series.lastLabel);
}

}  // namespace opscope::views
