#include "views/common/job_tracker.h"

#include "kernels/tensor/error.h"
#include "views/common/text.h"

namespace opscope::views {

JobTracker::~JobTracker() {
    requestStop();
    pool_.clear();
    pool_.waitForDone();
}

void JobTracker::start(Job job) {
    requestStop();
    pool_.clear();
    stopSource_ = {};
    pool_.start([this, jobId = ++latestJobId_, task = std::move(job), token = stopSource_.get_token()] {
        std::function<void()> onFinished;
        try {
            const ExecutionContext context{.stopToken = token};
            context.execute([&] { onFinished = task(context); });
        } catch (const Cancelled&) {
            onFinished = [] {};
        } catch (const std::exception& error) {
            onFinished = [this, message = toDisplayText(getErrorMessage(error))] { emit failed(message); };
        }
        QMetaObject::invokeMethod(
            this,
            [this, jobId, onFinished] {
                if (jobId != latestJobId_) return;
                setBusy(false);
                onFinished();
            },
            Qt::QueuedConnection);
    });
    setBusy(true);
}

void JobTracker::discard() {
    requestStop();
    ++latestJobId_;
    setBusy(false);
}

void JobTracker::setBusy(bool isBusy) {
    if (std::exchange(isBusy_, isBusy) != isBusy) emit busyChanged();
}

}  // namespace opscope::views
