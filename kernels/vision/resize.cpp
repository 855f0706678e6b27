#include "kernels/vision/resize.h"

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/base/scalar.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/movement/gather.h"
#include "kernels/tensor/error.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope::kernels {
namespace {

double computeSourceCoordinate(Index position, Index inputSize, const AxisResize& axis, CoordinateMode coordinateMode) {
    const auto x = static_cast<double>(position);
    const auto length = static_cast<double>(inputSize);
    const auto lastPosition = static_cast<double>(axis.size - 1);
    // Scales are float32, so a quotient that should be an integer or an exact half is one only at float32 precision.
    const auto unscale = [&](double coordinate) -> double {
        const double quotient = coordinate * length / axis.exactLength;
        const double nearestHalf = std::round(2 * quotient) / 2;
        return static_cast<float>(quotient) == nearestHalf ? nearestHalf : quotient;
    };
    switch (coordinateMode) {
        case CoordinateMode::HalfPixel: return unscale(x + 0.5) - 0.5;
        case CoordinateMode::HalfPixelSymmetric:
            return length / 2 * (1 - static_cast<double>(axis.size) / axis.exactLength) + unscale(x + 0.5) - 0.5;
        case CoordinateMode::PytorchHalfPixel: return axis.size > 1 ? unscale(x + 0.5) - 0.5 : 0;
        case CoordinateMode::AlignCorners: return axis.size > 1 ? x * (length - 1) / lastPosition : 0;
        case CoordinateMode::Asymmetric: return unscale(x);
        case CoordinateMode::TfHalfPixelForNearest: return unscale(x + 0.5);
        case CoordinateMode::CropAndResize: break;
    }
    const double fraction = axis.size > 1 ? x / lastPosition : 0.5;
    return (axis.cropStart + fraction * (axis.cropEnd - axis.cropStart)) * (length - 1);
}

double roundToNearest(double source, NearestRounding rounding, bool isDownsampling) {
    switch (rounding) {
        case NearestRounding::HalfDown: return std::ceil(source - 0.5);
        case NearestRounding::HalfUp: return std::floor(source + 0.5);
        case NearestRounding::Down: return std::floor(source);
        case NearestRounding::Up: return std::ceil(source);
        case NearestRounding::DownUnlessDownsampling: break;
    }
    return isDownsampling ? std::ceil(source) : std::floor(source);
}

/// The input indices and weights that contribute to each output along an axis.
struct ResizeTaps {
    /// Output i has the taps from starts[i] to starts[i + 1].
    std::vector<Index> starts{0};
    std::vector<Index> positions;
    std::vector<double> weights;
    std::vector<bool> isOutside;

    bool hasOneTapPerOutput() const { return positions.size() + 1 == starts.size(); }
};

ResizeTaps computeResizeTaps(Index inputSize, const AxisResize& axis, const ResizeOptions& options) {
    const auto last = static_cast<double>(inputSize - 1);
    const double scale = axis.exactLength / static_cast<double>(inputSize);
    const double filterScale = options.isAntialiased ? std::max(1 / scale, 1.0) : 1;
    const double radius = getFilterRadius(options.mode) * filterScale;
    ResizeTaps taps;
    const auto addTap = [&](double position, double weight) {
        taps.positions.push_back(static_cast<Index>(std::clamp(position, 0.0, last)));
        taps.weights.push_back(weight);
    };
    for (Index position = 0; position < axis.size; ++position) {
        const double source = computeSourceCoordinate(position, inputSize, axis, options.coordinateMode);
        const bool isOutside =
            options.coordinateMode == CoordinateMode::CropAndResize && !(source >= 0 && source <= last);
        taps.isOutside.push_back(isOutside);
        if (isOutside || options.mode == Interpolation::Nearest) {
            addTap(isOutside ? 0 : roundToNearest(source, options.rounding, scale < 1), 1);
        } else {
            double weightSum = 0;
            for (auto tap = static_cast<Index>(std::ceil(source - radius)); static_cast<double>(tap) <= source + radius;
                 ++tap) {
                const double weight = computeTapWeight(options.mode, (static_cast<double>(tap) - source) / filterScale,
                                                       options.cubicCoefficient);
                if (weight == 0 || (options.excludesOutside && (tap < 0 || tap >= inputSize))) continue;
                addTap(static_cast<double>(tap), weight);
                weightSum += weight;
            }
            if (weightSum == 0) addTap(source, weightSum = 1);
            for (double& weight : std::span(taps.weights).subspan(taps.starts.back())) weight /= weightSum;
        }
        taps.starts.push_back(std::ssize(taps.positions));
    }
    return taps;
}

template <typename T>
void interpolateRows(const Tensor& x, Index length, const ResizeTaps& taps, const Tensor& result) {
    const std::vector<T> weights(taps.weights.begin(), taps.weights.end());
    parallelFor(x.size() / length, std::ssize(weights), [&](Index begin, Index end) {
        const std::span ends = std::span(taps.starts).subspan(1);
        const Index* positions = taps.positions.data();
        const T* factors = weights.data();
        T* __restrict target = result.data<T>() + begin * std::ssize(ends);
        for (Index row = begin; row < end; ++row) {
            const T* source = x.data<T>() + row * length;
            for (Index tap = 0; const Index last : ends) {
                T sum = 0;
                for (; tap < last; ++tap) sum += factors[tap] * source[positions[tap]];
                *target++ = sum;
            }
        }
    });
}

Tensor interpolateAxis(const Tensor& input, Index axis, const ResizeTaps& taps) {
    const Tensor x = toContiguous(input);
    const Index size = std::ssize(taps.starts) - 1;
    const Index innerSize = x.shape().dropFront(axis + 1).getElementCount();
    Tensor result(x.type(), x.shape().withValue(axis, size));
    visitFloat(x.type(), [&]<typename T>(T) {
        if (innerSize == 1) return interpolateRows<T>(x, x.shape()[axis], taps, result);
        parallelFor(x.shape().takeFront(axis).getElementCount() * size, innerSize * std::ssize(taps.weights) / size,
                    [&](Index begin, Index end) {
                        for (Index row = begin; row < end; ++row) {
                            T* __restrict target = result.data<T>() + row * innerSize;
                            const T* outerSlice = x.data<T>() + row / size * x.shape()[axis] * innerSize;
                            std::fill_n(target, innerSize, T{0});
                            for (Index tap = taps.starts[row % size]; tap < taps.starts[row % size + 1]; ++tap) {
                                const T* __restrict source = outerSlice + taps.positions[tap] * innerSize;
                                const auto weight = static_cast<T>(taps.weights[tap]);
                                for (Index index = 0; index < innerSize; ++index)
                                    target[index] += weight * source[index];
                            }
                        }
                    });
    });
    return result;
}

}  // namespace

