#include "views/times/times_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QToolButton>

#include "core/support/formatting.h"
#include "views/common/row_table.h"
#include "views/common/text.h"
#include "views/times/timeline.h"

namespace opscope::views {
namespace {

std::vector<Column> makeTimeColumns(const std::shared_ptr<const std::vector<TimeRow>>& rows) {
    const auto makeTextColumn = [&](const QString& title, std::string TimeRow::* field, const char* widthSample) {
        return Column{
            title, [rows, field](int rowIndex) { return toDisplayText((*rows)[rowIndex].*field); }, {}, widthSample};
    };
    const auto makeNumberColumn = [&](const QString& title, auto getField, QString (*formatValue)(double),
                                      const char* widthSample) {
        const auto getNumber = [rows, getField](int rowIndex) -> double {
            return std::invoke(getField, (*rows)[rowIndex]);
        };
        return Column{
            title, [=](int rowIndex) { return getNumber(rowIndex) > 0 ? formatValue(getNumber(rowIndex)) : QString(); },
            getNumber, widthSample};
    };
    Column fractionColumn = makeNumberColumn(
        QObject::tr("% time"), &TimeRow::fraction,
        [](double fraction) { return QString::number(100 * fraction, 'f', 1) + '%'; }, "100.0%");
    fractionColumn.hasBar = true;
    return {makeTextColumn(QObject::tr("Name"), &TimeRow::name, "attention/self/MatMul"),
            makeNumberColumn(QObject::tr("Time"), &TimeRow::milliseconds, formatDuration, "00.0 ms"),
            fractionColumn,
            makeTextColumn(QObject::tr("Operator"), &TimeRow::op, "000 nodes"),
            makeNumberColumn(
                QObject::tr("Spread"), &TimeRow::spread, [](double spread) { return u'±' + formatDuration(spread); },
                "+00.0 ms"),
            makeNumberColumn(
                "GFLOP/s", &TimeRow::getGigaflopsPerSecond,
                [](double throughput) { return formatDouble(throughput, 3); }, "GFLOP/s"),
            makeNumberColumn(
                QObject::tr("Memory"), [](const TimeRow& row) { return row.cost.outputBytes; },
                [](double bytes) { return toDisplayText(formatWithUnit(bytes, "B")); }, "00.00 MB"),
            makeTextColumn(QObject::tr("Kernel"), &TimeRow::kernelName, "depthwise window")};
}

}  // namespace

TimesPanel::TimesPanel(QWidget* parent)
    : QWidget(parent),
      grouping_(new QComboBox(this)),
      sourceLabel_(makePlainLabel(this, "timesSource")),
      timeline_(new Timeline(this)),
      table_(new RowTable(this)) {
    grouping_->setObjectName("timeGrouping");
    grouping_->addItems({tr("By node"), tr("By operator"), tr("By module")});
    sourceLabel_->setForegroundRole(QPalette::PlaceholderText);
    sourceLabel_->setIndent(6);
    table_->setObjectName("timesTable");
    table_->setPlaceholder(tr("Run the model to see each node's time."));
    auto* heading = new QHBoxLayout;
    heading->setContentsMargins(4, 2, 2, 0);
    heading->addWidget(grouping_);
    heading->addStretch();
    heading->addWidget(makeFlatButton(this, "measureButton", tr("Measure"), [this] { emit measureRequested(false); }));
    heading->addWidget(
        makeFlatButton(this, "measureFusedButton", tr("Fused"), [this] { emit measureRequested(true); }));
    findChild<QToolButton*>("measureFusedButton")
        ->setToolTip(tr("Measure the fused run, which keeps only the outputs"));
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(3);
    column->addLayout(heading);
    column->addWidget(sourceLabel_);
    column->addWidget(timeline_);
    column->addWidget(table_, 1);
    rebuild();
    table_->sortByColumn(Time, Qt::DescendingOrder);

    connect(grouping_, &QComboBox::activated, this, &TimesPanel::rebuild);
    connect(table_, &RowTable::rowSelected, this, [this](int rowIndex) { selectRow(TimeRow(rows()[rowIndex])); });
    connect(timeline_, &Timeline::nodeClicked, this,
            [this](NodeId node) { emit selectionRequested(Selection::fromNode(run_->trace.plan->getModel(), node)); });
}

TimeGrouping TimesPanel::grouping() const {
    return static_cast<TimeGrouping>(grouping_->currentIndex());
}

void TimesPanel::selectRow(const TimeRow& row) {
    if (grouping() == TimeGrouping::Module)
        emit selectionRequested({.module = row.name});
    else
        emit selectionRequested(Selection::fromNode(run_->trace.plan->getModel(), row.node));
}

void TimesPanel::setRun(RunResultPtr run) {
    run_ = std::move(run);
    rebuild();
}

void TimesPanel::rebuild() {
    const auto groupRows = [&](TimeGrouping groupBy) {
        return std::make_shared<const std::vector<TimeRow>>(
            run_ ? makeTimeRows(run_->trace.plan->getModel(), run_->profile, run_->costs, groupBy)
                 : std::vector<TimeRow>());
    };
    rows_ = groupRows(TimeGrouping::Node);
    timeline_->setRows(rows_);
    timeline_->setVisible(!rows_->empty());
    if (grouping() != TimeGrouping::Node) rows_ = groupRows(grouping());
    table_->setRows(static_cast<int>(rows_->size()), makeTimeColumns(rows_));
    sourceLabel_->setText(run_ ? toDisplayText(run_->profileSource) : QString());
    sourceLabel_->setToolTip(makePlainToolTip(sourceLabel_->text()));
    syncSelection(selection_);
}

void TimesPanel::syncSelection(const Selection& selection) {
    selection_ = selection;
    timeline_->setCurrentNode(selection.node);
    const auto match = std::ranges::find_if(rows(), [&](const TimeRow& row) {
        if (grouping() == TimeGrouping::Module) return row.name == selection.module;
        if (grouping() == TimeGrouping::Node || selection.node == noId) return row.node == selection.node;
        return row.name == run_->trace.plan->getModel().nodes[selection.node].op;
    });
    table_->setCurrentRow(match == rows().end() ? -1 : static_cast<int>(match - rows().begin()));
}

}  // namespace opscope::views
