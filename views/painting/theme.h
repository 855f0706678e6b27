#pragma once

#include <QPalette>

namespace opscope::views {

/// The colors of a scene, except the operator category colors.
struct Theme {
    QColor canvas;
    QColor text;
    QColor secondaryText;
    QColor edge;
    QColor itemBackground;
    QColor terminal;
    QColor module;
    QColor frame;
    QColor frameBorder;
    QColor selection;
    QColor producer;
    QColor consumer;
    QColor highlight;
    QColor error;

    static const Theme& getLight();
    static const Theme& getDark();
    static const Theme& fromPalette(const QPalette& palette);

    /// Returns a widget palette with the theme's colors.
    QPalette toPalette() const;
};

}  // namespace opscope::views
