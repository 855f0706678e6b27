#pragma once

#include <filesystem>
#include <string>

namespace opscope {

/// Returns the SHA-256 digest in hexadecimal. Throws if the file cannot be read.
std::string computeSha256(const std::filesystem::path& path);

}  // namespace opscope
