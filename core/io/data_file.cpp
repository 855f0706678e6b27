#include "core/io/data_file.h"

#include <algorithm>

#include "kernels/tensor/error.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

bool isInside(const fs::path& file, const fs::path& directory) {
    return std::ranges::mismatch(directory, file).in1 == directory.end();
}

}  // namespace

fs::path resolveDataFile(const fs::path& modelPath, const std::string& location) {
    // A model hub's cache symlinks both the model and its data into one blob directory, so the model's canonical
    // directory is allowed too.
    const fs::path directory = fs::absolute(modelPath).parent_path();
    std::error_code error;
    const fs::path canonicalDirectory = fs::canonical(modelPath, error).parent_path();
    fs::path canonicalPath = fs::canonical(directory / location, error);
    if (error) canonicalPath = fs::canonical(canonicalDirectory / location, error);
    if (error) fail("data file \"{}\" is missing from \"{}\"", location, directory.string());
    if (!isInside(canonicalPath, fs::canonical(directory)) &&
        (canonicalDirectory.empty() || !isInside(canonicalPath, canonicalDirectory)))
        fail("data file \"{}\" is outside the model's directory", location);
    return canonicalPath;
}

}  // namespace opscope
