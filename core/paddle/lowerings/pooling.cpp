#include "core/paddle/lowerings/window.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::paddle {
namespace {

/// A pooled tensor and, for max pooling, the flat spatial index of each selected element.
struct PoolResult {
    Term values;
    Term indices;
};

Term makeLowestConstant(Term x) {
    const double lowest = x.getElementType() == ElementType::Float16 ? -65504 : std::numeric_limits<float>::lowest();
    return castLike(x, lowest);
}

/// Returns the flat spatial index of each element of `x`.
Term makeSpatialIndices(Term x) {
    return expand(reshape(range(reduce("ReduceProd", emitShape(x, 2))), emitShape(x, 2)), emitShape(x));
}

/// Pools one axis over the windows from `starts` up to `ends`, which lie inside the tensor but may be empty.
PoolResult poolAxis(const PoolResult& input, Index axis, Term starts, Term ends, bool isMax) {
    const Term x = input.values;
    const Term lengths = unsqueeze(ends - starts, {1});
    const Term offsets = range(maximum(reduce("ReduceMax", lengths), 1));
    const Term inputIndices = minimum(unsqueeze(starts, {1}) + offsets, emitDim(x, axis) - 1);
    const Term isInside = appendUnitAxes(offsets < lengths, x.getRank() - axis - 1);
    const Term windows = where(isInside, gather(x, inputIndices, axis), isMax ? Operand(makeLowestConstant(x)) : 0);
    const Term values = reduce(isMax ? "ReduceMax" : "ReduceSum", windows, {axis + 1});
    if (!input.indices) return {values};
    const Term argMax = emit("ArgMax", {windows}, {{"axis", axis + 1}});
    const Term sourceIndices = where(isInside, gather(input.indices, inputIndices, axis), -1);
    return {values, squeeze(gatherElements(sourceIndices, argMax, axis + 1), {axis + 1})};
}

/// The window bounds along one axis, and the divisors for average pooling.
struct PoolWindows {
    Term starts;
    Term ends;
    Term divisors;
};

/// Implements any pooling, one axis at a time. The last axis is pooled first, so that ties select the first maximum.
PoolResult poolByGather(Term x, bool isMax, bool needsIndices, FunctionRef<PoolWindows(Index)> getWindows) {
    PoolResult pooled{x, needsIndices ? makeSpatialIndices(x) : Term()};
    Operand divisor = 1;
    for (Index axis = x.getRank() - 1; axis >= 2; --axis) {
        const PoolWindows windows = getWindows(axis - 2);
        pooled = poolAxis(pooled, axis, windows.starts, windows.ends, isMax);
        if (!isMax) divisor = divisor * appendUnitAxes(windows.divisors, x.getRank() - axis - 1);
    }
    return isMax ? pooled : PoolResult{pooled.values / cast(divisor.getTerm(), x.getElementType())};
}

PoolResult emitOnnxPool(Term x, bool isMax, bool needsIndices, const AttributeArguments& attributes) {
    if (!needsIndices) return {emit(isMax ? "MaxPool" : "AveragePool", {x}, attributes)};
    const Terms outputs = x.emitter->emit("MaxPool", {x}, attributes, 2);
    return {outputs[0], outputs[1] % reduce("ReduceProd", emitShape(x, 2))};
}

PoolResult poolAdaptively(Term x, Term outputSizes, bool isMax, bool needsIndices) {
    const std::vector<Index> constantSizes = outputSizes.getConstantInts().value_or(std::vector<Index>{});
    if (!constantSizes.empty() && std::ranges::count(constantSizes, 1) == std::ssize(constantSizes) && !needsIndices)
        return {emit(isMax ? "GlobalMaxPool" : "GlobalAveragePool", {x})};
    std::vector<Index> kernel;
    for (Index axis = 0; axis < std::ssize(constantSizes); ++axis)
        if (const Index size = x.getStaticDim(axis + 2);
            size > 0 && constantSizes[axis] > 0 && size % constantSizes[axis] == 0)
            kernel.push_back(size / constantSizes[axis]);
    if (std::ssize(kernel) == x.getRank() - 2)
        return emitOnnxPool(x, isMax, needsIndices, {{"kernel_shape", kernel}, {"strides", kernel}});
    return poolByGather(x, isMax, needsIndices, [&](Index axis) {
        const Term size = emitDim(x, axis + 2);
        const Term outputSize = selectIndex(outputSizes, 0, axis);
        const Term starts = range(outputSize) * size / outputSize;
        const Term ends = ((range(outputSize) + 1) * size + outputSize - 1) / outputSize;
        return PoolWindows{starts, ends, ends - starts};
    });
}

/// Pooling with a fixed kernel size.
class SlidingWindowPool {
public:
    SlidingWindowPool(LoweringContext& context, Term x, bool isMax)
        : window_(context, x, context.getInts("kernel_size")),
          isMax_(isMax),
          countIncludesPad_(!isMax && !context.getBool("exclusive", true)),
          isCeilMode_(context.getBool("ceil_mode")),
          usesKernelAsOutputSize_(context.getBool("adaptive")) {
        if (std::ranges::count(window_.dilations, 1) != std::ssize(window_.dilations))
            fail("dilations are {}, but pooling supports only dilations of 1", toString(window_.dilations));
    }

