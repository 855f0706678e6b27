#pragma once

#include <cmath>
#include <cstdint>

namespace opscope::kernels {

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };

constexpr double defaultCubicCoefficient = -0.75;

/// Returns how far the taps of `mode` extend to each side, in pixels.
inline int getFilterRadius(Interpolation mode) {
    return mode == Interpolation::Cubic ? 2 : 1;
}

/// Returns the weight of a tap at `distance`, for linear or Keys' cubic interpolation.
inline double computeTapWeight(Interpolation mode, double distance, double coefficient = defaultCubicCoefficient) {
    const double x = std::abs(distance);
    if (x >= getFilterRadius(mode)) return 0;
    if (mode != Interpolation::Cubic) return 1 - x;
    return x <= 1 ? ((coefficient + 2) * x - (coefficient + 3)) * x * x + 1 : coefficient * (((x - 5) * x + 8) * x - 4);
}

}  // namespace opscope::kernels
