#include <charconv>
#include <cmath>

#include "kernels/tensor/error.h"
#include "views/painting/canvas.h"

namespace opscope::views {

SvgCanvas::SvgCanvas(QSizeF size, const QColor& background) {
    svg_ = formatText(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" viewBox=\"0 0 {0:.0f} "
        "{1:.0f}\" "
        "font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\" fill=\"none\">\n",
        size.width(), size.height());
    SvgCanvas::drawBox({{}, size}, 0, background, {});
}

void SvgCanvas::append(double number) {
    std::array<char, 32> digits{};
    svg_.append(
        digits.data(),
        std::to_chars(digits.begin(), digits.end(), std::round(number * 10) / 10, std::chars_format::fixed).ptr);
}

void SvgCanvas::append(char command, QPointF point) {
    svg_ += command;
    append(point.x());
    svg_ += ',';
    append(point.y());
}

void SvgCanvas::append(std::string_view name, double number) {
    svg_.append(" ").append(name).append("=\"");
    append(number);
    svg_ += '"';
}

void SvgCanvas::append(std::string_view name, const QColor& color) {
    if (!color.isValid()) return;
    svg_.append(" ").append(name).append("=\"").append(color.name().toStdString()) += '"';
    if (color.alpha() < 255) svg_ += formatText(" {}-opacity=\"{:.2f}\"", name, color.alphaF());
}

void SvgCanvas::append(const Stroke& stroke) {
    append("stroke", stroke.color);
    if (stroke.color.isValid() && stroke.width != 1) append("stroke-width", stroke.width);
    if (stroke.isDashed) svg_ += " stroke-dasharray=\"4 2\"";
}

void SvgCanvas::drawBox(const QRectF& bounds, double radius, const QColor& fill, const Stroke& stroke) {
    svg_ += "<rect";
    append("x", bounds.x());
    append("y", bounds.y());
    append("width", bounds.width());
    append("height", bounds.height());
    if (radius > 0) append("rx", radius);
    append("fill", fill);
    append(stroke);
    svg_ += "/>\n";
}

void SvgCanvas::drawCurve(const Curve& points, const Stroke& stroke) {
    svg_ += "<path d=\"";
    for (std::size_t index = 0; index < points.size(); ++index) append("MLC  L"[index], points[index]);
    svg_ += '"';
    append(stroke);
    svg_ += "/>\n";
}

void SvgCanvas::drawTriangle(const std::array<QPointF, 3>& corners, const QColor& fill) {
    svg_ += "<path d=\"";
    for (std::size_t index = 0; index < corners.size(); ++index) append("MLL"[index], corners[index]);
    svg_ += "Z\"";
    append("fill", fill);
    svg_ += "/>\n";
}

void SvgCanvas::drawText(QPointF anchor, Qt::Alignment alignment, TextStyle style, const QColor& color,
                         const QString& text) {
    svg_ += "<text";
    append("x", anchor.x());
    append("y", anchor.y());
    append("font-size", getPixelSize(style));
    append("fill", color);
    if (isBold(style)) svg_ += " font-weight=\"bold\"";
    if (alignment != Qt::AlignLeft)
        svg_ += alignment == Qt::AlignRight ? " text-anchor=\"end\"" : " text-anchor=\"middle\"";
    // XML cannot represent U+FFFE and U+FFFF.
    QString escaped = text.toHtmlEscaped()
                          .replace(QChar(0xFFFE), QChar::ReplacementCharacter)
                          .replace(QChar(0xFFFF), QChar::ReplacementCharacter);
    svg_.append(">").append(escaped.toStdString()).append("</text>\n");
}

std::string SvgCanvas::finish() && {
    return std::move(svg_) + "</svg>\n";
}

}  // namespace opscope::views
