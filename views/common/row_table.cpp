#include "views/common/row_table.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QStyledItemDelegate>
#include <cmath>
#include <numeric>

#include "core/support/formatting.h"
#include "kernels/tensor/error.h"
#include "views/common/text.h"

namespace opscope::views {
namespace {

constexpr int barRole = Qt::UserRole;

class BarDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        QRectF bar = option.rect.adjusted(1, 3, -1, -3);
        bar.setWidth(bar.width() * index.data(barRole).toDouble());
        if (bar.width() > 0) painter->fillRect(bar, QColor(240, 140, 40, 110));
        QStyledItemDelegate::paint(painter, option, index);
    }
};

}  // namespace

class RowTable::RowModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    void reset(int newRowCount, std::vector<Column> newColumns) {
        beginResetModel();
        columns = std::move(newColumns);
        rowOrder.resize(newRowCount);
        maxBarValue_ = 0;
        for (const Column& column : columns)
            for (int row = 0; column.hasBar && row < newRowCount; ++row)
                maxBarValue_ = std::fmax(maxBarValue_, column.getNumber(row));
        sortRows();
        endResetModel();
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(rowOrder.size());
    }
    int columnCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(columns.size());
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) return {};
        const Column& column = columns[index.column()];
        const int row = rowOrder[index.row()];
        switch (role) {
            case Qt::DisplayRole: return column.getText(row);
            case Qt::ToolTipRole: return column.getNumber ? QVariant() : makePlainToolTip(column.getText(row));
            case Qt::TextAlignmentRole:
                return QVariant::fromValue(Qt::AlignVCenter | (column.getNumber ? Qt::AlignRight : Qt::AlignLeft));
            case barRole: return column.hasBar ? column.getNumber(row) / maxBarValue_ : 0;
            default: return {};
        }
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (orientation != Qt::Horizontal || section < 0 || section >= std::ssize(columns)) return {};
        if (role == Qt::InitialSortOrderRole)
            return section > 0 && columns[section].getNumber ? Qt::DescendingOrder : Qt::AscendingOrder;
        return role == Qt::DisplayRole ? columns[section].title : QVariant();
    }

    void sort(int column, Qt::SortOrder direction) override {
        beginResetModel();
        sortColumn_ = column;
        isAscending_ = direction == Qt::AscendingOrder;
        sortRows();
        endResetModel();
    }

    std::vector<Column> columns;
    /// Maps each displayed row index to its unsorted row index.
    std::vector<int> rowOrder;

private:
    template <typename Key>
    void sortBy(const std::function<Key(int)>& getKey) {
        std::vector<Key> keys(rowOrder.size());
        std::ranges::transform(rowOrder, keys.begin(), getKey);
        std::ranges::stable_sort(rowOrder, [&](int first, int second) {
            return isAscending_ ? keys[first] < keys[second] : keys[second] < keys[first];
        });
    }

    void sortRows() {
        std::iota(rowOrder.begin(), rowOrder.end(), 0);
        if (sortColumn_ < 0 || sortColumn_ >= std::ssize(columns)) return;
        const Column& column = columns[sortColumn_];
        if (column.getNumber)
            sortBy<double>([&](int row) { return std::fmax(column.getNumber(row), -INFINITY); });
        else
            sortBy(column.getText);
    }

    double maxBarValue_ = 0;
    int sortColumn_ = -1;
    bool isAscending_ = true;
};

RowTable::RowTable(QWidget* parent) : QTableView(parent), rowModel_(new RowModel(this)) {
    setModel(rowModel_);
    setItemDelegate(new BarDelegate(this));
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    setShowGrid(false);
    setWordWrap(false);
    setTabKeyNavigation(false);
    setTextElideMode(Qt::ElideLeft);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    setSortingEnabled(true);
    connect(rowModel_, &QAbstractItemModel::modelReset, this, [this] { setCurrentRow(currentRow_); });
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this, [this](const QItemSelection& selection) {
        if (selection.empty() || rowModel_->rowOrder[selection.front().top()] == currentRow_) return;
        currentRow_ = rowModel_->rowOrder[selection.front().top()];
        emit rowSelected(currentRow_);
    });
}

void RowTable::setRows(int rowCount, std::vector<Column> columns) {
    const bool hasSameColumns = std::ranges::equal(columns, rowModel_->columns, {}, &Column::title, &Column::title);
    currentRow_ = -1;
    rowModel_->reset(rowCount, std::move(columns));
    for (int columnIndex = 0; !hasSameColumns && columnIndex < std::ssize(rowModel_->columns); ++columnIndex) {
        const char* widthSample = rowModel_->columns[columnIndex].widthSample;
        horizontalHeader()->setSectionResizeMode(columnIndex,
                                                 widthSample ? QHeaderView::Interactive : QHeaderView::Stretch);
        if (widthSample) setColumnWidth(columnIndex, fontMetrics().horizontalAdvance(widthSample) + 12);
    }
}

void RowTable::setCurrentRow(int row) {
    currentRow_ = row;
    const auto match = std::ranges::find(rowModel_->rowOrder, row);
    if (match == rowModel_->rowOrder.end())
        clearSelection();
    else
        setCurrentIndex(rowModel_->index(static_cast<int>(match - rowModel_->rowOrder.begin()),
                                         std::max(currentIndex().column(), 0)));
}

void RowTable::paintEvent(QPaintEvent* event) {
    QTableView::paintEvent(event);
    if (!rowModel_->rowOrder.empty()) return;
    QPainter painter(viewport());
    painter.setPen(palette().color(QPalette::PlaceholderText));
    painter.drawText(viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap, placeholder_);
}

void RowTable::keyPressEvent(QKeyEvent* event) {
    if (!event->matches(QKeySequence::Copy)) return QTableView::keyPressEvent(event);
    std::string text =
        joinText(rowModel_->columns, "\t", [](const Column& column) { return column.title.toStdString(); }) + '\n';
    for (const int row : rowModel_->rowOrder)
        text += joinText(rowModel_->columns, "\t",
                         [&](const Column& column) {
                             return column.getNumber ? column.getText(row).toStdString()
                                                     : formatSpreadsheetCell(column.getText(row).toStdString());
                         }) +
                '\n';
    QGuiApplication::clipboard()->setText(QString::fromStdString(text));
}

}  // namespace opscope::views
