#include "views/help/documentation_panel.h"

#include "core/report/documentation.h"

namespace opscope::views {

DocumentationPanel::DocumentationPanel(QWidget* parent) : QTextBrowser(parent) {
    // The ONNX documentation links to pages of the ONNX repository.
    setOpenLinks(false);
    setPlaceholderText(tr("Select a node to read about its operator."));
}

void DocumentationPanel::setModel(DocumentPtr document) {
    document_ = std::move(document);
    setSelection({});
}

void DocumentationPanel::setSelection(const Selection& selection) {
    if (std::exchange(node_, selection.node) == selection.node && selection.node != noId) return;
    isStale_ = true;
    viewport()->update();
}

void DocumentationPanel::paintEvent(QPaintEvent* event) {
    if (std::exchange(isStale_, false)) {
        const std::string text = node_ == noId ? "" : getNodeDocumentation(document_->getModel(), node_);
        document()->setMarkdown(node_ != noId && text.empty() ? tr("This operator is not part of the ONNX standard.")
                                                              : QString::fromStdString(text),
                                {QTextDocument::MarkdownDialectGitHub, QTextDocument::MarkdownNoHTML});
    }
    QTextBrowser::paintEvent(event);
}

}  // namespace opscope::views
