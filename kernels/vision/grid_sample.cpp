#include "kernels/vision/grid_sample.h"

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/base/scalar.h"
#include "kernels/movement/gather.h"
#include "kernels/reduce/reduction.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

// Far outside any image, yet exactly representable as an index.
constexpr double maxCoordinate = 1e15;
constexpr Index maxBinSampleCount = 1 << 16;

/// The pixels that contribute to one sample, as weighted offsets into an image.
class SampleTaps {
public:
    struct Tap {
        Index offset;
        double weight;
    };

    void reset(double weight) { taps_.assign(1, {0, weight}); }

    /// Interpolates along one more axis. `resolve` maps a pixel index to one inside the image, or to -1 to skip it.
    void addAxis(double coordinate, Index stride, Interpolation mode, FunctionRef<Index(Index)> resolve) {
        previousTaps_.swap(taps_);
        taps_.clear();
        const double clampedCoordinate =
            std::isnan(coordinate) ? 0 : std::clamp(coordinate, -maxCoordinate, maxCoordinate);
        const bool isNearest = mode == Interpolation::Nearest;
        const auto base =
            static_cast<Index>(isNearest ? std::nearbyint(clampedCoordinate) : std::floor(clampedCoordinate));
        for (Index pixel = base + 1 - getFilterRadius(mode); pixel <= base + (isNearest ? 0 : getFilterRadius(mode));
             ++pixel) {
            const Index resolvedPixel = resolve(pixel);
            if (resolvedPixel < 0) continue;
            double weight = isNearest ? 1 : computeTapWeight(mode, static_cast<double>(pixel) - clampedCoordinate);
            if (std::isnan(coordinate)) weight = coordinate;
            for (const Tap& tap : previousTaps_)
                taps_.push_back({tap.offset + resolvedPixel * stride, tap.weight * weight});
        }
    }

    std::span<const Tap> getTaps() const { return taps_; }

    /// Adds the sample of each of `count` adjacent channels to `sums`, whose elements are `stride` apart.
    template <typename T>
    void addTo(T* sums, Index stride, const T* channelData, Index count) const {
        for (const Tap& tap : taps_) {
            const auto weight = static_cast<T>(tap.weight);
            for (Index channel = 0; channel < count; ++channel)
                sums[channel * stride] += weight * channelData[tap.offset + channel];
        }
    }

private:
    std::vector<Tap> taps_;
    std::vector<Tap> previousTaps_;
};

double reflectCoordinate(double coordinate, double low, double high) {
    const double span = high - low;
    if (span <= 0) return low;
    const double phase = std::fmod(std::abs(coordinate - low), 2 * span);
    return low + (phase > span ? 2 * span - phase : phase);
}

Tensor toChannelsLastImage(const Tensor& x) {
    if (x.rank() < 3 || x.shape().dropFront(2).contains(0))
        fail("the input {} must have a batch axis, a channel axis and non-empty spatial axes", describe(x));
    return toMemoryOrder(x, getChannelsLastOrder(x.rank()));
}

Tensor makeChannelsLastZeros(ElementType type, const Shape& shape) {
    Tensor zeros(type, shape, getChannelsLastOrder(shape.rank()));
    std::ranges::fill(zeros.getBytes(), std::byte{0});
    return zeros;
}

/// One axis of a region of interest, divided into bins with evenly spaced samples.
struct BinAxis {
    double start;
    double binLength;
    Index sampleCount;

    BinAxis(double low, double high, Index binCount, const RoiOptions& options)
        : start(low * options.spatialScale - (options.isHalfPixel ? 0.5 : 0)) {
        const double length = (high - low) * options.spatialScale;
        binLength = (options.isHalfPixel ? length : std::max(length, 1.0)) / static_cast<double>(binCount);
        sampleCount = options.sampleCount > 0 ? options.sampleCount
                                              : scalar::convert<Index>(std::ceil(static_cast<float>(binLength)));
        if (sampleCount > maxBinSampleCount)
            fail("a region of interest needs {} samples along one axis of a bin, but the limit is {}", sampleCount,
                 maxBinSampleCount);
    }

    double getSampleCoordinate(Index bin, Index sample) const {
        return start +
               (static_cast<double>(bin) + (static_cast<double>(sample) + 0.5) / static_cast<double>(sampleCount)) *
                   binLength;
    }
};

