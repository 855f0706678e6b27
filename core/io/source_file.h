#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "kernels/tensor/index.h"

namespace opscope {

/// One version of a regular file. Users re-export over an open model, so every read checks that the file is unchanged;
/// a memory mapping would crash instead, or mix two versions.
class SourceFile {
public:
    /// With `keepsOpen`, the file stays readable after it is deleted or replaced. Otherwise no descriptor is held, as a
    /// model may have thousands of files.
    explicit SourceFile(std::filesystem::path path, bool keepsOpen = true);
    SourceFile(const SourceFile&) = delete;
    SourceFile& operator=(const SourceFile&) = delete;
    ~SourceFile();

    const std::filesystem::path& getPath() const { return path_; }
    /// Returns a path by which another library can open this same file, even after it was unlinked.
    std::filesystem::path getStablePath() const;
    Index size() const { return version_.size; }

    void read(Index offset, std::span<std::byte> target) const;
    std::string read(Index offset, Index length) const;
    std::string readAll() const { return read(0, size()); }
    /// Throws if the file has changed. Call after another library has read the file by path.
    void requireUnchanged() const { read(0, std::span<std::byte>()); }

private:
    struct Version {
        Index size = 0;
        Index modifiedSeconds = 0;
        Index modifiedNanoseconds = 0;
        std::uint64_t inode = 0;
        bool operator==(const Version&) const = default;
    };
    Version readVersion(int descriptor) const;

    std::filesystem::path path_;
    Version version_;
    int descriptor_ = -1;
};

/// The bytes of a file, or of a member of an archive.
struct FileRange {
    std::shared_ptr<const SourceFile> file;
    Index offset = 0;
    Index size = file ? file->size() : 0;

    static FileRange open(const std::filesystem::path& path) { return {std::make_shared<const SourceFile>(path)}; }

    /// Returns fewer than `length` bytes if the range ends first.
    std::string read(Index start, Index length) const;
    std::string readAll() const { return read(0, size); }
};

}  // namespace opscope
