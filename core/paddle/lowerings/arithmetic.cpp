#include <numbers>

#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

/// Returns the common type of `first` and `second`.
ElementType promoteTypes(ElementType first, ElementType second) {
    if (isFloat(first) != isFloat(second)) return isFloat(first) ? first : second;
    if (first == second || second == ElementType::Bool) return first;
    if (first == ElementType::Bool || getByteWidth(first) < getByteWidth(second)) return second;
    if (getByteWidth(first) > getByteWidth(second)) return first;
    return isFloat(first) ? ElementType::Float32 : ElementType::Int16;
}

/// Returns both operands, cast to a common type and aligned for NumPy broadcasting.
std::pair<Term, Term> getBinaryOperands(LoweringContext& context) {
    Term x = context.getInput();
    Term y = context.getInput("y");
    if (x.getElementType() != y.getElementType()) {
        // A scalar takes the tensor's type if both are floats or both are integers.
        const bool usesTensorType = isFloat(x.getElementType()) == isFloat(y.getElementType()) &&
                                    (x.getRank() == 0) != (y.getRank() == 0) &&
                                    x.getElementType() != ElementType::Bool && y.getElementType() != ElementType::Bool;
        const ElementType type = usesTensorType ? (x.getRank() == 0 ? y : x).getElementType()
                                                : promoteTypes(x.getElementType(), y.getElementType());
        x = cast(x, type);
        y = cast(y, type);
    }
    if (const Index axis = context.getInt("axis", -1); axis != -1 && x.getRank() != y.getRank()) {
        const Index rankDifference = std::abs(x.getRank() - y.getRank());
        Term& lowerRankOperand = x.getRank() < y.getRank() ? x : y;
        const Index trailingAxisCount = axis < 0 ? -1 - axis : rankDifference - axis;
        if (trailingAxisCount < -lowerRankOperand.getRank() || trailingAxisCount > rankDifference)
            fail("axis {} is out of range for inputs of ranks {} and {}", axis, x.getRank(), y.getRank());
        // Axes beyond the other operand's last axis must have size 1.
        for (Index index = trailingAxisCount; index < 0; ++index) lowerRankOperand = squeeze(lowerRankOperand, {-1});
        lowerRankOperand = appendUnitAxes(lowerRankOperand, trailingAxisCount);
    }
    return {x, y};
}

Term castBoolToInt32(Term x) {
    return x.getElementType() == ElementType::Bool ? cast(x, ElementType::Int32) : x;
}

Term lowerArithmetic(LoweringContext& context) {
    const auto [x, y] = getBinaryOperands(context);
    return cast(emit(context.getVariant(), {castBoolToInt32(x), castBoolToInt32(y)}), x.getElementType());
}

Term lowerComparison(LoweringContext& context) {
    const auto [x, y] = getBinaryOperands(context);
    return emit(context.getVariant(), {castBoolToInt32(x), castBoolToInt32(y)});
}

Term lowerRemainder(LoweringContext& context) {
    const auto [x, y] = getBinaryOperands(context);
    return x % y;
}

Term lowerFloorDivide(LoweringContext& context) {
    const auto [x, y] = getBinaryOperands(context);
    const Term quotient = (x - x % y) / y;
    return isFloat(x.getElementType()) ? where(equal(y, 0), x / y, floor(quotient + 0.5)) : quotient;
}

Term lowerFminFmax(LoweringContext& context) {
    const auto [x, y] = getBinaryOperands(context);
    const Term result = emit(context.getVariant(), {x, y});
    return isFloat(x.getElementType()) ? where(emit("IsNaN", {x}), y, where(emit("IsNaN", {y}), x, result)) : result;
}

Term lowerLogical(LoweringContext& context) {
    Terms operands{cast(context.getInput(), ElementType::Bool)};
    if (context.hasInput("y")) operands.push_back(cast(context.getInput("y"), ElementType::Bool));
    return emit(context.getVariant(), operands);
}

Term lowerBitwise(LoweringContext& context) {
    if (context.getInput().getElementType() == ElementType::Bool) return lowerLogical(context);
    return emit(formatText("Bitwise{}", context.getVariant()), {context.getInput(), context.getOptionalInput("y")});
}

Term lowerScale(LoweringContext& context) {
    // Exported models end in a scale by 1, for any element type.
    const Term x = context.getFloat("bias", 0) == 0 ? context.getRealOrComplexInput() : context.getInput();
    const ElementType type = x.getElementType() == ElementType::Bool ? ElementType::Int32 : x.getElementType();
    const Term factor = context.getScalarTerm("scale", type, 1);
    const Term bias = context.getScalarTerm("bias", type, 0);
    if (Operand(factor).isScalarEqualTo(1) && Operand(bias).isScalarEqualTo(0)) return x;
    return cast(context.getBool("bias_after_scale", true) ? castBoolToInt32(x) * factor + bias
                                                          : (castBoolToInt32(x) + bias) * factor,
                x.getElementType());
}

Term lowerAddN(LoweringContext& context) {
    const Terms terms = context.getInputs("x");
    Term sum = terms.at(0);
    for (std::size_t index = 1; index < terms.size(); ++index) sum = sum + terms[index];
    return sum;
}

