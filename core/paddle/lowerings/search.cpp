#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

Term lowerArgMinMax(LoweringContext& context) {
    const Term x = context.getInput();
    const bool keepsAxes = context.getBool("keepdims");
    const auto emitArgMinMax = [&](Term values, Index axis, bool keepsAxis) {
        return cast(emit(context.getVariant(), {values}, {{"axis", axis}, {"keepdims", keepsAxis}}),
                    context.getElementType("dtype", ElementType::Int64));
    };
    if (context.getBool("flatten") || x.getRank() == 0) {
        context.getInputVariables("axis");
        return appendUnitAxes(emitArgMinMax(flatten(x), 0, false), keepsAxes ? x.getRank() : 0);
    }
    return context.dispatchOnAxis(x.getRank(), [&](Index axis) { return Terms{emitArgMinMax(x, axis, keepsAxes)}; })[0];
}

Term emitTopK(LoweringContext& context, Term count, bool selectsLargest) {
    const Term x = context.getInput();
    const auto [values, indices] =
        topK(x.getRank() == 0 ? flatten(x) : x, count, context.getInt("axis", -1), selectsLargest);
    context.setOutput("indices", x.getRank() == 0 ? toScalar(indices) : indices);
    return x.getRank() == 0 ? toScalar(values) : values;
}

Term lowerArgsort(LoweringContext& context) {
    const Term x = context.getInput();
    return emitTopK(context, emitDim(x.getRank() == 0 ? flatten(x) : x, context.getInt("axis", -1)),
                    context.getBool("descending"));
}

Term lowerKthValue(LoweringContext& context) {
    if (context.getInput().getRank() == 0)
        return emitTopK(context, context.getScalarTerm("k", ElementType::Int64, 1), false);
    const Index axis = context.getInt("axis", -1);
    const auto [values, indices] = topK(context.getInput(), context.getInt("k", 1), axis, false);
    const auto selectLast = [&](Term x) {
        return context.getBool("keepdim") ? slice(x, axis, -1, axisEnd) : selectIndex(x, axis, -1);
    };
    context.setOutput("indices", selectLast(indices));
    return selectLast(values);
}

Term lowerUnique(LoweringContext& context) {
    const std::vector<Index> axis = context.getInts("axis");
    AttributeArguments attributes{{"sorted", context.getBool("is_sorted")}};
    if (!axis.empty()) attributes.emplace_back("axis", axis[0]);
    const Terms outputs = context.getEmitter().emit(
        "Unique", {axis.empty() ? flatten(context.getInput()) : context.getInput()}, attributes, 4);
    const ElementType elementType = context.getElementType("dtype", ElementType::Int64);
    std::size_t index = 0;
    for (const char* name : {"indices", "inverse", "counts"})
        if (const Term result = outputs[++index]; context.isOutputUsed(name))
            context.setOutput(name, cast(result, elementType));
    return outputs[0];
}

Term lowerNonZero(LoweringContext& context) {
    const Term x = context.getInput();
    if (x.getRank() > 0) return transpose(emit("NonZero", {x}), {1, 0});
    return slice(transpose(emit("NonZero", {flatten(x)}), {1, 0}), 1, 0, 0);
}

}  // namespace

LoweringDefs getSearchLowerings() {
    return {
        {"argmax", "arg_max", "x axis > out", lowerArgMinMax, "ArgMax"},
        {"argmin", "arg_min", "x axis > out", lowerArgMinMax, "ArgMin"},
        {"argsort", "=", "x > out indices", lowerArgsort},
        {"topk", "top_k top_k_v2", "x k > out indices",
         [](LoweringContext& context) {
             return emitTopK(context, context.getScalarTerm("k", ElementType::Int64, 1),
                             context.getBool("largest", true));
         }},
        {"kthvalue", "=", "x > out indices", lowerKthValue},
        {"unique", "=", "x > out indices inverse|Index counts", lowerUnique},
        {"nonzero", "where_index", "x|Condition > out", lowerNonZero},
    };
}

}  // namespace opscope::paddle
