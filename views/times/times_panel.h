#pragma once

#include <QWidget>

#include "core/report/time_table.h"
#include "views/common/run_result.h"
#include "views/common/selection.h"

class QComboBox;
class QLabel;

namespace opscope::views {

class RowTable;
class Timeline;

/// Shows a run's times by node, operator or module. Selecting a row updates the selection.
class TimesPanel : public QWidget {
    Q_OBJECT

public:
    enum ColumnIndex : std::uint8_t { Name, Time, Fraction, Operator, Spread, Throughput, Memory, Kernel };

    explicit TimesPanel(QWidget* parent = nullptr);

    void setRun(RunResultPtr run);
    void syncSelection(const Selection& selection);
    /// Returns the rows with the current grouping, in execution order.
    const std::vector<TimeRow>& rows() const { return *rows_; }

signals:
    void selectionRequested(const opscope::views::Selection& selection);
    void measureRequested(bool isFused);

private:
    TimeGrouping grouping() const;
    void rebuild();
    void selectRow(const TimeRow& row);

    QComboBox* grouping_;
    QLabel* sourceLabel_;
    Timeline* timeline_;
    RowTable* table_;
    RunResultPtr run_;
    std::shared_ptr<const std::vector<TimeRow>> rows_;
    Selection selection_;
};

}  // namespace opscope::views
