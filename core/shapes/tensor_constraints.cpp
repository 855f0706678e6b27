#include <map>

#include <absl/strings/str_split.h>

#include "core/shapes/constraint_rules.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::shapes {
namespace {

/// Exporters write a larger bound for "to the end of the axis".
constexpr Index maxSliceBound = 1 << 20;

void constrainBroadcast(ConstraintContext& context) {
    if (context.getNode().domain.empty() && context.attributes.getOpset() < 7 && context.hasInput(1)) {
        // Before opset 7, the second input is aligned with the first at `axis`.
        const Index axis = context.attributes.getInt(
            "axis", context.getNode().op == "PRelu" ? 1 : context.getRank(0) - context.getRank(1));
        for (Index index = 0; index < context.getRank(1); ++index)
            if (!context.getDim(1, index).is(1))
                context.requireEqual(context.getDim(0, checkedAdd(axis, index, "the broadcast axis")),
                                     context.getDim(1, index));
        return;
    }
    for (Index input = 1; input < context.getInputCount(); ++input)
        for (Index previousInput = std::max<Index>(input - 2, 0); previousInput < input; ++previousInput)
            context.requireBroadcast(context.getShape(previousInput), context.getShape(input));
}

void constrainExpand(ConstraintContext& context) {
    context.requireBroadcast(context.getShape(0), context.getElements(1));
}

void constrainReshape(ConstraintContext& context) {
    SymbolicShape target = context.getList(1, "shape");
    for (Index axis = 0; axis < std::ssize(target) && !context.attributes.getBool("allowzero"); ++axis)
        if (target[axis].is(0)) target[axis] = context.getDim(0, axis);
    if (std::erase_if(target, [](const SymbolicDim& dim) { return dim.is(-1); }) > 0)
        context.requireMultiple(computeProduct(context.getShape(0)), computeProduct(target));
    else
        context.requireEqual(computeProduct(context.getShape(0)), computeProduct(target));
}

void constrainSqueeze(ConstraintContext& context) {
    for (const Index axis : context.getStaticList(1, "axes")) context.requireEqual(context.getDim(0, axis), 1);
}

void constrainConcat(ConstraintContext& context) {
    SymbolicShape expected = context.getShape(0);
    expected[context.getAxis(1, context.getRank(0))] = {};
    for (Index input = 1; input < context.getInputCount(); ++input) context.requireShape(input, expected);
}

void constrainEvenSplit(ConstraintContext& context) {
    if (!context.getList(1, "split").empty()) throw InsufficientInfo{};
    const SymbolicDim length = context.getDim(0, context.getAxis(0, context.getRank(0)));
    if (context.attributes.getOpset() < 18)
        context.requireMultiple(length, std::ssize(context.outputs));
    else if (!length.isStatic())
        context.requireAtMost(std::ssize(context.outputs), length);
}

/// Slice clamps its bounds, but shape inference assumes that symbolic ones lie within the axis.
void constrainSlice(ConstraintContext& context) {
    const SymbolicShape starts = context.getList(1, "starts");
    const SymbolicShape ends = context.getList(2, "ends");
    const std::vector<Index> axes = context.getStaticList(3, "axes");
    for (std::size_t index = 0; index < starts.size(); ++index) {
        const SymbolicDim length = context.getDim(0, axes.empty() ? static_cast<Index>(index) : axes.at(index));
        for (const SymbolicDim& bound : {starts[index].getValueOr(0) > 0 ? starts[index] + 1 : 0, ends.at(index)})
            if (!(bound.isStatic() && length.isStatic()) && bound.isNonNegative() &&
                bound.getValueOr(0) < maxSliceBound)
                context.requireAtMost(bound, length);
    }
}

void constrainGather(ConstraintContext& context) {
    context.requireIndicesInRange(1, {context.getDim(0, context.getAxis(0, context.getRank(0)))});
}

void constrainElementIndexing(ConstraintContext& context) {
    const Index indexedAxis = context.getAxis(0, context.getRank(0));
    context.requireShape(2, context.getShape(1));
    for (Index axis = 0; axis < context.getRank(0); ++axis)
        if (axis != indexedAxis) context.requireAtMost(context.getDim(1, axis), context.getDim(0, axis));
    constrainGather(context);
}

void constrainTupleIndexing(ConstraintContext& context) {
    const Index batchRank = context.attributes.getInt("batch_dims", 0);
    context.requireAtMost(context.getDim(1, -1), SymbolicDim(context.getRank(0)) - batchRank);
    for (Index axis = 0; axis < batchRank; ++axis)
        context.requireEqual(context.getDim(1, axis), context.getDim(0, axis));
    const Index tupleSize = context.hasInput(2) ? context.getRank(0) + context.getRank(1) - 1 - context.getRank(2)
                                                : context.getDim(1, -1).getValueOr(0);
    if (tupleSize < 1 || batchRank < 0) throw InsufficientInfo{};
    context.requireEqual(context.getDim(1, -1), tupleSize);
    SymbolicShape updates(context.getShape(1).begin(), context.getShape(1).end() - 1);
    for (Index axis = tupleSize; axis < context.getRank(0); ++axis) updates.push_back(context.getDim(0, axis));
    context.requireShape(2, updates);
    SymbolicShape lengths;
    for (Index axis = 0; axis < tupleSize; ++axis) lengths.push_back(context.getDim(0, batchRank + axis));
    context.requireIndicesInRange(1, lengths);
}

void constrainTopK(ConstraintContext& context) {
    context.requireShape(1, {1});
    context.requireAtMost(context.hasInput(1) ? context.getElements(1).at(0) : context.attributes.getInt("k", 0),
                          context.getDim(0, context.getAxis(-1, context.getRank(0))));
}

void constrainTile(ConstraintContext& context) {
    if (context.attributes.getOpset() >= 6) context.requireShape(1, {context.getRank(0)});
}

void constrainPad(ConstraintContext& context) {
    context.requireShape(1, {(context.hasInput(3) ? context.getDim(3, 0) : context.getRank(0)) * 2});
}

void constrainResize(ConstraintContext& context) {
    const std::vector<Index> axes = context.attributes.getInts("axes");
    const Index operand = context.hasInput(3) && !context.getDim(3, 0).is(0) ? 3 : context.getInputCount() == 2 ? 1 : 2;
    context.requireShape(operand, {axes.empty() ? context.getRank(0) : std::ssize(axes)});
}

void constrainDepthToSpace(ConstraintContext& context) {
    const SymbolicDim blockSize = context.attributes.getInt("blocksize", 1);
    context.requireMultiple(context.getDim(0, 1), blockSize * blockSize);
}

void constrainSpaceToDepth(ConstraintContext& context) {
    for (const Index axis : {2, 3})
        context.requireMultiple(context.getDim(0, axis), context.attributes.getInt("blocksize", 1));
}

void constrainSquare(ConstraintContext& context) {
    context.requireEqual(context.getDim(0, -2), context.getDim(0, -1));
}

void constrainCompress(ConstraintContext& context) {
    const SymbolicDim length = context.attributes.findValue("axis")
                                   ? context.getDim(0, context.getAxis(0, context.getRank(0)))
                                   : computeProduct(context.getShape(0));
    // A longer condition is valid if it ends in false elements.
    const SymbolicShape condition = context.getElements(1);
    for (Index index = 0; index < std::ssize(condition); ++index)
        if (!condition[index].is(0)) context.requireAtMost(index + 1, length);
}

void constrainReverseSequence(ConstraintContext& context) {
    context.requireShape(1, {context.getDim(0, context.attributes.getInt("batch_axis", 1))});
    for (const SymbolicDim& length : context.getElements(1))
        context.requireAtMost(length, context.getDim(0, context.attributes.getInt("time_axis", 0)));
}

void constrainTensorScatter(ConstraintContext& context) {
    SymbolicShape update = context.getShape(0);
    const Index axis = context.getAxis(-2, context.getRank(0));
    const SymbolicDim capacity = std::exchange(update[axis], {});
    context.requireShape(1, update);
    context.requireShape(2, {context.getDim(0, 0)});
    context.requireAtMost(context.getDim(1, axis), capacity);
    if (context.hasInput(2) && context.attributes.getString("mode", "linear") == "linear")
        for (const SymbolicDim& start : context.getElements(2))
            context.requireAtMost(start + context.getDim(1, axis), capacity);
}

void constrainQuantization(ConstraintContext& context) {
    if (computeProduct(context.getShape(1)).is(1)) return;
    const Index axis = context.getAxis(1, context.getRank(0));
    const Index blockSize = context.attributes.getInt("block_size", 0);
    SymbolicShape scale = blockSize > 0 ? context.getShape(0) : SymbolicShape{context.getDim(0, axis)};
    if (blockSize > 0) scale[axis] = (scale[axis] - 1) / blockSize + 1;
    for (const Index input : {1, 2}) context.requireShape(input, scale);
}

/// The body's declared inputs are the states, and one slice of each scanned input.
void constrainScan(ConstraintContext& context) {
    if (context.attributes.getOpset() < 9) throw InsufficientInfo{};
    const Model& model = context.attributes.getModel();
    const Graph& body = model.graphs[context.attributes.require<Subgraph>("body").graph];
    const Index stateCount = context.getScanStateCount();
    const std::vector<Index> axes = context.attributes.getInts("scan_input_axes");
    const auto getScanAxis = [&](Index input) {
        return resolveAxis(axes.empty() ? 0 : axes.at(input - stateCount), context.getRank(input));
    };
    for (Index input = 0; input < stateCount; ++input)
        if (const std::optional<Shape> state = model.values[body.inputs.at(input)].type.getStaticShape())
            context.requireShape(input, {state->begin(), state->end()});
    for (Index input = stateCount; input < context.getInputCount(); ++input) {
        context.requireEqual(context.getDim(input, getScanAxis(input)),
                             context.getDim(stateCount, getScanAxis(stateCount)));
        const std::optional<Shape> slice = model.values[body.inputs.at(input)].type.getStaticShape();
        if (!slice || slice->rank() + 1 != context.getRank(input)) continue;
        SymbolicShape expected(slice->begin(), slice->end());
        expected.insert(expected.begin() + getScanAxis(input), SymbolicDim());
        context.requireShape(input, expected);
    }
}

void constrainEinsum(ConstraintContext& context) {
    std::string equation = context.attributes.getString("equation", "");
    std::erase(equation, ' ');
    std::map<char, SymbolicDim> dimsByLabel;
    Index input = 0;
    equation = equation.substr(0, equation.find("->"));
    for (const std::string_view term : absl::StrSplit(equation, ',')) {
        for (Index index = 0; index < std::ssize(term); ++index) {
            if (term[index] == '.') continue;
            const bool followsEllipsis = term.find('.') < static_cast<std::size_t>(index);
            const SymbolicDim dim = context.getDim(input, followsEllipsis ? index - std::ssize(term) : index);
            if (!dim.is(1)) context.requireEqual(dim, dimsByLabel.try_emplace(term[index], dim).first->second);
        }
        ++input;
    }
}

}  // namespace

