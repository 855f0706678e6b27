#include "kernels/elementwise/binary.h"

#include "kernels/base/blocks.h"
#include "kernels/base/cast.h"
#include "kernels/base/scalar.h"
#include "kernels/elementwise/unary.h"
#include "kernels/simd/dispatch.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

template <typename T>
void checkDivisor(T dividend, T divisor) {
    if (divisor == 0) fail("the integer {} is divided by zero", std::to_string(dividend));
}

template <typename T>
bool isMinusOne(T value) {
    return std::is_signed_v<T> && value == static_cast<T>(-1);
}

template <typename T>
T divideElements(T dividend, T divisor) {
    if constexpr (std::is_integral_v<T>) {
        checkDivisor(dividend, divisor);
        // Dividing the minimum value by -1 would trap.
        if (isMinusOne(divisor)) return scalar::subtract(T{0}, dividend);
    }
    return static_cast<T>(dividend / divisor);
}

template <typename T>
T computeRemainder(T dividend, T divisor, bool isTruncated) {
    T result = 0;
    if constexpr (std::is_integral_v<T>) {
        checkDivisor(dividend, divisor);
        if (!isMinusOne(divisor)) result = static_cast<T>(dividend % divisor);
    } else {
        result = std::fmod(dividend, divisor);
        if (!isTruncated && result == 0) return std::copysign(result, divisor);
    }
    const bool hasOppositeSign = result != 0 && (result > 0) != (divisor > 0);
    return !isTruncated && hasOppositeSign ? scalar::add(result, divisor) : result;
}

template <typename T>
T computeIntegerPower(T base, Index exponent) {
    if (exponent < 0) return divideElements(T{1}, base) == 0 ? T{0} : computeIntegerPower(base, exponent & 1);
    T result = 1;
    for (; exponent > 0; exponent /= 2) {
        if (exponent % 2 == 1) result = scalar::multiply(result, base);
        base = scalar::multiply(base, base);
    }
    return result;
}

template <typename T>
Tensor computeBinaryTyped(Binary function, const Tensor& left, const Tensor& right) {
    const auto map = [&](auto operation) { return mapElements<T, T>(left.type(), {&left, &right}, operation); };
    switch (function) {
        case Binary::Add: return map([](T a, T b) { return scalar::add(a, b); });
        case Binary::Sub: return map([](T a, T b) { return scalar::subtract(a, b); });
        case Binary::Mul: return map([](T a, T b) { return scalar::multiply(a, b); });
        case Binary::Div: return map([](T a, T b) { return divideElements(a, b); });
        case Binary::Max: return map([](T a, T b) { return scalar::maximum(a, b); });
        case Binary::Min: return map([](T a, T b) { return scalar::minimum(a, b); });
        case Binary::PRelu: break;
    }
    return map([](T x, T slope) { return std::signbit(x) ? scalar::multiply(x, slope) : x; });
}

}  // namespace

Tensor binary(Binary function, const Tensor& left, const Tensor& right) {
    requireSameType(left, right);
    if (left.type() != ElementType::Float32)
        return visitNumber(left.type(), [&]<typename T>(T) { return computeBinaryTyped<T>(function, left, right); });
    const auto loop = simd::getActiveKernels().binary;
    return mapBlocks(left.type(), {&left, &right}, [&](const simd::Block& block) { loop(function, block); });
}

Tensor binaryWithScalar(Binary function, const Tensor& left, double right) {
    return binary(function, left, makeScalar(left.type(), right));
}

std::optional<simd::Unary> findUnaryForExponent(const Tensor& exponent) {
    const double value = exponent.size() == 1 ? toDoubles(exponent).front() : 0;
    if (value == 2) return Unary::Square;
    return value == 3 ? std::optional(Unary::Cube) : std::nullopt;
}

Tensor power(const Tensor& base, const Tensor& exponent) {
    if (isInteger(base.type()) && isInteger(exponent.type())) {
        const Tensor integerExponents = cast(exponent, ElementType::Int64);
        return visitInteger(base.type(), [&]<typename T>(T) {
            return mapElements<T, Index>(base.type(), {&base, &integerExponents}, computeIntegerPower<T>);
        });
    }
    if (const std::optional<Unary> function = findUnaryForExponent(exponent);
        function && isFloat(base.type()) && exponent.rank() <= base.rank())
        return unary(*function, base);
    if (base.type() == ElementType::Float32 && exponent.type() == base.type())
        return mapBlocks(base.type(), {&base, &exponent}, simd::getActiveKernels().power);
    const Tensor floatExponents = cast(exponent, ElementType::Float64);
    return visitNumber(base.type(), [&]<typename T>(T) {
        return mapElements<T, double>(base.type(), {&base, &floatExponents}, [](T value, double floatExponent) {
            return scalar::convert<T>(std::pow(static_cast<double>(value), floatExponent));
        });
    });
}

Tensor remainder(const Tensor& dividend, const Tensor& divisor, bool isTruncated) {
    requireSameType(dividend, divisor);
    return visitNumber(dividend.type(), [&]<typename T>(T) {
        return mapElements<T, T>(dividend.type(), {&dividend, &divisor},
                                 [=](T a, T b) { return computeRemainder(a, b, isTruncated); });
    });
}

}  // namespace opscope::kernels
