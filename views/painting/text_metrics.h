#pragma once

#include <QFont>
#include <array>

namespace opscope::views {

enum class TextStyle : std::uint8_t { Title, BoldTitle, Row, BoldRow };
constexpr int textStyleCount = 4;

int getPixelSize(TextStyle style);
bool isBold(TextStyle style);
QFont makeFont(TextStyle style);

/// Measures text with a table of character widths. Shaping every string would dominate the time to build a scene.
class TextMetrics {
public:
    /// Returns the metrics of the installed fonts. Requires a QGuiApplication.
    static const TextMetrics& fromSystemFonts();
    /// Returns estimates wide enough for Helvetica and similar fonts, for files rendered on other machines.
    static const TextMetrics& getPortable();

    double measureWidth(QStringView text, TextStyle style) const;
    /// Replaces the middle of `text` with an ellipsis if `text` is wider than `width`.
    QString elideMiddle(const QString& text, TextStyle style, double width) const;

private:
    /// The table covers Latin-1. Any other character is assumed to be 1 em wide.
    static constexpr int characterCount = 256;

    std::array<std::array<float, characterCount>, textStyleCount> widths_{};
};

}  // namespace opscope::views
