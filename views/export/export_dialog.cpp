#include "views/export/export_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSpinBox>

#include "core/export/to_onnx.h"
#include "core/graph/opsets.h"

namespace opscope::views {
namespace {

struct ExportFormatDef {
    const char* title;
    std::string_view extension;
    std::string_view weightsExtension;

    bool isOnnx() const { return extension.starts_with("onnx"); }
};

constexpr auto exportFormats = std::to_array<ExportFormatDef>({
    {"ONNX model", "onnx"},
    {"ONNX model as text", "onnxtxt"},
    {"C++ with embedded weights", "cpp"},
    {"C++ with a weights file", "cpp", ".safetensors"},
    {"Weights as safetensors", "safetensors"},
    {"Weights as npz", "npz"},
    {"Weights as MessagePack", "mpk"},
    {"Weights as gzipped MessagePack", "mpk.gz"},
    {"Weights as JSON", "json"},
});

std::vector<std::string> getLines(const QPlainTextEdit& list) {
    std::vector<std::string> lines;
    for (const QString& line : list.toPlainText().split('\n', Qt::SkipEmptyParts)) lines.push_back(line.toStdString());
    return lines;
}

}  // namespace

ExportDialog::ExportDialog(QWidget* parent)
    : QDialog(parent),
      form_(new QFormLayout(this)),
      formatComboBox_(new QComboBox(this)),
      opset_(new QSpinBox(this)),
      float16CheckBox_(new QCheckBox(tr("Store floats as fp16"), this)),
      testDataCheckBox_(new QCheckBox(tr("As a directory, with this run's values as test data"), this)) {
    setWindowTitle(tr("Export"));
    setAttribute(Qt::WA_DeleteOnClose);
    formatComboBox_->setObjectName("exportFormat");
    for (const ExportFormatDef& format : exportFormats)
        formatComboBox_->addItem(QString("%1 (.%2)").arg(tr(format.title), format.extension));
    opset_->setRange(minExportOpset - 1, getMaxSupportedOpset(""));
    opset_->setSpecialValueText(tr("Same as the model"));
    float16CheckBox_->setObjectName("exportFloat16");
    testDataCheckBox_->setObjectName("exportTestData");
    form_->addRow(tr("&Format:"), formatComboBox_);
    form_->addRow(tr("&Opset:"), opset_);
    inputList_ = addTensorList("exportFrom", tr("From:"), tr("The model's inputs, or one tensor name per line"));
    outputList_ = addTensorList("exportTo", tr("To:"), tr("The model's outputs, or one tensor name per line"));
    form_->addRow("", float16CheckBox_);
    form_->addRow("", testDataCheckBox_);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel, this);
    QPushButton* exportButton = buttons->addButton(tr("&Export…"), QDialogButtonBox::AcceptRole);
    exportButton->setObjectName("exportNow");
    exportButton->setDefault(true);
    form_->addRow(buttons);
    connect(buttons, &QDialogButtonBox::accepted, this, &ExportDialog::submit);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(formatComboBox_, &QComboBox::currentIndexChanged, this, &ExportDialog::updateControls);
    resize(560, sizeHint().height());
    updateControls();
}

QPlainTextEdit* ExportDialog::addTensorList(const char* name, const QString& label, const QString& placeholder) {
    auto* list = new QPlainTextEdit(this);
    list->setObjectName(name);
    list->setPlaceholderText(placeholder);
    list->setTabChangesFocus(true);
    list->setLineWrapMode(QPlainTextEdit::NoWrap);
    list->setFixedHeight(4 * fontMetrics().lineSpacing());
    auto* addButton = new QPushButton(tr("Add Selected"), this);
    addButton->setObjectName(QString(name) + "Selected");
    addButton->setToolTip(tr("Adds the tensor that is selected in the graph"));
    connect(addButton, &QPushButton::clicked, this, [this, list] { list->appendPlainText(selectedTensor_); });
    addButtons_.push_back(addButton);
    auto* row = new QHBoxLayout;
    row->addWidget(list);
    row->addWidget(addButton, 0, Qt::AlignTop);
    form_->addRow(label, row);
    return list;
}

void ExportDialog::setSelectedTensor(const std::string& name) {
    selectedTensor_ = QString::fromStdString(name);
    updateControls();
}

void ExportDialog::setHasRun(bool hasRun) {
    hasRun_ = hasRun;
    updateControls();
}

void ExportDialog::updateControls() {
    const ExportFormatDef& format = exportFormats[formatComboBox_->currentIndex()];
    opset_->setEnabled(format.isOnnx() || format.extension == "cpp");
    float16CheckBox_->setEnabled(!format.isOnnx());
    testDataCheckBox_->setEnabled(format.extension == "onnx" && hasRun_);
    for (QWidget* addButton : std::as_const(addButtons_)) addButton->setEnabled(!selectedTensor_.isEmpty());
}

void ExportDialog::submit() {
    const ExportFormatDef& format = exportFormats[formatComboBox_->currentIndex()];
    ExportRequest request{.convertsToFloat16 = float16CheckBox_->isEnabled() && float16CheckBox_->isChecked(),
                          .weightsPath = format.weightsExtension,
                          .from = getLines(*inputList_),
                          .to = getLines(*outputList_),
                          .hasTestData = testDataCheckBox_->isEnabled() && testDataCheckBox_->isChecked()};
    if (opset_->isEnabled() && opset_->value() >= minExportOpset) request.opset = opset_->value();
    accept();
    emit exportRequested(request, request.hasTestData ? QString() : QString::fromUtf8(format.extension));
}

}  // namespace opscope::views
