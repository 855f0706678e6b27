#include "views/find/find_panel.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QTableView>
#include <QVBoxLayout>

#include "views/common/text.h"

namespace opscope::views {

class HitsModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    void setHits(DocumentPtr document, Hits hits) {
        beginResetModel();
        document_ = std::move(document);
        hits_ = std::move(hits);
        endResetModel();
    }

    Selection getSelection(int row) const {
        const SearchHit& hit = (*hits_)[row];
        return hit.node == noId ? Selection{noId, hit.input} : Selection::fromNode(document_->getModel(), hit.node);
    }

    int rowCount(const QModelIndex& parent = {}) const override {
        return hits_ && !parent.isValid() ? static_cast<int>(hits_->size()) : 0;
    }
    int columnCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : 2; }

    QVariant data(const QModelIndex& index, int role) const override {
        if (role != Qt::DisplayRole && role != Qt::ToolTipRole) return {};
        const Model& model = document_->getModel();
        const Selection hit = getSelection(index.row());
        const QString name =
            toDisplayText(hit.node == noId ? model.values[hit.value].name : model.getNodeName(hit.node));
        if (role == Qt::ToolTipRole)
            return makePlainToolTip(
                hit.value == noId ? name
                                  : name + '\n' + toDisplayText(toString(document_->getAnalysis().types[hit.value])));
        return index.column() == 1 ? name
               : hit.node == noId  ? FindPanel::tr("input")
                                   : toDisplayText(model.nodes[hit.node].op);
    }

private:
    DocumentPtr document_;
    Hits hits_;
};

FindPanel::FindPanel(QWidget* parent)
    : QWidget(parent),
      queryEdit_(new QLineEdit(this)),
      countLabel_(makePlainLabel(this, "findCount")),
      model_(new HitsModel(this)),
      table_(new QTableView(this)) {
    queryEdit_->setObjectName("findField");
    queryEdit_->setPlaceholderText(tr("Name, operator, shape, type, attribute or /regex/"));
    queryEdit_->setClearButtonEnabled(true);
    queryEdit_->installEventFilter(this);
    countLabel_->setForegroundRole(QPalette::PlaceholderText);
    countLabel_->setWordWrap(true);
    table_->setObjectName("findHits");
    table_->setModel(model_);
    table_->setShowGrid(false);
    table_->setWordWrap(false);
    table_->setTextElideMode(Qt::ElideLeft);
    table_->setSelectionBehavior(QAbstractItemView::SelectRows);
    table_->setSelectionMode(QAbstractItemView::SingleSelection);
    table_->horizontalHeader()->hide();
    table_->horizontalHeader()->setStretchLastSection(true);
    table_->verticalHeader()->hide();
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 4, 6, 4);
    layout->addWidget(queryEdit_);
    layout->addWidget(countLabel_);
    layout->addWidget(table_, 1);

    connect(queryEdit_, &QLineEdit::textChanged, this, &FindPanel::queryChanged);
    const auto selectHit = [this](const QModelIndex& index) {
        if (index.isValid() && table_->selectionModel()->isSelected(index))
            emit selectionRequested(model_->getSelection(index.row()));
    };
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this, selectHit] { selectHit(table_->selectionModel()->selectedRows().value(0)); });
    connect(table_, &QTableView::clicked, this, selectHit);
    showHits(nullptr, nullptr, {});
}

QString FindPanel::query() const {
    return queryEdit_->text();
}

void FindPanel::setQuery(const QString& query) {
    queryEdit_->setText(query);
}

void FindPanel::focusQuery() {
    queryEdit_->setFocus();
    queryEdit_->selectAll();
}

void FindPanel::showHits(const DocumentPtr& document, const Hits& hits, const QString& error) {
    model_->setHits(document, hits);
    const QString hint = tr(
        "Every word must match. name:, op:, shape:, type: or attr: searches only that field, as in op:Conv shape:56x56 "
        "attr:group=1$");
    countLabel_->setText(!error.isEmpty()    ? error
                         : !hits             ? hint
                         : hits->size() == 1 ? tr("1 hit")
                                             : tr("%L1 hits").arg(hits->size()));
}

void FindPanel::selectNextHit(int direction) {
    const int hitCount = model_->rowCount();
    if (hitCount == 0) return;
    const QModelIndex current = table_->selectionModel()->selectedRows().value(0);
    table_->setCurrentIndex(model_->index(((current.isValid() ? current.row()
                                            : direction > 0   ? -1
                                                              : 0) +
                                           direction + hitCount) %
                                              hitCount,
                                          0));
}

bool FindPanel::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() != QEvent::KeyPress) return QWidget::eventFilter(watched, event);
    const auto* keyEvent = static_cast<QKeyEvent*>(event);
    switch (keyEvent->key()) {
        case Qt::Key_Return:
        case Qt::Key_Enter: selectNextHit(keyEvent->modifiers().testFlag(Qt::ShiftModifier) ? -1 : 1); return true;
        case Qt::Key_Down: selectNextHit(1); return true;
        case Qt::Key_Up: selectNextHit(-1); return true;
        case Qt::Key_Escape:
            queryEdit_->clear();
            emit dismissed();
            return true;
        default: return false;
    }
}

}  // namespace opscope::views
