#pragma once

#include <QSplitter>

#include "views/values/tensor_viewer.h"

namespace opscope::views {

/// Shows the selected value next to an optional pinned value.
class ValuesPanel : public QSplitter {
    Q_OBJECT

public:
    explicit ValuesPanel(QWidget* parent = nullptr);

    QSize sizeHint() const override { return {400, 380}; }
    void showInspection(InspectionPtr inspection);
    /// Shows `message` in place of a value.
    void showMessage(const QString& message);
    TensorViewer& viewer() { return *viewer_; }

private:
    void pinCurrentValue();

    QLabel* message_;
    TensorViewer* viewer_;
    TensorViewer* pinnedViewer_ = nullptr;
};

}  // namespace opscope::views
