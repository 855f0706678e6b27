#include "kernels/elementwise/activation_patterns.h"

#include <cmath>
#include <numbers>

namespace opscope::kernels {
namespace {

using simd::Binary;
using simd::Unary;
using Slot = FusedElementwise::Slot;
constexpr Slot noSlot = FusedElementwise::noSlot;

/// Models store constants such as 1/6 rounded to float32, or with one or two fewer digits.
bool isClose(double actual, double expected) {
    return std::abs(actual - expected) <= 3e-7 * std::abs(expected);
}

/// The product of a constant coefficient and the values in several slots.
struct ScaledProduct {
    double coefficient = 1;
    std::vector<Slot> factors;
};

class ActivationMatcher {
public:
    explicit ActivationMatcher(const FusedElementwise& fusion) : fusion_(fusion) {}

    std::optional<Activation> match(Slot slot) const {
        const auto [coefficient, factors] = flattenProduct(slot);
        for (std::size_t first = 0; first < 2 && factors.size() == 2; ++first)
            if (const auto activation = matchGatedActivation(factors[first], factors[1 - first], coefficient))
                return activation;
        return std::nullopt;
    }

private:
    std::optional<Activation> matchGatedActivation(Slot x, Slot gate, double coefficient) const {
        if (const Slot inner = findUnaryInput(gate, Unary::Sigmoid); inner != noSlot && coefficient == 1)
            if (const std::optional<double> slope = findCoefficient(inner, x))
                return Activation{Unary::Swish, x, {static_cast<float>(*slope)}};
        if (const Slot inner = findUnaryInput(stripAddend(gate, 1), Unary::Erf); inner != noSlot && coefficient == 0.5)
            if (isClose(findCoefficient(inner, x).value_or(0), 1 / std::numbers::sqrt2))
                return Activation{Unary::Gelu, x};
        const auto hasParameters = [&](double alpha, double beta) {
            const simd::UnaryParameters parameters = fusion_.getNodes()[gate].stage->parameters;
            return isClose(parameters.alpha, alpha) && isClose(parameters.beta, beta);
        };
        const bool isHardSwish =
            (findUnaryInput(gate, Unary::HardSigmoid) == x && coefficient == 1 && hasParameters(1.0 / 6, 0.5)) ||
            (stripAddend(findUnaryInput(gate, Unary::Clip), 3) == x && isClose(coefficient, 1.0 / 6) &&
             hasParameters(0, 6));
        return isHardSwish ? std::optional(Activation{Unary::HardSwish, x}) : std::nullopt;
    }

    /// Accepts only rank 0, since a one-element tensor of higher rank could increase the result's rank.
    std::optional<float> findScalar(Slot slot) const {
        return fusion_.getTensor(slot).rank() == 0 ? fusion_.findScalar(slot) : std::nullopt;
    }

    bool isBinaryOp(Slot slot, Binary function) const {
        const std::optional<simd::Stage>& stage = fusion_.getNodes()[slot].stage;
        return stage && stage->isBinary && stage->binary == function;
    }

    Slot findUnaryInput(Slot slot, Unary function) const {
        if (slot == noSlot) return noSlot;
        const FusedElementwise::Node& node = fusion_.getNodes()[slot];
        return node.stage && !node.stage->isBinary && node.stage->unary == function ? node.inputs[0] : noSlot;
    }

    Slot stripAddend(Slot slot, float addend) const {
        for (int operandIndex = 0; operandIndex < 2 && slot != noSlot && isBinaryOp(slot, Binary::Add); ++operandIndex)
            if (findScalar(fusion_.getNodes()[slot].inputs[operandIndex]) == addend)
                return fusion_.getNodes()[slot].inputs[1 - operandIndex];
        return noSlot;
    }

    /// The default `depth` of 2 is the deepest nesting of products in these patterns.
    ScaledProduct flattenProduct(Slot slot, int depth = 2) const {
        if (const std::optional<float> constant = findScalar(slot)) return {*constant};
        const auto& inputs = fusion_.getNodes()[slot].inputs;
        const bool dividesByScalar = isBinaryOp(slot, Binary::Div) && findScalar(inputs[1]);
        if (depth == 0 || !(dividesByScalar || isBinaryOp(slot, Binary::Mul))) return {1, {slot}};
        ScaledProduct left = flattenProduct(inputs[0], depth - 1);
        const ScaledProduct right = flattenProduct(inputs[1], depth - 1);
        left.coefficient *= dividesByScalar ? 1 / right.coefficient : right.coefficient;
        left.factors.insert(left.factors.end(), right.factors.begin(), right.factors.end());
        return left;
    }

    std::optional<double> findCoefficient(Slot slot, Slot x) const {
        const ScaledProduct product = flattenProduct(slot, slot == x ? 0 : 1);
        return product.factors == std::vector{x} ? std::optional(product.coefficient) : std::nullopt;
    }

    const FusedElementwise& fusion_;
};

}  // namespace

std::optional<Activation> matchActivation(const FusedElementwise& fusion, Slot slot) {
    return ActivationMatcher(fusion).match(slot);
}

}  // namespace opscope::kernels
