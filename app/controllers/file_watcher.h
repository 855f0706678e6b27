#pragma once

#include <QFileSystemWatcher>
#include <QTimer>
#include <filesystem>

namespace opscope::app {

/// Emits `changed` after a model's files have been rewritten and the writes have stopped.
class FileWatcher : public QObject {
    Q_OBJECT

public:
    explicit FileWatcher(QObject* parent = nullptr);

    void watch(const std::vector<std::filesystem::path>& files);

signals:
    void changed();

private:
    /// Returns each file's size and modification time, or an empty list if any file is missing.
    QList<qint64> readFileStamps() const;

    QStringList files_;
    QList<qint64> lastStamps_;
    QFileSystemWatcher watcher_;
    QTimer debounceTimer_;
};

}  // namespace opscope::app
