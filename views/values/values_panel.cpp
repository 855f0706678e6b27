#include "views/values/values_panel.h"

#include <QLabel>

#include "views/common/text.h"

namespace opscope::views {

ValuesPanel::ValuesPanel(QWidget* parent)
    : QSplitter(parent),
      message_(makePlainLabel(this, "valuesMessage")),
      viewer_(new TensorViewer(TensorViewer::Role::Selected, this)) {
    message_->setAlignment(Qt::AlignCenter);
    message_->setWordWrap(true);
    message_->setForegroundRole(QPalette::PlaceholderText);
    setChildrenCollapsible(false);
    connect(viewer_, &TensorViewer::pinToggled, this, &ValuesPanel::pinCurrentValue);
    showMessage({});
}

void ValuesPanel::showMessage(const QString& message) {
    viewer_->setInspection(nullptr);
    viewer_->hide();
    message_->setText(message);
    message_->show();
}

void ValuesPanel::showInspection(InspectionPtr inspection) {
    if (inspection->tensors.empty()) {
        showMessage(toDisplayText(inspection->name + " is " + inspection->description));
        return;
    }
    viewer_->setInspection(std::move(inspection));
    message_->hide();
    viewer_->show();
}

void ValuesPanel::pinCurrentValue() {
    if (!pinnedViewer_) {
        pinnedViewer_ = new TensorViewer(TensorViewer::Role::Pinned, this);
        connect(pinnedViewer_, &TensorViewer::saveRequested, viewer_, &TensorViewer::saveRequested);
        connect(pinnedViewer_, &TensorViewer::labelsRequested, viewer_, &TensorViewer::labelsRequested);
        connect(viewer_, &TensorViewer::viewStateChanged, pinnedViewer_,
                [this] { pinnedViewer_->copyViewState(*viewer_); });
        connect(pinnedViewer_, &TensorViewer::pinToggled, this, [this] {
            pinnedViewer_->setInspection(nullptr);
            pinnedViewer_->hide();
        });
    }
    auto snapshot = std::make_shared<Inspection>(*viewer_->inspection());
    snapshot->isEditable = false;
    pinnedViewer_->setInspection(snapshot);
    pinnedViewer_->copyViewState(*viewer_);
    pinnedViewer_->show();
    setSizes({width(), width(), width()});
}

}  // namespace opscope::views