Term lowerAtan2(LoweringContext& context) {
    const ElementType type =
        isFloat(context.getInput("y").getElementType()) ? context.getInput("y").getElementType() : ElementType::Float64;
    const Term y = cast(context.getInput("y"), type);
    const Term x = cast(context.getInput(), type);
    const auto isNegative = [](Term value) { return (value < 0) | (1 / value < 0); };  // -0 too
    const Term slope = where(equal(y, 0) & equal(x, 0), 0, where(equal(abs(x), abs(y)), 1, abs(y / x)));
    const Term referenceAngle = emit("Atan", {slope});
    const Term angle = where(isNegative(x), std::numbers::pi - referenceAngle, referenceAngle);
    return where(isNegative(y), -angle, angle);
}

Term lowerIsClose(LoweringContext& context) {
    const auto [x, y] = getBinaryOperands(context);
    const Term tolerance = context.getScalarTerm("atol", x.getElementType(), 1e-8) +
                           context.getScalarTerm("rtol", x.getElementType(), 1e-5) * abs(y);
    const Term isClose = equal(x, y) | (abs(x - y) <= tolerance);
    return context.getBool("equal_nan") ? isClose | (emit("IsNaN", {x}) & emit("IsNaN", {y})) : isClose;
}

/// Returns the same column range of each input.
Terms sliceInputColumns(LoweringContext& context) {
    Terms inputs = context.getInputs("x");
    const Index length = context.getInt("length", -1);
    for (Term& input : inputs) {
        input = slice(input, 1, context.getInt("start_index", 0), axisEnd);
        if (length >= 0) input = slice(input, 1, 0, length);
    }
    return inputs;
}

}  // namespace

LoweringDefs getArithmeticLowerings() {
    constexpr std::string_view binary = "x y > out";
    return {
        {"add", "elementwise_add", binary, lowerArithmetic, "Add"},
        {"subtract", "elementwise_sub", binary, lowerArithmetic, "Sub"},
        {"multiply", "elementwise_mul", binary, lowerArithmetic, "Mul"},
        {"divide", "elementwise_div", binary, lowerArithmetic, "Div"},
        {"maximum", "elementwise_max", binary, lowerArithmetic, "Max"},
        {"minimum", "elementwise_min", binary, lowerArithmetic, "Min"},
        {"elementwise_pow", "=", binary, lowerArithmetic, "Pow"},
        {"remainder", "elementwise_mod", binary, lowerRemainder},
        {"floor_divide", "elementwise_floordiv", binary, lowerFloorDivide},
        {"fmax", "elementwise_fmax", binary, lowerFminFmax, "Max"},
        {"fmin", "elementwise_fmin", binary, lowerFminFmax, "Min"},
        {"equal", "=", binary, lowerComparison, "Equal"},
        {"not_equal", "=", binary, [](LoweringContext& context) { return ~lowerComparison(context); }, "Equal"},
        {"less_than", "=", binary, lowerComparison, "Less"},
        {"less_equal", "=", binary, lowerComparison, "LessOrEqual"},
        {"greater_than", "=", binary, lowerComparison, "Greater"},
        {"greater_equal", "=", binary, lowerComparison, "GreaterOrEqual"},
        {"isclose", "", "x y rtol atol > out", lowerIsClose},
        {"logical_and", "=", binary, lowerLogical, "And"},
        {"logical_or", "=", binary, lowerLogical, "Or"},
        {"logical_xor", "=", binary, lowerLogical, "Xor"},
        {"logical_not", "=", "x > out", lowerLogical, "Not"},
        {"bitwise_and", "=", binary, lowerBitwise, "And"},
        {"bitwise_or", "=", binary, lowerBitwise, "Or"},
        {"bitwise_xor", "=", binary, lowerBitwise, "Xor"},
        {"bitwise_not", "=", "x > out", lowerBitwise, "Not"},
        {"scale", "=", "x scale|ScaleTensor > out", lowerScale},
        {"increment", "=", "x ; value|step > out",
         [](LoweringContext& context) {
             return context.getInput() + context.getScalarTerm("value", context.getInput().getElementType(), 1);
         }},
        {"pow", "=", "x y|FactorTensor|factor > out",
         [](LoweringContext& context) {
             return power(context.getInput(), context.getScalarTerm("y", context.getInput().getElementType(), 1));
         }},
        {"add_n", "sum", "x > out", lowerAddN},
        {"atan2", "=", "y|X1 x|X2 > out", lowerAtan2},
        {"lerp", "=", "x y weight > out",
         [](LoweringContext& context) {
             return context.getInput() + context.getInput("weight") * (context.getInput("y") - context.getInput());
         }},
        {"where", "=", "condition x y > out",
         [](LoweringContext& context) {
             return where(context.getInput("condition"), context.getInput(), context.getInput("y"));
         }},
        {"masked_fill", "", "x mask value > out",
         [](LoweringContext& context) {
             return where(context.getInput("mask"),
                          cast(context.getInput("value"), context.getInput().getElementType()), context.getInput());
         }},
        {"cast", "=", "x ; dtype|out_dtype > out",
         [](LoweringContext& context) {
             return cast(context.getInput(), context.getElementType("dtype", context.getInput().getElementType()));
         }},
        {"partial_concat", "=", "x > out",
         [](LoweringContext& context) { return concat(sliceInputColumns(context), 1); }},
        {"partial_sum", "=", "x > out",
         [](LoweringContext& context) { return emit("Sum", sliceInputColumns(context)); }},
    };
}

}  // namespace opscope::paddle
