#include "views/graph/image_export.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <cmath>

#include "core/io/output_file.h"
#include "views/graph/scene_painter.h"

namespace opscope::views {
namespace {

constexpr double imageMargin = 16;
constexpr double highDpiScale = 2;
constexpr double maxHighDpiPixels = 32e6;
constexpr double maxPngPixels = 128e6;
/// libpng's default limit.
constexpr double maxPngSide = 1e6 - 1;
/// QPainter cannot address coordinates beyond 32,767 pixels.
constexpr int tileSize = 8192;
/// The PDF format's limit, in points.
constexpr double maxPdfPageSide = 14400;

QByteArray renderPng(PaintContext context) {
    const QRectF fullArea = context.area;
    const double pixelCount = fullArea.width() * fullArea.height();
    context.zoom = pixelCount * highDpiScale * highDpiScale <= maxHighDpiPixels
                       ? highDpiScale
                       : std::min({1.0, std::sqrt(maxPngPixels / pixelCount),
                                   maxPngSide / std::max(fullArea.width(), fullArea.height())});
    QImage image((fullArea.size() * context.zoom).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
    if (image.isNull())
        fail("not enough memory for an image of {:.0f} by {:.0f} pixels", fullArea.width() * context.zoom,
             fullArea.height() * context.zoom);
    image.fill(context.theme.canvas);
    for (int top = 0; top < image.height(); top += tileSize) {
        for (int left = 0; left < image.width(); left += tileSize) {
            QImage tile(image.scanLine(top) + sizeof(QRgb) * left, std::min(tileSize, image.width() - left),
                        std::min(tileSize, image.height() - top), image.bytesPerLine(), image.format());
            context.area = {fullArea.topLeft() + QPointF(left, top) / context.zoom, QSizeF(tile.size()) / context.zoom};
            QPainter painter(&tile);
            painter.setRenderHint(QPainter::Antialiasing);
            painter.scale(context.zoom, context.zoom);
            PainterCanvas canvas(painter);
            paintScene(canvas, context);
        }
    }
    QBuffer buffer;
    constexpr int fastCompressionQuality = 80;
    if (!image.save(&buffer, "PNG", fastCompressionQuality))
        fail("cannot encode a PNG of {} by {} pixels", image.width(), image.height());
    return buffer.data();
}

QByteArray renderPdf(const PaintContext& context) {
    const double scale = std::min(1.0, (maxPdfPageSide - 0.5) / std::max(context.area.width(), context.area.height()));
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    QPdfWriter writer(&buffer);
    writer.setCreator("Opscope");
    writer.setResolution(72);
    const QSize pageSize(static_cast<int>(std::ceil(context.area.width() * scale)),
                         static_cast<int>(std::ceil(context.area.height() * scale)));
    writer.setPageLayout({QPageSize(pageSize, {}, QPageSize::ExactMatch), QPageLayout::Portrait, {}});
    QPainter painter(&writer);
    painter.fillRect(QRect({}, pageSize), context.theme.canvas);
    painter.scale(scale, scale);
    PainterCanvas canvas(painter);
    paintScene(canvas, context);
    painter.end();
    return buffer.data();
}

}  // namespace

std::optional<ImageFormat> findImageFormat(const std::filesystem::path& path) {
    const qsizetype formatIndex =
        QStringList{".svg", ".png", ".pdf"}.indexOf(QString::fromStdString(path.extension()).toLower());
    return formatIndex < 0 ? std::nullopt : std::optional(static_cast<ImageFormat>(formatIndex));
}

void saveGraphImage(const DocumentPtr& document, SceneOptions options, const RunResultPtr& run, const Theme& theme,
                    const std::filesystem::path& path) {
    const std::optional<ImageFormat> format = findImageFormat(path);
    if (!format) fail("unknown image format for \"{}\"; the name must end in .svg, .png or .pdf", path.string());
    requireNotAnInput(path, document->getModel().files);
    options.style.reservesTimeWidth = run != nullptr;
    const Scene scene(document, std::move(options),
                      format == ImageFormat::Svg ? TextMetrics::getPortable() : TextMetrics::fromSystemFonts());
    const Highlights highlights(scene, {}, nullptr, run);
    const PaintContext context{
        scene, highlights, theme,
        QRectF({}, scene.getSize()).adjusted(-imageMargin, -imageMargin, imageMargin, imageMargin)};
    if (format == ImageFormat::Svg) {
        SvgCanvas canvas(context.area.size(), theme.canvas);
        paintScene(canvas, context);
        writeFile(path, std::move(canvas).finish());
    } else {
        writeFile(path, (format == ImageFormat::Png ? renderPng(context) : renderPdf(context)).toStdString());
    }
}

}  // namespace opscope::views
