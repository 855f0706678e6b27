#include "views/report/report_export.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QTextDocument>
#include <QUrl>

#include "core/io/output_file.h"
#include "views/report/report_figures.h"

namespace opscope::views {
namespace {

std::string renderSvg(QSizeF size, FunctionRef<void(Canvas&)> paint) {
    SvgCanvas canvas(size, Qt::white);
    paint(canvas);
    const std::string svg = std::move(canvas).finish();
    return svg.substr(svg.find("<svg"));
}

class PdfPrinter {
public:
    /// A FigureRenderer whose elements refer to images that `print` embeds.
    std::string renderImage(QSizeF size, FunctionRef<void(Canvas&)> paint) {
        constexpr double renderScale = 2.5;
        constexpr double pointsPerPixel = 0.55;
        QImage& image = images_.emplace_back((size * renderScale).toSize(), QImage::Format_RGB32);
        image.fill(Qt::white);
        QPainter painter(&image);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.scale(renderScale, renderScale);
        PainterCanvas canvas(painter);
        paint(canvas);
        return formatText("<img src=\"figure{}\" width={:.0f} height={:.0f}>", images_.size() - 1,
                          size.width() * pointsPerPixel, size.height() * pointsPerPixel);
    }

    std::string print(const Report& report) const {
        QTextDocument document;
        document.setDefaultFont(QFont(document.defaultFont().family(), 8));
        for (std::size_t index = 0; index < images_.size(); ++index)
            document.addResource(QTextDocument::ImageResource, QUrl(QString("figure%1").arg(index)), images_[index]);
        document.setHtml(QString::fromStdString(formatReport(report, ReportFormat::Pdf)));
        QBuffer bytes;
        bytes.open(QIODevice::WriteOnly);
        QPdfWriter writer(&bytes);
        writer.setCreator("Opscope");
        writer.setPageSize(QPageSize(QPageSize::A4));
        writer.setPageMargins({36, 36, 36, 36}, QPageLayout::Point);
        document.setPageSize(writer.pageLayout().paintRectPoints().size());
        document.print(&writer);
        return bytes.data().toStdString();
    }

private:
    std::vector<QImage> images_;
};

}  // namespace

void saveReport(const std::shared_ptr<const Comparison>& comparison, const std::filesystem::path& path) {
    const ReportFormat format = getReportFormat(path);
    if (format == ReportFormat::Pdf) {
        PdfPrinter printer;
        const auto render = [&](QSizeF size, FunctionRef<void(Canvas&)> paint) {
            return printer.renderImage(size, paint);
        };
        const Report report = makeReport(*comparison, format, drawReportFigures(comparison, render));
        writeFile(path, printer.print(report));
        return;
    }
    saveReport(makeReport(*comparison, format,
                          format == ReportFormat::Html ? drawReportFigures(comparison, &renderSvg) : ReportFigures()),
               path);
}

void saveReport(const Report& report, const std::filesystem::path& path) {
    const ReportFormat format = getReportFormat(path);
    writeFile(path, format == ReportFormat::Pdf ? PdfPrinter().print(report) : formatReport(report, format));
}

}  // namespace opscope::views
