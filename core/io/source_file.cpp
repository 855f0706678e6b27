#include "core/io/source_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/io/file_descriptor.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

FileDescriptor openForReading(const std::filesystem::path& path) {
    // Without O_NONBLOCK, opening a FIFO would block until it has a writer, before it could be rejected.
    FileDescriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (descriptor.get() < 0) failWithErrno("open", path);
    return descriptor;
}

}  // namespace

SourceFile::SourceFile(std::filesystem::path path, bool keepsOpen) : path_(std::move(path)) {
    FileDescriptor descriptor = openForReading(path_);
    version_ = readVersion(descriptor.get());
    if (keepsOpen) descriptor_ = descriptor.release();
}

SourceFile::~SourceFile() {
    if (descriptor_ >= 0) close(descriptor_);
}

std::filesystem::path SourceFile::getStablePath() const {
    return descriptor_ < 0 ? path_ : getDescriptorPath(descriptor_);
}

SourceFile::Version SourceFile::readVersion(int descriptor) const {
    struct stat status{};
    if (fstat(descriptor, &status) != 0) failWithErrno("read", path_);
    if (!S_ISREG(status.st_mode)) fail("\"{}\" is not a regular file", path_.string());
    return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ino};
}

void SourceFile::read(Index offset, std::span<std::byte> target) const {
    const FileDescriptor reopened = descriptor_ < 0 ? openForReading(path_) : FileDescriptor(-1);
    const int descriptor = descriptor_ < 0 ? reopened.get() : descriptor_;
    while (!target.empty()) {
        const Index count = pread(descriptor, target.data(), target.size(), offset);
        if (count == 0) break;
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) failWithErrno("read", path_);
        target = target.subspan(count);
        offset += count;
    }
    if (readVersion(descriptor) != version_)
        fail("\"{}\" has changed on disk since it was opened; open the model again", path_.string());
    if (!target.empty()) fail("\"{}\" is truncated at byte {}, before the end of its data", path_.string(), size());
}

std::string FileRange::read(Index start, Index length) const {
    return file->read(offset + start, std::max<Index>(std::min(size - start, length), 0));
}

std::string SourceFile::read(Index offset, Index length) const {
    if (length > getMemoryLimitBytes() / 2)
        fail("\"{}\" must be read into memory, but {} bytes exceed half of the memory limit", path_.string(), length);
    std::string bytes(length, '\0');
    read(offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

}  // namespace opscope
