#pragma once

#include <filesystem>

namespace opscope {

/// A model may have thousands of data files, which would exceed the process's descriptor limit.
constexpr std::size_t maxOpenDataFiles = 32;

/// Returns the canonical path of the data file at `location`. Throws if the file is missing or outside the directory of
/// `modelPath`, since an untrusted model must not read the user's other files.
std::filesystem::path resolveDataFile(const std::filesystem::path& modelPath, const std::string& location);

}  // namespace opscope