template <typename T>
void computeRoiAlignBin(const Tensor& image, const T* pixels, const std::array<BinAxis, 2>& binAxes, const Shape& bin,
                        bool isMaxMode, T* result) {
    const Index channelCount = image.shape()[1];
    const Shape counts{std::max<Index>(binAxes[0].sampleCount, 0), std::max<Index>(binAxes[1].sampleCount, 0)};
    SampleTaps sampleTaps;
    for (Index sample = 0; sample < counts.getElementCount(); ++sample) {
        sampleTaps.reset(isMaxMode ? 1 : 1 / static_cast<double>(counts.getElementCount()));
        for (Index axis = 0; axis < 2; ++axis) {
            const Index size = image.shape()[axis + 2];
            const double coordinate =
                binAxes[axis].getSampleCoordinate(bin[axis], axis == 0 ? sample / counts[1] : sample % counts[1]);
            const bool isInBounds = coordinate >= -1 && coordinate <= static_cast<double>(size);
            sampleTaps.addAxis(std::clamp(coordinate, 0.0, static_cast<double>(size - 1)), image.strides()[axis + 2],
                               Interpolation::Linear,
                               [&](Index pixel) { return isInBounds ? std::min(pixel, size - 1) : -1; });
        }
        if (!isMaxMode) sampleTaps.addTo(result, 1, pixels, channelCount);
        // ONNX specifies the maximum weighted corner, not the maximum interpolated sample.
        for (Index channel = 0; isMaxMode && channel < channelCount; ++channel) {
            T maxValue = sampleTaps.getTaps().empty() ? T{0} : scalar::getLowest<T>();
            for (const SampleTaps::Tap& tap : sampleTaps.getTaps())
                maxValue = scalar::maximum(maxValue, static_cast<T>(tap.weight * pixels[tap.offset + channel]));
            result[channel] = sample == 0 ? maxValue : scalar::maximum(result[channel], maxValue);
        }
    }
}

}  // namespace

Tensor gridSample(const Tensor& x, const Tensor& grid, Interpolation mode, GridPaddingMode paddingMode,
                  bool alignsCorners) {
    if (!isFloat(x.type()))
        return cast(gridSample(cast(x, ElementType::Float64), grid, mode, paddingMode, alignsCorners), x.type());
    const Tensor image = toChannelsLastImage(x);
    const Index rank = x.rank() - 2;
    const Index channelCount = x.shape()[1];
    const std::vector<double> coordinates =
        toDoubles(requireShape(grid, Shape{x.shape()[0]} + Shape::makeFilled(rank, -1) + Shape{rank}, "the grid"));
    const Shape outputShape = grid.shape().takeFront(rank + 1).dropFront(1);
    Tensor result = makeChannelsLastZeros(x.type(), x.shape().takeFront(2) + outputShape);
    visitFloat(x.type(), [&]<typename T>(T) {
        parallelFor(grid.size() / rank, 16 + 4 * channelCount, [&](Index begin, Index end) {
            SampleTaps sampleTaps;
            for (Index point = begin; point < end; ++point) {
                sampleTaps.reset(1);
                for (Index axis = 0; axis < rank; ++axis) {
                    const Index size = x.shape()[axis + 2];
                    const double margin = alignsCorners ? 0 : 0.5;
                    const double high = static_cast<double>(size - 1) + margin;
                    // Computed in the input's precision, so that "nearest" sees the same ties as the model's framework.
                    const T shiftedCoordinate = static_cast<T>(coordinates[point * rank + rank - 1 - axis]) + 1;
                    double coordinate =
                        (shiftedCoordinate * static_cast<T>(high + margin) - static_cast<T>(2 * margin)) / 2;
                    if (paddingMode == GridPaddingMode::Reflection)
                        coordinate = reflectCoordinate(coordinate, -margin, high);
                    sampleTaps.addAxis(coordinate, image.strides()[axis + 2], mode, [&](Index pixel) {
                        if (paddingMode == GridPaddingMode::Reflection)
                            pixel = std::lround(reflectCoordinate(static_cast<double>(pixel), -margin, high));
                        const Index resolvedPixel = std::clamp<Index>(pixel, 0, size - 1);
                        return paddingMode == GridPaddingMode::Zeros && resolvedPixel != pixel ? -1 : resolvedPixel;
                    });
                }
                const T* pixels = image.data<T>() + point / outputShape.getElementCount() * image.strides()[0];
                sampleTaps.addTo(result.data<T>() + point * channelCount, 1, pixels, channelCount);
            }
        });
    });
    return result;
}

