#pragma once

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include <unistd.h>

#include "kernels/tensor/error.h"

namespace opscope {

/// Owns a file descriptor. A negative value means no descriptor.
class FileDescriptor {
public:
    explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
    FileDescriptor(FileDescriptor&& other) noexcept : descriptor_(other.release()) {}
    FileDescriptor& operator=(FileDescriptor&&) = delete;
    ~FileDescriptor() {
        if (descriptor_ >= 0) close(descriptor_);
    }

    int get() const { return descriptor_; }
    int release() { return std::exchange(descriptor_, -1); }

private:
    int descriptor_;
};

/// Returns a path that opens the file of `descriptor`, even if the file is unnamed.
inline std::filesystem::path getDescriptorPath(int descriptor) {
    return formatText("/proc/self/fd/{}", descriptor);
}

[[noreturn]] inline void failWithErrno(std::string_view verb, const std::filesystem::path& path) {
    const std::string reason = std::generic_category().message(errno);
    fail("cannot {} \"{}\": {}", verb, path.string(), reason);
}

}  // namespace opscope
