#include "views/compare/findings_panel.h"

#include <QListWidget>

#include "core/report/comparison_text.h"
#include "views/common/row_table.h"
#include "views/common/text.h"

namespace opscope::views {
namespace {

void fillTable(RowTable& view, Table source) {
    const auto table = std::make_shared<const Table>(std::move(source));
    std::vector<Column> columns;
    for (std::size_t columnIndex = 0; columnIndex < table->titles.size(); ++columnIndex) {
        const bool isNumeric = !table->rows.empty() && table->rows[0][columnIndex].number;
        const bool isLong = std::ranges::any_of(
            table->rows, [&](const std::vector<Cell>& row) { return row[columnIndex].text.size() > 20; });
        Column column{toDisplayText(table->titles[columnIndex]),
                      [table, columnIndex](int row) { return toDisplayText(table->rows[row][columnIndex].text); }};
        if (isNumeric)
            column.getNumber = [table, columnIndex](int row) {
                return table->rows[row][columnIndex].number.value_or(0);
            };
        column.widthSample = table->titles[columnIndex] == "#"        ? "0000"
                             : isLong                                 ? "/encoder/layer.0/output/dense/Add"
                             : table->titles[columnIndex].size() > 11 ? "effect on the outputs"
                                                                      : "accumulated ";
        columns.push_back(std::move(column));
    }
    view.setRows(static_cast<int>(table->rows.size()), std::move(columns));
}

}  // namespace

FindingsPanel::FindingsPanel(QWidget* parent)
    : QTabWidget(parent),
      culprits_(new QListWidget(this)),
      pairs_(new RowTable(this)),
      layers_(new RowTable(this)),
      ranges_(new RowTable(this)) {
    setDocumentMode(true);
    culprits_->setObjectName("culprits");
    culprits_->setWordWrap(true);
    culprits_->setAlternatingRowColors(true);
    culprits_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    pairs_->setObjectName("pairs");
    layers_->setObjectName("layers");
    addTab(culprits_, tr("Culprits"));
    addTab(layers_, tr("Layers"));
    addTab(ranges_, tr("fp16 Range"));
    addTab(pairs_, tr("Pairs"));
    connect(culprits_, &QListWidget::currentRowChanged, this, [this](int row) {
        if (row >= 0) emit pairSelected(static_cast<int>(comparison_->culprits[row].pairIndex));
    });
    connect(pairs_, &RowTable::rowSelected, this, &FindingsPanel::pairSelected);
    connect(layers_, &RowTable::rowSelected, this,
            [this](int row) { emit pairSelected(static_cast<int>(comparison_->layers[row].pairIndex)); });
    connect(ranges_, &RowTable::rowSelected, this,
            [this](int row) { emit nodeSelected(comparison_->referenceIndex, comparison_->ranges[row].node); });
}

void FindingsPanel::setComparison(std::shared_ptr<const Comparison> comparison) {
    const QSignalBlocker blocker(culprits_);
    comparison_ = std::move(comparison);
    culprits_->clear();
    for (const Culprit& culprit : comparison_->culprits) {
        QStringList lines;
        std::ranges::transform(describeCulprit(*comparison_, culprit), std::back_inserter(lines), toDisplayText);
        culprits_->addItem(lines.join('\n'));
    }
    fillTable(*pairs_, makePairTable(*comparison_));
    fillTable(*layers_, makeLayerTable(*comparison_));
    fillTable(*ranges_, makeRangeTable(*comparison_));
    setCurrentWidget(pairs_);
    for (const auto& [page, isEmpty] : {std::pair<QWidget*, bool>(ranges_, comparison_->ranges.empty()),
                                        {layers_, comparison_->layers.empty()},
                                        {culprits_, comparison_->culprits.empty()}}) {
        setTabVisible(indexOf(page), !isEmpty);
        if (!isEmpty) setCurrentWidget(page);
    }
}

void FindingsPanel::setCurrentPair(int pair) {
    const QSignalBlocker blocker(culprits_);
    pairs_->setCurrentRow(pair);
    const auto findRow = [&](const auto& list) {
        const auto match =
            std::ranges::find_if(list, [&](const auto& entry) { return std::cmp_equal(entry.pairIndex, pair); });
        return match == list.end() ? -1 : static_cast<int>(match - list.begin());
    };
    layers_->setCurrentRow(findRow(comparison_->layers));
    culprits_->setCurrentRow(findRow(comparison_->culprits));
}

const Culprit* FindingsPanel::currentCulprit() const {
    return comparison_ && !comparison_->culprits.empty() ? &comparison_->culprits[std::max(culprits_->currentRow(), 0)]
                                                         : nullptr;
}

}  // namespace opscope::views
