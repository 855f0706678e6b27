#include "app/controllers/settings.h"

namespace opscope::app {
namespace {

constexpr qsizetype maxRecentFiles = 10;
constexpr QLatin1StringView recentFilesKey("recentFiles");

}  // namespace

QSettings openSettings() {
    return QSettings("opscope", "opscope");
}

QStringList getRecentFiles() {
    return openSettings().value(recentFilesKey).toStringList();
}

void addRecentFile(const QString& path) {
    QStringList paths = getRecentFiles();
    paths.removeAll(path);
    paths.prepend(path);
    openSettings().setValue(recentFilesKey, paths.mid(0, maxRecentFiles));
}

void clearRecentFiles() {
    openSettings().remove(recentFilesKey);
}

}  // namespace opscope::app
