#pragma once

#include <QSettings>

/// Opens the settings that persist across sessions.
namespace opscope::app {

QSettings openSettings();

/// Returns the paths, most recent first.
QStringList getRecentFiles();
void addRecentFile(const QString& path);
void clearRecentFiles();

}  // namespace opscope::app
