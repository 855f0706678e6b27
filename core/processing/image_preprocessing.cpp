#include "core/processing/image_preprocessing.h"

#include <cmath>
#include <random>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/function_ref.h"
#include "kernels/base/scalar.h"
#include "kernels/elementwise/binary.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/pad.h"
#include "kernels/reduce/reduction.h"
#include "kernels/tensor/checked_math.h"
#include "kernels/tensor/error.h"
#include "kernels/vision/resize.h"

namespace opscope {
namespace {

using ResizeMode = ImagePreprocessing::ResizeMode;
constexpr Index maxChannels = 4;

/// The input and the result are [channels, height, width].
Tensor resizeImage(const Tensor& chwImage, Index height, Index width) {
    const std::array<kernels::AxisResize, 2> axes{
        {{1, height, static_cast<double>(height)}, {2, width, static_cast<double>(width)}}};
    return kernels::resize(chwImage, axes,
                           {.mode = kernels::Interpolation::Linear, .excludesOutside = true, .isAntialiased = true});
}

/// Saturates at the int64 maximum.
Index roundToPositive(double length) {
    return std::max<Index>(kernels::scalar::convert<Index>(std::round(length)), 1);
}

/// On entry, `targetSize` is the static height and width, with -1 for a dynamic dimension. On return it is the resolved
/// size of the input.
Tensor fitImage(const Tensor& chwImage, const ImagePreprocessing& preprocessing, Shape& targetSize) {
    const std::array imageSize{static_cast<double>(chwImage.shape()[1]), static_cast<double>(chwImage.shape()[2])};
    const Shape staticSize = targetSize;
    const Shape configuredSize{preprocessing.height, preprocessing.width};
    for (const int axis : {0, 1})
        if (staticSize[axis] < 0)
            targetSize[axis] = configuredSize[axis] > 0 ? configuredSize[axis] : roundToPositive(imageSize[axis]);
    const auto [minScale, maxScale] = std::minmax(
        {static_cast<double>(targetSize[0]) / imageSize[0], static_cast<double>(targetSize[1]) / imageSize[1]});
    const double factor =
        preprocessing.resizeMode == ResizeMode::Crop ? maxScale / preprocessing.cropFraction : minScale;
    Shape scaledSize{roundToPositive(imageSize[0] * factor), roundToPositive(imageSize[1] * factor)};
    for (const int axis : {0, 1}) {
        if (staticSize[axis] >= 0) continue;
        const Index size = preprocessing.resizeMode == ResizeMode::FitWithin ? scaledSize[axis] : targetSize[axis];
        targetSize[axis] = checkedMultiply(ceilDiv(size, preprocessing.sizeMultiple), preprocessing.sizeMultiple,
                                           axis == 0 ? "the rounded image height" : "the rounded image width");
        if (preprocessing.resizeMode == ResizeMode::FitWithin) scaledSize[axis] = targetSize[axis];
    }
    if (preprocessing.resizeMode == ResizeMode::Stretch) scaledSize = targetSize;
    Tensor result = resizeImage(chwImage, scaledSize[0], scaledSize[1]);
    for (const int axis : {0, 1})
        if (scaledSize[axis] > targetSize[axis])
            result = result.slice(axis + 1, (scaledSize[axis] - targetSize[axis]) / 2, targetSize[axis]);
    return result;
}

}  // namespace

bool hasChannelsLast(const Shape& sizes, ImagePreprocessing::Layout layout) {
    if (layout != ImagePreprocessing::Layout::Auto) return layout == ImagePreprocessing::Layout::ChannelsLast;
    const auto isChannelCount = [](Index size) { return size > 0 && size != 2 && size <= maxChannels; };
    return isChannelCount(sizes.back()) && !isChannelCount(sizes[sizes.rank() - 3]);
}

Tensor preprocessImage(const Tensor& pixels, const ImagePreprocessing& preprocessing, ElementType type,
                       const Shape& inputShape) {
    if (inputShape.rank() != 3 && inputShape.rank() != 4)
        fail("an image requires an input of rank 3 or 4, but the input has rank {}", inputShape.rank());
    const bool isChannelsLast = hasChannelsLast(inputShape, preprocessing.layout);
    const Shape chwShape =
        inputShape.dropFront(inputShape.rank() - 3).gather(isChannelsLast ? Shape{2, 0, 1} : Shape{0, 1, 2});
    if (chwShape[0] != -1 && chwShape[0] != 1 && chwShape[0] != 3)
        fail("an image has 1 or 3 channels, but the input has {}", chwShape[0]);
    Tensor chwImage = kernels::cast(pixels, ElementType::Float32).permute({2, 0, 1});
    if (chwShape[0] == 1)
        chwImage = kernels::reduce(kernels::Reduction::Sum,
                                   chwImage * Tensor::of<float>({3, 1, 1}, {0.299F, 0.587F, 0.114F}), {0});
    if (preprocessing.isBgr) chwImage = kernels::flip(chwImage, 0);
    Shape targetSize = chwShape.dropFront(1);
    chwImage = fitImage(kernels::toContiguous(chwImage), preprocessing, targetSize);
    const auto toChannelTensor = [&](const std::array<double, 3>& values) {
        return kernels::fromDoubles(ElementType::Float32, {chwImage.shape()[0], 1, 1},
                                    {values.begin(), values.begin() + chwImage.shape()[0]});
    };
    chwImage = isFloat(type) ? (chwImage * preprocessing.scale - toChannelTensor(preprocessing.mean)) /
                                   toChannelTensor(preprocessing.standardDeviation)
                             : chwImage + 0.5;
    chwImage = kernels::padWithValue(chwImage, {0, 0, 0},
                                     {0, targetSize[0] - chwImage.shape()[1], targetSize[1] - chwImage.shape()[2]},
                                     kernels::makeZeroScalar(ElementType::Float32), Shape::makeAxes(3));
    const Tensor image = kernels::cast(isChannelsLast ? chwImage.permute({1, 2, 0}) : chwImage, type);
    return kernels::makeCopy(
        image, inputShape.rank() == 3 ? image.shape() : Shape{std::max<Index>(inputShape[0], 1)} + image.shape());
}

Tensor generateSyntheticImage(const Shape& shape, std::uint64_t seed) {
    const Tensor image(ElementType::Float32, shape);
    const Tensor batch = hasChannelsLast(shape) ? image.permute({0, 3, 1, 2}) : image;
    const Index height = batch.shape()[2];
    const Index width = batch.shape()[3];
    std::mt19937_64 engine(seed);
    const auto randomBelow = [&](Index limit) { return static_cast<Index>(engine() % std::max<Index>(limit, 1)); };
    const auto randomIntensity = [&] { return static_cast<float>(randomBelow(2000) - 1000) / 1000; };
    for (Index batchIndex = 0; batchIndex < shape[0] && image.size() > 0; ++batchIndex) {
        const auto fillRectangle = [&](Index top, Index left, Index rowCount, Index columnCount,
                                       FunctionRef<float()> getIntensity) {
            if (top >= height || left >= width) return;
            const Tensor region = kernels::selectIndex(batch, 0, batchIndex)
                                      .slice(1, top, std::min(rowCount, height - top))
                                      .slice(2, left, std::min(columnCount, width - left));
            for (Index channel = 0; channel < region.shape()[0]; ++channel)
                kernels::copyInto(region.slice(0, channel, 1), Tensor::scalar(getIntensity()));
        };
        fillRectangle(0, 0, height, width, [&] { return 0.8F + randomIntensity() / 10; });
        for (int block = 0; block < 6; ++block)
            fillRectangle(height / 2 + randomBelow(height / 2), randomBelow(width), 1 + randomBelow(height / 3),
                          1 + randomBelow(width / 3), randomIntensity);
        // Each glyph has two vertical and three horizontal strokes, some of which are randomly omitted.
        const Index glyphSize = std::clamp<Index>(height / 2, 4, 20);
        const Index strokeWidth = std::max<Index>(glyphSize / 7, 1);
        const auto getStrokeIntensity = [] { return -0.9F; };
        for (Index top = glyphSize / 2; top < std::max(height / 2, glyphSize); top += 2 * glyphSize) {
            for (Index left = glyphSize / 2; left + glyphSize < width; left += glyphSize / 2 + 2 * strokeWidth) {
                if (randomBelow(7) == 0) continue;
                for (const Index xOffset : {Index{0}, glyphSize / 2 - strokeWidth})
                    if (randomBelow(4) > 0)
                        fillRectangle(top, left + xOffset, glyphSize, strokeWidth, getStrokeIntensity);
                for (const Index yOffset : {Index{0}, glyphSize / 2, glyphSize - strokeWidth})
                    if (randomBelow(2) > 0)
                        fillRectangle(top + yOffset, left, strokeWidth, glyphSize / 2, getStrokeIntensity);
            }
        }
    }
    // Add slight noise, so that no two pixels are equal.
    for (float& value : std::span(image.data<float>(), image.size())) value = 0.97F * value + 0.03F * randomIntensity();
    return image;
}

}  // namespace opscope