Tensor sampleDeformableWindows(const Tensor& x, const Tensor& offsets, const Tensor& mask, const Window& window,
                               Index offsetGroupCount) {
    const Tensor image = toChannelsLastImage(x);
    const Index rank = x.rank() - 2;
    const Index batchSize = x.shape()[0];
    const Index channelCount = x.shape()[1];
    if (offsetGroupCount < 1 || channelCount % offsetGroupCount != 0)
        fail("the channel count {} is not divisible by offset_group = {}", channelCount, offsetGroupCount);
    const Index tapCount = window.kernel.getElementCount();
    const Index positionCount = window.outputShape.getElementCount();
    const std::vector<double> offsetValues = toDoubles(
        requireShape(offsets, Shape{batchSize, offsetGroupCount * tapCount * rank} + window.outputShape, "the offset"));
    const std::vector<double> maskValues =
        mask ? toDoubles(
                   requireShape(mask, Shape{batchSize, offsetGroupCount * tapCount} + window.outputShape, "the mask"))
             : std::vector<double>();
    const Index groupChannels = channelCount / offsetGroupCount;
    Tensor columns = makeCopy(makeZeroScalar(x.type()), {batchSize, positionCount, channelCount, tapCount});
    visitFloat(x.type(), [&]<typename T>(T) {
        parallelFor(batchSize * positionCount, 4 * channelCount * tapCount, [&](Index begin, Index end) {
            SampleTaps sampleTaps;
            for (Index point = begin; point < end; ++point) {
                const Shape position = unravelIndex(window.outputShape, point % positionCount);
                for (Index sample = 0; sample < offsetGroupCount * tapCount; ++sample) {
                    const Shape tap = unravelIndex(window.kernel, sample % tapCount);
                    const Index plane = point / positionCount * offsetGroupCount * tapCount + sample;
                    sampleTaps.reset(mask ? maskValues[plane * positionCount + point % positionCount] : 1);
                    for (Index axis = 0; axis < rank; ++axis) {
                        const Index baseCoordinate = position[axis] * window.strides[axis] +
                                                     tap[axis] * window.dilations[axis] - window.padsBefore[axis];
                        sampleTaps.addAxis(
                            static_cast<double>(baseCoordinate) +
                                offsetValues[(plane * rank + axis) * positionCount + point % positionCount],
                            image.strides()[axis + 2], Interpolation::Linear,
                            [&](Index pixel) { return pixel < x.shape()[axis + 2] ? pixel : -1; });
                    }
                    const Index channel = sample / tapCount * groupChannels;
                    sampleTaps.addTo(
                        columns.data<T>() + (point * channelCount + channel) * tapCount + sample % tapCount, tapCount,
                        image.data<T>() + point / positionCount * image.strides()[0] + channel, groupChannels);
                }
            }
        });
    });
    return columns;
}

Tensor roiAlign(const Tensor& x, const Tensor& rois, const Tensor& batchIndices, const RoiOptions& options) {
    const Tensor image = toChannelsLastImage(requireRank(x, 4, "the input"));
    const std::vector<double> corners = toDoubles(requireShape(rois, {-1, 4}, "rois"));
    const std::vector<Index> batchIndexValues =
        toIntegers(requireShape(batchIndices, {rois.shape()[0]}, "batch_indices"));
    const Index channelCount = x.shape()[1];
    const Shape binShape{std::ssize(batchIndexValues), options.height, options.width};
    Tensor result = makeChannelsLastZeros(x.type(), {binShape[0], channelCount, options.height, options.width});
    visitFloat(x.type(), [&]<typename T>(T) {
        parallelFor(binShape.getElementCount(), 16 * channelCount, [&](Index begin, Index end) {
            for (Index index = begin; index < end; ++index) {
                const Shape bin = unravelIndex(binShape, index);
                const double* box = &corners[4 * bin[0]];
                const T* pixels =
                    image.data<T>() + resolveIndex(batchIndexValues[bin[0]], x.shape()[0]) * image.strides()[0];
                computeRoiAlignBin(
                    image, pixels,
                    {BinAxis(box[1], box[3], options.height, options), BinAxis(box[0], box[2], options.width, options)},
                    bin.dropFront(1), options.isMaxMode, result.data<T>() + index * channelCount);
            }
        });
    });
    return result;
}

Tensor maxRoiPool(const Tensor& x, const Tensor& rois, const RoiOptions& options) {
    const Tensor image = toChannelsLastImage(requireRank(x, 4, "the input"));
    const std::vector<double> roiValues = toDoubles(requireShape(rois, {-1, 5}, "rois"));
    const Shape binShape{rois.shape()[0], options.height, options.width};
    Tensor result = makeChannelsLastZeros(x.type(), {binShape[0], x.shape()[1], options.height, options.width});
    parallelFor(binShape.getElementCount(), 16 * x.shape()[1], [&](Index begin, Index end) {
        for (Index index = begin; index < end; ++index) {
            const Shape bin = unravelIndex(binShape, index);
            const double* roi = &roiValues[5 * bin[0]];
            Tensor pixels = image.slice(0, resolveIndex(scalar::convert<Index>(roi[0]), x.shape()[0]), 1);
            for (const Index axis : {1, 2}) {
                const double low = std::round(roi[3 - axis] * options.spatialScale);
                const double length = std::max(std::round(roi[5 - axis] * options.spatialScale) - low + 1, 1.0);
                const auto computeBinEdge = [&](Index binIndex, double (*round)(double)) {
                    const double coordinate =
                        low + round(static_cast<double>(binIndex) * length / static_cast<double>(binShape[axis]));
                    return std::clamp<Index>(scalar::convert<Index>(coordinate), 0, x.shape()[axis + 1]);
                };
                const Index first = computeBinEdge(bin[axis], std::floor);
                pixels =
                    pixels.slice(axis + 1, first, std::max<Index>(computeBinEdge(bin[axis] + 1, std::ceil) - first, 0));
            }
            if (pixels.size() > 0)
                copyInto(result.slice(0, bin[0], 1).slice(2, bin[1], 1).slice(3, bin[2], 1),
                         reduce(Reduction::Max, pixels, {2, 3}));
        }
    });
    return result;
}

}  // namespace opscope::kernels
