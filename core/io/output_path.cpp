#include "core/io/output_path.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fcntl.h>

#include "core/io/file_descriptor.h"
#include "core/io/format_detection.h"
#include "core/support/file_extension.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

/// Returns N if `path` is /proc/self/fd/N or an alias such as /dev/fd/N.
std::optional<int> parseDescriptorPath(const fs::path& path) {
    std::error_code ignoredError;
    int descriptor = 0;
    const bool isDescriptor = absl::SimpleAtoi(path.filename().string(), &descriptor) &&
                              fs::equivalent(path.parent_path(), "/proc/self/fd", ignoredError);
    return isDescriptor ? std::optional(descriptor) : std::nullopt;
}

/// Stops at a descriptor path, which is itself a link to the open file. The result need not exist.
fs::path followSymlinks(const fs::path& path) {
    constexpr int maxSymlinkCount = 40;
    fs::path target = path;
    std::error_code ignoredError;
    for (int symlinkCount = 0; !parseDescriptorPath(target) && fs::is_symlink(target, ignoredError); ++symlinkCount) {
        if (symlinkCount == maxSymlinkCount) fail("cannot write \"{}\": the symbolic links form a loop", path.string());
        target = target.parent_path() / fs::read_symlink(target);
    }
    return target;
}

bool isExistingModel(const fs::path& path) {
    if (hasModelFileName(path)) return true;
    // A Paddle graph shares the .json extension with traces, reports and setup files.
    return getExtension(path) == ".json" && access(path.c_str(), R_OK) == 0 &&
           absl::StrContains(FileRange::open(path).read(0, sniffByteCount), "\"base_code\"");
}

}  // namespace

OutputTarget resolveOutputTarget(const fs::path& path) {
    OutputTarget target{followSymlinks(path)};
    target.descriptor = parseDescriptorPath(target.path);
    std::error_code ignoredError;
    const fs::file_status status = fs::status(path, ignoredError);
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO})
        if (!target.descriptor && fs::is_regular_file(status) &&
            fs::equivalent(path, getDescriptorPath(descriptor), ignoredError))
            target.descriptor = descriptor;
    if (target.descriptor) {
        const int flags = fcntl(*target.descriptor, F_GETFL);
        if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
            fail("cannot write \"{}\": descriptor {} is not open for writing", path.string(), *target.descriptor);
    }
    target.isStream = target.descriptor || fs::is_fifo(status) || fs::is_character_file(status);
    if (target.isStream || !fs::exists(status)) return target;
    if (!fs::is_regular_file(status)) fail("cannot write \"{}\": not a regular file", path.string());
    if (!hasExtension(path, {".onnx", ".onnxtxt"}) && isExistingModel(target.path))
        fail("cannot write \"{}\": the output would overwrite the model \"{}\"", path.string(), target.path.string());
    return target;
}

void requireOutputExtension(const fs::path& path, std::string_view extension) {
    if (absl::EndsWithIgnoreCase(path.filename().string(), extension)) return;
    std::error_code ignoredError;
    const bool isFile = fs::is_regular_file(path, ignoredError) && !parseDescriptorPath(followSymlinks(path));
    if (isFile || !resolveOutputTarget(path).isStream)
        fail("cannot write \"{}\": the format is {}, so the name must end in {}", path.string(), extension.substr(1),
             extension);
}

}  // namespace opscope
