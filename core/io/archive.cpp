#include "core/io/archive.h"

#include <cstring>

#include <fcntl.h>

namespace opscope {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t readAheadBytes = 65536;
// Small enough that a chunk stays in cache between checksumming and writing.
constexpr std::size_t chunkBytes = std::size_t{1} << 19;

/// A gzip file ends with the uncompressed size, modulo 4 GB.
Index readUncompressedSize(const FileRange& compressed) {
    std::uint32_t size = 0;
    const std::string tail = compressed.read(std::max<Index>(compressed.size - 4, 0), 4);
    std::memcpy(&size, tail.data(), tail.size());
    // Deflate's maximum ratio. A larger size means that the file is truncated and the field is garbage.
    constexpr Index maxCompressionRatio = 1032;
    return ceilDiv(size, maxCompressionRatio) <= compressed.size ? size : 0;
}

int supportGzip(archive* handle) {
    archive_read_support_filter_gzip(handle);
    return archive_read_support_format_raw(handle);
}

}  // namespace

void failWithArchiveError(archive* handle) {
    const char* reason = archive_error_string(handle);
    fail("{}", std::string(reason ? reason : "the archive is truncated"));
}

Archive openArchive(const SourceFile& file, int (*supportFormat)(archive*)) {
    Archive reader(archive_read_new(), archive_read_free);
    supportFormat(reader.get());
    if (archive_read_open_filename(reader.get(), file.getStablePath().c_str(), readAheadBytes) != ARCHIVE_OK)
        fail("the file is corrupt, truncated or in another format");
    return reader;
}

FileRange decompressIfGzip(const FileRange& source, Index maxBytes) {
    if (source.read(0, 2) != "\x1f\x8b") return source;
    const auto requireWithinLimit = [&](Index size) {
        if (size > maxBytes)
            fail("the decompressed size exceeds {} bytes, the limit for this file; decompress it first", maxBytes);
    };
    requireWithinLimit(readUncompressedSize(source));
    const Archive reader = openArchive(*source.file, supportGzip);
    if (archive_entry* entry = nullptr; archive_read_next_header(reader.get(), &entry) != ARCHIVE_OK)
        failWithArchiveError(reader.get());
    const fs::path directory = fs::temp_directory_path();
    const FileDescriptor temporaryFile(open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (temporaryFile.get() < 0) failWithErrno("write to", directory);
    std::string buffer(readAheadBytes, '\0');
    Index totalBytes = 0;
    for (Index count = 0; (count = archive_read_data(reader.get(), buffer.data(), buffer.size())) != 0;) {
        if (count < 0) failWithArchiveError(reader.get());
        requireWithinLimit(totalBytes += count);
        if (write(temporaryFile.get(), buffer.data(), count) != count) failWithErrno("write to", directory);
    }
    return FileRange::open(getDescriptorPath(temporaryFile.get()));
}

ArchiveWriter::ArchiveWriter(const fs::path& path, Format format)
    : file_(path), archive_(archive_write_new(), archive_write_free) {
    if (format == Format::StoredZip) {
        checkStatus(archive_write_set_format_zip(archive_.get()));
        // The locale marks names as UTF-8. With hdrcharset, libarchive would also normalize them.
        checkStatus(archive_write_set_options(archive_.get(), "zip:compression=store"));
    } else {
        checkStatus(archive_write_set_format_raw(archive_.get()));
        checkStatus(archive_write_add_filter_gzip(archive_.get()));
        // Higher compression levels barely reduce the size of weights.
        checkStatus(archive_write_set_options(archive_.get(), "gzip:compression-level=1,gzip:!timestamp"));
    }
    checkStatus(archive_write_set_bytes_per_block(archive_.get(), 0));
    checkStatus(archive_write_open(archive_.get(), this, nullptr, writeCallback, nullptr));
    if (format == Format::Gzip) startMember("contents", 0);
}

void ArchiveWriter::startMember(const std::string& name, Index size) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_copy_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), size);
    checkStatus(archive_write_header(archive_.get(), entry.get()));
}

void ArchiveWriter::write(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const Index written = archive_write_data(archive_.get(), bytes.data(), std::min(bytes.size(), chunkBytes));
        checkStatus(written > 0 ? ARCHIVE_OK : ARCHIVE_FATAL);
        bytes = bytes.subspan(written);
    }
}

void ArchiveWriter::commit() {
    checkStatus(archive_write_close(archive_.get()));
    file_.commit();
}

la_ssize_t ArchiveWriter::writeCallback(archive* /*handle*/, void* self, const void* bytes, std::size_t count) {
    auto& writer = *static_cast<ArchiveWriter*>(self);
    try {
        if (!writer.writeError_) writer.file_.write({static_cast<const std::byte*>(bytes), count});
    } catch (const Error&) {
        // Rethrown by `checkStatus`. If the callback reported the error, libarchive would leak memory.
        writer.writeError_ = std::current_exception();
    }
    return static_cast<la_ssize_t>(count);
}

void ArchiveWriter::checkStatus(Index status) const {
    if (writeError_) std::rethrow_exception(writeError_);
    if (status < ARCHIVE_OK) failWithArchiveError(archive_.get());
}

}  // namespace opscope
