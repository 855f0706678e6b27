#include "app/controllers/configuration_store.h"

#include <QCryptographicHash>
#include <QDir>

#include "app/controllers/settings.h"
#include "views/common/text.h"

namespace opscope::app {
namespace fs = std::filesystem;

class ConfigurationStore::ChangeCommand : public QUndoCommand {
public:
    ChangeCommand(ConfigurationStore& store, RunConfiguration after)
        : store_(store), before_(store.configuration_), after_(std::move(after)) {}

    void undo() override { store_.apply(before_); }
    void redo() override { store_.apply(after_); }

private:
    ConfigurationStore& store_;
    RunConfiguration before_;
    RunConfiguration after_;
};

void ConfigurationStore::restore(const fs::path& modelPath) {
    undoStack_.clear();
    configuration_ = {};
    file_.clear();
    try {
        if (!modelPath.empty()) {
            // Symlinks are not resolved: a link, such as in the Hugging Face cache, outlives the version it points to.
            const QByteArray key =
                QCryptographicHash::hash(fs::absolute(modelPath).lexically_normal().string(), QCryptographicHash::Sha1)
                    .toHex();
            const fs::path file = QFileInfo(openSettings().fileName()).filesystemAbsolutePath() / "setups" /
                                  (key.toStdString() + ".json");
            if (fs::exists(file)) configuration_ = readConfiguration(file);
            file_ = file;
        }
    } catch (const std::exception& error) {
        emit failed(tr("%1. The setup file is left unchanged, so changes to the run configuration are not saved.")
                        .arg(views::toDisplayText(error.what())));
    }
    emit changed(configuration_);
}

void ConfigurationStore::apply(const RunConfiguration& configuration) {
    configuration_ = configuration;
    emit changed(configuration_);
    if (file_.empty()) return;
    try {
        fs::create_directories(file_.parent_path());
        if (configuration_ == RunConfiguration{})
            fs::remove(file_);
        else
            saveConfiguration(configuration_, file_);
    } catch (const std::exception& error) {
        file_.clear();
        emit failed(tr("Cannot save the run configuration: %1").arg(views::toDisplayText(error.what())));
    }
}

void ConfigurationStore::setConfiguration(const RunConfiguration& configuration) {
    if (configuration != configuration_) undoStack_.push(new ChangeCommand(*this, configuration));
}

void ConfigurationStore::update(FunctionRef<void(RunConfiguration&)> mutate) {
    RunConfiguration configuration = configuration_;
    mutate(configuration);
    setConfiguration(configuration);
}

void ConfigurationStore::addOverride(const TensorOverride& tensorOverride) {
    update([&](RunConfiguration& configuration) {
        std::erase_if(configuration.overrides, [&](const TensorOverride& existing) {
            return existing.tensorName == tensorOverride.tensorName && existing.iteration == tensorOverride.iteration &&
                   (tensorOverride.scope == TensorOverride::Scope::All ||
                    (existing.scope == tensorOverride.scope && existing.coordinates == tensorOverride.coordinates));
        });
        configuration.overrides.push_back(tensorOverride);
    });
}

void ConfigurationStore::setInputFile(const std::string& input, const fs::path& file) {
    update([&](RunConfiguration& configuration) {
        InputSetting& setting = configuration.inputs.settings[input];
        setting = {InputSetting::Source::File, "", fs::absolute(file), setting.image};
    });
}

void ConfigurationStore::toggleBreakpoint(const std::string& node) {
    update([&](RunConfiguration& configuration) {
        if (configuration.breakpoints.nodes.erase(node) == 0) configuration.breakpoints.nodes.insert(node);
    });
}

}  // namespace opscope::app
