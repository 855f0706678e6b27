#pragma once

#include <filesystem>

namespace opscope::app {

/// Returns the directory that contains bin, lib and share. The build directory has the same layout.
std::filesystem::path getInstallationDirectory();

/// Overrides the build-time paths in which bundled libraries search for plugins and settings. Call before Qt is
/// initialized.
void useBundledFiles();

}  // namespace opscope::app
