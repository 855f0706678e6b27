#include "kernels/base/minifloat.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace opscope::kernels {

Minifloat::Minifloat(ElementType type) : type_(type) {
    auto format = std::tie(mantissaBits_, bias_, maxFiniteCode_, nanCode_, overflowCode_);
    switch (type) {
        case ElementType::Float8E4M3FN: format = std::tuple(3, 7, 0x7E, 0x7F, 0x7F); break;
        case ElementType::Float8E4M3FNUZ: format = std::tuple(3, 8, 0x7F, 0x80, 0x80); break;
        case ElementType::Float8E5M2: format = std::tuple(2, 15, 0x7B, 0x7E, 0x7C); break;
        case ElementType::Float8E5M2FNUZ: format = std::tuple(2, 16, 0x7F, 0x80, 0x80); break;
        case ElementType::Float8E8M0: format = std::tuple(0, 127, 0xFE, 0xFF, 0xFF); break;
        // These formats have neither NaN nor Inf. NaN becomes -0, as in ml_dtypes.
        case ElementType::Float6E2M3: format = std::tuple(3, 1, 0x1F, 0x20, 0x1F); break;
        case ElementType::Float6E3M2: format = std::tuple(2, 3, 0x1F, 0x20, 0x1F); break;
        case ElementType::Float4E2M1: format = std::tuple(1, 1, 0x7, 0x8, 0x7); break;
        default: throwUnsupportedType(type);
    }
    signBit_ = type == ElementType::Float8E8M0 ? 0 : 1 << (getBitWidth(type) - 1);
    const bool hasNaN = getBitWidth(type) == 8;

    for (int code = 0; code < std::ssize(values_); ++code) {
        const int magnitude = code & ~signBit_;
        const int exponent = magnitude >> mantissaBits_;
        const int mantissa = magnitude & ((1 << mantissaBits_) - 1);
        const bool isDenormal = exponent == 0 && mantissaBits_ > 0;
        float value = std::ldexp(static_cast<float>(mantissa + (isDenormal ? 0 : 1 << mantissaBits_)),
                                 (isDenormal ? 1 : exponent) - bias_ - mantissaBits_);
        if (magnitude > maxFiniteCode_ || (code == nanCode_ && hasNaN))
            value = magnitude == overflowCode_ && overflowCode_ != nanCode_ ? INFINITY : NAN;
        values_[code] = (code & signBit_) != 0 ? -value : value;
    }
}

std::uint8_t Minifloat::encode(double value, CastOptions options) const {
    if (std::isnan(value)) return nanCode_;
    if (type_ == ElementType::Float8E8M0) return encodePowerOfTwo(std::abs(value), options);
    const int sign = std::signbit(value) ? signBit_ : 0;
    const double magnitude = std::min(std::abs(value), 1e9);
    // The significand is counted in ULPs of its binade, so rounding up carries into the exponent automatically.
    const int exponent = std::max(magnitude == 0 ? 0 : std::ilogb(magnitude) + bias_, 1);
    const int significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, mantissaBits_ + bias_ - exponent)));
    const int code = ((exponent - 1) << mantissaBits_) + significand;
    if (code > maxFiniteCode_) return sign | (options.saturates ? maxFiniteCode_ : overflowCode_);
    const bool hasUnsignedZero = nanCode_ == 0x80;
    return code == 0 && hasUnsignedZero ? 0 : sign | code;
}

std::uint8_t Minifloat::encodePowerOfTwo(double value, CastOptions options) const {
    if (value < values_[0]) return options.saturates ? 0 : nanCode_;
    if (value > values_[maxFiniteCode_]) return options.saturates ? maxFiniteCode_ : nanCode_;
    const int floorCode = std::ilogb(value) + bias_;
    const double ratio = value / values_[floorCode];
    const bool roundsUp = options.rounding == CastOptions::Rounding::Up
                              ? ratio > 1
                              : options.rounding == CastOptions::Rounding::Nearest && ratio >= 1.5;
    return floorCode + (roundsUp ? 1 : 0);
}

}  // namespace opscope::kernels