std::vector<AxisResize> computeAxisResizes(const Shape& shape, const Shape& axes, std::span<const Index> sizes,
                                           AspectPolicy policy) {
    if (std::ssize(sizes) != axes.rank()) fail("sizes has {} entries, but must have {}", sizes.size(), axes.rank());
    // Multiplying before dividing keeps an exact half exact: 45 * 63 / 90 is 31.5, but 45 * (63 / 90) is less.
    const auto scaleLength = [&](Index index, Index scaleIndex) {
        return static_cast<double>(shape[axes[index]]) * static_cast<double>(sizes[scaleIndex]) /
               static_cast<double>(shape[axes[scaleIndex]]);
    };
    Index scaleIndex = 0;
    for (Index index = 1; index < axes.rank(); ++index) {
        const double excess = scaleLength(index, scaleIndex) - static_cast<double>(sizes[index]);
        if (policy == AspectPolicy::NotLarger ? excess > 0 : excess < 0) scaleIndex = index;
    }
    std::vector<AxisResize> resizes;
    for (Index index = 0; index < axes.rank(); ++index) {
        const double length =
            policy == AspectPolicy::Stretch ? static_cast<double>(sizes[index]) : scaleLength(index, scaleIndex);
        resizes.push_back({axes[index], scalar::convert<Index>(std::round(length)), length});
    }
    return resizes;
}

Tensor resize(const Tensor& x, std::span<const AxisResize> axes, const ResizeOptions& options) {
    if (options.mode != Interpolation::Nearest && isInteger(x.type())) {
        const Tensor rounded = unary(Unary::Round, resize(cast(x, ElementType::Float64), axes, options));
        return cast(clipToType(rounded, x.type()), x.type());
    }
    Shape shape = x.shape();
    for (const AxisResize& axis : axes) shape[axis.axis] = axis.size;
    if (shape.getElementCount() == 0) return {x.type(), shape};
    if (x.size() == 0) fail("{} is empty, and cannot be resized to {}", describe(x), toString(shape));

    const Shape order = x.getMemoryOrder();
    const Shape inverseOrder = invertPermutation(order);
    // Resize the innermost axis first, so that the short loops run while the tensor is still small.
    std::vector<AxisResize> sortedAxes(axes.begin(), axes.end());
    std::ranges::sort(sortedAxes, std::greater{}, [&](const AxisResize& axis) { return inverseOrder[axis.axis]; });
    Tensor result = x.permute(order);
    Tensor isOutside;
    for (const AxisResize& axis : sortedAxes) {
        const Index inputSize = x.shape()[axis.axis];
        if (axis.exactLength == static_cast<double>(inputSize) && axis.cropStart == 0 && axis.cropEnd == 1) continue;
        const Index memoryAxis = inverseOrder[axis.axis];
        constexpr Index maxTapBytes = 128;
        requireMemory(axis.size, maxTapBytes);
        const ResizeTaps taps = computeResizeTaps(inputSize, axis, options);
        result = taps.hasOneTapPerOutput() ? gather(result, Tensor::vector(taps.positions), memoryAxis)
                                           : interpolateAxis(result, memoryAxis, taps);
        if (options.coordinateMode != CoordinateMode::CropAndResize) continue;
        const Tensor flags =
            Tensor::of(Shape::makeFilled(x.rank(), 1).withValue(memoryAxis, axis.size), taps.isOutside);
        isOutside = isOutside ? bitwise(Bitwise::Or, isOutside, flags) : flags;
    }
    if (isOutside) result = where(isOutside, makeScalar(x.type(), options.extrapolationValue), result);
    return result.permute(inverseOrder);
}

}  // namespace opscope::kernels
