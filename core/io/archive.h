#pragma once

#include <exception>

#include <archive.h>
#include <archive_entry.h>

#include "core/io/output_file.h"
#include "core/io/source_file.h"
#include "core/support/unicode.h"

namespace opscope {

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

[[noreturn]] void failWithArchiveError(archive* handle);
Archive openArchive(const SourceFile& file, int (*supportFormat)(archive*));

/// Decompresses a gzip `source` into an unnamed temporary file; returns any other `source` unchanged. Throws if the
/// decompressed size exceeds `maxBytes`.
FileRange decompressIfGzip(const FileRange& source, Index maxBytes);

/// Writes a zip or gzip file atomically.
class ArchiveWriter {
public:
    enum class Format : std::uint8_t { StoredZip, Gzip };

    ArchiveWriter(const std::filesystem::path& path, Format format);

    /// Starts the next member of a zip file.
    void startMember(const std::string& name, Index size);
    void write(std::span<const std::byte> bytes);
    void commit();

private:
    static la_ssize_t writeCallback(archive* handle, void* self, const void* bytes, std::size_t count);
    void checkStatus(Index status) const;

    Utf8Locale locale_;
    OutputFile file_;
    std::exception_ptr writeError_;
    Archive archive_;
};

}  // namespace opscope
