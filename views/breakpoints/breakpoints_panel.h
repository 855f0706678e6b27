#pragma once

#include <QWidget>

#include "core/inputs/run_configuration.h"
#include "views/common/run_result.h"
#include "views/common/selection.h"

class QCheckBox;
class QLabel;
class QLineEdit;
class QListWidget;

namespace opscope::views {

/// Adds, lists and removes breakpoints, and lists and removes tensor overrides.
class BreakpointsPanel : public QWidget {
    Q_OBJECT

public:
    explicit BreakpointsPanel(QWidget* parent = nullptr);

    void setDocument(DocumentPtr document) { document_ = std::move(document); }
    void setConfiguration(const RunConfiguration& configuration);

signals:
    void configurationEdited(const opscope::RunConfiguration& configuration);
    void selectionRequested(const opscope::views::Selection& selection);

private:
    struct Entry {
        std::function<void(RunConfiguration&)> remove;
        /// The name of the entry's node or tensor; may be empty.
        std::string name;
    };

    void addBreakpoint();
    void removeSelected();
    void selectByName(const std::string& name);

    DocumentPtr document_;
    RunConfiguration configuration_;
    QCheckBox* nonFiniteCheckBox_;
    QLineEdit* breakpointEdit_;
    QLabel* errorLabel_;
    QListWidget* list_;
    std::vector<Entry> entries_;
};

}  // namespace opscope::views
