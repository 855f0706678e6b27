#include "core/io/output_file.h"

#include <random>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "core/support/scoped_value.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

fs::path makeTemporarySiblingPath(const fs::path& path) {
    return path.parent_path() / formatText(".opscope-{:08x}.part", std::random_device{}());
}

/// Links a file that was opened with O_TMPFILE to `path`, which must not exist.
bool linkUnnamedFile(const FileDescriptor& file, const fs::path& path) {
    return linkat(AT_FDCWD, getDescriptorPath(file.get()).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

/// Stages the files of `writeDirectory`. A directory cannot be unnamed, so its files stay unnamed and open until all
/// are written.
class StagedDirectory {
public:
    explicit StagedDirectory(const fs::path& target) : path_(makeTemporarySiblingPath(target)) {}
    StagedDirectory(const StagedDirectory&) = delete;
    StagedDirectory& operator=(const StagedDirectory&) = delete;
    ~StagedDirectory() {
        std::error_code ignoredError;
        fs::remove_all(path_, ignoredError);
    }

    const fs::path& getPath() const { return path_; }

    void createDirectory(const fs::path& directory) {
        if (!deferredTermination_) deferredTermination_.emplace();
        fs::create_directories(directory);
    }

    void addFile(FileDescriptor file, const fs::path& path) {
        // A process has a limited number of descriptors.
        constexpr std::size_t maxOpenFileCount = 256;
        files_.emplace_back(std::move(file), path);
        if (files_.size() == maxOpenFileCount) linkFiles();
    }

    void linkFiles() {
        createDirectory(path_);
        for (auto& [file, path] : files_) {
            createDirectory(path.parent_path());
            if (!linkUnnamedFile(file, path) || close(file.release()) != 0) failWithErrno("write", path);
        }
        files_.clear();
    }

private:
    std::optional<DeferredTermination> deferredTermination_;
    fs::path path_;
    std::vector<std::pair<FileDescriptor, fs::path>> files_;
};

thread_local StagedDirectory* stagedDirectory = nullptr;

}  // namespace

OutputFile::OutputFile(const fs::path& path) : target_(resolveOutputTarget(path)), descriptor_(openTarget()) {
    if (descriptor_.get() < 0) failWithErrno("write", path);
    if (struct stat existingStatus{}; !target_.isStream && stat(target_.path.c_str(), &existingStatus) == 0)
        fchmod(descriptor_.get(), existingStatus.st_mode & 0777);
}

OutputFile::~OutputFile() {
    if (!temporaryPath_.empty()) unlink(temporaryPath_.c_str());
}

int OutputFile::openTarget() {
    // A duplicate shares the offset and the append mode that the shell has set; opening the path again would not.
    if (target_.descriptor) return fcntl(*target_.descriptor, F_DUPFD_CLOEXEC, 0);
    if (target_.isStream) return open(target_.path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
    fs::path directory = fs::absolute(target_.path).parent_path();
    while (stagedDirectory && !fs::exists(directory)) directory = directory.parent_path();
    if (const int unnamedDescriptor = open(directory.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
        unnamedDescriptor >= 0)
        return unnamedDescriptor;
    if (stagedDirectory) stagedDirectory->createDirectory(target_.path.parent_path());
    reserveTemporaryName();
    return open(temporaryPath_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

void OutputFile::reserveTemporaryName() {
    deferredTermination_.emplace();
    temporaryPath_ = makeTemporarySiblingPath(target_.path);
}

void OutputFile::write(std::span<const std::byte> bytes) {
    // Bounds the time until a deferred signal takes effect.
    constexpr std::size_t maxWriteBytes = std::size_t{16} << 20;
    while (!bytes.empty()) {
        DeferredTermination::throwIfPending();
        const ssize_t count = ::write(descriptor_.get(), bytes.data(), std::min(bytes.size(), maxWriteBytes));
        if (count >= 0)
            bytes = bytes.subspan(count);
        else if (pollfd writable{descriptor_.get(), POLLOUT, 0}; errno == EAGAIN)
            poll(&writable, 1, -1);
        else if (errno != EINTR)
            failWithErrno("write", target_.path);
    }
}

void OutputFile::commit() {
    if (!target_.isStream && temporaryPath_.empty()) {
        if (stagedDirectory) return stagedDirectory->addFile(std::move(descriptor_), target_.path);
        // linkat cannot replace an existing file, so link to a temporary name and rename that.
        if (!linkUnnamedFile(descriptor_, target_.path)) {
            reserveTemporaryName();
            if (!linkUnnamedFile(descriptor_, temporaryPath_)) failWithErrno("write", target_.path);
        }
    }
    if (close(descriptor_.release()) != 0 ||
        (!temporaryPath_.empty() && rename(temporaryPath_.c_str(), target_.path.c_str()) != 0))
        failWithErrno("write", target_.path);
    temporaryPath_.clear();
    deferredTermination_.reset();
}

void writeFile(const fs::path& path, std::string_view contents) {
    OutputFile file(path);
    file.write(contents);
    file.commit();
}

void writeDirectory(const fs::path& directory, FunctionRef<void(const fs::path&)> writeContents) {
    if (fs::exists(directory) && !(fs::is_directory(directory) && fs::is_empty(directory)))
        fail("\"{}\" already exists; specify a new directory", directory.string());
    const fs::path target = directory.has_filename() ? directory : directory.parent_path();
    try {
        StagedDirectory staged(target);
        const ScopedValue staging(stagedDirectory, &staged);
        writeContents(staged.getPath());
        staged.linkFiles();
        fs::rename(staged.getPath(), target);
    } catch (const std::exception& error) {
        fail("cannot write the directory \"{}\": {}", directory.string(), getErrorMessage(error));
    }
}

void requireNotAnInput(const fs::path& output, std::span<const fs::path> inputs) {
    std::error_code ignoredError;
    for (const fs::path& input : inputs)
        if (fs::equivalent(output, input, ignoredError))
            fail("\"{}\" is one of this command's inputs; choose another output file", output.string());
}

}  // namespace opscope
