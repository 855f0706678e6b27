#pragma once

#include <QWidget>

#include "core/graph/inference_config.h"

class QComboBox;
class QLineEdit;
class QSpinBox;

namespace opscope::views {

/// Edits the preprocessing that converts an image to an input tensor.
class PreprocessingEditor : public QWidget {
    Q_OBJECT

public:
    explicit PreprocessingEditor(QWidget* parent = nullptr);

    /// If `preprocessing` is unset, shows the preprocessing of `inferenceConfig`, or else the default.
    void setPreprocessing(const std::optional<ImagePreprocessing>& preprocessing,
                          const InferenceConfig& inferenceConfig);

signals:
    void edited(const std::optional<opscope::ImagePreprocessing>& preprocessing);
    void editRejected(const QString& message);

private:
    void readFields();
    void selectPreset(int index);

    ImagePreprocessing preprocessing_;
    QComboBox* preset_;
    QComboBox* resizeMode_;
    QSpinBox* height_;
    QSpinBox* width_;
    QComboBox* channelOrder_;
    QComboBox* layout_;
    QLineEdit* divisor_;
    QLineEdit* mean_;
    QLineEdit* stddev_;
};

}  // namespace opscope::views
