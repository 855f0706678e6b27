#include "app/common/installation.h"

#include <QCoreApplication>
#include <QFile>

namespace opscope::app {
namespace fs = std::filesystem;

fs::path getInstallationDirectory() {
    // Qt would derive the directory from argv, which is not passed to Qt.
    std::error_code ignoredError;  // a failure is reported when a file in the directory is opened
    return fs::read_symlink("/proc/self/exe", ignoredError).parent_path().parent_path();
}

void useBundledFiles() {
    const fs::path bundle = getInstallationDirectory() / "lib/opscope/bundle";
    if (std::error_code ignoredError; !fs::exists(bundle, ignoredError)) return;
    QCoreApplication::setLibraryPaths({QFile::decodeName((bundle / "qt6/plugins").c_str())});
    setenv("FONTCONFIG_FILE", (bundle / "fonts.conf").c_str(), 0);
    setenv("XLOCALEDIR", "/usr/share/X11/locale", 0);
    setenv("XKB_CONFIG_ROOT", "/usr/share/X11/xkb", 0);
}

}  // namespace opscope::app
