// Reductions, and the row operators built on them. Lanes and partial results combine in a fixed order.

#include <cmath>

#include "kernels/simd/loops.h"

namespace opscope::simd {
namespace {

/// Float sums restart after this many terms and are combined in double, so that the error does not grow with the
/// length.
constexpr Index termsPerPartialSum = 256;

/// Independent accumulators shorten the dependency chain.
constexpr int accumulatorCount = 4;

struct Sum {
    static constexpr float identity = 0;
    static Vector combine(const Vector& a, const Vector& b) { return a + b; }
    static float reduceLanes(const Vector& a) { return a.sum(); }
};

struct Product {
    static constexpr float identity = 1;
    static Vector combine(const Vector& a, const Vector& b) { return a * b; }
    static float reduceLanes(const Vector& a) { return a.prod(); }
};

struct Max {
    static constexpr float identity = -infinity;
    static Vector combine(const Vector& a, const Vector& b) { return maximum(a, b); }
    static float reduceLanes(const Vector& a) { return a.maxCoeff<Eigen::PropagateNaN>(); }
};

struct Min {
    static constexpr float identity = infinity;
    static Vector combine(const Vector& a, const Vector& b) { return minimum(a, b); }
    static float reduceLanes(const Vector& a) { return a.minCoeff<Eigen::PropagateNaN>(); }
};

/// Reduces `loadTerm(index, count)` over [begin, end). A partial vector must hold the identity in its unused lanes.
template <typename Reducer, typename Loader>
EIGEN_ALWAYS_INLINE float reduceRange(Index begin, Index end, Loader loadTerm) {
    Vector accumulators[accumulatorCount];
    UNROLLED for (Vector& accumulator : accumulators) accumulator = splat(Reducer::identity);
    Index index = begin;
    for (; index + accumulatorCount * laneCount <= end; index += accumulatorCount * laneCount) {
        UNROLLED for (int accumulator = 0; accumulator < accumulatorCount; ++accumulator) accumulators[accumulator] =
            Reducer::combine(accumulators[accumulator], loadTerm(index + accumulator * laneCount, laneCount));
    }
    for (; index < end; index += laneCount)
        accumulators[0] = Reducer::combine(accumulators[0], loadTerm(index, end - index));
    return Reducer::reduceLanes(Reducer::combine(Reducer::combine(accumulators[0], accumulators[1]),
                                                 Reducer::combine(accumulators[2], accumulators[3])));
}

template <typename Loader>
EIGEN_ALWAYS_INLINE double sumRow(Index length, Loader loadTerm) {
    constexpr Index chunkSize = termsPerPartialSum * laneCount;
    double sum = 0;
    for (Index index = 0; index < length; index += chunkSize)
        sum += reduceRange<Sum>(index, std::min(index + chunkSize, length), loadTerm);
    return sum;
}

template <typename Reducer>
auto makeRowLoader(const float* row) {
    return [row](Index index, Index count) { return load(row + index, count, Reducer::identity); };
}

template <typename Reducer, int VectorCount>
EIGEN_ALWAYS_INLINE void reduceColumnBlock(const float* source, Index stride, Index rowCount, Index lastLaneCount,
                                           float* result) {
    const auto getLaneCount = [=](int index) { return index == VectorCount - 1 ? lastLaneCount : laneCount; };
    Vector accumulators[VectorCount];
    UNROLLED for (Vector& accumulator : accumulators) accumulator = splat(Reducer::identity);
    for (Index first = 0; first < rowCount; first += termsPerPartialSum) {
        Vector partials[VectorCount];
        UNROLLED for (Vector& partial : partials) partial = splat(Reducer::identity);
        for (Index row = first; row < std::min(first + termsPerPartialSum, rowCount); ++row) {
            UNROLLED for (int index = 0; index < VectorCount; ++index) partials[index] =
                Reducer::combine(partials[index], load(source + row * stride + index * laneCount, getLaneCount(index)));
        }
        UNROLLED for (int index = 0; index < VectorCount; ++index) accumulators[index] =
            Reducer::combine(accumulators[index], partials[index]);
    }
    UNROLLED for (int index = 0; index < VectorCount; ++index)
        store(result + index * laneCount, accumulators[index], getLaneCount(index));
}

template <typename Reducer>
[[gnu::flatten]] void reduceColumnsWith(const float* source, Index stride, Index rowCount, Index columnCount,
                                        float* result) {
    Index index = 0;
    for (; index + accumulatorCount * laneCount <= columnCount; index += accumulatorCount * laneCount)
        reduceColumnBlock<Reducer, accumulatorCount>(source + index, stride, rowCount, laneCount, result + index);
    for (; index < columnCount; index += laneCount)
        reduceColumnBlock<Reducer, 1>(source + index, stride, rowCount, columnCount - index, result + index);
}

}  // namespace

[[gnu::flatten]] float reduceRow(Reduction reduction, const float* row, Index length) {
    switch (reduction) {
        case Reduction::Max: return reduceRange<Max>(0, length, makeRowLoader<Max>(row));
        case Reduction::Min: return reduceRange<Min>(0, length, makeRowLoader<Min>(row));
        case Reduction::Product: return reduceRange<Product>(0, length, makeRowLoader<Product>(row));
        case Reduction::Sum: break;
    }
    return static_cast<float>(sumRow(length, makeRowLoader<Sum>(row)));
}

void reduceColumns(Reduction reduction, const float* source, Index stride, Index rowCount, Index columnCount,
                   float* result) {
    switch (reduction) {
        case Reduction::Sum: return reduceColumnsWith<Sum>(source, stride, rowCount, columnCount, result);
        case Reduction::Max: return reduceColumnsWith<Max>(source, stride, rowCount, columnCount, result);
        case Reduction::Min: return reduceColumnsWith<Min>(source, stride, rowCount, columnCount, result);
        case Reduction::Product: return reduceColumnsWith<Product>(source, stride, rowCount, columnCount, result);
    }
}

[[gnu::flatten]] void softmaxRow(const float* row, float* result, Index length, bool isLogSoftmax) {
    const float maxValue = reduceRange<Max>(0, length, makeRowLoader<Max>(row));
    if (isLogSoftmax) {
        // Each maximum contributes exactly 1. Counting those separately lets log1p keep a tiny sum of the other terms.
        const double maxValueCount = sumRow(length, [&](Index index, Index count) -> Vector {
            return load(row + index, count, -infinity).cwiseTypedEqual(splat(maxValue)).select(splat(1), splat(0));
        });
        const double nonMaxSum = sumRow(length, [&](Index index, Index count) -> Vector {
            const Vector shifted = load(row + index, count, -infinity) - maxValue;
            const Vector exponentials = shifted.exp();
            return shifted.cwiseTypedEqual(splat(0)).select(splat(0), exponentials);
        });
        const auto logSum = static_cast<float>(std::log1p(nonMaxSum + (maxValueCount - 1)));
        forEachVector(length, [&](Index index, Index count) {
            store(result + index, load(row + index, count) - maxValue - logSum, count);
        });
        return;
    }
    const auto sum = static_cast<float>(sumRow(length, [&](Index index, Index count) {
        Vector exponentials = (load(row + index, count, -infinity) - maxValue).exp();
        store(result + index, exponentials, count);
        return exponentials;
    }));
    const float inverseSum = 1 / sum;
    forEachVector(length, [&](Index index, Index count) {
        store(result + index, load(result + index, count) * inverseSum, count);
    });
}

[[gnu::flatten]] RowMoments normalizeRow(const float* row, const float* scale, const float* bias, float* result,
                                         Index length, float epsilon) {
    const auto count = static_cast<double>(length);
    const auto mean = static_cast<float>(sumRow(length, makeRowLoader<Sum>(row)) / count);
    // A second pass, since the mean of squares loses the variance when the mean is large.
    const double sumOfSquares = sumRow(length, [&](Index index, Index activeLaneCount) -> Vector {
        return (load(row + index, activeLaneCount, mean) - mean).square();
    });
    const auto inverseStdDev = static_cast<float>(1 / std::sqrt(sumOfSquares / count + epsilon));
    forEachVector(length, [&](Index index, Index activeLaneCount) {
        Vector value = (load(row + index, activeLaneCount) - mean) * inverseStdDev;
        if (scale) value *= load(scale + index, activeLaneCount);
        if (bias) value += load(bias + index, activeLaneCount);
        store(result + index, value, activeLaneCount);
    });
    return {mean, inverseStdDev};
}

}  // namespace opscope::simd
