#pragma once

#include <QWidget>

#include "core/debug/inspection.h"

class QComboBox;
class QLabel;
class QSpinBox;
class QToolButton;

namespace opscope::views {

class SliceControls;
class TensorViews;

using InspectionPtr = std::shared_ptr<const Inspection>;

/// Shows a value and its statistics in the selected view mode.
class TensorViewer : public QWidget {
    Q_OBJECT

public:
    /// A Selected viewer has a Pin button, and a Pinned viewer has a Close button.
    enum class Role : std::uint8_t { Selected, Pinned, Compared };

    explicit TensorViewer(Role role, QWidget* parent = nullptr);

    const InspectionPtr& inspection() const { return inspection_; }
    /// `inspection` must contain at least one tensor. Null releases the previous inspection.
    void setInspection(InspectionPtr inspection);
    /// Copies the view mode of `source`, and also its slice if the shapes are equal.
    void copyViewState(const TensorViewer& source);

signals:
    void viewStateChanged();
    void pinToggled();
    void saveRequested(const QString& name, const opscope::Tensor& tensor);
    void overrideRequested(const opscope::TensorOverride& tensorOverride);
    void iterationRequested(const opscope::IterationPath& iteration);
    void labelsRequested();

private:
    const Inspection::TensorEntry& currentTensor() const;
    QLayout* makeHeading();
    QWidget* makeStatistics();
    void showCurrentTensor();
    void redraw();
    void showElement(const Shape& element);
    void requestOverride(TensorOverride::Scope scope, const Shape& element, const QString& text);
    void promptForOverride(TensorOverride::Scope scope, const QString& prompt);
    void copyToClipboard();

    Role role_;
    InspectionPtr inspection_;
    QLabel* title_;
    QComboBox* tensorSelector_;
    QSpinBox* iterations_;
    std::vector<QLabel*> statisticLabels_;
    QComboBox* viewModes_;
    /// Until the user selects a view mode, scores with labels use the top-k view.
    bool isViewModeSelected_ = false;
    SliceControls* controls_;
    TensorViews* views_;
    QLabel* note_;
    QToolButton* labelsButton_;
};

}  // namespace opscope::views
