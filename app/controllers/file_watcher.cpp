#include "app/controllers/file_watcher.h"

#include <QDateTime>
#include <QFileInfo>

namespace opscope::app {
namespace {

constexpr int debounceMilliseconds = 250;
/// A model with one file per weight rewrites all files together, so watching a few is enough.
constexpr std::size_t maxWatchedFiles = 8;

}  // namespace

FileWatcher::FileWatcher(QObject* parent) : QObject(parent) {
    debounceTimer_.setSingleShot(true);
    debounceTimer_.setInterval(debounceMilliseconds);
    // directoryChanged detects a file that is replaced instead of modified in place.
    for (const auto signal : {&QFileSystemWatcher::fileChanged, &QFileSystemWatcher::directoryChanged})
        connect(&watcher_, signal, &debounceTimer_, qOverload<>(&QTimer::start));
    connect(&debounceTimer_, &QTimer::timeout, this, [this] {
        const QList<qint64> stamps = readFileStamps();
        if (stamps.empty() || stamps == lastStamps_) return;
        lastStamps_ = stamps;
        watcher_.addPaths(files_);
        emit changed();
    });
}

void FileWatcher::watch(const std::vector<std::filesystem::path>& files) {
    if (const QStringList watched = watcher_.files() + watcher_.directories(); !watched.empty())
        watcher_.removePaths(watched);
    files_.clear();
    for (std::size_t index = 0; index < std::min(files.size(), maxWatchedFiles); ++index)
        files_ << QFileInfo(files[index]).absoluteFilePath();
    lastStamps_ = readFileStamps();
    if (!files_.empty()) watcher_.addPaths(files_ + QStringList{QFileInfo(files_[0]).path()});
}

QList<qint64> FileWatcher::readFileStamps() const {
    QList<qint64> stamps;
    for (const QString& path : files_) {
        const QFileInfo file(path);
        if (!file.exists()) return {};
        stamps << file.size() << file.lastModified().toMSecsSinceEpoch();
    }
    return stamps;
}

}  // namespace opscope::app
