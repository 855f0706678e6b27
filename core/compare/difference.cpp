#include "core/compare/difference.h"

#include <atomic>
#include <cmath>
#include <cstring>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"

namespace opscope {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double maskMagnitude = 1e30;
constexpr Index chunkSize = 1 << 15;

struct ErrorSums {
    double referenceSquares = 0;
    double actualSquares = 0;
    double errorSquares = 0;
    double dotProduct = 0;
    double maxAbsolute = 0;
    double maxRelative = 0;
    Index maxAbsoluteIndex = 0;
    Index maxRelativeIndex = 0;
    Index mismatchCount = 0;
    Index nanCount = 0;
    Index infinityCount = 0;

    void merge(const ErrorSums& partial) {
        referenceSquares += partial.referenceSquares;
        actualSquares += partial.actualSquares;
        errorSquares += partial.errorSquares;
        dotProduct += partial.dotProduct;
        mismatchCount += partial.mismatchCount;
        nanCount += partial.nanCount;
        infinityCount += partial.infinityCount;
        if (partial.maxAbsolute > maxAbsolute)
            std::tie(maxAbsolute, maxAbsoluteIndex) = std::pair(partial.maxAbsolute, partial.maxAbsoluteIndex);
        if (partial.maxRelative > maxRelative)
            std::tie(maxRelative, maxRelativeIndex) = std::pair(partial.maxRelative, partial.maxRelativeIndex);
    }
};

template <typename T>
double computeScale(const T* values, Index begin, Index end) {
    // Independent lanes let the compiler vectorize the loop.
    constexpr Index laneCount = 8;
    std::array<T, laneCount> lanes{};
    const auto updateMaximum = [&](T& lane, T value) {
        const T magnitude = std::abs(value) < T(maskMagnitude) ? std::abs(value) : 0;
        lane = magnitude > lane ? magnitude : lane;
    };
    for (; begin + laneCount <= end; begin += laneCount)
        for (Index lane = 0; lane < laneCount; ++lane) updateMaximum(lanes[lane], values[begin + lane]);
    for (; begin < end; ++begin) updateMaximum(lanes[0], values[begin]);
    return std::ranges::max(lanes);
}

template <typename T>
ErrorSums computeErrorSums(const T* reference, const T* actual, Index begin, Index end, double scale,
                           ElementTolerance tolerance) {
    ErrorSums sums;
    const double allowedError = tolerance.absolute + tolerance.scaleRelative * scale;
    const double minDenominator = std::max(scale / 1000, std::numeric_limits<double>::min());
    for (Index index = begin; index < end; ++index) {
        const double expectedValue = reference[index];
        const double actualValue = actual[index];
        const double magnitude = std::abs(expectedValue);
        if (!(magnitude + std::abs(actualValue) < maskMagnitude)) [[unlikely]] {
            const bool areBothHuge =
                std::min(magnitude, std::abs(actualValue)) >= maskMagnitude && (expectedValue < 0) == (actualValue < 0);
            if (std::isnan(expectedValue) || std::isnan(actualValue))
                sums.nanCount += std::isnan(expectedValue) != std::isnan(actualValue) ? 1 : 0;
            else if (!areBothHuge && (std::isinf(expectedValue) || std::isinf(actualValue)))
                ++sums.infinityCount;
            if (areBothHuge || !std::isfinite(expectedValue) || !std::isfinite(actualValue)) continue;
        }
        const double error = std::abs(actualValue - expectedValue);
        sums.referenceSquares += expectedValue * expectedValue;
        sums.actualSquares += actualValue * actualValue;
        sums.errorSquares += error * error;
        sums.dotProduct += expectedValue * actualValue;
        sums.mismatchCount += error > allowedError + tolerance.relative * magnitude ? 1 : 0;
        if (error > sums.maxAbsolute) [[unlikely]]
            std::tie(sums.maxAbsolute, sums.maxAbsoluteIndex) = std::pair(error, index);
        if (const double denominator = std::max(magnitude, minDenominator); error > sums.maxRelative * denominator)
            [[unlikely]]
            std::tie(sums.maxRelative, sums.maxRelativeIndex) = std::pair(error / denominator, index);
    }
    return sums;
}

template <typename Result, typename Measure>
std::vector<Result> mapChunks(Index count, Measure measure) {
    std::vector<Result> results(ceilDiv(count, chunkSize));
    kernels::parallelFor(std::ssize(results), chunkSize, [&](Index begin, Index end) {
        for (Index index = begin; index < end; ++index)
            results[index] = measure(index * chunkSize, std::min((index + 1) * chunkSize, count));
    });
    return results;
}

bool areBitwiseEqual(const Tensor& first, const Tensor& second) {
    if (first.type() != second.type()) return false;
    const Index width = getByteWidth(first.type());
    std::atomic<bool> differs = false;
    kernels::parallelFor(first.data() == second.data() ? 0 : first.size(), 1, [&](Index begin, Index end) {
        if (!differs &&
            std::memcmp(first.data() + begin * width, second.data() + begin * width, (end - begin) * width) != 0)
            differs = true;
    });
    return !differs;
}

Difference measureTensors(const Tensor& reference, const Tensor& actual, ElementTolerance tolerance) {
    if (reference.size() != actual.size() ||
        (reference.type() != actual.type() && !(isNumberOrBool(reference.type()) && isNumberOrBool(actual.type()))))
        return {.isComparable = false};
    if (isComplex(reference.type()))
        return measureTensors(kernels::splitComplex(reference), kernels::splitComplex(actual), tolerance);
    const Shape order = reference.getMemoryOrder();
    Tensor expectedTensor = kernels::toMemoryOrder(reference, order);
    Tensor actualTensor = kernels::toMemoryOrder(kernels::reshape(actual, reference.shape()), order);
    Difference difference{.elementCount = reference.size()};
    if (reference.size() == 0 || areBitwiseEqual(expectedTensor, actualTensor)) return difference;
    if (!isNumberOrBool(reference.type())) return {.isComparable = false};

    const bool fitsFloat32 = kernels::getWidenedType(reference.type()) == ElementType::Float32 &&
                             kernels::getWidenedType(actual.type()) == ElementType::Float32;
    for (Tensor* tensor : {&expectedTensor, &actualTensor})
        *tensor = kernels::toMemoryOrder(
            kernels::cast(*tensor, fitsFloat32 ? ElementType::Float32 : ElementType::Float64), order);
    ErrorSums sums;
    visitFloat(expectedTensor.type(), [&]<typename T>(T) {
        difference.scale = std::ranges::max(mapChunks<double>(expectedTensor.size(), [&](Index begin, Index end) {
            return computeScale(expectedTensor.data<T>(), begin, end);
        }));
        for (const ErrorSums& partial : mapChunks<ErrorSums>(expectedTensor.size(), [&](Index begin, Index end) {
                 return computeErrorSums(expectedTensor.data<T>(), actualTensor.data<T>(), begin, end, difference.scale,
                                         tolerance);
             }))
            sums.merge(partial);
    });
    // The integers differ only beyond the precision of a double.
    if (isInteger(reference.type()) && reference.type() == actual.type() && sums.errorSquares == 0)
        sums.merge({.errorSquares = 1, .maxAbsolute = 1, .mismatchCount = 1});
    const auto toLogicalCoordinates = [&](Index position) {
        return unravelIndex(reference.shape().gather(order), position).gather(invertPermutation(order));
    };
    difference.mismatchCount = sums.mismatchCount + sums.nanCount + sums.infinityCount;
    difference.nanMismatchCount = sums.nanCount;
    difference.infinityMismatchCount = sums.infinityCount;
    difference.maxAbsolute = sums.maxAbsolute;
    difference.maxAbsoluteCoordinates = toLogicalCoordinates(sums.maxAbsoluteIndex);
    difference.maxRelative = sums.maxRelative;
    difference.maxRelativeCoordinates = toLogicalCoordinates(sums.maxRelativeIndex);
    if (sums.errorSquares == 0) return difference;
    const double norms = std::sqrt(sums.referenceSquares) * std::sqrt(sums.actualSquares);
    difference.relativeL2Error = std::sqrt(sums.errorSquares / sums.referenceSquares);
    difference.cosine = norms > 0 ? std::clamp(sums.dotProduct / norms, -1.0, 1.0) : 0;
    return difference;
}

}  // namespace

double Difference::getError() const {
    return isComparable && nanMismatchCount + infinityMismatchCount == 0 && !std::isnan(relativeL2Error)
               ? relativeL2Error
               : infinity;
}

double Difference::getSnrDecibels() const {
    return -20 * std::log10(getError());
}

Difference measureDifference(const RuntimeValue& reference, const RuntimeValue& actual, ElementTolerance tolerance) {
    if (reference.isTensor() && actual.isTensor())
        return measureTensors(reference.tensor(), actual.tensor(), tolerance);
    const auto expectedTensors = flattenTensors(reference);
    const auto actualTensors = flattenTensors(actual);
    Difference worst{.isComparable = reference && actual && expectedTensors.size() == actualTensors.size()};
    for (std::size_t index = 0; worst.isComparable && index < expectedTensors.size(); ++index)
        if (const Difference difference =
                measureTensors(expectedTensors[index].second, actualTensors[index].second, tolerance);
            difference.getError() >= worst.getError())
            worst = difference;
    return worst;
}

}  // namespace opscope
