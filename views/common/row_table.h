#pragma once

#include <QTableView>
#include <functional>

namespace opscope::views {

/// A column of a `RowTable`. The callbacks take the unsorted row index and must own the data they read.
struct Column {
    QString title;
    std::function<QString(int)> getText;
    /// Returns the numeric sort key. If empty, the column sorts as text.
    std::function<double(int)> getNumber;
    /// Sample text that sets the column width. If null, the column stretches to fill the remaining width.
    const char* widthSample = nullptr;
    /// Whether to also draw `getNumber` as a bar, relative to the maximum.
    bool hasBar = false;
};

/// A sortable table whose cells are formatted on demand. Ctrl+C copies the entire table.
class RowTable : public QTableView {
    Q_OBJECT

public:
    explicit RowTable(QWidget* parent = nullptr);

    void setRows(int rowCount, std::vector<Column> columns);
    /// Shown while there are no rows.
    void setPlaceholder(const QString& text) { placeholder_ = text; }
    /// Selects `row` without emitting `rowSelected`; -1 clears the selection.
    void setCurrentRow(int row);
    int currentRow() const { return currentRow_; }

signals:
    void rowSelected(int row);

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    class RowModel;

    RowModel* rowModel_;
    QString placeholder_;
    int currentRow_ = -1;
};

}  // namespace opscope::views
