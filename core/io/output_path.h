#pragma once

#include <filesystem>
#include <optional>

namespace opscope {

/// What an output path refers to, with symbolic links resolved.
struct OutputTarget {
    std::filesystem::path path;
    /// Set if the path names a descriptor of this process, as /dev/stdout does, or the file that stdout or stderr is
    /// redirected to.
    std::optional<int> descriptor;
    /// A descriptor, device or FIFO. It is written in place, since a rename would replace it.
    bool isStream = false;
};

/// Throws if `path` is a directory, a descriptor that is not open for writing, or an existing model when `path` lacks
/// an ONNX extension.
OutputTarget resolveOutputTarget(const std::filesystem::path& path);

/// Throws unless `path` ends in `extension`, such as ".npz", or is a stream.
void requireOutputExtension(const std::filesystem::path& path, std::string_view extension);

}  // namespace opscope
