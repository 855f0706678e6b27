#include "views/start/start_page.h"

#include <QFileInfo>
#include <QLabel>
#include <QListWidget>
#include <QPushButton>
#include <QVBoxLayout>

#include "views/common/text.h"

namespace opscope::views {
namespace {

constexpr int columnWidth = 520;
constexpr int logoSize = 72;

QLabel* makeCenteredLabel(const QString& text, QWidget* parent) {
    auto* label = new QLabel(text, parent);
    label->setAlignment(Qt::AlignCenter);
    return label;
}

QPushButton* makeLargeButton(const QString& icon, const QString& text, const char* name, QWidget* parent) {
    auto* button = new QPushButton(QIcon(icon), text, parent);
    button->setObjectName(name);
    button->setMinimumHeight(38);
    return button;
}

}  // namespace

StartPage::StartPage(QWidget* parent)
    : QWidget(parent), recentTitle_(new QLabel(tr("Recent"), this)), recentList_(new QListWidget(this)) {
    QLabel* logo = makeCenteredLabel({}, this);
    logo->setPixmap(QIcon(":/icons/opscope.svg").pixmap(logoSize));
    QLabel* title = makeCenteredLabel("Opscope", this);
    QFont titleFont = font();
    titleFont.setPointSizeF(titleFont.pointSizeF() * 2.4);
    title->setFont(titleFont);
    QLabel* hint = makeCenteredLabel(tr("or drop an ONNX or Paddle model anywhere on this window"), this);
    hint->setForegroundRole(QPalette::PlaceholderText);

    QPushButton* openButton = makeLargeButton(":/icons/open.svg", tr("Open a model…"), "openButton", this);
    QPushButton* exampleButton = makeLargeButton(":/icons/run.svg", tr("Run the example"), "exampleButton", this);
    connect(openButton, &QPushButton::clicked, this, &StartPage::openRequested);
    connect(exampleButton, &QPushButton::clicked, this, &StartPage::exampleRequested);

    recentList_->setObjectName("recentFiles");
    recentList_->setFixedWidth(columnWidth);
    recentList_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    recentList_->setTextElideMode(Qt::ElideMiddle);
    recentList_->setSpacing(2);
    recentList_->viewport()->setCursor(Qt::PointingHandCursor);
    for (const auto itemSignal : {&QListWidget::itemClicked, &QListWidget::itemActivated})
        connect(recentList_, itemSignal, this,
                [this](QListWidgetItem* item) { emit fileSelected(item->data(Qt::UserRole).toString()); });

    auto* buttons = new QHBoxLayout;
    buttons->addWidget(openButton);
    buttons->addWidget(exampleButton);
    auto* column = new QVBoxLayout;
    column->addStrut(columnWidth);
    column->addStretch(2);
    column->addWidget(logo);
    column->addWidget(title);
    column->addWidget(makeCenteredLabel(tr("See every node's output and time."), this));
    column->addSpacing(20);
    column->addLayout(buttons);
    column->addWidget(hint);
    column->addSpacing(20);
    column->addWidget(recentTitle_);
    column->addWidget(recentList_);
    column->addStretch(3);
    auto* layout = new QHBoxLayout(this);
    layout->addStretch();
    layout->addLayout(column);
    layout->addStretch();
}

void StartPage::setRecentFiles(const QStringList& paths) {
    recentList_->clear();
    for (const QString& path : paths) {
        const QFileInfo file(path);
        auto* item = new QListWidgetItem(file.fileName() + u"  –  " + file.path(), recentList_);
        item->setData(Qt::UserRole, path);
        item->setToolTip(makePlainToolTip(path));
    }
    const int rowHeight = recentList_->sizeHintForRow(0) + 2 * recentList_->spacing();
    recentList_->setFixedHeight(recentList_->count() * rowHeight +
                                2 * (recentList_->frameWidth() + recentList_->spacing()));
    recentTitle_->setVisible(!paths.empty());
    recentList_->setVisible(!paths.empty());
}

}  // namespace opscope::views
