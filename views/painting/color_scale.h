#pragma once

#include <QRgb>
#include <algorithm>
#include <cmath>

namespace opscope::views {

/// Interpolates linearly between evenly spaced color `stops`. `fraction` is clamped to [0, 1].
inline QRgb interpolateColor(std::initializer_list<QRgb> stops, double fraction) {
    const double position = std::clamp(fraction, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
    const QRgb* lowerStop = stops.begin() + std::min(static_cast<std::size_t>(position), stops.size() - 2);
    const auto interpolateChannel = [&](int (*getChannel)(QRgb)) {
        return qRound(std::lerp(getChannel(lowerStop[0]), getChannel(lowerStop[1]),
                                position - static_cast<double>(lowerStop - stops.begin())));
    };
    return qRgb(interpolateChannel(qRed), interpolateChannel(qGreen), interpolateChannel(qBlue));
}

}  // namespace opscope::views
