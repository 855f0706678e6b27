#pragma once

#include <QObject>
#include <QThreadPool>
#include <functional>

#include "kernels/base/execution_context.h"

namespace opscope::views {

/// Runs one kind of job off the GUI thread. Starting a job cancels the previous one and discards its result.
class JobTracker : public QObject {
    Q_OBJECT

public:
    /// A job returns a callback that delivers its result on the GUI thread.
    using Job = std::function<std::function<void()>(const ExecutionContext&)>;

    explicit JobTracker(QObject* parent = nullptr) : QObject(parent) {}
    ~JobTracker() override;

    void start(Job job);
    /// Asks the job to finish early. Its result is still delivered, unless it throws Cancelled.
    void requestStop() { stopSource_.request_stop(); }
    void discard();
    bool isBusy() const { return isBusy_; }

signals:
    void busyChanged();
    void failed(const QString& message);

private:
    void setBusy(bool isBusy);

    std::stop_source stopSource_;
    std::uint64_t latestJobId_ = 0;
    bool isBusy_ = false;
    QThreadPool pool_;
};

}  // namespace opscope::views
