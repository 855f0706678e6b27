#pragma once

#include <array>

#include "kernels/tensor/element_type.h"

namespace opscope::kernels {

/// Controls how a cast handles values that an 8-bit float cannot represent.
struct CastOptions {
    enum class Rounding : std::uint8_t { Up, Down, Nearest };

    /// Whether an overflow gives the largest finite value instead of Inf or NaN.
    bool saturates = true;
    /// Applies only to float8e8m0, which represents only powers of two. Other formats round to nearest, ties to even.
    Rounding rounding = Rounding::Up;
};

/// A float format of 8 bits or fewer.
class Minifloat {
public:
    explicit Minifloat(ElementType type);

    float decode(std::uint8_t code) const { return values_[code]; }
    std::uint8_t encode(double value, CastOptions options) const;

private:
    std::uint8_t encodePowerOfTwo(double value, CastOptions options) const;

    ElementType type_;
    int mantissaBits_ = 0;
    int bias_ = 0;
    int signBit_ = 0;
    int maxFiniteCode_ = 0;
    int nanCode_ = 0;
    int overflowCode_ = 0;
    std::array<float, 256> values_{};
};

}  // namespace opscope::kernels
