#include "views/inputs/preprocessing_editor.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QSpinBox>

#include "core/tensor_io/number_text.h"
#include "kernels/base/cast.h"
#include "kernels/tensor/error.h"
#include "views/common/text.h"

namespace opscope::views {
namespace {

using ResizeMode = ImagePreprocessing::ResizeMode;

constexpr int maxImageSide = 16384;
constexpr auto presets = std::to_array<std::pair<const char*, ImagePreprocessing>>({
    {"0 to 1", {}},
    {"-1 to 1", {.mean = {0.5, 0.5, 0.5}, .standardDeviation = {0.5, 0.5, 0.5}}},
    {"0 to 255", {.scale = 1}},
    {"ImageNet",
     {.height = 224,
      .width = 224,
      .resizeMode = ResizeMode::Crop,
      .cropFraction = 0.875,
      .mean = {0.485, 0.456, 0.406},
      .standardDeviation = {0.229, 0.224, 0.225}}},
    {"CLIP",
     {.height = 224,
      .width = 224,
      .resizeMode = ResizeMode::Crop,
      .mean = {0.48145466, 0.4578275, 0.40821073},
      .standardDeviation = {0.26862954, 0.26130258, 0.27577711}}},
    {"Caffe", {.isBgr = true, .scale = 1, .mean = {103.939, 116.779, 123.68}}},
    {"YOLO", {.height = 640, .width = 640, .resizeMode = ResizeMode::Pad}},
});

QString formatChannelValues(const std::array<double, 3>& numbers) {
    return toDisplayText(joinText(numbers, " ", [](double number) { return formatText("{}", number); }));
}

std::array<double, 3> parseChannelValues(const QLineEdit& field, bool isDivisor) {
    const std::vector<double> numbers =
        kernels::toDoubles(parseTable(field.text().toStdString(), ElementType::Float64));
    if (numbers.size() != 1 && numbers.size() != 3)
        fail("expected 1 number or 3 (one per channel), but \"{}\" has {}", field.text().toStdString(), numbers.size());
    if (isDivisor && std::ranges::count(numbers, 0) > 0)
        fail("expected a nonzero divisor, but \"{}\" contains zero", field.text().toStdString());
    return {numbers.front(), numbers[numbers.size() / 2], numbers.back()};
}

}  // namespace

PreprocessingEditor::PreprocessingEditor(QWidget* parent)
    : QWidget(parent),
      preset_(new QComboBox(this)),
      resizeMode_(new QComboBox(this)),
      height_(new QSpinBox(this)),
      width_(new QSpinBox(this)),
      channelOrder_(new QComboBox(this)),
      layout_(new QComboBox(this)),
      divisor_(new QLineEdit(this)),
      mean_(new QLineEdit(this)),
      stddev_(new QLineEdit(this)) {
    preset_->setObjectName("preprocessingPreset");
    preset_->setPlaceholderText(tr("Custom"));
    preset_->addItem("");
    for (const auto& [name, preprocessing] : presets) preset_->addItem(name);
    resizeMode_->addItems({tr("Stretch"), tr("Crop"), tr("Pad"), tr("Keep aspect ratio")});
    channelOrder_->setObjectName("channelOrder");
    channelOrder_->addItems({"RGB", "BGR"});
    layout_->addItems({tr("As declared"), "NCHW", "NHWC"});
    divisor_->setObjectName("preprocessingDivisor");
    mean_->setObjectName("preprocessingMean");
    const auto makeRow = [](QWidget* first, QWidget* second) {
        auto* row = new QHBoxLayout;
        row->addWidget(first);
        row->addWidget(second);
        return row;
    };
    auto* form = new QFormLayout(this);
    form->setContentsMargins({});
    form->addRow(tr("Preset"), preset_);
    form->addRow(tr("Resize"), resizeMode_);
    form->addRow(tr("Dynamic size"), makeRow(height_, width_));
    form->addRow(tr("Channels"), makeRow(channelOrder_, layout_));
    form->addRow(tr("Divide by"), divisor_);
    form->addRow(tr("Mean"), mean_);
    form->addRow(tr("Std. dev."), stddev_);

    connect(preset_, &QComboBox::activated, this, &PreprocessingEditor::selectPreset);
    for (const QComboBox* comboBox : {resizeMode_, channelOrder_, layout_})
        connect(comboBox, &QComboBox::activated, this, &PreprocessingEditor::readFields);
    for (const QLineEdit* field : {divisor_, mean_, stddev_})
        connect(field, &QLineEdit::editingFinished, this, &PreprocessingEditor::readFields);
    for (QSpinBox* spinBox : {height_, width_}) {
        spinBox->setRange(0, maxImageSide);
        spinBox->setSpecialValueText(spinBox == height_ ? tr("image height") : tr("image width"));
        connect(spinBox, &QSpinBox::editingFinished, this, &PreprocessingEditor::readFields);
    }
}

void PreprocessingEditor::setPreprocessing(const std::optional<ImagePreprocessing>& preprocessing,
                                           const InferenceConfig& inferenceConfig) {
    preprocessing_ = preprocessing.value_or(inferenceConfig.image.value_or(ImagePreprocessing{}));
    preset_->setItemText(
        0, inferenceConfig.image ? tr("From %1").arg(toDisplayText(inferenceConfig.sourceFile)) : tr("Default"));
    const auto* preset =
        std::ranges::find_if(presets, [&](const auto& entry) { return entry.second == preprocessing_; });
    preset_->setCurrentIndex(!preprocessing            ? 0
                             : preset == presets.end() ? -1
                                                       : static_cast<int>(preset - presets.begin()) + 1);
    resizeMode_->setCurrentIndex(static_cast<int>(preprocessing_.resizeMode));
    height_->setValue(static_cast<int>(preprocessing_.height));
    width_->setValue(static_cast<int>(preprocessing_.width));
    channelOrder_->setCurrentIndex(preprocessing_.isBgr ? 1 : 0);
    layout_->setCurrentIndex(static_cast<int>(preprocessing_.layout));
    divisor_->setText(formatDouble(1 / preprocessing_.scale, 9));
    mean_->setText(formatChannelValues(preprocessing_.mean));
    stddev_->setText(formatChannelValues(preprocessing_.standardDeviation));
}

void PreprocessingEditor::selectPreset(int index) {
    emit edited(index == 0 ? std::nullopt : std::optional(presets[index - 1].second));
}

void PreprocessingEditor::readFields() {
    ImagePreprocessing preprocessing = preprocessing_;
    try {
        if (divisor_->isModified()) {
            const std::array<double, 3> divisors = parseChannelValues(*divisor_, true);
            if (std::ranges::count(divisors, divisors[0]) != 3)
                fail(
                    "expected one divisor for all channels, but \"{}\" has several; use the standard deviation for "
                    "per-channel divisors",
                    divisor_->text().toStdString());
            preprocessing.scale = 1 / divisors[0];
        }
        preprocessing.mean = parseChannelValues(*mean_, false);
        preprocessing.standardDeviation = parseChannelValues(*stddev_, true);
    } catch (const Error& error) {
        emit editRejected(toDisplayText(error.what()));
        return;
    }
    preprocessing.resizeMode = static_cast<ResizeMode>(resizeMode_->currentIndex());
    preprocessing.height = height_->value();
    preprocessing.width = width_->value();
    preprocessing.isBgr = channelOrder_->currentIndex() == 1;
    preprocessing.layout = static_cast<ImagePreprocessing::Layout>(layout_->currentIndex());
    if (preprocessing != preprocessing_ || mean_->isModified() || stddev_->isModified()) emit edited(preprocessing);
}

}  // namespace opscope::views
