#include "core/ops/crop_attributes.h"
#include "core/ops/packing.h"
#include "core/shapes/inference_context.h"

namespace opscope::shapes {
namespace {

/// Exporters write a slice bound of at least this value to mean "to the end".
constexpr Index minEndSentinel = std::numeric_limits<std::int32_t>::max();

void setShapeAndForwardElements(InferenceContext& context, SymbolicShape dims) {
    context.setShape(std::move(dims));
    context.setElements(context.getInput(0).symbolicElements);
}

void inferShape(InferenceContext& context) {
    context.setShape({SymbolicDim()});
    const SymbolicShape& dims = context.getShape(0);
    const Index rank = std::ssize(dims);
    const auto readBound = [&](std::string_view name, Index defaultValue) {
        const Index axis = context.attributes.getInt(name, defaultValue);
        return std::clamp<Index>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const Index start = readBound("start", 0);
    const Index end = std::max(start, readBound("end", rank));
    context.setShape({end - start});
    context.setElements(SymbolicShape(dims.begin() + start, dims.begin() + end));
}

void inferSize(InferenceContext& context) {
    context.setShape({});
    context.setElements(SymbolicShape{computeProduct(context.getShape(0))});
}

/// Returns the dimension that must be added to `knownDims` to match the element count of `dims`.
SymbolicDim computeMissingDim(SymbolicShape dims, SymbolicShape knownDims) {
    std::erase_if(knownDims, [&](const SymbolicDim& dim) {
        const auto match =
            std::ranges::find_if(dims, [&](const SymbolicDim& candidate) { return candidate.equals(dim); });
        if (match == dims.end()) return false;
        dims.erase(match);
        return true;
    });
    return computeProduct(dims) / computeProduct(knownDims);
}

void inferReshape(InferenceContext& context) {
    SymbolicShape dims = context.getList(1, "shape");
    const std::optional<SymbolicShape>& inputDims = context.getInput(0).shape;
    for (std::size_t axis = 0; axis < dims.size() && !context.attributes.getBool("allowzero"); ++axis)
        if (dims[axis].is(0)) dims[axis] = inputDims ? inputDims->at(axis) : SymbolicDim();
    const auto isUnresolved = [](const SymbolicDim& dim) { return dim.is(-1) || !dim.isKnown(); };
    if (inputDims && std::ranges::count_if(dims, isUnresolved) == 1) {
        SymbolicShape resolvedDims = dims;
        std::erase_if(resolvedDims, isUnresolved);
        *std::ranges::find_if(dims, isUnresolved) = computeMissingDim(*inputDims, resolvedDims);
    }
    setShapeAndForwardElements(context, std::move(dims));
}

void inferFlatten(InferenceContext& context) {
    context.setShape(SymbolicShape(2));
    const SymbolicShape& dims = context.getShape(0);
    const Index axis = context.attributes.getInt("axis", 1);
    const auto middle = dims.begin() + (axis == context.getRank(0) ? axis : resolveAxis(axis, context.getRank(0)));
    setShapeAndForwardElements(context, {computeProduct({dims.begin(), middle}), computeProduct({middle, dims.end()})});
}

void inferSqueeze(InferenceContext& context) {
    const Index rank = context.getRank(0);
    if (const Index count = std::ssize(context.getList(1, "axes")); count > 0 && count <= rank)
        context.setShape(SymbolicShape(rank - count));
    const Shape axes = resolveAxes(context.getStaticList(1, "axes"), rank);
    SymbolicShape dims;
    for (Index axis = 0; axis < rank; ++axis) {
        const SymbolicDim dim = context.getDim(0, axis);
        if (axes.empty() && !dim.isStatic()) return;
        if (axes.empty() ? !dim.is(1) : !axes.contains(axis)) dims.push_back(dim);
    }
    setShapeAndForwardElements(context, std::move(dims));
}

void inferUnsqueeze(InferenceContext& context) {
    const Index rank = context.getRank(0) + std::ssize(context.getList(1, "axes"));
    context.setShape(SymbolicShape(rank));
    const Shape axes = resolveAxes(context.getStaticList(1, "axes"), rank);
    auto inputDim = context.getShape(0).begin();
    SymbolicShape dims;
    for (Index axis = 0; axis < rank; ++axis) dims.push_back(axes.contains(axis) ? 1 : *inputDim++);
    setShapeAndForwardElements(context, std::move(dims));
}

void inferTranspose(InferenceContext& context) {
    const std::vector<Index> permutation = context.attributes.getInts("perm");
    SymbolicShape dims(context.getShape(0).rbegin(), context.getShape(0).rend());
    for (std::size_t axis = 0; axis < permutation.size(); ++axis) dims.at(axis) = context.getDim(0, permutation[axis]);
    context.setShape(std::move(dims));
}

void inferExpand(InferenceContext& context) {
    context.setShape(context.broadcast(context.getShape(0), context.getElements(1)));
    context.setElements(context.getInput(0).symbolicElements);
}

void inferTile(InferenceContext& context) {
    SymbolicShape dims = context.getShape(0);
    context.setShape(SymbolicShape(dims.size()));
    const SymbolicShape repeats = context.getElements(1);
    for (std::size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dims[axis] * repeats.at(axis);
    context.setShape(std::move(dims));
}

void setConcatShape(InferenceContext& context, Index firstInput, Index inputStride) {
    SymbolicShape dims = context.getShape(firstInput);
    const Index axis = context.getAxis(1, std::ssize(dims));
    context.setShape(SymbolicShape(dims.size()));
    for (Index input = firstInput + inputStride; input < context.getInputCount(); input += inputStride) {
        for (Index index = 0; index < std::ssize(dims); ++index) {
            const SymbolicDim dim = context.getDim(input, index);
            if (index == axis)
                dims[index] = dims[index] + dim;
            else if (dim.isStatic() || dims[index].toString().empty())
                dims[index] = dim;
        }
    }
    context.setShape(std::move(dims));
}

void inferConcat(InferenceContext& context) {
    setConcatShape(context, 0, 1);
    if (!context.outputs[0].isSmall() || !isInteger(context.getInput(0).elementType) ||
        context.getAxis(1, context.getRank(0)) != 0)
        return;
    SymbolicShape elements;
    for (Index input = 0; input < context.getInputCount(); ++input)
        std::ranges::copy(context.getElements(input), std::back_inserter(elements));
    context.setElements(std::move(elements));
}

void inferQLinearConcat(InferenceContext& context) {
    context.setElementType(context.getInput(1).elementType);
    setConcatShape(context, 2, 3);
}

void inferSplit(InferenceContext& context) {
    SymbolicShape dims = context.getShape(0);
    const Index axis = context.getAxis(0, context.getRank(0));
    const Index count = std::ssize(context.outputs);
    SymbolicShape splitSizes = context.getList(1, "split");
    if (splitSizes.empty()) {
        const SymbolicDim chunkSize =
            dims[axis].isStatic() ? (dims[axis] + count - 1) / count : context.assumeDim(dims[axis] / count);
        splitSizes.assign(count, chunkSize);
        if (chunkSize.isStatic()) splitSizes.back() = dims[axis] - chunkSize * (count - 1);
    }
    const std::optional<SymbolicShape>& elements = context.getInput(0).symbolicElements;
    for (Index index = 0; index < count; ++index) {
        dims[axis] = splitSizes.at(index);
        context.setShape(dims, index);
        if (elements && std::ssize(*elements) == count &&
            std::ranges::all_of(splitSizes, [](const SymbolicDim& splitSize) { return splitSize.is(1); }))
            context.outputs[index].symbolicElements = SymbolicShape{(*elements)[index]};
    }
}

struct StaticSlice {
    Index start;
    Index count;
};

StaticSlice resolveSlice(Index length, Index start, Index end, Index step) {
    const Index minEnd = step > 0 ? 0 : -1;
    const auto resolveBound = [&](Index bound, Index minBound) {
        return std::max(std::min(bound < 0 ? bound + length : bound, length + minEnd), minBound);
    };
    start = resolveBound(start, 0);
    end = resolveBound(end, minEnd);
    const Index distance = step > 0 ? end - start : start - end;
    return {start, distance <= 0 || length == 0 ? 0 : 1 + std::abs((distance - 1) / step)};
}

SymbolicDim computeSliceLength(const InferenceContext& context, const SymbolicDim& length, const SymbolicDim& start,
                               const SymbolicDim& end, Index step) {
    if (step == 0) return {};
    if (length.isStatic() && start.isStatic() && end.isStatic())
        return resolveSlice(length.getValueOr(0), start.getValueOr(0), end.getValueOr(0), step).count;
    const bool reachesEnd = end.getValueOr(0) >= minEndSentinel || end.equals(length);
    if (start.is(0) && reachesEnd && step > 0) return (length - 1) / step + 1;
    if (step == -1 && (start.is(-1) || start.getValueOr(0) >= minEndSentinel) && end.getValueOr(0) <= -minEndSentinel)
        return length;
    if (step < 0) return {};
    const auto resolveBound = [&](const SymbolicDim& bound) {
        const bool isFromEnd = bound.isKnown() && !bound.is(0) && (bound * -1).isNonNegative();
        return isFromEnd ? length + bound : bound;
    };
    return context.assumeDim(((reachesEnd ? length : resolveBound(end)) - resolveBound(start) - 1) / step + 1);
}

void inferSlice(InferenceContext& context) {
    SymbolicShape dims = context.getShape(0);
    context.setShape(SymbolicShape(dims.size()));
    const SymbolicShape starts = context.getList(1, "starts");
    const SymbolicShape ends = context.getList(2, "ends");
    const std::vector<Index> axes = context.getStaticList(3, "axes");
    const SymbolicShape steps = context.hasInput(4) ? context.getElements(4) : SymbolicShape(starts.size(), 1);
    for (std::size_t index = 0; index < starts.size(); ++index) {
        SymbolicDim& dim =
            dims[resolveAxis(axes.empty() ? static_cast<Index>(index) : axes.at(index), std::ssize(dims))];
        dim = computeSliceLength(context, dim, starts[index], ends.at(index), steps.at(index).getValueOr(0));
    }
    context.setShape(dims);
    const std::optional<SymbolicShape>& elements = context.getInput(0).symbolicElements;
    const Index step = steps.size() == 1 ? steps[0].getValueOr(0) : 0;
    if (!elements || dims.size() != 1 || step == 0 || !starts.at(0).isStatic() || !ends[0].isStatic()) return;
    const StaticSlice range = resolveSlice(std::ssize(*elements), starts[0].getValueOr(0), ends[0].getValueOr(0), step);
    SymbolicShape selected;
    for (Index index = 0; index < range.count; ++index) selected.push_back(elements->at(range.start + index * step));
    context.setElements(std::move(selected));
}

void inferGather(InferenceContext& context) {
    SymbolicShape dims = context.getShape(0);
    const auto position = dims.erase(dims.begin() + context.getAxis(0, context.getRank(0)));
    dims.insert(position, context.getShape(1).begin(), context.getShape(1).end());
    context.setShape(std::move(dims));
    const std::optional<SymbolicShape>& elements = context.getInput(0).symbolicElements;
    if (!elements || context.getRank(0) != 1) return;
    SymbolicShape selected;
    for (const Index index : context.getStaticList(1, ""))
        selected.push_back((*elements)[resolveAxis(index, std::ssize(*elements))]);
    context.setElements(std::move(selected));
}

void inferGatherElements(InferenceContext& context) {
    context.setShape(context.getShape(1));
}

void inferGatherNd(InferenceContext& context) {
    if (!context.getDim(1, -1).isStatic()) return;
    const Index indexedRank = (context.getDim(1, -1) + context.attributes.getInt("batch_dims", 0)).getValueOr(-1);
    if (indexedRank < 0) return;
    SymbolicShape dims(context.getShape(1).begin(), context.getShape(1).end() - 1);
    for (Index axis = indexedRank; axis < context.getRank(0); ++axis) dims.push_back(context.getDim(0, axis));
    context.setShape(std::move(dims));
}

void inferPad(InferenceContext& context) {
    SymbolicShape dims = context.getShape(0);
    context.setShape(SymbolicShape(dims.size()));
    const SymbolicShape pads = context.getList(1, context.attributes.getOpset() < 2 ? "paddings" : "pads");
    const Shape axes = context.hasInput(3) ? resolveAxes(context.getStaticList(3, ""), context.getRank(0))
                                           : Shape::makeAxes(context.getRank(0));
    for (Index index = 0; index < axes.rank(); ++index)
        dims[axes[index]] = dims[axes[index]] + pads.at(index) + pads.at(axes.rank() + index);
    context.setShape(std::move(dims));
}

void inferDepthToSpace(InferenceContext& context) {
    const SymbolicDim blockSize = context.attributes.getInt("blocksize", 1);
    context.setShape({context.getDim(0, 0), context.getDim(0, 1) / (blockSize * blockSize),
                      context.getDim(0, 2) * blockSize, context.getDim(0, 3) * blockSize});
}

void inferSpaceToDepth(InferenceContext& context) {
    const SymbolicDim blockSize = context.attributes.getInt("blocksize", 1);
    context.setShape({context.getDim(0, 0), context.getDim(0, 1) * blockSize * blockSize,
                      context.getDim(0, 2) / blockSize, context.getDim(0, 3) / blockSize});
}

void inferCrop(InferenceContext& context) {
    const ops::CropAttributes crop(context.attributes);
    context.setShape({context.getDim(0, 0), context.getDim(0, 1), crop.computeLength(2, context.getDim(0, 2)),
                      crop.computeLength(3, context.getDim(0, 3))});
}

void inferPack(InferenceContext& context) {
    const ElementType packedType = context.attributes.getElementType("output_type", ElementType::UInt8);
    context.setElementType(packedType);
    const kernels::PackingFormat format = ops::readPackingFormat(context.attributes);
    const auto divideRoundingUp = [](const SymbolicDim& dim, Index divisor) { return (dim + (divisor - 1)) / divisor; };
    SymbolicShape dims = context.getShape(0);
    SymbolicDim& length = dims[context.getAxis(-1, context.getRank(0))];
    length = divideRoundingUp(divideRoundingUp(length, format.getGroupSize()) * format.getGroupBits(),
                              getBitWidth(packedType));
    context.setShape(std::move(dims));
}

void inferUnpack(InferenceContext& context) {
    SymbolicShape dims = context.getShape(0);
    dims[context.getAxis(-1, context.getRank(0))] = context.getInput(1).getElements().value_or(SymbolicShape(1)).at(0);
    context.setShape(std::move(dims));
}

void inferDequantizePacked(InferenceContext& context) {
    context.setElementType(context.attributes.getElementType("output_dtype", ElementType::Float32));
    const Shape shape(context.attributes.require<std::vector<Index>>("shape"));
    context.setShape(SymbolicShape(shape.begin(), shape.end()));
}

}  // namespace

ShapeRules getDataMovementRules() {
    return {
        {"Shape", inferShape, ElementType::Int64},
        {"Size", inferSize, ElementType::Int64},
        {"Reshape", inferReshape},
        {"Flatten", inferFlatten},
        {"Squeeze", inferSqueeze},
        {"Unsqueeze", inferUnsqueeze},
        {"Transpose", inferTranspose},
        {"Expand", inferExpand},
        {"Tile", inferTile},
        {"Concat", inferConcat},
        {"com.microsoft.QLinearConcat", inferQLinearConcat},
        {"Split", inferSplit},
        {"DynamicSlice Slice", inferSlice},
        {"Crop", inferCrop},
        {"Gather", inferGather},
        {"GatherElements", inferGatherElements},
        {"GatherND", inferGatherNd},
        {"Pad", inferPad},
        {"DepthToSpace", inferDepthToSpace},
        {"SpaceToDepth", inferSpaceToDepth},
        {"Pack", inferPack},
        {"Unpack", inferUnpack, ElementType::UInt8},
        {"DequantizePacked", inferDequantizePacked},
    };
}

}  // namespace opscope::shapes
