#include "core/inputs/operand_values.h"

#include "core/ops/operator_list.h"

namespace opscope {
namespace {

using shapes::InferenceContext;

SymbolicShape listFirstAxes(InferenceContext& /*context*/, Index count) {
    SymbolicShape axes;
    for (Index axis = 0; axis < count; ++axis) axes.emplace_back(axis);
    return axes;
}

SymbolicShape listLastAxes(InferenceContext& context, Index count) {
    SymbolicShape axes = listFirstAxes(context, count);
    for (SymbolicDim& axis : axes) axis = axis + (context.getRank(0) - count);
    return axes;
}

SymbolicShape listUnitAxes(InferenceContext& context, Index count) {
    SymbolicShape axes = listFirstAxes(context, context.getRank(0));
    std::ranges::stable_partition(axes,
                                  [&](const SymbolicDim& axis) { return context.getDim(0, axis.getValueOr(0)).is(1); });
    axes.resize(count, 0);
    return axes;
}

template <int Value>
SymbolicShape fillWith(InferenceContext& /*context*/, Index count) {
    return SymbolicShape(count, Value);
}

SymbolicShape splitEvenly(InferenceContext& context, Index count) {
    const SymbolicDim axisLength = context.getDim(0, context.getAxis(0, context.getRank(0)));
    SymbolicShape sizes(count, axisLength / count);
    sizes.back() = axisLength - sizes.front() * (count - 1);
    return sizes;
}

SymbolicShape getDeclaredOutputShape(InferenceContext& context, Index count) {
    const ValueId output = context.getNode().outputs.at(0);
    const std::optional<Shape> shape =
        output == noId ? std::nullopt : context.attributes.getModel().values[output].type.getStaticShape();
    if (!shape || shape->rank() != count) throw shapes::InsufficientInfo{};
    return {shape->begin(), shape->end()};
}

SymbolicShape getReshapeTarget(InferenceContext& context, Index count) {
    SymbolicShape target = getDeclaredOutputShape(context, count);
    const SymbolicDim elementCount = computeProduct(context.getShape(0));
    if (elementCount.isStatic() && !elementCount.equals(computeProduct(target))) throw shapes::InsufficientInfo{};
    return target;
}

SymbolicShape getResizedAxes(InferenceContext& context, Index /*count*/) {
    const std::vector<Index> axes = context.attributes.getInts("axes");
    SymbolicShape sizes = axes.empty() ? context.getShape(0) : SymbolicShape();
    for (const Index axis : axes) sizes.push_back(context.getDim(0, axis));
    return sizes;
}

SymbolicShape getResizeRegionOrScales(InferenceContext& context, Index count) {
    SymbolicShape values(count, 1);
    if (context.attributes.getOpset() >= 11) std::fill_n(values.begin(), count / 2, 0);
    return values;
}

/// Reflect mode requires an axis that is longer than its pad.
SymbolicShape getPads(InferenceContext& context, Index count) {
    return SymbolicShape(count, context.attributes.getString("mode", "constant") == "constant" ? 1 : 0);
}

struct OperandRule {
    /// Separated by spaces.
    std::string_view operators;
    Index input;
    const char* role;
    SymbolicShape (*findElements)(InferenceContext&, Index count);
};

/// The first applicable rule is used.
constexpr auto operandRules = std::to_array<OperandRule>({
    {"AffineGrid", 1, "the declared output shape", getDeclaredOutputShape},
    {"ConstantOfShape", 0, "the declared output shape", getDeclaredOutputShape},
    {"CumProd", 1, "the axis", listLastAxes},
    {"CumSum", 1, "the axis", listLastAxes},
    {"Dropout", 1, "the ratio", fillWith<0>},
    {"Expand", 1, "the declared output shape", getDeclaredOutputShape},
    {"MaxUnpool", 2, "the declared output shape", getDeclaredOutputShape},
    {"Pad", 1, "the pads", getPads},
    {"Pad", 3, "the axes", listLastAxes},
    {"Range", 0, "the start", fillWith<0>},
    {"Range", 2, "the step", fillWith<1>},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
     "ReduceSumSquare",
     1, "the axes", listLastAxes},
    {"Reshape", 1, "the declared output shape", getReshapeTarget},
    {"Resize", 1, "the region or the scales", getResizeRegionOrScales},
    {"Resize", 2, "the scales", fillWith<1>},
    {"Resize", 3, "the declared output shape", getDeclaredOutputShape},
    {"Resize", 3, "the input sizes", getResizedAxes},
    {"Slice", 1, "the starts", fillWith<0>},
    {"Slice", 3, "the axes", listFirstAxes},
    {"Split", 1, "the sizes", splitEvenly},
    {"SplitToSequence", 1, "the sizes", splitEvenly},
    {"Squeeze", 1, "the axes", listUnitAxes},
    {"Unsqueeze", 1, "the axes", listFirstAxes},
    {"Upsample", 1, "the scales", fillWith<1>},
});

}  // namespace

std::vector<std::string_view> listOperandRuleOperators() {
    std::vector<std::string_view> names;
    for (const OperandRule& rule : operandRules)
        std::ranges::copy(ops::splitOperatorList(rule.operators), std::back_inserter(names));
    return names;
}

std::optional<OperandValues> findOperandValues(InferenceContext& context, Index input, Index count) {
    const std::string op = getQualifiedOp(context.getNode());
    for (const OperandRule& rule : operandRules) {
        if (rule.input != input || count == 0 || std::ranges::count(ops::splitOperatorList(rule.operators), op) == 0)
            continue;
        try {
            if (SymbolicShape elements = rule.findElements(context, count); std::ssize(elements) == count)
                return OperandValues{std::move(elements), rule.role};
        } catch (const shapes::InsufficientInfo&) {
            continue;
        } catch (const std::exception&) {
            break;  // the run reports the invalid attribute or rank
        }
    }
    return std::nullopt;
}

}  // namespace opscope
