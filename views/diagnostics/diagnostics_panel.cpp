#include "views/diagnostics/diagnostics_panel.h"

#include "views/common/text.h"

namespace opscope::views {

DiagnosticsPanel::DiagnosticsPanel(QWidget* parent) : QListWidget(parent) {
    setWordWrap(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setResizeMode(Adjust);
    setLayoutMode(Batched);
    setAlternatingRowColors(true);
    const auto selectItem = [this](const QListWidgetItem* item) {
        if (item && item->isSelected()) emit selectionRequested(item->data(Qt::UserRole).value<Selection>());
    };
    connect(this, &QListWidget::itemClicked, this, selectItem);
    connect(this, &QListWidget::itemSelectionChanged, this, [this, selectItem] { selectItem(currentItem()); });
}

void DiagnosticsPanel::setDocument(const DocumentPtr& document) {
    const QSignalBlocker blocker(this);
    clear();
    if (!document) return;
    const Model& model = document->getModel();
    const QIcon noteIcon = style()->standardIcon(QStyle::SP_MessageBoxInformation);
    const QIcon warningIcon = style()->standardIcon(QStyle::SP_MessageBoxWarning);
    for (const Diagnostic& diagnostic : document->getPlan()->getDiagnostics()) {
        auto* item = new QListWidgetItem(diagnostic.severity == Diagnostic::Severity::Note ? noteIcon : warningIcon,
                                         toDisplayText(model.formatDiagnostic(diagnostic)), this);
        item->setData(
            Qt::UserRole,
            QVariant::fromValue(diagnostic.node == noId ? Selection{} : Selection::fromNode(model, diagnostic.node)));
    }
}

}  // namespace opscope::views
