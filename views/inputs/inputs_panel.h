#pragma once

#include <QScrollArea>

#include "views/common/run_result.h"
#include "views/common/selection.h"

class QFormLayout;
class QLabel;
class QLineEdit;
class QSpinBox;
class QTreeWidget;

namespace opscope::views {

class InputEditor;

/// Shows the model's inputs, their named dynamic dimensions, and an editor for the selected input.
class InputsPanel : public QScrollArea {
    Q_OBJECT

public:
    explicit InputsPanel(QWidget* parent = nullptr);

    void setDocument(DocumentPtr document);
    void setRequest(const InputRequest& request);
    /// Shows the `inputs` created from the request. If the request was rejected, `inputs` is null and `error` is set.
    void showInputs(InputsPtr inputs, const QString& error);
    /// Returns the validation error of an uncommitted editor field, or an empty string.
    const QString& editError() const { return editError_; }
    void syncSelection(const Selection& selection);

signals:
    void edited(const opscope::InputRequest& request);
    void fileRequested(opscope::ValueId input);
    void selectionRequested(const opscope::views::Selection& selection);

private:
    ValueId currentInput() const;
    void addDimensionEditors();
    void showCurrentInput();
    void showError(const QString& error);

    DocumentPtr document_;
    InputRequest request_;
    InputsPtr inputs_;
    QString editError_;
    QTreeWidget* list_;
    QFormLayout* sharedForm_;
    QLineEdit* seed_;
    std::map<std::string, QSpinBox*> dimensionEditors_;
    QLabel* errorLabel_;
    InputEditor* editor_;
};

}  // namespace opscope::views
