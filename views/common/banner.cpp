#include "views/common/banner.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QToolButton>

#include "views/common/text.h"

namespace opscope::views {

Banner::Banner(QWidget* parent)
    : QFrame(parent), message_(makePlainLabel(this, "errorMessage")), button_(new QToolButton(this)) {
    setObjectName("banner");
    button_->setObjectName("bannerButton");
    connect(button_, &QToolButton::triggered, this, &QWidget::hide);
    message_->setWordWrap(true);
    auto* dismissButton = new QToolButton(this);
    dismissButton->setText(QString(u'×'));
    dismissButton->setAccessibleName(tr("Dismiss"));
    dismissButton->setAutoRaise(true);
    connect(dismissButton, &QToolButton::clicked, this, &QWidget::hide);
    auto* layout = new QHBoxLayout(this);
    layout->addWidget(message_, 1);
    layout->addWidget(button_);
    layout->addWidget(dismissButton, 0, Qt::AlignTop);
    hide();
}

void Banner::showMessage(const QString& message, const char* color) {
    setStyleSheet(QString("#banner { background: %1 } #banner * { color: white; background: transparent } "
                          "#banner #bannerButton { border: 1px solid white; border-radius: 3px; padding: 2px 8px }")
                      .arg(color));
    message_->setText(message);
    show();
}

void Banner::showError(const QString& message) {
    button_->hide();
    showMessage(message, "#b42323");
}

void Banner::showAction(const QString& message, QAction* action) {
    button_->setDefaultAction(action);
    button_->show();
    showMessage(message, "#2f5fa8");
}

}  // namespace opscope::views
