#include "views/inputs/inputs_panel.h"

#include <QFormLayout>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpressionValidator>
#include <QSpinBox>
#include <QTreeWidget>

#include "views/common/text.h"
#include "views/inputs/input_editor.h"

namespace opscope::views {
namespace {

constexpr int maxVisibleRows = 6;

}  // namespace

InputsPanel::InputsPanel(QWidget* parent)
    : QScrollArea(parent),
      list_(new QTreeWidget(this)),
      sharedForm_(new QFormLayout),
      seed_(new QLineEdit(this)),
      errorLabel_(makePlainLabel(this, "inputError")),
      editor_(new InputEditor(this)) {
    list_->setObjectName("inputList");
    list_->setColumnCount(2);
    list_->setHeaderHidden(true);
    list_->setRootIsDecorated(false);
    list_->header()->setSectionResizeMode(QHeaderView::Stretch);
    seed_->setObjectName("seed");
    seed_->setValidator(new QRegularExpressionValidator(QRegularExpression(R"(\d{0,19})"), seed_));
    sharedForm_->addRow(tr("Seed"), seed_);
    errorLabel_->setWordWrap(true);
    errorLabel_->setStyleSheet("color: #e03131");
    auto* content = new QWidget(this);
    auto* column = new QVBoxLayout(content);
    column->setContentsMargins(6, 6, 6, 6);
    column->addLayout(sharedForm_);
    column->addWidget(list_);
    column->addWidget(errorLabel_);
    column->addWidget(editor_);
    column->addStretch();
    setWidget(content);
    setWidgetResizable(true);
    setFrameShape(NoFrame);

    connect(seed_, &QLineEdit::editingFinished, this, [this] {
        InputRequest request = request_;
        request.seed = seed_->text().toULongLong();
        emit edited(request);
    });
    connect(list_, &QTreeWidget::currentItemChanged, this, [this] {
        showCurrentInput();
        if (list_->hasFocus()) emit selectionRequested({noId, currentInput()});
    });
    connect(list_, &QTreeWidget::itemClicked, this, [this] { emit selectionRequested({noId, currentInput()}); });
    connect(editor_, &InputEditor::edited, this, [this](const InputRequest& request) {
        if (!std::exchange(editError_, {}).isEmpty()) showError({});
        emit edited(request);
    });
    connect(editor_, &InputEditor::editRejected, this,
            [this](const QString& message) { showError(editError_ = message); });
    connect(editor_, &InputEditor::fileRequested, this, [this] { emit fileRequested(currentInput()); });
}

ValueId InputsPanel::currentInput() const {
    return list_->currentItem() ? list_->currentItem()->data(0, Qt::UserRole).toInt() : noId;
}

void InputsPanel::setDocument(DocumentPtr document) {
    const QSignalBlocker blocker(list_);
    document_ = std::move(document);
    list_->clear();
    for (const auto& [name, spinBox] : std::exchange(dimensionEditors_, {})) sharedForm_->removeRow(spinBox);
    if (document_) {
        for (const ValueId input : document_->getModel().getRequiredInputs()) {
            auto* row = new QTreeWidgetItem(list_, {toDisplayText(document_->getModel().values[input].name)});
            row->setData(0, Qt::UserRole, input);
        }
        addDimensionEditors();
    }
    list_->setCurrentItem(list_->topLevelItem(0));
    list_->setFixedHeight(std::min(list_->topLevelItemCount(), maxVisibleRows) * list_->sizeHintForRow(0) + 6);
    showInputs(nullptr, {});
}

void InputsPanel::addDimensionEditors() {
    for (const ValueId input : document_->getModel().getRequiredInputs()) {
        for (const Dimension& dimension :
             document_->getModel().values[input].type.dimensions.value_or(std::vector<Dimension>())) {
            if (dimension.name.empty() || dimensionEditors_.contains(dimension.name)) continue;
            auto* spinBox = dimensionEditors_[dimension.name] = new QSpinBox(this);
            spinBox->setObjectName("size " + toDisplayText(dimension.name));
            spinBox->setRange(-1, INT_MAX);
            spinBox->setValue(-1);
            spinBox->setSpecialValueText(tr("auto"));
            spinBox->setKeyboardTracking(false);
            auto* label =
                new QLabel(fontMetrics().elidedText(toDisplayText(dimension.name), Qt::ElideMiddle, 130), this);
            label->setTextFormat(Qt::PlainText);
            sharedForm_->addRow(label, spinBox);
            connect(spinBox, &QSpinBox::valueChanged, this, [this, name = dimension.name](int size) {
                InputRequest request = request_;
                request.dimensions[name] = size;
                if (size < 0) request.dimensions.erase(name);
                emit edited(request);
            });
        }
    }
}

void InputsPanel::setRequest(const InputRequest& request) {
    request_ = request;
    seed_->setText(QString::number(request.seed));
    for (const auto& [name, spinBox] : dimensionEditors_) {
        const QSignalBlocker blocker(spinBox);
        spinBox->setValue(request.dimensions.contains(name) ? static_cast<int>(request.dimensions.at(name)) : -1);
    }
    showCurrentInput();
}

void InputsPanel::showInputs(InputsPtr inputs, const QString& error) {
    inputs_ = std::move(inputs);
    showError(error);
    for (int index = 0; index < list_->topLevelItemCount(); ++index) {
        QTreeWidgetItem* row = list_->topLevelItem(index);
        const ValueId input = row->data(0, Qt::UserRole).toInt();
        row->setText(1, toDisplayText(inputs_ ? describe(inputs_->feeds.at(input))
                                              : toString(document_->getAnalysis().types[input])));
    }
    if (inputs_ && currentInput() != noId)
        editor_->showResult(
            inputs_->feeds.at(currentInput()),
            toDisplayText(std::ranges::find(inputs_->sources, currentInput(), &InputSource::input)->formatOrigin()));
    else
        editor_->showResult({}, {});
}

void InputsPanel::showError(const QString& error) {
    errorLabel_->setText(error);
    errorLabel_->setVisible(!error.isEmpty());
}

void InputsPanel::showCurrentInput() {
    if (!std::exchange(editError_, {}).isEmpty()) showError({});
    editor_->setVisible(currentInput() != noId);
    if (currentInput() == noId) return;
    editor_->setInput(document_->getModel(), currentInput(), request_);
    showInputs(inputs_, errorLabel_->text());
}

void InputsPanel::syncSelection(const Selection& selection) {
    for (int index = 0; index < list_->topLevelItemCount(); ++index)
        if (QTreeWidgetItem* row = list_->topLevelItem(index); row->data(0, Qt::UserRole) == selection.value)
            list_->setCurrentItem(row);
}

}  // namespace opscope::views
