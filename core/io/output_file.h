#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "core/io/deferred_termination.h"
#include "core/io/file_descriptor.h"
#include "core/io/output_path.h"
#include "kernels/base/function_ref.h"

namespace opscope {

/// Writes a file atomically. The file is unnamed until `commit`, so even SIGKILL leaves no partial file; on a file
/// system without O_TMPFILE it has a temporary name. A stream, such as /dev/stdout, is written in place.
class OutputFile {
public:
    explicit OutputFile(const std::filesystem::path& path);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    void write(std::span<const std::byte> bytes);
    void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
    void commit();

private:
    int openTarget();
    void reserveTemporaryName();

    OutputTarget target_;
    /// Both are set while the file has a temporary name.
    std::optional<DeferredTermination> deferredTermination_;
    std::filesystem::path temporaryPath_;
    FileDescriptor descriptor_;
};

void writeFile(const std::filesystem::path& path, std::string_view contents);

/// Creates `directory` atomically. `writeContents` writes OutputFiles, on the calling thread, below the path that it
/// receives. That path and its subdirectories are created only after `writeContents` returns.
void writeDirectory(const std::filesystem::path& directory,
                    FunctionRef<void(const std::filesystem::path&)> writeContents);

/// Throws if `output` is the same file as one of `inputs`, even through a link.
void requireNotAnInput(const std::filesystem::path& output, std::span<const std::filesystem::path> inputs);

}  // namespace opscope
