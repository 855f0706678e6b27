#include <cmath>

#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

/// Reduces `x` over the operator's axes; an empty list means all axes.
Term emitReduction(LoweringContext& context, std::string_view onnxOp, Term x) {
    const Term axisList = context.getListTerm("axis");
    if (x.getRank() == 0) return x;
    const bool reducesAllAxes = context.getBool("reduce_all") || axisList.getStaticDim(0) == 0;
    return emit(onnxOp, {x, reducesAllAxes ? Term() : axisList}, {{"keepdims", context.getBool("keepdim")}});
}

Term lowerSum(LoweringContext& context) {
    const ElementType inputType = context.getInput().getElementType();
    const bool promotesToInt64 =
        inputType == ElementType::Bool ||
        (isInteger(inputType) && (context.getPirVersion() > 0 || inputType == ElementType::Int32));
    const ElementType elementType = context.getElementType("dtype", promotesToInt64 ? ElementType::Int64 : inputType);
    return cast(
        emitReduction(context, "ReduceSum",
                      cast(context.getInput(), elementType == ElementType::Bool ? ElementType::Int64 : elementType)),
        elementType);
}

Term lowerReduction(LoweringContext& context) {
    const Term x = context.getInput();
    return cast(emitReduction(context, context.getVariant(),
                              x.getElementType() == ElementType::Bool ? cast(x, ElementType::Int32) : x),
                x.getElementType());
}

Term lowerAnyOrAll(LoweringContext& context) {
    const Term mask = cast(context.getInput(), ElementType::Bool);
    const bool isAny = context.getVariant() == "any";
    const Term count = emitReduction(context, "ReduceSum", castToInt64(isAny ? mask : ~mask));
    return isAny ? count > 0 : count < 1;
}

Term emitNorm(Term x, double order, const std::vector<Index>& axes, bool keepsAxes) {
    const auto reduceOverAxes = [&](std::string_view onnxOp, Term values) {
        return reduce(onnxOp, values, axes, keepsAxes);
    };
    if (order == 0) return reduceOverAxes("ReduceSum", cast(~equal(x, 0), x.getElementType()));
    if (order == 1 || order == 2) return reduceOverAxes(order == 1 ? "ReduceL1" : "ReduceL2", x);
    if (std::isinf(order)) return reduceOverAxes(order > 0 ? "ReduceMax" : "ReduceMin", abs(x));
    return power(reduceOverAxes("ReduceSum", power(abs(x), order)), 1 / order);
}

Term lowerPNorm(LoweringContext& context) {
    const bool reducesAllAxes = context.getBool("asvector") || context.getInput().getRank() == 0;
    return emitNorm(context.getInput(), context.getFloat("porder", 2),
                    reducesAllAxes ? std::vector<Index>{} : std::vector{context.getInt("axis", -1)},
                    context.getBool("keepdim"));
}

Term lowerCumSum(LoweringContext& context) {
    const bool isFlat = context.getBool("flatten");
    const Term x = context.getInput();
    const Term axis = context.getScalarTerm("axis", ElementType::Int64, -1);
    const Term y = emit("CumSum", {isFlat || x.getRank() == 0 ? flatten(x) : x, isFlat ? castLike(axis, 0) : axis},
                        {{"exclusive", context.getBool("exclusive")}, {"reverse", context.getBool("reverse")}});
    return x.getRank() == 0 && !isFlat ? toScalar(y) : y;
}

}  // namespace

LoweringDefs getReductionLowerings() {
    constexpr std::string_view signature = "x axis|AxisTensor|AxisTensorList|dim ; dtype|out_dtype > out";
    return {
        {"sum", "reduce_sum", signature, lowerSum},
        {"mean mean_all", "reduce_mean mean", signature, lowerReduction, "ReduceMean"},
        {"max amax", "reduce_max reduce_amax", signature, lowerReduction, "ReduceMax"},
        {"min amin", "reduce_min reduce_amin", signature, lowerReduction, "ReduceMin"},
        {"prod", "reduce_prod", signature, lowerReduction, "ReduceProd"},
        {"logsumexp", "=", signature, lowerReduction, "ReduceLogSumExp"},
        {"frobenius_norm", "=", signature, [](LoweringContext& context) { return abs(lowerReduction(context)); },
         "ReduceL2"},
        {"any", "reduce_any", signature, lowerAnyOrAll, "any"},
        {"all", "reduce_all", signature, lowerAnyOrAll, "all"},
        {"p_norm", "=", "x > out", lowerPNorm},
        {"dist", "=", "x y > out",
         [](LoweringContext& context) {
             return emitNorm(context.getInput() - context.getInput("y"), context.getFloat("p", 2), {}, false);
         }},
        {"cumsum", "=", "x axis > out", lowerCumSum},
    };
}

}  // namespace opscope::paddle
