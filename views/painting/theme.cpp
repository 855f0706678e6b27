#include "views/painting/theme.h"

namespace opscope::views {

const Theme& Theme::getLight() {
    static const Theme theme{.canvas = QRgb{0xffffff},
                             .text = QRgb{0x1c2128},
                             .secondaryText = QRgb{0x5b6572},
                             .edge = QRgb{0x59626e},
                             .itemBackground = QRgb{0xffffff},
                             .terminal = QRgb{0xe9ecf0},
                             .module = QRgb{0xe4eaf3},
                             .frame = QColor(0x5a, 0x78, 0xa5, 10),
                             .frameBorder = QRgb{0xb6c1d0},
                             .selection = QRgb{0x1a73e8},
                             .producer = QRgb{0xa24be0},
                             .consumer = QRgb{0x0f9d6b},
                             .highlight = QRgb{0xffc933},
                             .error = QRgb{0xd92c2c}};
    return theme;
}

const Theme& Theme::getDark() {
    static const Theme theme{.canvas = QRgb{0x1b1e23},
                             .text = QRgb{0xe3e7ed},
                             .secondaryText = QRgb{0x9ba5b2},
                             .edge = QRgb{0x8993a0},
                             .itemBackground = QRgb{0x23272e},
                             .terminal = QRgb{0x3a414b},
                             .module = QRgb{0x303947},
                             .frame = QColor(0x9d, 0xb8, 0xe0, 9),
                             .frameBorder = QRgb{0x4a5565},
                             .selection = QRgb{0x5ea4ff},
                             .producer = QRgb{0xc98bf7},
                             .consumer = QRgb{0x3ecf9a},
                             .highlight = QRgb{0xd9a514},
                             .error = QRgb{0xe04343}};
    return theme;
}

const Theme& Theme::fromPalette(const QPalette& palette) {
    return palette.color(QPalette::Base).lightnessF() < 0.5 ? getDark() : getLight();
}

QPalette Theme::toPalette() const {
    const bool isDark = canvas.lightnessF() < 0.5;
    const QColor window = isDark ? QRgb{0x272b32} : QRgb{0xf1f3f5};
    QPalette palette(isDark ? terminal : window, window);
    palette.setColor(QPalette::Base, canvas);
    palette.setColor(QPalette::AlternateBase, isDark ? itemBackground : QRgb{0xf7f8fa});
    palette.setColor(QPalette::ToolTipBase, itemBackground);
    palette.setColor(QPalette::PlaceholderText, secondaryText);
    palette.setColor(QPalette::Highlight, isDark ? QRgb{0x2f6fc4} : selection);
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, selection);
    for (const QPalette::ColorRole role :
         {QPalette::Text, QPalette::WindowText, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, text);
        palette.setColor(QPalette::Disabled, role, isDark ? QRgb{0x6b7480} : QRgb{0xa2a9b3});
    }
    return palette;
}

}  // namespace opscope::views
