#pragma once

#include <numbers>

#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/simd/vector.h"

// The vector implementations of the elementwise functions.
namespace opscope::simd {

/// Propagates a NaN in `x`, as Eigen's default `max` does for its left operand.
EIGEN_ALWAYS_INLINE Vector clamp(const Vector& x, float low, float high) {
    return x.max(low).min(high);
}

EIGEN_ALWAYS_INLINE Vector prelu(const Vector& x, const Vector& slope) {
    return x.cwiseTypedLess(splat(0)).select(x * slope, x);
}

EIGEN_ALWAYS_INLINE Vector selectIfNotNaN(const Vector& x, const Vector& ifNumber, const Vector& ifNaN) {
    return x.cwiseTypedEqual(x).select(ifNumber, ifNaN);
}

/// Eigen's square root is a Newton step on an estimate, which is inexact and is wrong for denormals.
EIGEN_ALWAYS_INLINE Vector computeSqrt(Vector x) {
    for (Index lane = 0; lane < laneCount; ++lane) x[lane] = std::sqrt(x[lane]);
    return x;
}

EIGEN_ALWAYS_INLINE Vector softplus(const Vector& x) {
    return x.max(0.F) + (-x.abs()).exp().log1p();
}

/// Calls `visit` with the implementation of `function`, if that is short enough to be a pipeline stage.
template <typename Visitor>
EIGEN_ALWAYS_INLINE void visitInlineFunction(Unary function, UnaryParameters parameters, Visitor visit) {
    using V = const Vector&;
    const float alpha = parameters.alpha;
    const float beta = parameters.beta;
    switch (function) {
        case Unary::Abs: return visit([](V x) -> Vector { return x.abs(); });
        case Unary::Neg: return visit([](V x) -> Vector { return -x; });
        case Unary::Relu: return visit([](V x) -> Vector { return x.max(0.F); });
        case Unary::LeakyRelu: return visit([=](V x) { return prelu(x, splat(alpha)); });
        case Unary::Clip:
            if (std::isnan(alpha) || std::isnan(beta)) return visit([=](V) { return splat(alpha + beta); });
            return visit([=](V x) { return clamp(x, alpha, beta); });
        case Unary::Reciprocal: return visit([](V x) -> Vector { return splat(1) / x; });
        case Unary::Square: return visit([](V x) -> Vector { return x.square(); });
        case Unary::Cube: return visit([](V x) -> Vector { return x.cube(); });
        case Unary::HardSigmoid: return visit([=](V x) { return clamp(alpha * x + beta, 0, 1); });
        case Unary::HardSwish: return visit([](V x) -> Vector { return x * clamp(x * (1.F / 6) + 0.5F, 0, 1); });
        case Unary::IsNaN: return visit([](V x) { return selectIfNotNaN(x, splat(0), splat(1)); });
        case Unary::Round: return visit([](V x) -> Vector { return x.rint(); });
        case Unary::Saturate: return visit([=](V x) { return selectIfNotNaN(x, clamp(x, alpha, beta), splat(0)); });
        default: return;
    }
}

template <typename Visitor>
EIGEN_ALWAYS_INLINE void visitFunction(Unary function, UnaryParameters parameters, Visitor visit) {
    using V = const Vector&;
    const float alpha = parameters.alpha;
    const float beta = parameters.beta;
    static constexpr float sqrt2 = std::numbers::sqrt2_v<float>;
    switch (function) {
        case Unary::Sqrt: return visit([](V x) { return computeSqrt(x); });
        case Unary::Floor: return visit([](V x) -> Vector { return x.floor(); });
        case Unary::Ceil: return visit([](V x) -> Vector { return x.ceil(); });
        case Unary::Sin: return visit([](V x) -> Vector { return x.sin(); });
        case Unary::Cos: return visit([](V x) -> Vector { return x.cos(); });
        case Unary::Asin: return visit([](V x) -> Vector { return x.asin(); });
        case Unary::Acos: return visit([](V x) -> Vector { return x.acos(); });
        case Unary::Atan: return visit([](V x) -> Vector { return x.atan(); });
        case Unary::Exp: return visit([](V x) -> Vector { return x.exp(); });
        case Unary::Log: return visit([](V x) -> Vector { return x.log(); });
        case Unary::Erf: return visit([](V x) -> Vector { return x.erf(); });
        case Unary::Tanh: return visit([](V x) -> Vector { return x.tanh(); });
        case Unary::Sigmoid: return visit([](V x) -> Vector { return x.logistic(); });
        case Unary::Swish: return visit([=](V x) -> Vector { return x * (alpha * x).logistic(); });
        case Unary::Softplus: return visit([](V x) { return softplus(x); });
        case Unary::Mish: return visit([](V x) -> Vector { return x * softplus(x).tanh(); });
        case Unary::Softsign: return visit([](V x) -> Vector { return x / (1.F + x.abs()); });
        case Unary::Elu:
            return visit(
                [=](V x) -> Vector { return x.cwiseTypedLess(splat(0)).select(alpha * (x * beta).expm1(), x); });
        case Unary::Gelu: return visit([](V x) -> Vector { return 0.5F * x * (1.F + (x * (sqrt2 / 2)).erf()); });
        case Unary::GeluTanh:
            return visit([](V x) -> Vector {
                return 0.5F * x *
                       (1.F + (sqrt2 * std::numbers::inv_sqrtpi_v<float> * (x + 0.044715F * x.cube())).tanh());
            });
        default: return visitInlineFunction(function, parameters, visit);
    }
}

template <typename Visitor>
EIGEN_ALWAYS_INLINE void visitFunction(Binary function, Visitor visit) {
    using V = const Vector&;
    switch (function) {
        case Binary::Add: return visit([](V a, V b) -> Vector { return a + b; });
        case Binary::Sub: return visit([](V a, V b) -> Vector { return a - b; });
        case Binary::Mul: return visit([](V a, V b) -> Vector { return a * b; });
        case Binary::Div: return visit([](V a, V b) -> Vector { return a / b; });
        case Binary::Max: return visit([](V a, V b) { return maximum(a, b); });
        case Binary::Min: return visit([](V a, V b) { return minimum(a, b); });
        case Binary::PRelu: return visit([](V a, V b) { return prelu(a, b); });
    }
}

}  // namespace opscope::simd
