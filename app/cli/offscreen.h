#pragma once

#include <QGuiApplication>
#include <array>

namespace opscope::app {

/// QPainter needs a QGuiApplication for fonts, but no display.
class OffscreenApplication {
    std::array<std::string, 3> argumentStrings_{"opscope", "-platform", "offscreen"};
    std::array<char*, 3> arguments_{argumentStrings_[0].data(), argumentStrings_[1].data(), argumentStrings_[2].data()};
    int argumentCount_ = 3;
    QGuiApplication application_{argumentCount_, arguments_.data()};
};

}  // namespace opscope::app
