#pragma once

#include <QString>
#include <filesystem>
#include <functional>

class QDialog;
class QWidget;

/// The dialogs below are non-blocking and start in the directory of `siblingPath`. They call `onSelected` if the user
/// selects a file.
namespace opscope::app {

using FileCallback = std::function<void(const std::filesystem::path&)>;

/// The first element of `extensions` is the default.
QDialog* showSaveDialog(QWidget* parent, const std::filesystem::path& siblingPath, const QString& name,
                        const QStringList& extensions, const FileCallback& onSelected);
QDialog* showOpenDialog(QWidget* parent, const std::filesystem::path& siblingPath, const QString& filter,
                        const FileCallback& onSelected);

std::filesystem::path toPath(const QString& path);

}  // namespace opscope::app
