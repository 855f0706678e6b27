#include "app/common/image_reader.h"

#include <QBuffer>
#include <QImageReader>

#include "core/tensor_io/image_container.h"
#include "kernels/tensor/error.h"

namespace opscope::app {
namespace {

/// ImageMagick stores a PNG's EXIF data as text: a name, a length and hexadecimal digits.
std::string readRawExifProfile(const QImage& image) {
    const QString profile = image.text("Raw profile type exif").simplified();
    return QByteArray::fromHex(profile.section(' ', 2).toLatin1()).toStdString();
}

}  // namespace

Tensor readImage(std::span<const std::byte> encoded, bool appliesOrientation) {
    QBuffer buffer;
    buffer.setData(reinterpret_cast<const char*>(encoded.data()), std::ssize(encoded));
    QImageReader reader(&buffer);
    // Qt applies the orientation of JPEG and TIFF only.
    const bool needsExifOrientation = appliesOrientation && (reader.format() == "png" || reader.format() == "webp");
    reader.setAutoTransform(appliesOrientation && !needsExifOrientation);
    // SVG is not a raster format, and may reference external files.
    if (reader.format().startsWith("svg")) fail("the image cannot be decoded: expected a raster format, got SVG");
    constexpr Index maxPixels = 200'000'000;
    if (const QSize size = reader.size(); Index{size.width()} * size.height() > maxPixels)
        fail("the image has {} by {} pixels, but the limit is {} pixels", size.width(), size.height(), maxPixels);
    QImageReader::setAllocationLimit(8 * maxPixels >> 20);
    const QImage image = reader.read().convertToFormat(QImage::Format_RGB888);
    if (image.isNull()) fail("the image cannot be decoded: {}", reader.errorString().toStdString());
    Tensor pixels(ElementType::UInt8, {image.height(), image.width(), 3});
    for (int row = 0; row < image.height(); ++row)
        std::copy_n(image.constScanLine(row), pixels.strides()[0],
                    pixels.data<std::uint8_t>() + row * pixels.strides()[0]);
    if (!needsExifOrientation) return pixels;
    const std::string_view chunk = findExifChunk({reinterpret_cast<const char*>(encoded.data()), encoded.size()});
    return applyExifOrientation(pixels, chunk.empty() ? readRawExifProfile(image) : std::string(chunk));
}

}  // namespace opscope::app
