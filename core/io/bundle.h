#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/io/source_file.h"

namespace opscope {

/// The files of one model: the files in a directory, or the members of a tar archive. An archive is read in place and
/// never extracted, which rules out path traversal.
class Bundle {
public:
    static Bundle fromDirectory(const std::filesystem::path& directory);
    /// The archive may be gzipped. Member names are relative to the members' common parent directory.
    static Bundle fromArchive(const std::filesystem::path& path);

    /// Returns the path of the directory or the archive.
    const std::filesystem::path& getPath() const { return path_; }
    /// Returns the sorted names of the top-level regular files.
    std::vector<std::string> listFileNames() const;
    bool containsFile(const std::string& name) const;
    /// Opens a file that the user selected, or that was found by its name alone.
    FileRange openFile(const std::string& name) const;
    /// Opens a data file of the model in `graphFileName`; see `resolveDataFile`.
    FileRange openDataFile(const std::string& graphFileName, const std::string& name);
    /// Returns the archive's path, or the paths of `graphFileName` and its data files.
    std::vector<std::filesystem::path> listModelFiles(const std::string& graphFileName) const;

private:
    std::filesystem::path path_;
    bool isArchive_ = false;
    /// All members of an archive, or the data files of a directory that have been opened so far.
    std::map<std::string, FileRange> fileRanges_;
};

}  // namespace opscope
