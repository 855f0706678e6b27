#include "core/paddle/lowering_context.h"

namespace opscope::paddle {
namespace {

/// Paddle also accepts indices of shape [N, 1].
Term getIndices(LoweringContext& context) {
    const Term index = context.getInput("index");
    return index.getRank() == 2 ? flatten(index) : index;
}

Term lowerGather(LoweringContext& context) {
    const Term x = context.getInput();
    const Term indices = getIndices(context);
    return context.dispatchOnAxis(x.getRank(), [&](Index axis) { return Terms{gather(x, indices, axis)}; })[0];
}

Term lowerGatherNd(LoweringContext& context) {
    const Term index = castToInt64(context.getInput("index"));
    if (index.getStaticDim(-1) == 0)
        return expand(context.getInput(), {emitShape(index, 0, -1), emitShape(context.getInput())});
    return emit("GatherND", {context.getInput(), index});
}

Term scatterNd(Term x, Term indices, Term updates, bool accumulates) {
    return emit("ScatterND", {x, castToInt64(indices), updates}, {{"reduction", accumulates ? "add" : "none"}});
}

Term lowerScatter(LoweringContext& context) {
    const Term rows = unsqueeze(flatten(context.getInput("index")), {1});
    Term updates = context.getInput("updates");
    if (context.getInput("index").getRank() == 0) updates = reshape(updates, {1, emitShape(context.getInput(), 1)});
    if (updates.getStaticDim(0) < 0 || updates.getStaticDim(0) != rows.getStaticDim(0))
        updates = slice(updates, 0, 0, emitDim(rows, 0));
    if (context.getBool("overwrite", true)) return scatterNd(context.getInput(), rows, updates, false);
    return scatterNd(scatterNd(context.getInput(), rows, full(castLike(updates, 0), emitShape(updates)), false), rows,
                     updates, true);
}

Term lowerScatterNdAdd(LoweringContext& context) {
    const Term x = context.getInput();
    const Term index = context.getInput("index");
    if (index.getStaticDim(-1) != 0) return scatterNd(x, index, context.getInput("updates"), true);
    return x + reduce("ReduceSum", reshape(context.getInput("updates"), {-1, emitShape(x)}), {0});
}

Term lowerIndexAdd(LoweringContext& context) {
    const Index axis = context.getInt("axis", 0);
    const Term rows = unsqueeze(flatten(context.getInput("index")), {1});
    return moveAxis(
        scatterNd(moveAxis(context.getInput(), axis, 0), rows, moveAxis(context.getInput("value"), axis, 0), true), 0,
        axis);
}

/// The indices address the leading axes and broadcast together. A boolean mask selects the coordinates of its true
/// elements.
Term lowerIndexPut(LoweringContext& context) {
    const Term x = context.getInput();
    Terms coordinates;
    for (const Term index : context.getInputs("indices")) {
        if (index.getElementType() == ElementType::Bool)
            std::ranges::copy(unstack(emit("NonZero", {index}), 0, index.getRank()), std::back_inserter(coordinates));
        else
            coordinates.push_back(castToInt64(index));
    }
    Term broadcastIndex = coordinates.at(0);
    for (const Term coordinate : coordinates) broadcastIndex = expand(broadcastIndex, emitShape(coordinate));
    for (Term& coordinate : coordinates) coordinate = expand(coordinate, emitShape(broadcastIndex));
    const Term values = expand(cast(context.getInput("value"), x.getElementType()),
                               {emitShape(broadcastIndex), emitShape(x, std::ssize(coordinates))});
    return scatterNd(x, stack(coordinates, -1), values, context.getBool("accumulate"));
}

Term lowerPutAlongAxis(LoweringContext& context) {
    enum Reduction : std::uint8_t { Assign, Add, Mul, Multiply, Max, Min, Mean };
    constexpr auto names = std::to_array({"none", "add", "mul", "mul", "max", "min", "add"});
    const int reduction = context.getEnumIndex("reduce", {"assign", "add", "mul", "multiply", "amax", "amin", "mean"});
    const Index axis = context.getInt("axis", 0);
    const Term index = castToInt64(context.getInput("index"));
    Term x = context.getInput();
    // `values` may be larger than `index`, or a scalar.
    Term values = context.getInput("value");
    if (values.getRank() == index.getRank() &&
        !std::ranges::equal(values.getInfo().shape.value_or(SymbolicShape{}),
                            index.getInfo().shape.value_or(SymbolicShape{}), &SymbolicDim::equals))
        values = emit("Slice", {values, emitShape(index) * 0, emitShape(index)});
    values = expand(values, emitShape(index));
    const auto fillLike = [&](double number, Term reference) {
        return full(castLike(x, number), emitShape(reference));
    };
    const bool includesSelf = context.getBool("include_self", true);
    if (!includesSelf && reduction != Assign) {
        const bool isMinOrMax = reduction == Max || reduction == Min;
        x = scatterElements(
            x, index, isMinOrMax ? values : fillLike(reduction == Mul || reduction == Multiply ? 1 : 0, index), axis);
    }
    const Term y = scatterElements(x, index, values, axis, names[reduction]);
    if (reduction != Mean) return y;
    const Term counts =
        maximum(scatterElements(fillLike(includesSelf ? 1 : 0, x), index, fillLike(1, index), axis, "add"), 1);
    return isFloat(x.getElementType()) || context.getPirVersion() == 0 ? y / counts : (y - y % counts) / counts;
}

Term lowerEmbedding(LoweringContext& context) {
    Term ids = context.getInput("ids");
    if (context.getVariant() == "column") ids = squeeze(ids, {-1});
    const Term rows = gather(context.getInput("weight"), ids);
    const Index paddingIndex = context.getInt("padding_idx", -1);
    return paddingIndex == -1 ? rows : where(unsqueeze(equal(ids, paddingIndex), {-1}), 0, rows);
}

Term lowerOneHot(LoweringContext& context) {
    Term ids = castToInt64(context.getInput());
    if (context.getVariant() != "column") ids = unsqueeze(ids, {-1});
    return cast(equal(ids, range(context.getScalarTerm("depth", ElementType::Int64, 0))),
                context.getElementType("dtype", ElementType::Float32));
}

Term lowerMaskedSelect(LoweringContext& context) {
    const Term x = expand(context.getInput(), emitShape(context.getInput("mask")));
    return emit("Compress", {flatten(x), flatten(expand(context.getInput("mask"), emitShape(x)))});
}

Term lowerDiagonal(LoweringContext& context) {
    const Term x = context.getInput();
    const Index axis1 = resolveAxis(context.getInt("axis1", 0), x.getRank());
    const Index axis2 = resolveAxis(context.getInt("axis2", 1), x.getRank());
    // INT64_MIN cannot be negated. It selects an empty diagonal, as -INT64_MAX does.
    const Index offset = std::max(context.getInt("offset", 0), -std::numeric_limits<Index>::max());
    const Term matrices = moveAxis(moveAxis(x, axis1, -1), axis2 > axis1 ? axis2 - 1 : axis2, -1);
    const Term columnCount = emitDim(matrices, -1);
    const Term count =
        minimum(emitDim(matrices, -2) + std::min<Index>(offset, 0), columnCount - std::max<Index>(offset, 0));
    const Term indices = range(count) * (columnCount + 1) + (offset < 0 ? Operand(columnCount * -offset) : offset);
    return gather(reshape(matrices, {emitShape(matrices, 0, -2), emitDim(matrices, -2) * columnCount}), indices, -1);
}

}  // namespace

LoweringDefs getIndexingLowerings() {
    return {
        {"gather", "=", "x index axis > out", lowerGather},
        {"index_select", "=", "x index ; axis|dim > out", lowerGather},
        {"gather_nd", "=", "x index > out", lowerGatherNd},
        {"index_sample", "=", "x index > out",
         [](LoweringContext& context) { return gatherElements(context.getInput(), context.getInput("index"), 1); }},
        {"take_along_axis", "=", "x|Input index > out|Result",
         [](LoweringContext& context) {
             return gatherElements(context.getInput(), context.getInput("index"), context.getInt("axis", 0));
         }},
        {"put_along_axis", "=", "x|Input index value > out|Result", lowerPutAlongAxis},
        {"scatter", "=", "x index|Ids updates > out", lowerScatter},
        {"scatter_nd_add", "=", "x index updates > out", lowerScatterNdAdd},
        {"index_add", "=", "x index value|AddValue > out", lowerIndexAdd},
        {"index_put", "=", "x indices value > out", lowerIndexPut},
        {"embedding", "lookup_table_v2", "ids weight|W > out", lowerEmbedding},
        {"lookup_table", "", "weight ids > out", lowerEmbedding, "column"},
        {"", "lookup_table", "ids weight|W > out", lowerEmbedding, "column"},
        {"one_hot", "one_hot_v2", "x depth|depth_tensor > out", lowerOneHot},
        {"", "one_hot", "x depth|depth_tensor > out", lowerOneHot, "column"},
        {"masked_select", "=", "x mask > out|Y", lowerMaskedSelect},
        {"diagonal", "=", "x|Input > out", lowerDiagonal},
    };
}

}  // namespace opscope::paddle
