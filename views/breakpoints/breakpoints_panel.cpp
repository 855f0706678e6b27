#include "views/breakpoints/breakpoints_panel.h"

#include <QCheckBox>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QToolButton>
#include <QVBoxLayout>

#include "views/common/text.h"

namespace opscope::views {

BreakpointsPanel::BreakpointsPanel(QWidget* parent)
    : QWidget(parent),
      nonFiniteCheckBox_(new QCheckBox(tr("Pause at the first NaN or Inf"), this)),
      breakpointEdit_(new QLineEdit(this)),
      errorLabel_(makePlainLabel(this, "breakpointError")),
      list_(new QListWidget(this)) {
    nonFiniteCheckBox_->setObjectName("pauseOnNan");
    breakpointEdit_->setObjectName("newBreakpoint");
    breakpointEdit_->setPlaceholderText(tr("Add an operator, a node, or max > 100"));
    errorLabel_->setWordWrap(true);
    errorLabel_->setStyleSheet("color: #e03131");
    errorLabel_->hide();
    list_->setObjectName("breakpointList");
    list_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    list_->addAction(tr("Remove"), QKeySequence::Delete, this, &BreakpointsPanel::removeSelected)
        ->setShortcutContext(Qt::WidgetShortcut);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(6, 6, 6, 2);
    for (QWidget* row : std::initializer_list<QWidget*>{nonFiniteCheckBox_, breakpointEdit_, errorLabel_, list_})
        column->addWidget(row);
    column->addWidget(makeFlatButton(this, "removeBreakpoint", tr("Remove"), [this] { removeSelected(); }), 0,
                      Qt::AlignRight);

    connect(nonFiniteCheckBox_, &QCheckBox::clicked, this, [this](bool isChecked) {
        RunConfiguration configuration = configuration_;
        configuration.breakpoints.breaksOnNonFinite = isChecked;
        emit configurationEdited(configuration);
    });
    connect(breakpointEdit_, &QLineEdit::returnPressed, this, &BreakpointsPanel::addBreakpoint);
    connect(breakpointEdit_, &QLineEdit::textChanged, errorLabel_, &QWidget::hide);
    connect(list_, &QListWidget::clicked, this,
            [this](const QModelIndex& row) { selectByName(std::string(entries_[row.row()].name)); });
}

void BreakpointsPanel::setConfiguration(const RunConfiguration& configuration) {
    configuration_ = configuration;
    nonFiniteCheckBox_->setChecked(configuration.breakpoints.breaksOnNonFinite);
    list_->clear();
    entries_.clear();
    for (const auto& [field, labelFormat] : {std::pair(&Breakpoints::nodes, tr("Pause before %1")),
                                             {&Breakpoints::operators, tr("Pause before every %1")},
                                             {&Breakpoints::conditions, tr("Pause when %1")}}) {
        for (const std::string& text : configuration.breakpoints.*field) {
            list_->addItem(labelFormat.arg(toDisplayText(text)));
            entries_.push_back(
                {[field, text](RunConfiguration& updated) { (updated.breakpoints.*field).erase(text); }, text});
        }
    }
    for (const TensorOverride& tensorOverride : configuration.overrides) {
        list_->addItem(tr("Set %1").arg(toDisplayText(tensorOverride.toText())));
        entries_.push_back(
            {[tensorOverride](RunConfiguration& updated) { std::erase(updated.overrides, tensorOverride); },
             tensorOverride.tensorName});
    }
}

void BreakpointsPanel::addBreakpoint() {
    const std::string text = breakpointEdit_->text().trimmed().toStdString();
    if (text.empty() || !document_) return;
    const Model& model = document_->getModel();
    RunConfiguration configuration = configuration_;
    for (NodeId id = 0; id < std::ssize(model.nodes) && configuration.breakpoints == configuration_.breakpoints; ++id) {
        if (model.nodes[id].loweredFrom != noId) continue;
        if (toDisplayText(model.nodes[id].op).compare(toDisplayText(text), Qt::CaseInsensitive) == 0)
            configuration.breakpoints.operators.insert(model.nodes[id].op);
        else if (model.getNodeName(id) == text)
            configuration.breakpoints.nodes.insert(text);
    }
    try {
        if (configuration.breakpoints == configuration_.breakpoints) {
            if (text.find_first_of("<>=") == std::string::npos)
                fail("\"{}\" is not an operator or node of the model, or already has a breakpoint", text);
            validateCondition(text);
            configuration.breakpoints.conditions.insert(text);
        }
    } catch (const Error& error) {
        errorLabel_->setText(toDisplayText(error.what()));
        errorLabel_->show();
        return;
    }
    breakpointEdit_->clear();
    emit configurationEdited(configuration);
}

void BreakpointsPanel::removeSelected() {
    RunConfiguration configuration = configuration_;
    for (const QModelIndex& row : list_->selectionModel()->selectedRows()) entries_[row.row()].remove(configuration);
    emit configurationEdited(configuration);
}

void BreakpointsPanel::selectByName(const std::string& name) {
    const Model& model = document_->getModel();
    for (NodeId id = 0; id < std::ssize(model.nodes); ++id) {
        if (model.getNodeName(id) != name || model.nodes[id].loweredFrom != noId) continue;
        emit selectionRequested(Selection::fromNode(model, id));
        return;
    }
    if (const auto match = std::ranges::find(model.values, name, &Value::name); match != model.values.end())
        emit selectionRequested({match->producer, static_cast<ValueId>(match - model.values.begin())});
}

}  // namespace opscope::views
