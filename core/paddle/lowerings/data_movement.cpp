
#include "core/paddle/lowering_context.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::paddle {
namespace {

Index requireStaticLength(Term list, std::string_view name) {
    if (list.getStaticDim(0) < 0) fail("the length of \"{}\" is dynamic, but must be static", name);
    return list.getStaticDim(0);
}

/// Returns the list parameter `name`, which has one element per output axis.
Term getPerAxisList(LoweringContext& context, std::string_view name) {
    const Term list = context.getListTerm(name);
    const auto& declared = context.getDeclaredType("out").dimensions;
    return list.getStaticDim(0) < 0 && declared ? reshape(list, {std::ssize(*declared)}) : list;
}

Term lowerReshape(LoweringContext& context) {
    constexpr Index firstVersionWithEmptyTensors = 4;
    Term x = context.getInput();
    const Term shape = getPerAxisList(context, "shape");
    const auto canBeZero = [](const SymbolicDim& dim) { return dim.is(0) || !dim.isKnown(); };
    const auto canContainZero = [&](const std::optional<SymbolicShape>& dims) {
        return !dims || std::ranges::any_of(*dims, canBeZero);
    };
    if (context.getPirVersion() < firstVersionWithEmptyTensors || !canContainZero(x.getInfo().shape) ||
        !canContainZero(shape.getInfo().getElements()))
        return reshape(x, shape);
    // For an empty input, a 0 in `shape` is literal. Slicing such an input to size 0 on every axis makes ONNX's rule,
    // which copies the input dimension, give the same result.
    x = appendUnitAxes(x, requireStaticLength(shape, "shape") - x.getRank());
    const Term ends = emitShape(x) * minimum(emit("Size", {x}), 1);
    return reshape(emit("Slice", {x, ends * 0, ends}), shape);
}

Term lowerFlatten(LoweringContext& context) {
    const Term x = context.getInput();
    if (x.getRank() == 0) return flatten(x);
    const Index first = resolveAxis(context.getInt("start_axis", 1), x.getRank());
    const Index last = resolveAxis(context.getInt("stop_axis", 1), x.getRank());
    if (first > last) fail("start_axis {} must not be greater than stop_axis {}", first, last);
    if (first == last) return x;
    if (first == 1 && last == x.getRank() - 1) return emit("Flatten", {x});
    const Term merged = reduce("ReduceProd", emitShape(x, first, last + 1));
    return reshape(x,
                   {context.makeConstant(Tensor::vector(std::vector<Index>(first))), merged, emitShape(x, last + 1)});
}

Term lowerSqueeze(LoweringContext& context) {
    const Term x = context.getInput();
    const Term axisList = context.getListTerm("axis");
    const auto axes = axisList.getConstantInts();
    if (!axes) return emit("Squeeze", {x, axisList});
    if (x.getRank() == 0) return x;
    if (axes->empty()) return emit("Squeeze", {x});
    // A listed axis whose size is not 1 is kept. For a dynamic dimension, the declared output rank decides.
    const auto& declared = context.getDeclaredType("out").dimensions;
    const bool squeezesDynamicDims = !declared || std::ssize(*declared) < x.getRank();
    std::vector<Index> squeezedAxes;
    for (const Index rawAxis : *axes) {
        const Index axis = resolveAxis(rawAxis, x.getRank());
        if ((x.getStaticDim(axis) == 1 || (x.getStaticDim(axis) < 0 && squeezesDynamicDims)) &&
            std::ranges::count(squeezedAxes, axis) == 0)
            squeezedAxes.push_back(axis);
    }
    std::ranges::sort(squeezedAxes);
    return squeeze(x, squeezedAxes);
}

/// Each axis refers to the rank after the preceding axes have been inserted.
Term lowerUnsqueeze(LoweringContext& context) {
    Term x = context.getInput();
    const Term axisList = context.getListTerm("axis");
    if (const auto axes = axisList.getConstantInts()) {
        std::vector<Index> insertedAxes;
        for (const Index rawAxis : *axes) {
            const Index axis = resolveAxis(rawAxis, x.getRank() + std::ssize(insertedAxes) + 1);
            for (Index& previousAxis : insertedAxes) previousAxis += previousAxis >= axis ? 1 : 0;
            insertedAxes.push_back(axis);
        }
        std::ranges::sort(insertedAxes);
        return unsqueeze(x, insertedAxes);
    }
    for (Index index = 0; index < std::min(requireStaticLength(axisList, "axis"), Shape::maxRank); ++index)
        x = emit("Unsqueeze", {x, slice(axisList, 0, index, index + 1)});
    return x;
}

Term lowerTranspose(LoweringContext& context) {
    const Shape permutation = resolveAxes(context.getInts("perm"), context.getInput().getRank());
    return transpose(context.getInput(), {permutation.begin(), permutation.end()});
}

/// Paddle's -1 keeps a dimension, as 1 does in ONNX.
Term lowerExpand(LoweringContext& context) {
    const Term shape = getPerAxisList(context, "shape");
    return expand(context.getInput(), where(shape < 0, 1, shape));
}

Term lowerExpandAs(LoweringContext& context) {
    return context.hasInput("y") ? expand(context.getInput(), emitShape(context.getInput("y"))) : lowerExpand(context);
}

Term lowerTile(LoweringContext& context) {
    Term x = context.getInput();
    const Term repeats = context.getListTerm("repeats");
    const Index count = repeats.getStaticDim(0) < 0 ? x.getRank() : repeats.getStaticDim(0);
    while (x.getRank() < std::min(count, Shape::maxRank)) x = unsqueeze(x, {0});
    if (x.getRank() == 0) return x;
    const Term ones =
        context.makeConstant(Tensor::vector(std::vector<Index>(std::max<Index>(x.getRank() - count, 0), 1)));
    return emit("Tile", {x, IntList{ones, repeats}.toTerm(context.getEmitter())});
}

Term lowerConcat(LoweringContext& context) {
    Terms inputs = context.getInputs("x");
    if (inputs.at(0).getInfo().kind == ValueType::Kind::Sequence)
        return emit("ConcatFromSequence", {inputs[0]}, {{"axis", context.getInt("axis", 0)}});
    // Paddle skips an empty input, regardless of its shape.
    const auto isEmpty = [](Term input) {
        return computeProduct(input.getInfo().shape.value_or(SymbolicShape(1))).is(0);
    };
    if (!std::ranges::all_of(inputs, isEmpty)) std::erase_if(inputs, isEmpty);
    const auto canConcatAlong = [&](Index axis) {
        for (const Index otherAxis : getComplementAxes({axis}, inputs[0].getRank()))
            for (const Term input : inputs)
                if (std::min(input.getStaticDim(otherAxis), inputs[0].getStaticDim(otherAxis)) >= 0 &&
                    input.getStaticDim(otherAxis) != inputs[0].getStaticDim(otherAxis))
                    return false;
        return true;
    };
    return context.dispatchOnAxis(
        inputs[0].getRank(), [&](Index axis) { return Terms{concat(inputs, axis)}; }, canConcatAlong)[0];
}

Term lowerSplit(LoweringContext& context) {
    const Term x = context.getInput();
    const Index count = context.getOutputCount("out");
    const Term sections = context.getListTerm("sections");
    const bool isEven =
        sections.getStaticDim(0) == 0 || (context.getInt("num", 0) > 0 && !context.hasInput("sections"));
    const auto constantSections = sections.getConstantInts();
    const bool hasInferredSection = !constantSections || std::ranges::count(*constantSections, -1) > 0;
    const auto emitSplit = [&](Index axis) {
        if (isEven) return split(x, axis, count);
        Term sizes = reshape(sections, {count});
        if (hasInferredSection) sizes = where(sizes < 0, emitDim(x, axis) - reduce("ReduceSum", sizes) - 1, sizes);
        return context.getEmitter().emit("Split", {x, sizes}, {{"axis", axis}}, count);
    };
    const auto canSplitAlong = [&](Index axis) {
        if (x.getStaticDim(axis) < 0 || !constantSections) return true;
        if (isEven) return x.getStaticDim(axis) % std::max<Index>(count, 1) == 0;
        Index total = 0;
        for (const Index section : *constantSections) total = checkedAdd(total, section, "the sum of sections");
        return hasInferredSection ? x.getStaticDim(axis) > total : x.getStaticDim(axis) == total;
    };
    return context.setOutputs("out", context.dispatchOnAxis(x.getRank(), emitSplit, canSplitAlong));
}

Term lowerUnstack(LoweringContext& context) {
    return context.setOutputs("out",
                              unstack(context.getInput(), context.getInt("axis", 0), context.getOutputCount("out")));
}

Term lowerMeshgrid(LoweringContext& context) {
    Terms grids = context.getInputs("x");
    Terms shape;
    for (const Term grid : grids) shape.push_back(emit("Size", {grid}));
    for (Index axis = 0; axis < std::ssize(grids); ++axis)
        grids[axis] = expand(reshapeAlongAxis(grids[axis], axis, std::ssize(grids)), shape);
    return context.setOutputs("out", grids);
}

Term lowerFlip(LoweringContext& context) {
    Term x = context.getInput();
    if (x.getRank() == 0) return x;
    const Term axes = context.getListTerm("axis");
    const auto fillPerAxis = [&](Index value) { return full(castLike(axes, value), emitShape(axes)); };
    return axes.getStaticDim(0) == 0
               ? x
               : emit("Slice", {x, fillPerAxis(-1), fillPerAxis(axisStart), axes, fillPerAxis(-1)});
}

Term lowerRoll(LoweringContext& context) {
    const Term shifts = context.getListTerm("shifts");
    const std::vector<Index> axisAttribute = context.getInts("axis");
    Term x = axisAttribute.empty() ? flatten(context.getInput()) : context.getInput();
    const std::vector<Index> axes = axisAttribute.empty() ? std::vector<Index>{0} : axisAttribute;
    for (Index index = 0; index < std::ssize(axes); ++index) {
        const Term splitIndex = (0 - selectIndex(shifts, 0, index)) % maximum(emitDim(x, axes[index]), 1);
        const SymbolicInfo inputInfo = x.getInfo().withoutElements();
        x = concat({slice(x, axes[index], splitIndex, axisEnd), slice(x, axes[index], 0, splitIndex)}, axes[index]);
        if (!x.getInfo().weight) context.getEmitter().assumeInfo(x, inputInfo);
    }
    return axisAttribute.empty() ? reshape(x, emitShape(context.getInput())) : x;
}

Term lowerRepeatInterleave(LoweringContext& context) {
    const Term x = context.getInput();
    const Index axis = context.getInt("axis", 0);
    if (!context.hasInput("repeats")) {
        const Index count = context.getInt("repeats", 1);
        return gather(x, range(emitDim(x, axis) * count) / std::max<Index>(count, 1), axis);
    }
    return gather(x, repeatIndices(expand(flatten(context.getInput("repeats")), {emitDim(x, axis)})), axis);
}

/// Converts `pairs`, a begin and an end pad for each of `axes`, to ONNX's pads layout.
Term toOnnxPads(Term pairs, const std::vector<Index>& axes, Index rank) {
    std::vector<Operand> pads(2 * rank, 0);
    for (Index index = 0; index < std::ssize(axes); ++index)
        for (const Index side : {0, 1})
            pads.at(side * rank + axes[index]) = slice(pairs, 0, 2 * index + side, 2 * index + side + 1);
    return IntList(pads).toTerm(*pairs.emitter);
}

Term lowerPad(LoweringContext& context) {
    const Term x = context.getInput();
    const Shape axes = Shape::makeAxes(x.getRank());
    return pad(x, toOnnxPads(context.getListTerm("paddings"), {axes.begin(), axes.end()}, x.getRank()),
               context.getScalarTerm("pad_value", x.getElementType(), 0));
}

Term lowerSpatialPad(LoweringContext& context) {
    const Term x = context.getInput();
    const Index firstSpatialAxis = context.isChannelsLast() ? 1 : 2;
    const bool is3d = context.getVariant() == "3";
    const std::vector<Index> axes = is3d ? std::vector{firstSpatialAxis + 2, firstSpatialAxis + 1, firstSpatialAxis}
                                         : std::vector{firstSpatialAxis, firstSpatialAxis + 1};
    const Term pads = toOnnxPads(reshape(context.getListTerm("paddings"), {2 * std::ssize(axes)}), axes, x.getRank());
    constexpr auto modes = std::to_array({"constant", "reflect", "edge", "edge", "wrap"});
    const int mode = context.getEnumIndex("mode", {"constant", "reflect", "replicate", "edge", "circular"});
    if (mode == 0) return pad(x, pads, context.getScalarTerm("pad_value", x.getElementType(), 0));
    return emit("Pad", {x, pads}, {{"mode", modes[mode]}});
}

Term lowerTrilu(LoweringContext& context) {
    const bool isUpper = context.getVariant() == "upper" || !context.getBool("lower", true);
    return emit("Trilu", {context.getInput(), context.getScalarTerm("diagonal", ElementType::Int64, 0)},
                {{"upper", isUpper}});
}

Term lowerShape(LoweringContext& context) {
    return cast(emitShape(context.getInput()), context.getVariant() == "64" ? ElementType::Int64 : ElementType::Int32);
}

}  // namespace

