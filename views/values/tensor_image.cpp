#include "views/values/tensor_image.h"

#include <QObject>
#include <cmath>

#include "kernels/base/cast.h"
#include "kernels/base/parallel.h"
#include "views/common/text.h"
#include "views/painting/color_scale.h"

namespace opscope::views {
namespace {

constexpr Index maxRenderedSide = 1024;
constexpr Index maxFeatureMaps = 4096;
constexpr QRgb nonFiniteColor = 0xffff00ff;

/// Downsamples a slice to at most `maxSide` samples per side.
class SliceDownsampler {
public:
    SliceDownsampler(const TensorSlice& slice, Index maxSide)
        : slice_(slice),
          matrix_(slice.toMatrix()),
          step_{ceilDiv(matrix_.shape()[0], maxSide), ceilDiv(matrix_.shape()[1], maxSide)} {}

    QSize size() const {
        return {static_cast<int>(ceilDiv(matrix_.shape()[1], step_[1])),
                static_cast<int>(ceilDiv(matrix_.shape()[0], step_[0]))};
    }

    std::vector<double> sampleRow(Index y) const {
        std::vector<double> samples(size().width());
        const Index columnCount = matrix_.shape()[1];
        const Index end = std::min((y + 1) * step_[0], matrix_.shape()[0]);
        const Index rowsPerChunk = ceilDiv(Index{1} << 16, columnCount);
        for (Index first = y * step_[0]; first < end; first += rowsPerChunk) {
            const std::vector<double> values =
                kernels::toDoubles(matrix_.slice(0, first, std::min(rowsPerChunk, end - first)));
            for (Index index = 0; index < std::ssize(values); ++index)
                if (double& sample = samples[index % columnCount / step_[1]]; hasLargerMagnitude(values[index], sample))
                    sample = values[index];
        }
        return samples;
    }

    Shape findElement(QPoint pixel) const {
        const Shape first{pixel.y() * step_[0], pixel.x() * step_[1]};
        const Index width = std::min(step_[1], matrix_.shape()[1] - first[1]);
        const std::vector<double> block = kernels::toDoubles(
            matrix_.slice(0, first[0], std::min(step_[0], matrix_.shape()[0] - first[0])).slice(1, first[1], width));
        const Index maxIndex =
            std::ranges::max_element(block,
                                     [](double current, double value) { return hasLargerMagnitude(value, current); }) -
            block.begin();
        return slice_.getCoordinates(first[0] + maxIndex / width, first[1] + maxIndex % width);
    }

private:
    static bool hasLargerMagnitude(double value, double current) {
        return !std::isnan(current) && !(std::abs(value) <= std::abs(current));
    }

    TensorSlice slice_;
    Tensor matrix_;
    Shape step_;
};

/// Diverging (blue, white, red) if the values have both signs, otherwise sequential (dark to bright).
struct ColorScale {
    double low;
    double high;

    explicit ColorScale(const Statistics& statistics) : low(statistics.minimum), high(statistics.maximum) {
        if (isSigned()) low = -(high = std::max(high, -low));
    }

    bool isSigned() const { return low < 0 && high > 0; }
    QString formatLegend() const {
        return (isSigned() ? QObject::tr("blue %1 to red %2") : QObject::tr("dark %1 to bright %2"))
            .arg(formatDouble(low, 3), formatDouble(high, 3));
    }

