#include "views/inputs/input_editor.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>

#include "core/inputs/input_files.h"
#include "core/tensor_io/number_text.h"
#include "views/common/text.h"
#include "views/inputs/preprocessing_editor.h"
#include "views/values/image_view.h"

namespace opscope::views {
namespace {

using Source = InputSetting::Source;

constexpr Index maxPrefilledElements = 4096;

}  // namespace

InputEditor::InputEditor(QWidget* parent)
    : QWidget(parent),
      form_(new QFormLayout(this)),
      shape_(new QLineEdit(this)),
      source_(new QComboBox(this)),
      numbers_(new QLineEdit(this)),
      values_(new QPlainTextEdit(this)),
      file_(new QPushButton(tr("Choose a File…"), this)),
      preview_(new ImageView(this)),
      preprocessingEditor_(new PreprocessingEditor(this)),
      origin_(makePlainLabel(this, "inputOrigin")) {
    shape_->setObjectName("inputShape");
    source_->setObjectName("inputSource");
    source_->addItems({tr("Generated"), tr("Random"), tr("Constant"), tr("Range"), tr("Typed or pasted"), tr("File")});
    numbers_->setObjectName("inputNumbers");
    values_->setObjectName("inputValues");
    values_->setTabChangesFocus(true);
    values_->setMaximumHeight(6 * fontMetrics().height());
    values_->installEventFilter(this);
    preview_->setObjectName("inputPreview");
    preview_->setFixedHeight(130);
    origin_->setWordWrap(true);
    origin_->setForegroundRole(QPalette::PlaceholderText);
    form_->setContentsMargins({});
    form_->addRow(tr("Shape"), shape_);
    form_->addRow(tr("Source"), source_);
    form_->addRow(" ", numbers_);
    for (QWidget* row : std::initializer_list<QWidget*>{values_, file_, origin_, preview_, preprocessingEditor_})
        form_->addRow(row);

    connect(shape_, &QLineEdit::editingFinished, this, &InputEditor::readShape);
    connect(source_, &QComboBox::activated, this, &InputEditor::selectSource);
    connect(numbers_, &QLineEdit::editingFinished, this, [this] {
        if (numbers_->isModified()) applySetting({setting().source, numbers_->text().toStdString()});
    });
    connect(static_cast<QPushButton*>(file_), &QPushButton::clicked, this, &InputEditor::fileRequested);
    connect(preprocessingEditor_, &PreprocessingEditor::editRejected, this, &InputEditor::editRejected);
    connect(preprocessingEditor_, &PreprocessingEditor::edited, this,
            [this](const std::optional<ImagePreprocessing>& preprocessing) {
                applySetting({Source::File, "", setting().file, preprocessing});
            });
}

InputSetting InputEditor::setting() const {
    const auto match = request_.settings.find(name_);
    return match == request_.settings.end() ? InputSetting{} : match->second;
}

void InputEditor::setInput(const Model& model, ValueId input, const InputRequest& request) {
    name_ = model.values[input].name;
    request_ = request;
    const InputSetting current = setting();
    const auto& declared = model.values[input].type.dimensions;
    shape_->setPlaceholderText(declared ? formatDimensions(*declared) : tr("e.g. 1x3x224x224"));
    shape_->setText(request.shapes.contains(name_) ? formatDimensions(request.shapes.at(name_)).replace(u'×', 'x')
                                                   : QString());
    source_->setCurrentIndex(static_cast<int>(current.source));
    // Not toDisplayText, since the next edit would commit the truncated and escaped text.
    const QString text = QString::fromStdString(current.text);
    numbers_->setText(current.source == Source::Values ? QString() : text);
    values_->setPlainText(current.source == Source::Values ? text : QString());
    if (isImageFile(current.file)) preprocessingEditor_->setPreprocessing(current.image, model.inferenceConfig.get());
    updateRowVisibility(current.source);
}

void InputEditor::updateRowVisibility(Source source) {
    const bool hasNumbers = source == Source::Random || source == Source::Constant || source == Source::Range;
    static_cast<QLabel*>(form_->labelForField(numbers_))
        ->setText(source == Source::Random  ? tr("Min, max")
                  : source == Source::Range ? tr("Start, step")
                                            : tr("Value"));
    form_->setRowVisible(numbers_, hasNumbers);
    form_->setRowVisible(values_, source == Source::Values);
    form_->setRowVisible(file_, source == Source::File);
    for (QWidget* row : std::initializer_list<QWidget*>{preview_, preprocessingEditor_})
        form_->setRowVisible(row, source == Source::File && isImageFile(setting().file));
}

void InputEditor::showResult(const RuntimeValue& value, const QString& origin) {
    result_ = value.isTensor() ? value.tensor() : Tensor();
    origin_->setText(origin);
    const bool isImage = isImageFile(setting().file) && result_.size() > 0;
    preview_->setImage(isImage ? renderImage(TensorSlice(result_), computeStatistics(result_)) : TensorImage{});
}

void InputEditor::applySetting(const InputSetting& newSetting) {
    InputRequest request = request_;
    request.settings[name_] = newSetting;
    if (newSetting.source == Source::Generated && request.bundle.empty()) request.settings.erase(name_);
    emit edited(request);
}

void InputEditor::selectSource(int index) {
    const auto source = static_cast<Source>(index);
    if (source == setting().source) return;
    if (source == Source::File) {
        updateRowVisibility(source);
        emit fileRequested();
    } else if (source == Source::Values) {
        applySetting({source, result_ && result_.size() <= maxPrefilledElements ? formatTensorAsTsv(result_) : ""});
    } else {
        applySetting({source, source == Source::Generated ? "" : source == Source::Constant ? "1" : "0 1"});
    }
}

void InputEditor::readShape() {
    if (!shape_->isModified()) return;
    InputRequest request = request_;
    request.shapes.erase(name_);
    const std::string text = shape_->text().trimmed().replace(u'×', 'x').toStdString();
    try {
        if (!text.empty()) request.shapes[name_] = parseShape(text, text);
        emit edited(request);
    } catch (const Error& error) {
        emit editRejected(toDisplayText(error.what()));
    }
}

bool InputEditor::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::FocusOut && values_->document()->isModified())
        applySetting({Source::Values, values_->toPlainText().toStdString()});
    return QWidget::eventFilter(watched, event);
}

}  // namespace opscope::views