    PoolResult operator()(bool needsIndices) const {
        if (const std::optional<AttributeArguments> attributes = tryMakeOnnxAttributes())
            return emitOnnxPool(window_.x, isMax_, needsIndices, *attributes);
        return poolByGather(window_.x, isMax_, needsIndices, [&](Index axis) { return computeWindows(axis); });
    }

private:
    Term computeOutputSize(Index axis) const {
        const auto [padBegin, padEnd] = window_.getPadding(axis);
        if (usesKernelAsOutputSize_) return castLike(padBegin, window_.kernel[axis]);
        const Index stride = window_.strides[axis];
        return (emitDim(window_.x, axis + 2) +
                (padBegin + padEnd + ((isCeilMode_ ? stride - 1 : 0) - window_.kernel[axis]))) /
                   stride +
               1;
    }

    /// Paddle keeps a last window that starts in the padding, and counts the leading padding on both sides.
    PoolWindows computeWindows(Index axis) const {
        const Term size = emitDim(window_.x, axis + 2);
        const Term padBegin = window_.getPadding(axis).first;
        const Term starts = range(computeOutputSize(axis)) * window_.strides[axis] - padBegin;
        const Term ends = minimum(starts + window_.kernel[axis], size + padBegin);
        const Term clampedStarts = maximum(starts, 0);
        const Term clampedEnds = minimum(ends, size);
        return {clampedStarts, clampedEnds, countIncludesPad_ ? ends - starts : clampedEnds - clampedStarts};
    }

    /// Returns the attributes of the equivalent ONNX operator, or nullopt if there is none.
    std::optional<AttributeArguments> tryMakeOnnxAttributes() const {
        if (usesKernelAsOutputSize_) return std::nullopt;
        AttributeArguments attributes{{"kernel_shape", window_.kernel}, {"strides", window_.strides}};
        if (!isMax_) attributes.emplace_back("count_include_pad", countIncludesPad_);
        const Index spatialRank = std::ssize(window_.kernel);
        std::vector<Index> pads(2 * spatialRank);
        for (Index axis = 0; axis < spatialRank; ++axis) {
            const Index kernel = window_.kernel[axis];
            const Index stride = window_.strides[axis];
            const Index size = window_.x.getStaticDim(axis + 2);
            const auto [padBegin, padEnd] = window_.getPadding(axis);
            const auto axisPads = findConstantIntegers({padBegin, padEnd});
            if (!axisPads) {
                attributes.emplace_back("auto_pad", "SAME_UPPER");
                const bool hasStrideAboveKernel =
                    !std::ranges::equal(window_.kernel, window_.strides, std::greater_equal{});
                return isCeilMode_ || countIncludesPad_ || hasStrideAboveKernel ? std::nullopt
                                                                                : std::optional(attributes);
            }
            // ceil_mode is equivalent to extra end padding.
            Index end = axisPads->at(1) + (isCeilMode_ ? stride - 1 : 0);
            if (size >= 0) {
                const Index paddedSize = checkedAdd(size, axisPads->at(0) + end, "the padded input size");
                if (paddedSize < kernel) return std::nullopt;
                end = std::max<Index>(end - (paddedSize - kernel) % stride, 0);
            }
            if (std::max(axisPads->at(0), end) >= kernel || (countIncludesPad_ && end > axisPads->at(0)))
                return std::nullopt;
            pads[axis] = axisPads->at(0);
            pads[spatialRank + axis] = end;
        }
        attributes.emplace_back("pads", pads);
        return attributes;
    }

    SpatialWindow window_;
    bool isMax_;
    bool countIncludesPad_;
    bool isCeilMode_;
    /// For "adaptive" max pooling, Paddle uses the kernel size as the output size, but positions the windows as usual.
    bool usesKernelAsOutputSize_;
};

Term lowerPool(LoweringContext& context) {
    const bool hasIndexOutput = context.getVariant() == "indices";
    const bool needsIndices = hasIndexOutput && context.isOutputUsed("mask");
    const bool isMax = hasIndexOutput || context.getEnumIndex("pooling_type", {"max", "avg"}) == 0;
    if (context.getBool("fractional")) fail("fractional pooling is not supported");
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        const Term sizes = context.getListTerm("kernel_size");
        const auto constantSizes = sizes.getConstantInts();
        const bool hasUnitOutputSize = context.getBool("adaptive") && constantSizes &&
                                       std::ranges::count(*constantSizes, 1) == std::ssize(*constantSizes);
        const bool isGlobal = context.getBool("global_pooling") && (hasUnitOutputSize || !context.getBool("adaptive"));
        PoolResult pooled;
        if (isGlobal)
            pooled = poolAdaptively(x, full(castLike(sizes, 1), {x.getRank() - 2}), isMax, needsIndices);
        else if (context.getBool("adaptive") && (hasIndexOutput || !isMax))
            pooled = poolAdaptively(x, sizes, isMax, needsIndices);
        else
            pooled = SlidingWindowPool(context, x, isMax)(needsIndices);
        if (needsIndices) context.setOutput("mask", cast(pooled.indices, ElementType::Int32));
        return pooled.values;
    });
}

}  // namespace

LoweringDefs getPoolingLowerings() {
    return {
        {"pool2d pool3d", "=", "x kernel_size|ksize > out", lowerPool},
        {"max_pool2d_with_index max_pool3d_with_index", "=", "x kernel_size|ksize > out mask", lowerPool, "indices"},
    };
}

}  // namespace opscope::paddle
