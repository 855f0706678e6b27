#include "core/io/bundle.h"

#include <algorithm>

#include "core/io/archive.h"
#include "core/io/data_file.h"
#include "core/io/format_detection.h"
#include "core/support/unicode.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

/// Weights barely compress, so an archive with a higher expansion ratio is not a model.
constexpr Index maxExpansionRatio = 100;
constexpr Index baseExpansionBytes = Index{64} << 20;

Index computeMaxExpandedBytes(Index archiveBytes) {
    // The size of a sparse file can approach the int64 maximum.
    constexpr Index maxArchiveBytes = Index{1} << 56;
    return baseExpansionBytes + maxExpansionRatio * std::min(archiveBytes, maxArchiveBytes);
}

std::map<std::string, FileRange> readTarMembers(const std::shared_ptr<const SourceFile>& file) {
    const Utf8Locale locale;  // libarchive converts names using the locale
    const Archive tar = openArchive(*file, archive_read_support_format_tar);
    std::map<std::string, FileRange> members;
    archive_entry* entry = nullptr;
    for (int status = 0; (status = archive_read_next_header(tar.get(), &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN || !archive_entry_pathname(entry)) failWithArchiveError(tar.get());
        const fs::path name = fs::path(archive_entry_pathname(entry)).lexically_normal();
        // macOS adds a "._" AppleDouble file for each file.
        if (archive_entry_filetype(entry) != AE_IFREG || name.filename().string().starts_with("._")) continue;
        if (archive_entry_sparse_count(entry) > 0)
            fail("member \"{}\" is sparse; extract the archive first", name.string());
        if (archive_entry_size(entry) > file->size() - archive_filter_bytes(tar.get(), 0))
            fail("the archive is truncated in member \"{}\"", name.string());
        members[name] = {file, archive_filter_bytes(tar.get(), 0), archive_entry_size(entry)};
    }
    return members;
}

}  // namespace

Bundle Bundle::fromDirectory(const fs::path& directory) {
    Bundle bundle;
    bundle.path_ = directory;
    return bundle;
}

Bundle Bundle::fromArchive(const fs::path& path) {
    Bundle bundle = fromDirectory(path);
    bundle.isArchive_ = true;
    const FileRange archiveFile = FileRange::open(path);
    try {
        const std::map<std::string, FileRange> members =
            readTarMembers(decompressIfGzip(archiveFile, computeMaxExpandedBytes(archiveFile.size)).file);
        if (members.empty()) fail("the archive contains no files");
        const std::string& firstName = members.begin()->first;
        const auto commonPrefixEnd = std::ranges::mismatch(firstName, members.rbegin()->first).in1;
        const std::size_t prefixLength = std::string(firstName.begin(), commonPrefixEnd).rfind('/') + 1;
        for (const auto& [name, range] : members) bundle.fileRanges_[name.substr(prefixLength)] = range;
    } catch (const Error& error) {
        rejectKnownForeignFormat(archiveFile, path, ExpectedContent::Model);
        fail("\"{}\" is not a readable tar archive: {}", path.string(), std::string(error.what()));
    }
    return bundle;
}

std::vector<std::string> Bundle::listFileNames() const {
    std::vector<std::string> names;
    if (isArchive_) {
        for (const auto& [name, range] : fileRanges_)
            if (name.find('/') == std::string::npos) names.push_back(name);
        return names;
    }
    std::error_code ignoredError;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_ / ".", ignoredError))
        if (entry.is_regular_file(ignoredError) && !entry.path().filename().string().starts_with("._"))
            names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
}

bool Bundle::containsFile(const std::string& name) const {
    std::error_code ignoredError;
    return isArchive_ ? fileRanges_.contains(name) : fs::is_regular_file(path_ / name, ignoredError);
}

FileRange Bundle::openFile(const std::string& name) const {
    if (const auto cached = fileRanges_.find(name); cached != fileRanges_.end()) return cached->second;
    if (isArchive_) fail("data file \"{}\" is missing from \"{}\"", name, path_.string());
    return FileRange::open(path_ / name);
}

FileRange Bundle::openDataFile(const std::string& graphFileName, const std::string& name) {
    if (!isArchive_ && !fileRanges_.contains(name))
        fileRanges_[name] = {std::make_shared<const SourceFile>(resolveDataFile(path_ / graphFileName, name),
                                                                fileRanges_.size() < maxOpenDataFiles)};
    FileRange range = openFile(name);
    rejectPlaceholderFile(range, name);
    return range;
}

std::vector<fs::path> Bundle::listModelFiles(const std::string& graphFileName) const {
    if (isArchive_) return {path_};
    std::vector<fs::path> files{path_ / graphFileName};
    for (const auto& [name, range] : fileRanges_) files.push_back(range.file->getPath());
    return files;
}

}  // namespace opscope
