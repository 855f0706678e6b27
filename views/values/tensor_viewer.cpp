#include "views/values/tensor_viewer.h"

#include <QClipboard>
#include <QComboBox>
#include <QGridLayout>
#include <QGuiApplication>
#include <QInputDialog>
#include <QLabel>
#include <QMenu>
#include <QSpinBox>
#include <QToolButton>

#include "core/support/formatting.h"
#include "core/tensor_io/number_text.h"
#include "core/tensor_io/tensor_queries.h"
#include "kernels/tensor/error.h"
#include "views/common/text.h"
#include "views/values/slice_controls.h"
#include "views/values/tensor_views.h"

namespace opscope::views {
namespace {

using ViewMode = TensorViews::ViewMode;

struct StatisticDef {
    const char* name;
    std::variant<double Statistics::*, Index Statistics::*> field;
};

constexpr auto statisticDefs = std::to_array<StatisticDef>({
    {"min", &Statistics::minimum},
    {"max", &Statistics::maximum},
    {"mean", &Statistics::mean},
    {"std", &Statistics::standardDeviation},
    {"count", &Statistics::count},
    {"zeros", &Statistics::zeroCount},
    {"NaN", &Statistics::nanCount},
    {"Inf", &Statistics::infinityCount},
});
constexpr int statisticsPerRow = 3;
constexpr Index maxCopiedElements = 1'000'000;

QString formatStatistic(double value) {
    return formatDouble(value);
}

QString formatStatistic(Index count) {
    return QString::fromStdString(formatGroupedDigits(count));
}

}  // namespace

TensorViewer::TensorViewer(Role role, QWidget* parent)
    : QWidget(parent),
      role_(role),
      title_(makePlainLabel(this, role == Role::Pinned ? "pinnedTitle" : "valuesTitle")),
      tensorSelector_(new QComboBox(this)),
      iterations_(new QSpinBox(this)),
      viewModes_(new QComboBox(this)),
      controls_(new SliceControls(this)),
      views_(new TensorViews(this)),
      note_(makePlainLabel(this, "valuesNote")),
      labelsButton_(makeFlatButton(this, "chooseLabels", tr("Labels…"), [this] { emit labelsRequested(); })) {
    // A smaller width would clip the digits of the statistics.
    setMinimumWidth(fontMetrics().horizontalAdvance("mean -0.000000e-00") * statisticsPerRow * 9 / 10);
    QFont boldFont = font();
    boldFont.setBold(true);
    title_->setFont(boldFont);
    note_->setForegroundRole(QPalette::PlaceholderText);
    note_->setWordWrap(true);
    tensorSelector_->setObjectName("valueParts");
    iterations_->setObjectName("iteration");
    iterations_->setPrefix(tr("iteration "));
    iterations_->setKeyboardTracking(false);
    iterations_->setEnabled(role == Role::Selected);
    viewModes_->setObjectName("viewMode");
    viewModes_->addItems({tr("Table"), tr("Heat map"), tr("Feature maps"), tr("Image"), tr("Line"), tr("Histogram"),
                          tr("By channel"), tr("Top-k")});

    auto* viewRow = new QHBoxLayout;
    viewRow->addWidget(viewModes_);
    viewRow->addWidget(controls_, 1);
    viewRow->addWidget(labelsButton_);
    auto* selectorRow = new QHBoxLayout;
    selectorRow->addWidget(tensorSelector_, 1);
    selectorRow->addWidget(iterations_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(6, 2, 6, 2);
    column->setSpacing(3);
    column->addLayout(makeHeading());
    column->addLayout(selectorRow);
    column->addWidget(makeStatistics());
    column->addLayout(viewRow);
    column->addWidget(views_, 1);
    column->addWidget(note_);

    const auto onViewStateChanged = [this] {
        redraw();
        emit viewStateChanged();
    };
    connect(tensorSelector_, &QComboBox::activated, this, &TensorViewer::showCurrentTensor);
    connect(iterations_, &QSpinBox::valueChanged, this,
            [this](int index) { emit iterationRequested(IterationPath(inspection_->iterations[index])); });
    connect(viewModes_, &QComboBox::activated, this, [this, onViewStateChanged] {
        isViewModeSelected_ = true;
        onViewStateChanged();
    });
    connect(controls_, &SliceControls::changed, this, onViewStateChanged);
    connect(views_, &TensorViews::descriptionChanged, note_, &QLabel::setText);
    connect(views_, &TensorViews::elementRequested, this, &TensorViewer::showElement);
    connect(views_, &TensorViews::editRequested, this, [this](const Shape& element, const QString& text) {
        requestOverride(TensorOverride::Scope::Element, element, text);
    });
    QAction* copyAction = addAction(tr("Copy"), QKeySequence::Copy, this, &TensorViewer::copyToClipboard);
    copyAction->setShortcutContext(Qt::WidgetWithChildrenShortcut);
}

QLayout* TensorViewer::makeHeading() {
    const bool isPinned = role_ == Role::Pinned;
    auto* heading = new QHBoxLayout;
    heading->setSpacing(0);
    heading->addWidget(title_, 1);
    QToolButton* menuButton = makeFlatButton(this, "valueMenu", QString(u'⋯'), [] {});
    menuButton->setAccessibleName(tr("More"));
    menuButton->setStyleSheet("::menu-indicator { image: none }");
    menuButton->setPopupMode(QToolButton::InstantPopup);
    auto* menu = new QMenu(menuButton);
    menuButton->setMenu(menu);
    menu->addAction(tr("&Copy"), this, &TensorViewer::copyToClipboard);
    QAction* findAction = menu->addAction(tr("&Go to the First NaN or Inf"), this, [this] {
        if (const std::optional<Shape> element = findFirstNonFinite(currentTensor().tensor, true))
            showElement(*element);
    });
    QAction* replaceAction = menu->addAction(tr("&Replace NaN and Inf…"), this, [this] {
        promptForOverride(TensorOverride::Scope::NonFinite, tr("Replace every NaN and Inf with"));
    });
    QAction* fillAction = menu->addAction(
        tr("&Fill…"), this, [this] { promptForOverride(TensorOverride::Scope::All, tr("Set every element to")); });
    connect(menu, &QMenu::aboutToShow, this, [=, this] {
        findAction->setEnabled(currentTensor().statistics.nanCount + currentTensor().statistics.infinityCount > 0);
        fillAction->setEnabled(inspection_->isEditable && inspection_->tensors.size() == 1);
        replaceAction->setEnabled(findAction->isEnabled() && fillAction->isEnabled());
    });
    if (role_ != Role::Compared)
        heading->addWidget(makeFlatButton(this, isPinned ? "unpinValue" : "pinValue",
                                          isPinned ? tr("Close") : tr("Pin"), [this] { emit pinToggled(); }));
    heading->addWidget(makeFlatButton(this, "saveValue", tr("Save…"), [this] {
        emit saveRequested(toDisplayText(inspection_->name), currentTensor().tensor);
    }));
    heading->addWidget(menuButton);
    return heading;
}

QWidget* TensorViewer::makeStatistics() {
    auto* box = new QWidget(this);
    auto* grid = new QGridLayout(box);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(2);
    for (int index = 0; index < std::ssize(statisticDefs); ++index) {
        auto* name = new QLabel(statisticDefs[index].name, box);
        name->setForegroundRole(QPalette::PlaceholderText);
        statisticLabels_.push_back(makePlainLabel(box, statisticDefs[index].name));
        const int column = index % statisticsPerRow * 2;
        grid->addWidget(name, index / statisticsPerRow, column);
        grid->addWidget(statisticLabels_.back(), index / statisticsPerRow, column + 1);
        grid->setColumnStretch(column + 1, 1);
    }
    return box;
}

const Inspection::TensorEntry& TensorViewer::currentTensor() const {
    return inspection_->tensors[std::max(tensorSelector_->currentIndex(), 0)];
}

void TensorViewer::setInspection(InspectionPtr inspection) {
    inspection_ = std::move(inspection);
    // An open menu refers to the previous value.
    findChild<QToolButton*>("valueMenu")->menu()->close();
    tensorSelector_->clear();
    if (!inspection_) {
        controls_->setTensor({});
        views_->showTensor(ViewMode::Table, {}, {}, {});
        return;
    }
    title_->setText(toDisplayText(inspection_->description) + "  " + toDisplayText(inspection_->name));
    title_->setToolTip(makePlainToolTip(title_->text()));
    for (const Inspection::TensorEntry& entry : inspection_->tensors)
        tensorSelector_->addItem(toDisplayText(entry.label + ": " + describe(entry.tensor)));
    tensorSelector_->setVisible(!inspection_->tensors.front().label.empty());
    const QSignalBlocker blocker(iterations_);
    const std::vector<IterationPath>& iterations = inspection_->iterations;
    const auto index = static_cast<int>(std::ranges::find(iterations, inspection_->iteration) - iterations.begin());
    iterations_->setVisible(!iterations.empty());
    iterations_->setRange(0, std::max(static_cast<int>(iterations.size()) - 1, 0));
    iterations_->setValue(index);
    iterations_->setSuffix(inspection_->iteration == IterationPath{iterations_->value()}
                               ? QString()
                               : tr(", showing %1").arg(toDisplayText(toString(inspection_->iteration))));
    if (!isViewModeSelected_) {
        const bool areScores =
            !inspection_->labels.empty() &&
            std::ranges::max(currentTensor().tensor.shape() + Shape{1}) == currentTensor().tensor.size() &&
            std::abs(currentTensor().tensor.size() - std::ssize(inspection_->labels)) <= 1;
        viewModes_->setCurrentIndex(static_cast<int>(areScores ? ViewMode::TopK : ViewMode::Table));
    }
    showCurrentTensor();
}

void TensorViewer::showCurrentTensor() {
    for (std::size_t index = 0; index < statisticDefs.size(); ++index)
        statisticLabels_[index]->setText(
            std::visit([&](auto field) { return formatStatistic(currentTensor().statistics.*field); },
                       statisticDefs[index].field));
    controls_->setTensor(currentTensor().tensor);
    redraw();
}

void TensorViewer::redraw() {
    const auto viewMode = static_cast<ViewMode>(viewModes_->currentIndex());
    labelsButton_->setVisible(viewMode == ViewMode::TopK && role_ != Role::Compared);
    controls_->setEnabled(viewMode != ViewMode::TopK && viewMode != ViewMode::Histogram);
    views_->showTensor(viewMode, controls_->slice(), currentTensor().statistics, *inspection_);
}

void TensorViewer::copyViewState(const TensorViewer& source) {
    if (!inspection_ || !source.inspection_) return;
    viewModes_->setCurrentIndex(source.viewModes_->currentIndex());
    isViewModeSelected_ = source.isViewModeSelected_;
    if (TensorSlice slice = source.controls_->slice(); slice.tensor.shape() == currentTensor().tensor.shape()) {
        slice.tensor = currentTensor().tensor;
        controls_->setSlice(slice);
    }
    redraw();
}

void TensorViewer::showElement(const Shape& element) {
    if (element.rank() != currentTensor().tensor.rank() ||
        !std::ranges::equal(element, currentTensor().tensor.shape(), std::less{}))
        return;
    TensorSlice slice = controls_->slice();
    slice.position = element;
    controls_->setSlice(slice);
    viewModes_->setCurrentIndex(static_cast<int>(ViewMode::Table));
    redraw();
    views_->showCell(element);
}

void TensorViewer::requestOverride(TensorOverride::Scope scope, const Shape& element, const QString& text) {
    try {
        parseElement(text.toStdString(), currentTensor().tensor.type());
    } catch (const Error& error) {
        note_->setText(toDisplayText(error.what()));
        return;
    }
    emit overrideRequested({inspection_->name, inspection_->iteration, scope, element, text.toStdString()});
}

void TensorViewer::promptForOverride(TensorOverride::Scope scope, const QString& prompt) {
    auto* dialog = new QInputDialog(this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(tr("Override Tensor"));
    dialog->setLabelText(prompt);
    dialog->setTextValue("0");
    connect(dialog, &QInputDialog::textValueSelected, this, [this, scope, original = inspection_](const QString& text) {
        if (inspection_ == original) requestOverride(scope, {}, text);
    });
    dialog->open();
}

void TensorViewer::copyToClipboard() {
    const Tensor block = views_->selectedBlock();
    if (block.size() <= maxCopiedElements)
        QGuiApplication::clipboard()->setText(QString::fromStdString(formatTensorAsTsv(block)));
    note_->setText(block.size() <= maxCopiedElements
                       ? tr("Copied %L1 values").arg(block.size())
                       : tr("Cannot copy more than %L1 values; save the tensor instead").arg(maxCopiedElements));
}

}  // namespace opscope::views
