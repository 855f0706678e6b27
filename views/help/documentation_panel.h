#pragma once

#include <QTextBrowser>

#include "views/common/run_result.h"
#include "views/common/selection.h"

namespace opscope::views {

/// The documentation of the selected node's operator, at the model's opset.
class DocumentationPanel : public QTextBrowser {
    Q_OBJECT

public:
    explicit DocumentationPanel(QWidget* parent = nullptr);

    void setModel(DocumentPtr document);
    void setSelection(const Selection& selection);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    DocumentPtr document_;
    NodeId node_ = noId;
    /// Laying out a long page is slow, so layout is deferred until the panel is painted.
    bool isStale_ = true;
};

}  // namespace opscope::views
