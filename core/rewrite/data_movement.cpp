#include "core/rewrite/data_movement.h"

#include <numeric>

#include "kernels/base/copy.h"

namespace opscope::rewrite {
namespace {

Term toListTerm(Term x, const IntList& list) {
    return list.toTerm(*x.emitter);
}

}  // namespace

Term IntList::toTerm(Emitter& emitter) const {
    Terms parts;
    std::vector<Index> integers;
    const auto flush = [&] { parts.push_back(emitter.addConstant(Tensor::vector(std::exchange(integers, {})))); };
    for (const Operand& item : items_) {
        const auto constantValues = item.getTerm() ? item.getTerm().getConstantInts() : std::vector{item.getInt()};
        if (constantValues) {
            integers.insert(integers.end(), constantValues->begin(), constantValues->end());
            continue;
        }
        if (!integers.empty()) flush();
        parts.push_back(flatten(castToInt64(item.getTerm())));
    }
    if (!integers.empty() || parts.empty()) flush();
    return concat(parts, 0);
}

Term emitShape(Term x, Index first, Index end) {
    const Term shape = emit("Shape", {x});
    return first == 0 && end == axisEnd ? shape : slice(shape, 0, first, end);
}

Term emitDim(Term x, Index axis) {
    if (const Index size = x.getStaticDim(axis); size >= 0) return x.emitter->addConstant(Tensor::scalar(size));
    return selectIndex(emitShape(x), 0, axis);
}

Term reshape(Term x, const IntList& shape) {
    const Term shapeTerm = toListTerm(x, shape);
    const std::optional<SymbolicShape> dims = shapeTerm.getInfo().getElements();
    const std::optional<SymbolicShape>& inputDims = x.getInfo().shape;
    if (dims && inputDims && std::ranges::equal(*dims, *inputDims, &SymbolicDim::equals)) return x;
    return emit("Reshape", {x, shapeTerm});
}

Term flatten(Term x) {
    const std::optional<SymbolicShape>& dims = x.getInfo().shape;
    if (dims && dims->size() == 1) return x;
    return reshape(x, {-1});
}

Term toScalar(Term x) {
    return reshape(x, std::vector<Index>{});
}

Term squeeze(Term x, const std::vector<Index>& axes) {
    return axes.empty() ? x : emit("Squeeze", {x, toListTerm(x, axes)});
}

Term unsqueeze(Term x, const std::vector<Index>& axes) {
    return axes.empty() ? x : emit("Unsqueeze", {x, toListTerm(x, axes)});
}

Term appendUnitAxes(Term x, Index count) {
    if (count > Shape::maxRank) fail("cannot append {} axes: the maximum rank is {}", count, Shape::maxRank);
    std::vector<Index> axes(std::max<Index>(count, 0));
    std::iota(axes.begin(), axes.end(), x.getRank());
    return unsqueeze(x, axes);
}

Term reshapeAlongAxis(Term vector, Index axis, Index rank) {
    const Shape complementAxes = getComplementAxes({resolveAxis(axis, rank)}, rank);
    return unsqueeze(flatten(vector), {complementAxes.begin(), complementAxes.end()});
}

Term transpose(Term x, const std::vector<Index>& order) {
    return std::ranges::is_sorted(order) ? x : emit("Transpose", {x}, {{"perm", order}});
}

Term moveAxis(Term x, Index sourceAxis, Index targetAxis) {
    sourceAxis = resolveAxis(sourceAxis, x.getRank());
    const Shape complementAxes = getComplementAxes({sourceAxis}, x.getRank());
    std::vector<Index> order(complementAxes.begin(), complementAxes.end());
    order.insert(order.begin() + resolveAxis(targetAxis, x.getRank()), sourceAxis);
    return transpose(x, order);
}

Term expand(Term x, const IntList& shape) {
    const Term shapeTerm = toListTerm(x, shape);
    const std::optional<SymbolicShape> dims = shapeTerm.getInfo().getElements();
    const std::optional<SymbolicShape>& inputDims = x.getInfo().shape;
    if (dims && inputDims && std::ranges::equal(*dims, *inputDims, &SymbolicDim::equals)) return x;
    return emit("Expand", {x, shapeTerm});
}

Term concat(const Terms& parts, Index axis) {
    return parts.size() == 1 ? parts[0] : emit("Concat", parts, {{"axis", axis}});
}

Term stack(const Terms& parts, Index axis) {
    Terms unsqueezed;
    for (const Term part : parts) unsqueezed.push_back(unsqueeze(part, {axis}));
    return concat(unsqueezed, axis);
}

Terms split(Term x, Index axis, Index count) {
    if (count == 1) return {x};
    return x.emitter->emit("Split", {x}, {{"axis", axis}, {"num_outputs", count}}, count);
}

Terms unstack(Term x, Index axis, Index count) {
    Terms parts = split(x, axis, count);
    for (Term& part : parts) part = squeeze(part, {axis});
    return parts;
}

Term slice(Term x, Index axis, const Operand& start, const Operand& end, const Operand& step) {
    return emit("Slice", {x, toListTerm(x, {start}), toListTerm(x, {end}), toListTerm(x, {axis}),
                          step.isScalarEqualTo(1) ? Term() : toListTerm(x, {step})});
}

Term selectIndex(Term x, Index axis, Index index) {
    if (index < 0 && x.getStaticDim(axis) > 0) index += x.getStaticDim(axis);
    return gather(x, x.emitter->addConstant(Tensor::scalar(index)), axis);
}

Term gather(Term x, Term indices, Index axis) {
    return emit("Gather", {x, indices}, {{"axis", axis}});
}

Term gatherElements(Term x, Term indices, Index axis) {
    return emit("GatherElements", {x, indices}, {{"axis", axis}});
}

Term scatterElements(Term x, Term indices, Term values, Index axis, const char* reduction) {
    return emit("ScatterElements", {x, indices, values}, {{"axis", axis}, {"reduction", reduction}});
}

Term pad(Term x, const IntList& pads, const Operand& fillValue) {
    const Term padsTerm = toListTerm(x, pads);
    const auto constantValues = padsTerm.getConstantInts();
    if (constantValues && std::ranges::count(*constantValues, 0) == std::ssize(*constantValues)) return x;
    return emit("Pad", {x, padsTerm, fillValue.isScalarEqualTo(0) ? Term() : castLike(x, fillValue)});
}

Term range(Term count) {
    count = toScalar(castToInt64(count));
    return emit("Range", {castLike(count, 0), count, castLike(count, 1)});
}

Term range(Emitter& emitter, Index count) {
    return range(emitter.addConstant(Tensor::scalar(count)));
}

Term full(Term value, const IntList& shape) {
    const Tensor constantValues = value.getInfo().getConstant();
    if (!constantValues) return expand(toScalar(value), shape);
    return emit("ConstantOfShape", {toListTerm(value, shape)}, {{"value", kernels::reshape(constantValues, {1})}});
}

Term repeatIndices(Term counts) {
    // Scatter-add 1 at the end offset of each run; the prefix sum is then the run index of each position.
    counts = flatten(castToInt64(counts));
    const Term zero = castLike(counts, 0);
    const Term total = reduce("ReduceSum", counts);
    const Term runEnds = scatterElements(full(zero, {total + 1}), emit("CumSum", {counts, zero}),
                                         full(castLike(counts, 1), emitShape(counts)), 0, "add");
    return slice(emit("CumSum", {runEnds, zero}), 0, 0, total);
}

std::pair<Term, Term> topK(Term x, const Operand& count, Index axis, bool isLargest) {
    const Terms outputs =
        x.emitter->emit("TopK", {x, toListTerm(x, {count})}, {{"axis", axis}, {"largest", isLargest}}, 2);
    return {outputs[0], outputs[1]};
}

}  // namespace opscope::rewrite
