#include "views/values/slice_controls.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QSpinBox>
#include <QToolButton>

namespace opscope::views {

SliceControls::SliceControls(QWidget* parent) : QWidget(parent) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(1);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void SliceControls::setTensor(const Tensor& tensor) {
    const bool hasSameShape = slice_.tensor && tensor && slice_.tensor.shape() == tensor.shape();
    slice_.tensor = tensor;
    if (!hasSameShape) setSlice(TensorSlice(tensor));
}

void SliceControls::setSlice(const TensorSlice& slice) {
    slice_ = slice;
    rebuild();
}

QWidget* SliceControls::makeRoleButton(Index axis) {
    auto* button = new QToolButton(this);
    button->setObjectName(QString("role%1").arg(axis));
    button->setText(axis == slice_.rowAxis ? tr("rows") : axis == slice_.columnAxis ? tr("columns") : QString(u'▾'));
    button->setToolTip(tr("Axis %1, length %L2").arg(axis).arg(slice_.getLength(axis)));
    button->setAutoRaise(true);
    button->setStyleSheet("::menu-indicator { image: none }");
    button->setPopupMode(QToolButton::InstantPopup);
    button->setMenu(new QMenu(button));
    for (const bool isRowAxis : {true, false}) {
        button->menu()->addAction(isRowAxis ? tr("As &Rows") : tr("As &Columns"), this, [=, this] {
            Index& targetAxis = isRowAxis ? slice_.rowAxis : slice_.columnAxis;
            if (Index& otherAxis = isRowAxis ? slice_.columnAxis : slice_.rowAxis; otherAxis == axis)
                otherAxis = targetAxis;
            targetAxis = axis;
            rebuild();
            emit changed();
        });
    }
    return button;
}

void SliceControls::rebuild() {
    // Use deleteLater, because one of the widgets may have triggered this rebuild.
    while (const std::unique_ptr<QLayoutItem> item{layout()->takeAt(0)}) {
        if (!item->widget()) continue;
        item->widget()->setParent(nullptr);
        item->widget()->deleteLater();
    }
    if (slice_.tensor.size() <= 1) return;
    QString pendingText = "[";
    for (Index axis = 0; axis < slice_.tensor.rank(); ++axis) {
        if (axis > 0) pendingText += ", ";
        if (slice_.getLength(axis) == 1) {
            pendingText += '0';
            continue;
        }
        layout()->addWidget(new QLabel(std::exchange(pendingText, {}), this));
        if (axis != slice_.rowAxis && axis != slice_.columnAxis) {
            auto* spinBox = new QSpinBox(this);
            spinBox->setObjectName(QString("axis%1").arg(axis));
            spinBox->setAccessibleName(tr("Index along axis %1").arg(axis));
            spinBox->setRange(0, static_cast<int>(std::min<Index>(slice_.getLength(axis) - 1, INT_MAX)));
            spinBox->setValue(static_cast<int>(slice_.position[axis]));
            connect(spinBox, &QSpinBox::valueChanged, this, [this, axis](int value) {
                slice_.position[axis] = value;
                emit changed();
            });
            layout()->addWidget(spinBox);
        }
        layout()->addWidget(makeRoleButton(axis));
    }
    layout()->addWidget(new QLabel(pendingText + ']', this));
    static_cast<QHBoxLayout*>(layout())->addStretch();
}

}  // namespace opscope::views