std::vector<ConstraintRule> getTensorConstraintRules() {
    return {
        {"Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Max Mean "
         "Min Mod Mul Or Pow PRelu StringConcat Sub Sum Where Xor com.microsoft.BiasGelu com.microsoft.FastGelu",
         constrainBroadcast},
        {"Expand", constrainExpand},
        {"Reshape", constrainReshape},
        {"Squeeze", constrainSqueeze},
        {"Concat", constrainConcat},
        {"Split", constrainEvenSplit},
        {"Slice", constrainSlice},
        {"Gather", constrainGather},
        {"GatherElements Scatter ScatterElements", constrainElementIndexing},
        {"GatherND ScatterND", constrainTupleIndexing},
        {"TopK", constrainTopK},
        {"Tile", constrainTile},
        {"Pad", constrainPad},
        {"Resize Upsample", constrainResize},
        {"DepthToSpace", constrainDepthToSpace},
        {"SpaceToDepth", constrainSpaceToDepth},
        {"Det", constrainSquare},
        {"Compress", constrainCompress},
        {"ReverseSequence", constrainReverseSequence},
        {"TensorScatter", constrainTensorScatter},
        {"DequantizeLinear QuantizeLinear", constrainQuantization},
        {"Scan", constrainScan},
        {"Einsum", constrainEinsum},
    };
}

}  // namespace opscope::shapes
