#include "views/common/text.h"

#include <QLabel>
#include <QToolButton>

#include "core/support/formatting.h"

namespace opscope::views {

QString toDisplayText(std::string_view text) {
    // Longer than any panel can show, but short enough for fast text layout.
    constexpr std::size_t maxLength = 4096;
    const QString prefix = QString::fromStdString(escapeUnprintable(text.substr(0, maxLength)));
    return text.size() > maxLength ? prefix + u'…' : prefix;
}

QString makePlainToolTip(const QString& text) {
    return "<p style='white-space: pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

QString escapeMnemonics(QString text) {
    return text.replace('&', "&&");
}

QLabel* makePlainLabel(QWidget* parent, const char* objectName) {
    auto* label = new QLabel(parent);
    label->setObjectName(objectName);
    label->setTextFormat(Qt::PlainText);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    return label;
}

QToolButton* makeFlatButton(QWidget* parent, const char* objectName, const QString& text,
                            const std::function<void()>& onClicked) {
    auto* button = new QToolButton(parent);
    button->setObjectName(objectName);
    button->setText(text);
    button->setAutoRaise(true);
    QObject::connect(button, &QToolButton::clicked, parent, onClicked);
    return button;
}

QString abbreviateDimName(std::string_view name) {
    QString text = toDisplayText(name);
    if (text.size() < 8) return text;
    return text.replace("batch_size", "batch")
        .replace("sequence_length", "seq")
        .replace("p2o.", "")
        .replace("DynamicDimension.", "d");
}

QString formatDimensions(const std::vector<Dimension>& dimensions) {
    if (dimensions.empty()) return "scalar";
    QStringList dimTexts;
    for (const Dimension& dimension : dimensions)
        dimTexts << (dimension.isStatic() ? QString::number(dimension.size) : abbreviateDimName(dimension.toString()));
    for (QString& dimText : dimTexts)
        if (dimTexts.size() > 1 && !dimText.startsWith('(') && (dimText.contains('+') || dimText.contains('-')))
            dimText = '(' + dimText + ')';
    return dimTexts.join(u'×');
}

QString formatDimensions(const Shape& shape) {
    return formatDimensions(std::vector<Dimension>(shape.begin(), shape.end()));
}

QString formatShortType(const ValueType& type) {
    if (type.kind != ValueType::Kind::Tensor)
        return type.kind == ValueType::Kind::Unknown ? QString() : toDisplayText(toString(type));
    QString element =
        type.elementType == ElementType::Undefined ? QString() : QString::fromLatin1(getTypeName(type.elementType));
    element.replace("float", "f").replace("uint", "u").replace("int", "i");
    return type.dimensions ? element + ' ' + formatDimensions(*type.dimensions) : element;
}

QString formatDouble(double value, int digits) {
    return std::isnan(value) ? QString(u'–') : QString::number(value, 'g', digits);
}

QString formatDuration(double milliseconds) {
    if (milliseconds >= 999.5) return QString::number(milliseconds / 1000, 'f', 1) + " s";
    if (milliseconds >= 0.9995) return QString::number(milliseconds, 'g', 3) + " ms";
    return QString::number(milliseconds * 1000, 'f', milliseconds < 0.01 ? 1 : 0) + u" µs";
}

}  // namespace opscope::views
