#pragma once

#include <QSplitter>

#include "core/compare/comparison.h"
#include "views/common/job_tracker.h"

namespace opscope::views {

class TensorViewer;

/// Shows a pair's tensors in A and B, and their difference. All three viewers share the view mode and slice.
class PairViewer : public QSplitter {
    Q_OBJECT

public:
    explicit PairViewer(QWidget* parent = nullptr);

    /// A `pair` of -1 clears the viewers.
    void setPair(const std::shared_ptr<const Comparison>& comparison, int pair);

signals:
    void saveRequested(const QString& name, const opscope::Tensor& tensor);

private:
    std::array<TensorViewer*, 3> viewers_{};
    JobTracker inspectJob_;
};

}  // namespace opscope::views
