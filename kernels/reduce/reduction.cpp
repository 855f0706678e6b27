#include "kernels/reduce/reduction.h"

#include <utility>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/base/scalar.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/simd/dispatch.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

constexpr Index columnsPerTask = 64;

/// A tensor viewed as [outer, length, inner], where the middle axis is reduced.
struct ReductionLayout {
    Tensor source;
    Shape order;
    Index outerSize = 1;
    Index length = 1;
    Index innerSize = 1;

    Index getOffset(Index sliceIndex, Index position) const {
        return (sliceIndex / innerSize * length + position) * innerSize + sliceIndex % innerSize;
    }
};

/// Uses the memory order of `x` if `axes` are adjacent in it, and otherwise moves them innermost.
ReductionLayout makeReductionLayout(const Tensor& x, const Shape& axes) {
    const auto tryOrder = [&](const Shape& order) {
        ReductionLayout layout{.order = order};
        for (const Index axis : order) {
            const Index size = x.shape()[axis];
            if (!axes.contains(axis))
                (layout.length == 1 ? layout.outerSize : layout.innerSize) *= size;
            else if (layout.innerSize == 1 || size == 1)
                layout.length *= size;
            else
                return layout;
        }
        layout.source = toMemoryOrder(x, order);
        return layout;
    };
    const ReductionLayout nativeLayout = tryOrder(x.getMemoryOrder());
    return nativeLayout.source ? nativeLayout : tryOrder(getComplementAxes(axes, x.rank()) + axes);
}

template <typename T>
T reduceStrided(Reduction reduction, const T* values, Index length, Index stride) {
    auto [accumulator, combine] = scalar::getReducer<T>(reduction);
    for (Index index = 0; index < length; ++index) accumulator = combine(accumulator, values[index * stride]);
    return accumulator;
}

template <typename T>
void reduceColumns(Reduction reduction, const T* source, Index length, Index innerSize, Index columnCount, T* result) {
    if constexpr (!std::is_same_v<T, float>) {
        for (Index index = 0; index < columnCount; ++index)
            result[index] = reduceStrided(reduction, source + index, length, innerSize);
    } else if (innerSize == 1) {
        *result = simd::getActiveKernels().reduceRow(reduction, source, length);
    } else {
        simd::getActiveKernels().reduceColumns(reduction, source, innerSize, length, columnCount, result);
    }
}

/// Reduces `chunkCount` equal chunks of the middle axis into `result`, which is [outer, chunkCount, inner].
void reduceChunks(Reduction reduction, const ReductionLayout& layout, Index chunkCount, const Tensor& result) {
    const Index columnBlockCount = ceilDiv(layout.innerSize, columnsPerTask);
    const Index chunkSize = ceilDiv(layout.length, chunkCount);
    visitNumberOrBool(result.type(), [&]<typename T>(T) {
        parallelFor(layout.outerSize * chunkCount * columnBlockCount,
                    chunkSize * std::min(layout.innerSize, columnsPerTask), [&](Index begin, Index end) {
                        for (Index task = begin; task < end; ++task) {
                            const Index outputRow = task / columnBlockCount;
                            const Index first = outputRow % chunkCount * chunkSize;
                            const Index column = task % columnBlockCount * columnsPerTask;
                            reduceColumns(reduction,
                                          layout.source.data<T>() +
                                              (outputRow / chunkCount * layout.length + first) * layout.innerSize +
                                              column,
                                          std::min(chunkSize, layout.length - first), layout.innerSize,
                                          std::min(columnsPerTask, layout.innerSize - column),
                                          result.data<T>() + outputRow * layout.innerSize + column);
                        }
                    });
    });
}

template <typename T, typename Combine>
void accumulateTyped(const ReductionLayout& layout, bool isExclusive, bool isReversed, const Tensor& result,
                     int identity, Combine combine) {
    // Floats accumulate in double, since a running sum cannot be split into partial sums.
    using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, T>;
    constexpr Index maxColumnCount = 256;
    const Index columnBlockCount = ceilDiv(layout.innerSize, maxColumnCount);
    parallelFor(
        layout.outerSize * columnBlockCount, layout.length * std::min(layout.innerSize, maxColumnCount),
        [&](Index begin, Index end) {
            std::array<Accumulator, maxColumnCount> accumulators;
            for (Index task = begin; task < end; ++task) {
                const Index column = task % columnBlockCount * maxColumnCount;
                const Index columnCount = std::min(maxColumnCount, layout.innerSize - column);
                std::fill_n(accumulators.begin(), columnCount, static_cast<Accumulator>(identity));
                const Index first = (task / columnBlockCount * layout.length + (isReversed ? layout.length - 1 : 0)) *
                                        layout.innerSize +
                                    column;
                const Index step = isReversed ? -layout.innerSize : layout.innerSize;
                for (Index row = 0, length = layout.length; row < length; ++row) {
                    const T* __restrict source = layout.source.data<T>() + first + row * step;
                    T* __restrict target = result.data<T>() + first + row * step;
                    for (Index index = 0; index < columnCount; ++index) {
                        const Accumulator previous = std::exchange(
                            accumulators[index], combine(accumulators[index], static_cast<Accumulator>(source[index])));
                        target[index] = static_cast<T>(isExclusive ? previous : accumulators[index]);
                    }
                }
            }
        });
}

Shape getReducedShape(const Tensor& x, const Shape& axes) {
    Shape shape = x.shape();
    for (const Index axis : axes) shape[axis] = 1;
    return shape;
}

}  // namespace

