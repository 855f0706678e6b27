#pragma once

#include <QListWidget>

#include "views/common/run_result.h"
#include "views/common/selection.h"

namespace opscope::views {

/// Lists a model's diagnostics. Selecting a diagnostic selects its node.
class DiagnosticsPanel : public QListWidget {
    Q_OBJECT

public:
    explicit DiagnosticsPanel(QWidget* parent = nullptr);

    void setDocument(const DocumentPtr& document);

signals:
    void selectionRequested(const opscope::views::Selection& selection);
};

}  // namespace opscope::views
