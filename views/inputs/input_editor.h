#pragma once

#include <QWidget>

#include "core/inputs/inputs.h"

class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QPlainTextEdit;

namespace opscope::views {

class ImageView;
class PreprocessingEditor;

/// Edits the settings of one input in an InputRequest.
class InputEditor : public QWidget {
    Q_OBJECT

public:
    explicit InputEditor(QWidget* parent = nullptr);

    void setInput(const Model& model, ValueId input, const InputRequest& request);
    /// Shows the input's resulting `value`, which may be empty, and its `origin`.
    void showResult(const RuntimeValue& value, const QString& origin);

signals:
    void edited(const opscope::InputRequest& request);
    void fileRequested();
    void editRejected(const QString& message);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    InputSetting setting() const;
    void applySetting(const InputSetting& newSetting);
    void selectSource(int index);
    void readShape();
    void updateRowVisibility(InputSetting::Source source);

    std::string name_;
    InputRequest request_;
    Tensor result_;
    QFormLayout* form_;
    QLineEdit* shape_;
    QComboBox* source_;
    QLineEdit* numbers_;
    QPlainTextEdit* values_;
    QWidget* file_;
    ImageView* preview_;
    PreprocessingEditor* preprocessingEditor_;
    QLabel* origin_;
};

}  // namespace opscope::views
