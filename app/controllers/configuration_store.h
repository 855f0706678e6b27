#pragma once

#include <QUndoStack>

#include "core/inputs/run_configuration.h"

namespace opscope::app {

/// Owns the open model's run configuration. Changes are undoable and persist across sessions.
class ConfigurationStore : public QObject {
    Q_OBJECT

public:
    explicit ConfigurationStore(QObject* parent = nullptr) : QObject(parent) {}

    const RunConfiguration& configuration() const { return configuration_; }
    QUndoStack& undoStack() { return undoStack_; }

    /// Loads the configuration last saved for `modelPath`, or the default if `modelPath` is empty.
    void restore(const std::filesystem::path& modelPath);
    void setConfiguration(const RunConfiguration& configuration);
    void update(FunctionRef<void(RunConfiguration&)> mutate);

    void addOverride(const TensorOverride& tensorOverride);
    void setInputFile(const std::string& input, const std::filesystem::path& file);
    void toggleBreakpoint(const std::string& node);

signals:
    void changed(const opscope::RunConfiguration& configuration);
    void failed(const QString& message);

private:
    class ChangeCommand;

    void apply(const RunConfiguration& configuration);

    RunConfiguration configuration_;
    /// Empty if persistence is disabled.
    std::filesystem::path file_;
    QUndoStack undoStack_;
};

}  // namespace opscope::app
