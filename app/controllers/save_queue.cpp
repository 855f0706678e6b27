#include "app/controllers/save_queue.h"

#include "core/io/output_file.h"
#include "views/common/text.h"

namespace opscope::app {

void SaveQueue::save(const std::filesystem::path& path, std::vector<std::filesystem::path> inputs,
                     std::function<void()> write) {
    ++pendingCount_;
    emit busyChanged();
    pool_.start([this, path, files = std::move(inputs), task = std::move(write)] {
        QString errorMessage;
        try {
            requireNotAnInput(path, files);
            task();
        } catch (const std::exception& error) {
            errorMessage = views::toDisplayText(getErrorMessage(error));
        }
        QMetaObject::invokeMethod(
            this,
            [this, path, errorMessage] {
                --pendingCount_;
                emit busyChanged();
                if (errorMessage.isEmpty())
                    emit saved(views::toDisplayText(path.string()));
                else
                    emit failed(errorMessage);
            },
            Qt::QueuedConnection);
    });
}

}  // namespace opscope::app
