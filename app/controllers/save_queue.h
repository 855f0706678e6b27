#pragma once

#include <QThreadPool>
#include <filesystem>
#include <functional>

namespace opscope::app {

/// Writes files in the background. Unlike JobTracker, never discards a job.
class SaveQueue : public QObject {
    Q_OBJECT

public:
    bool isBusy() const { return pendingCount_ > 0; }
    /// Queues `write`. Emits `failed` without writing if `path` is one of `inputs`.
    void save(const std::filesystem::path& path, std::vector<std::filesystem::path> inputs,
              std::function<void()> write);

signals:
    void busyChanged();
    void saved(const QString& path);
    void failed(const QString& message);

private:
    int pendingCount_ = 0;
    QThreadPool pool_;
};

}  // namespace opscope::app
