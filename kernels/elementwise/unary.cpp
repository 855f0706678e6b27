#include "kernels/elementwise/unary.h"

#include <numbers>

#include "kernels/base/blocks.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/scalar.h"
#include "kernels/elementwise/binary.h"
#include "kernels/simd/dispatch.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

double evaluateInDouble(Unary function, double x, double alpha, double beta) {
    const auto clamp = [](double value, double low, double high) {
        return scalar::minimum(scalar::maximum(value, low), high);
    };
    constexpr double sqrt2 = std::numbers::sqrt2;
    switch (function) {
        case Unary::Abs: return std::abs(x);
        case Unary::Neg: return -x;
        case Unary::Relu: return scalar::maximum(x, 0.0);
        case Unary::LeakyRelu: return x < 0 ? alpha * x : x;
        case Unary::Clip: return clamp(x, alpha, beta);
        case Unary::Sqrt: return std::sqrt(x);
        case Unary::Reciprocal: return 1 / x;
        case Unary::Square: return x * x;
        case Unary::Cube: return x * x * x;
        case Unary::Floor: return std::floor(x);
        case Unary::Ceil: return std::ceil(x);
        case Unary::Round: return std::nearbyint(x);
        case Unary::Sin: return std::sin(x);
        case Unary::Cos: return std::cos(x);
        case Unary::Exp: return std::exp(x);
        case Unary::Log: return std::log(x);
        case Unary::Erf: return std::erf(x);
        case Unary::Tanh: return std::tanh(x);
        case Unary::Sigmoid: return 1 / (1 + std::exp(-x));
        case Unary::HardSigmoid: return clamp(alpha * x + beta, 0, 1);
        case Unary::HardSwish: return x * clamp(x / 6 + 0.5, 0, 1);
        case Unary::Gelu: return x / 2 * (1 + std::erf(x / sqrt2));
        case Unary::IsNaN: return std::isnan(x) ? 1 : 0;
        case Unary::Saturate: return std::isnan(x) ? 0 : clamp(x, alpha, beta);
        case Unary::Asin: return std::asin(x);
        case Unary::Acos: return std::acos(x);
        case Unary::Atan: return std::atan(x);
        case Unary::Swish: return x / (1 + std::exp(-alpha * x));
        case Unary::Softplus: return scalar::maximum(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
        case Unary::Softsign: return x / (1 + std::abs(x));
        case Unary::Mish: return x * std::tanh(evaluateInDouble(Unary::Softplus, x, 0, 0));
        case Unary::Elu: return x < 0 ? alpha * std::expm1(beta * x) : x;
        case Unary::GeluTanh: break;
    }
    return x / 2 * (1 + std::tanh(sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x)));
}

/// Applies `function` if it is exact on integers, and otherwise returns a null tensor.
Tensor tryIntegerUnary(Unary function, const Tensor& x) {
    const Tensor zero = makeZeroScalar(x.type());
    switch (function) {
        case Unary::Abs: return binary(Binary::Mul, x, sign(x));
        case Unary::Neg: return binary(Binary::Sub, zero, x);
        case Unary::Relu: return binary(Binary::Max, x, zero);
        case Unary::Square: return binary(Binary::Mul, x, x);
        case Unary::Floor:
        case Unary::Ceil:
        case Unary::Round: return x;
        default: return {};
    }
}

}  // namespace

Tensor unary(Unary function, const Tensor& x, simd::UnaryParameters parameters) {
    if (x.type() == ElementType::Float32) {
        const auto loop = simd::getActiveKernels().unary;
        return mapBlocks(x.type(), {&x}, [&](const simd::Block& block) { loop(function, parameters, block); });
    }
    if (isInteger(x.type()))
        if (Tensor result = tryIntegerUnary(function, x)) return result;
    return mapAsDouble(
        x, [&](double value) { return evaluateInDouble(function, value, parameters.alpha, parameters.beta); });
}

Tensor mapAsDouble(const Tensor& x, FunctionRef<double(double)> function) {
    return visitNumber(x.type(), [&]<typename T>(T) {
        return mapElements<T>(x.type(), {&x},
                              [&](T value) { return scalar::convert<T>(function(static_cast<double>(value))); });
    });
}

Tensor mapFloatPredicate(const Tensor& x, FunctionRef<bool(double)> predicate) {
    return visitFloat(x.type(), [&]<typename T>(T) { return mapElements<T>(ElementType::Bool, {&x}, predicate); });
}

Tensor sign(const Tensor& x) {
    return visitNumber(x.type(), [&]<typename T>(T) {
        return mapElements<T>(x.type(), {&x}, [](T value) {
            if (value == 0 || scalar::isNaN(value)) return value;
            return static_cast<T>(value > 0 ? 1 : -1);
        });
    });
}

Tensor clip(const Tensor& x, const Tensor& low, const Tensor& high) {
    for (const Tensor* bound : {&low, &high}) {
        if (!*bound) continue;
        requireSameType(x, *bound);
        if (bound->size() != 1)
            fail("{} is {}, but must have one element", bound == &low ? "min" : "max", describe(*bound));
    }
    if (x.type() == ElementType::Float32)
        return unary(Unary::Clip, x,
                     {low ? *low.data<float>() : scalar::getLowest<float>(),
                      high ? *high.data<float>() : scalar::getHighest<float>()});
    const Tensor lowerClipped = low ? binary(Binary::Max, x, reshape(low, {})) : x;
    return high ? binary(Binary::Min, lowerClipped, reshape(high, {})) : lowerClipped;
}

Tensor clipToType(const Tensor& x, ElementType type) {
    const bool isSigned = isSignedInteger(type);
    const double limit = std::ldexp(1.0, getBitWidth(type) - (isSigned ? 1 : 0));
    return clip(x, makeScalar(x.type(), isSigned ? -limit : 0), makeScalar(x.type(), limit - 1));
}

}  // namespace opscope::kernels
