#pragma once

#include <QDialog>

#include "core/export/model_export.h"

class QCheckBox;
class QComboBox;
class QFormLayout;
class QPlainTextEdit;
class QSpinBox;

namespace opscope::views {

/// Prompts for export options. Modeless, so that a subgraph's boundary tensors can be selected in the graph view.
class ExportDialog : public QDialog {
    Q_OBJECT

public:
    explicit ExportDialog(QWidget* parent);

    /// `name` is empty if no tensor of the main graph is selected.
    void setSelectedTensor(const std::string& name);
    void setHasRun(bool hasRun);

signals:
    /// `request.path` is not set yet. For C++ with a weights file, `request.weightsPath` holds only the extension.
    void exportRequested(const opscope::ExportRequest& request, const QString& extension);

private:
    QPlainTextEdit* addTensorList(const char* name, const QString& label, const QString& placeholder);
    void updateControls();
    void submit();

    QFormLayout* form_;
    QComboBox* formatComboBox_;
    QSpinBox* opset_;
    QCheckBox* float16CheckBox_;
    QCheckBox* testDataCheckBox_;
    QPlainTextEdit* inputList_ = nullptr;
    QPlainTextEdit* outputList_ = nullptr;
    QList<QWidget*> addButtons_;
    QString selectedTensor_;
    bool hasRun_ = false;
};

}  // namespace opscope::views