    QRgb getColor(double value) const {
        if (!std::isfinite(value)) return nonFiniteColor;
        const double fraction = high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0;
        return isSigned() ? interpolateColor({0x12407f, 0x5a9bd4, 0xf7f7f7, 0xee8659, 0x99121f}, fraction)
                          : interpolateColor({0x141a3c, 0x2b5c94, 0x24a08b, 0x8fd35a, 0xfdf070}, fraction);
    }
};

void paintSamples(QImage& image, QPoint corner, const SliceDownsampler& downsampler, Index rowCost,
                  FunctionRef<QRgb(double, QRgb)> getColor) {
    uchar* bits = image.bits();
    kernels::parallelFor(downsampler.size().height(), rowCost, [&](Index begin, Index end) {
        for (Index y = begin; y < end; ++y) {
            QRgb* pixel = reinterpret_cast<QRgb*>(bits + (corner.y() + y) * image.bytesPerLine()) + corner.x();
            for (const double value : downsampler.sampleRow(y)) {
                *pixel = getColor(value, *pixel);
                ++pixel;
            }
        }
    });
}

QImage makeTransparentImage(QSize size) {
    QImage image(size, QImage::Format_ARGB32);
    image.fill(Qt::transparent);
    return image;
}

TensorImage renderTiles(const TensorSlice& slice, Index axis, const Statistics& statistics) {
    const Index mapCount = std::min(slice.getLength(axis), maxFeatureMaps);
    const auto columnCount = static_cast<int>(std::ceil(std::sqrt(static_cast<double>(mapCount))));
    const auto makeDownsampler = [=](Index map) {
        return SliceDownsampler(slice.withPosition(axis, map), maxRenderedSide / columnCount);
    };
    const QSize tile = makeDownsampler(0).size();
    const QSize pitch = tile + QSize(1, 1);
    const ColorScale scale(statistics);
    QImage image = makeTransparentImage(
        QSize(columnCount * pitch.width() - 1, static_cast<int>(ceilDiv(mapCount, columnCount)) * pitch.height() - 1));
    for (int map = 0; map < mapCount; ++map)
        paintSamples(image, {map % columnCount * pitch.width(), map / columnCount * pitch.height()},
                     makeDownsampler(map), slice.toMatrix().size() / tile.height(),
                     [&](double value, QRgb /*previous*/) { return scale.getColor(value); });
    const auto findElement = [=](QPoint pixel) -> std::optional<Shape> {
        const int map = pixel.y() / pitch.height() * columnCount + pixel.x() / pitch.width();
        const QPoint offset(pixel.x() % pitch.width(), pixel.y() % pitch.height());
        if (map >= mapCount || !QRect({}, tile).contains(offset)) return std::nullopt;
        return makeDownsampler(map).findElement(offset);
    };
    return {image, findElement,
            scale.formatLegend() +
                (mapCount < slice.getLength(axis) ? QObject::tr("; the first %L1 maps").arg(mapCount) : QString())};
}

}  // namespace

TensorImage renderHeatMap(const TensorSlice& slice) {
    return renderTiles(slice, -1, computeStatistics(slice.toMatrix()));
}

TensorImage renderFeatureMaps(const TensorSlice& slice, const Statistics& statistics) {
    return renderTiles(slice, slice.findChannelAxis(), statistics);
}

TensorImage renderImage(const TensorSlice& slice, const Statistics& statistics) {
    const auto isColorAxis = [&](Index axis) {
        return axis >= 0 && (slice.getLength(axis) == 3 || slice.getLength(axis) == 4);
    };
    TensorSlice imageSlice = slice;
    if (!isColorAxis(slice.findChannelAxis()) && slice.findChannelAxis() >= 0 && isColorAxis(slice.columnAxis))
        imageSlice.columnAxis = std::exchange(imageSlice.rowAxis, slice.findChannelAxis());
    const Index channelAxis = isColorAxis(imageSlice.findChannelAxis()) ? imageSlice.findChannelAxis() : -1;
    const bool isUnitRange = statistics.minimum >= 0 && statistics.maximum <= 1;
    const bool isByteRange = !isUnitRange && slice.tensor.type() == ElementType::UInt8;
    const double black = isUnitRange || isByteRange ? 0 : statistics.minimum;
    const double white = isUnitRange ? 1 : isByteRange ? 255 : statistics.maximum;
    const SliceDownsampler downsampler(imageSlice, maxRenderedSide);
    QImage image = makeTransparentImage(downsampler.size());
    for (Index channel = 0; channel < (channelAxis < 0 ? 1 : 3); ++channel) {
        const QRgb channelMultiplier = channelAxis < 0 ? 0x010101 : 0x010000 >> (8 * channel);
        paintSamples(
            image, {}, SliceDownsampler(imageSlice.withPosition(channelAxis, channel), maxRenderedSide),
            imageSlice.toMatrix().size() / image.height(), [&](double value, QRgb previous) {
                if (!std::isfinite(value)) return nonFiniteColor;
                return previous | 0xff000000 |
                       channelMultiplier *
                           static_cast<QRgb>(
                               white > black ? qRound(255 * ((value / 2 - black / 2) / (white / 2 - black / 2))) : 0);
            });
    }
    return {image, [downsampler](QPoint pixel) { return downsampler.findElement(pixel); },
            QObject::tr("black %1 to white %2").arg(formatDouble(black, 3), formatDouble(white, 3))};
}

}  // namespace opscope::views