LoweringDefs getDataMovementLowerings() {
    return {
        {"assign share_data memcpy memcpy_h2d memcpy_d2h print", "=", "x|In > out", lowerIdentity},
        {"assign_out", "", "x -output > out", lowerIdentity},
        {"shape", "=", "x|Input > out", lowerShape, "32"},
        {"shape64", "", "x > out", lowerShape, "64"},
        {"numel", "size", "x|Input > out", [](LoweringContext& context) { return emit("Size", {context.getInput()}); }},
        {"is_empty", "=", "x > out",
         [](LoweringContext& context) { return equal(emit("Size", {context.getInput()}), 0); }},
        {"reshape", "reshape reshape2", "x shape|ShapeTensor > out", lowerReshape},
        {"flatten", "flatten_contiguous_range", "x > out", lowerFlatten},
        {"", "flatten flatten2", "x > out",
         [](LoweringContext& context) {
             return emit("Flatten", {context.getInput()}, {{"axis", context.getInt("axis", 1)}});
         }},
        {"squeeze", "squeeze squeeze2", "x axis|axes > out", lowerSqueeze},
        {"unsqueeze", "unsqueeze unsqueeze2", "x axis|AxesTensorList|AxesTensor|axes > out", lowerUnsqueeze},
        {"transpose", "transpose transpose2", "x ; perm|axis > out", lowerTranspose},
        {"expand", "expand_v2", "x shape|Shape|expand_shapes_tensor > out", lowerExpand},
        {"expand_as", "expand_as_v2", "x y|target_tensor ; shape|target_shape > out", lowerExpandAs},
        {"tile", "=", "x repeats|RepeatTimes|repeat_times_tensor|repeat_times > out", lowerTile},
        {"legacy_expand", "expand", "x repeats|ExpandTimes|expand_times_tensor|expand_times|shape > out", lowerTile},
        {"concat", "=", "x axis|AxisTensor > out", lowerConcat},
        {"stack", "=", "x > out|Y",
         [](LoweringContext& context) { return stack(context.getInputs("x"), context.getInt("axis", 0)); }},
        {"split", "=", "x sections|SectionsTensorList axis|AxisTensor > out", lowerSplit},
        {"split_with_num", "", "x axis > out", lowerSplit},
        {"unbind unstack", "=", "x > out|Y", lowerUnstack},
        {"meshgrid", "=", "x > out", lowerMeshgrid},
        {"flip reverse", "=", "x axis > out", lowerFlip},
        {"roll", "=", "x shifts|ShiftsTensor > out", lowerRoll},
        {"repeat_interleave repeat_interleave_with_tensor_index", "repeat_interleave",
         "x repeats|RepeatsTensor ; axis|dim > out", lowerRepeatInterleave},
        {"pad", "=", "x pad_value > out", lowerPad},
        {"", "pad2d", "x paddings > out", lowerSpatialPad, "2"},
        {"pad3d", "=", "x paddings ; pad_value|value > out", lowerSpatialPad, "3"},
        {"tril", "tril_triu", "x > out", lowerTrilu},
        {"triu", "", "x > out", lowerTrilu, "upper"},
    };
}

}  // namespace opscope::paddle
