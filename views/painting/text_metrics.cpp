#include "views/painting/text_metrics.h"

#include <QFontMetricsF>
#include <QStringList>

namespace opscope::views {

int getPixelSize(TextStyle style) {
    return style == TextStyle::Title || style == TextStyle::BoldTitle ? 12 : 10;
}

bool isBold(TextStyle style) {
    return style == TextStyle::BoldTitle || style == TextStyle::BoldRow;
}

QFont makeFont(TextStyle style) {
    QFont font;
    font.setFamilies({"Helvetica", "Arial", "Liberation Sans", font.family()});
    font.setPixelSize(getPixelSize(style));
    font.setBold(isBold(style));
    font.setKerning(false);
    // The width of hinted text varies with the zoom, so the text would overflow its item.
    font.setHintingPreference(QFont::PreferNoHinting);
    return font;
}

const TextMetrics& TextMetrics::fromSystemFonts() {
    static const TextMetrics metrics = [] {
        TextMetrics measured;
        for (int style = 0; style < textStyleCount; ++style) {
            const QFontMetricsF font(makeFont(static_cast<TextStyle>(style)));
            for (int code = ' '; code < characterCount; ++code)
                if (QChar(code).isPrint())
                    measured.widths_[style][code] = static_cast<float>(font.horizontalAdvance(QChar(code)));
        }
        return measured;
    }();
    return metrics;
}

const TextMetrics& TextMetrics::getPortable() {
    static const TextMetrics metrics = [] {
        TextMetrics estimated;
        for (int style = 0; style < textStyleCount; ++style) {
            for (int code = 0; code < characterCount; ++code) {
                const QChar character(code);
                const float emWidth = QStringView(u" ijlftrI.,:;/()[]-'|!").contains(character) ? 0.32F
                                      : QStringView(u"mwMW@%").contains(character)              ? 0.88F
                                      : character.isUpper()                                     ? 0.72F
                                                                                                : 0.57F;
                const auto textStyle = static_cast<TextStyle>(style);
                estimated.widths_[style][code] =
                    emWidth * static_cast<float>(getPixelSize(textStyle)) * (isBold(textStyle) ? 1.08F : 1);
            }
        }
        return estimated;
    }();
    return metrics;
}

double TextMetrics::measureWidth(QStringView text, TextStyle style) const {
    double width = 0;
    for (const QChar character : text)
        width += character.unicode() < characterCount ? widths_[static_cast<int>(style)][character.unicode()]
                                                      : static_cast<float>(getPixelSize(style));
    return width;
}

QString TextMetrics::elideMiddle(const QString& text, TextStyle style, double width) const {
    if (measureWidth(text, style) <= width) return text;
    qsizetype keptLength = 0;
    for (double usedWidth = getPixelSize(style); usedWidth <= width; ++keptLength)
        usedWidth += measureWidth(text.sliced(keptLength, 1), style) +
                     measureWidth(text.sliced(text.size() - 1 - keptLength, 1), style);
    keptLength = std::max<qsizetype>(keptLength - 1, 0);
    // Do not split a surrogate pair.
    const qsizetype headLength = keptLength > 0 && text[keptLength - 1].isHighSurrogate() ? keptLength - 1 : keptLength;
    const qsizetype tailLength =
        keptLength > 0 && text[text.size() - keptLength].isLowSurrogate() ? keptLength - 1 : keptLength;
    return text.first(headLength) + u'…' + text.last(tailLength);
}

}  // namespace opscope::views