Tensor reduce(Reduction reduction, const Tensor& x, const Shape& axes) {
    const ReductionLayout layout = makeReductionLayout(x, axes);
    Tensor result(x.type(), getReducedShape(x, axes), layout.order);
    // A long axis is split into chunks, so that threads can share it and read it sequentially. The chunks depend only
    // on the shape.
    const Index chunkSize = std::max<Index>(2 * elementsPerTask / std::max<Index>(layout.innerSize, 1), 64);
    const bool hasManyRows = layout.innerSize == 1 && layout.outerSize >= 16;
    if (const Index chunkCount = layout.length / chunkSize; chunkCount > 1 && !hasManyRows && result.size() > 0) {
        const Index usedChunkCount = ceilDiv(layout.length, ceilDiv(layout.length, chunkCount));
        const Tensor partial(x.type(), {layout.outerSize, usedChunkCount, layout.innerSize});
        reduceChunks(reduction, layout, usedChunkCount, partial);
        reduceChunks(reduction, {partial, {}, layout.outerSize, usedChunkCount, layout.innerSize}, 1, result);
    } else {
        reduceChunks(reduction, layout, 1, result);
    }
    result.canonicalize();
    return result;
}

Tensor mean(const Tensor& x, const Shape& axes) {
    const Tensor count = Tensor::scalar(x.shape().gather(axes).getElementCount());
    // The sum of narrow integers could overflow, although their mean cannot.
    const Tensor terms = isInteger(x.type()) && getByteWidth(x.type()) < 8 ? cast(x, ElementType::Int64) : x;
    return cast(binary(Binary::Div, reduce(Reduction::Sum, terms, axes), cast(count, terms.type())), x.type());
}

Tensor logSumExp(const Tensor& x, const Shape& axes) {
    if (!isFloat(x.type())) return cast(logSumExp(cast(x, ElementType::Float64), axes), x.type());
    const Tensor shift = mapAsDouble(reduce(Reduction::Max, x, axes),
                                     [](double maxValue) { return std::isinf(maxValue) ? 0 : maxValue; });
    return computeShiftedLogSumExp(x - shift, axes) + shift;
}

Tensor computeShiftedLogSumExp(const Tensor& shifted, const Shape& axes) {
    const Tensor zero = makeZeroScalar(shifted.type());
    const Tensor isMax = compare(Comparison::Equal, shifted, zero);
    const Tensor maxValueCount = reduce(Reduction::Sum, cast(isMax, shifted.type()), axes);
    const Tensor nonMaxSum = reduce(Reduction::Sum, where(isMax, zero, unary(Unary::Exp, shifted)), axes);
    return mapAsDouble(nonMaxSum + (maxValueCount - 1), [](double sum) { return std::log1p(sum); });
}

Tensor accumulateLogSumExp(const Tensor& x, Index axis) {
    if (!isFloat(x.type())) throwUnsupportedType(x.type());
    if (x.size() == 0) return x;
    const Tensor result = makeCopy(cast(x, ElementType::Float64), x.shape());
    const Index length = x.shape()[axis];
    const Index stride = result.strides()[axis];
    parallelFor(x.size() / length, length * 16, [&](Index begin, Index end) {
        for (Index slice = begin; slice < end; ++slice) {
            double* const values = result.data<double>() + slice / stride * length * stride + slice % stride;
            for (Index index = stride; index < length * stride; index += stride) {
                const double high = scalar::maximum(values[index - stride], values[index]);
                const double low = scalar::minimum(values[index - stride], values[index]);
                values[index] = std::isinf(high) ? high : high + std::log1p(std::exp(low - high));
            }
        }
    });
    return cast(result, x.type());
}

Tensor accumulate(Reduction reduction, const Tensor& x, Index axis, bool isExclusive, bool isReversed) {
    const ReductionLayout layout = makeReductionLayout(x, {axis});
    Tensor result(x.type(), x.shape(), layout.order);
    visitNumber(x.type(), [&]<typename T>(T) {
        if (reduction == Reduction::Sum)
            accumulateTyped<T>(layout, isExclusive, isReversed, result, 0,
                               [](auto a, auto b) { return scalar::add(a, b); });
        else
            accumulateTyped<T>(layout, isExclusive, isReversed, result, 1,
                               [](auto a, auto b) { return scalar::multiply(a, b); });
    });
    return result;
}

Tensor argMinMax(const Tensor& x, Index axis, bool isMax, bool selectsLastIndex) {
    if (x.shape()[axis] == 0) fail("axis {} of {} is empty, but must have at least one element", axis, describe(x));
    const ReductionLayout layout = makeReductionLayout(x, {axis});
    Tensor result(ElementType::Int64, getReducedShape(x, {axis}), layout.order);
    visitNumberOrBool(x.type(), [&]<typename T>(T) {
        const Tensor extrema(x.type(), {result.size()});
        reduceChunks(isMax ? Reduction::Max : Reduction::Min, layout, 1, extrema);
        parallelFor(result.size(), layout.length, [&](Index begin, Index end) {
            const Index step = selectsLastIndex ? -1 : 1;
            const Index stride = layout.innerSize;
            for (Index outputIndex = begin; outputIndex < end; ++outputIndex) {
                const T* values = layout.source.data<T>() + layout.getOffset(outputIndex, 0);
                // The extremum is NaN if any element is NaN.
                const T extremum = extrema.data<T>()[outputIndex];
                Index index = selectsLastIndex ? layout.length - 1 : 0;
                while (isMax ? values[index * stride] < extremum : values[index * stride] > extremum) index += step;
                while (scalar::isNaN(extremum) && !scalar::isNaN(values[index * stride])) index += step;
                result.data<Index>()[outputIndex] = index;
            }
        });
    });
    return result;
}

}  // namespace opscope::kernels
