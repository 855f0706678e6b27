#include "views/values/tensor_views.h"

#include <QHeaderView>

#include "views/common/text.h"
#include "views/values/image_view.h"
#include "views/values/tensor_summaries.h"
#include "views/values/tensor_table_model.h"

namespace opscope::views {

TensorViews::TensorViews(QWidget* parent)
    : QStackedWidget(parent),
      tableModel_(new TensorTableModel(this)),
      table_(new QTableView(this)),
      image_(new ImageView(this)),
      plot_(new Plot(this)),
      rowTable_(new RowTable(this)) {
    table_->setObjectName("valuesTable");
    table_->setModel(tableModel_);
    table_->setWordWrap(false);
    table_->setSelectionMode(QAbstractItemView::ContiguousSelection);
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    table_->horizontalHeader()->setDefaultSectionSize(fontMetrics().horizontalAdvance("-0.000123456789") + 4);
    // Otherwise Qt visits every cell of a selected row or column.
    table_->verticalHeader()->setHighlightSections(false);
    table_->horizontalHeader()->setHighlightSections(false);
    rowTable_->setObjectName("valuesRows");
    rowTable_->setTextElideMode(Qt::ElideRight);
    for (QWidget* page : std::initializer_list<QWidget*>{table_, image_, plot_, rowTable_}) addWidget(page);
    connect(tableModel_, &TensorTableModel::editRequested, this, &TensorViews::editRequested);
    connect(image_, &ImageView::elementHovered, this,
            [this](const Shape& element) { emit descriptionChanged(describeElement(slice_.tensor, element)); });
    connect(image_, &ImageView::elementActivated, this, &TensorViews::elementRequested);
    connect(plot_, &Plot::pointHovered, this, &TensorViews::descriptionChanged);
    connect(rowTable_, &QTableView::activated, this, [this] {
        if (rowTable_->currentRow() >= 0) emit elementRequested(Shape(rowElements_[rowTable_->currentRow()]));
    });
    connect(&renderJob_, &JobTracker::failed, this, &TensorViews::descriptionChanged);
}

void TensorViews::showTensor(ViewMode viewMode, const TensorSlice& slice, const Statistics& statistics,
                             const Inspection& inspection) {
    renderJob_.discard();
    tableModel_->setSlice(slice, statistics, inspection.isEditable && inspection.tensors.size() == 1);
    if (viewMode == ViewMode::Table || slice.tensor.size() == 0 || !isNumberOrBool(slice.tensor.type())) {
        slice_ = slice;
        image_->setImage({});
        setCurrentWidget(table_);
        const bool isTruncated =
            !tableModel_->isWrapped() && Index{tableModel_->rowCount()} * tableModel_->columnCount() <
                                             slice.getLength(slice.rowAxis) * slice.getLength(slice.columnAxis);
        emit descriptionChanged(isTruncated ? tr("Showing the first %L1 rows and %L2 columns")
                                                  .arg(tableModel_->rowCount())
                                                  .arg(tableModel_->columnCount())
                                            : QString());
        return;
    }
    renderJob_.start([=, this, labels = viewMode == ViewMode::TopK ? inspection.labels : std::vector<std::string>(),
                      labelError = toDisplayText(viewMode == ViewMode::TopK ? inspection.labelError : "")](
                         const ExecutionContext& /*context*/) -> std::function<void()> {
        const auto showPage = [=, this](QWidget* page, const QString& note) {
            slice_ = slice;
            setCurrentWidget(page);
            emit descriptionChanged(note);
        };
        if (viewMode == ViewMode::Line || viewMode == ViewMode::Histogram)
            return [=, this,
                    series = viewMode == ViewMode::Line ? makeLineSeries(slice)
                                                        : makeHistogramSeries(slice.tensor, statistics)] {
                plot_->setSeries(series);
                showPage(plot_, series.isLogarithmic ? tr("Counts on a logarithmic scale") : QString());
            };
        if (viewMode == ViewMode::ByChannel || viewMode == ViewMode::TopK)
            return
                [=, this,
                 table = viewMode == ViewMode::TopK ? makeTopKTable(slice.tensor, labels) : makeChannelTable(slice)] {
                    rowElements_ = table.elements;
                    rowTable_->setRows(static_cast<int>(table.elements.size()), table.columns);
                    showPage(rowTable_, labelError.isEmpty() ? table.note : labelError);
                };
        return [=, this,
                image = viewMode == ViewMode::HeatMap ? renderHeatMap(slice)
                        : viewMode == ViewMode::Image ? renderImage(slice, statistics)
                                                      : renderFeatureMaps(slice, statistics)] {
            image_->setImage(image);
            showPage(image_, image.legend);
        };
    });
}

void TensorViews::showCell(const Shape& element) {
    table_->setCurrentIndex(tableModel_->findCell(element));
    table_->scrollTo(table_->currentIndex());
    table_->setFocus();
}

Tensor TensorViews::selectedBlock() const {
    const QItemSelection selection = table_->selectionModel()->selection();
    const bool usesSelection = currentWidget() == table_ && !selection.empty() &&
                               (selection.front().width() > 1 || selection.front().height() > 1 || table_->hasFocus());
    return usesSelection ? tableModel_->getBlock(selection.front().topLeft(), selection.front().bottomRight())
                         : slice_.toMatrix();
}

}  // namespace opscope::views
