#pragma once

#include <QStackedWidget>

#include "core/debug/inspection.h"
#include "views/common/job_tracker.h"
#include "views/values/tensor_slice.h"

class QTableView;

namespace opscope::views {

class ImageView;
class Plot;
class RowTable;
class TensorTableModel;

/// Shows a tensor in one of several view modes. All views except the table are computed in the background.
class TensorViews : public QStackedWidget {
    Q_OBJECT

public:
    using Shape = opscope::Shape;  // not QFrame's
    enum class ViewMode : std::uint8_t { Table, HeatMap, FeatureMaps, Image, Line, Histogram, ByChannel, TopK };

    explicit TensorViews(QWidget* parent = nullptr);

    /// An empty or non-numeric tensor is shown as a table regardless of `viewMode`.
    void showTensor(ViewMode viewMode, const TensorSlice& slice, const Statistics& statistics,
                    const Inspection& inspection);
    void showCell(const Shape& element);
    /// Returns the selected table cells, or else the entire slice.
    Tensor selectedBlock() const;

signals:
    /// `text` describes the view or the element under the cursor.
    void descriptionChanged(const QString& text);
    void elementRequested(const opscope::Shape& element);
    void editRequested(const opscope::Shape& element, const QString& text);

private:
    TensorSlice slice_;
    TensorTableModel* tableModel_;
    QTableView* table_;
    ImageView* image_;
    Plot* plot_;
    RowTable* rowTable_;
    std::vector<Shape> rowElements_;
    JobTracker renderJob_;
};

}  // namespace opscope::views
