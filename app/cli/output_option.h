#pragma once

#include <filesystem>

namespace opscope::app {

/// Call before the command's work starts. Throws if `path` is not writable or does not end in `extension`. If `path` is
/// stdout, redirects the command's text output to stderr. Does nothing if `path` is empty.
void prepareOutputOption(const std::filesystem::path& path, std::string_view extension, bool printsJson);
/// Like `prepareOutputOption`, but also accepts a file name that implies no other format, such as "times.txt" or
/// "run.trace".
void prepareTextOutputOption(const std::filesystem::path& path, std::string_view extension, bool printsJson);

}  // namespace opscope::app
