#pragma once

#include "core/io/source_file.h"

/// Identifies files of an unexpected format. `name` is the file name to use in error messages.
namespace opscope {

/// The number of leading bytes that format detection needs.
constexpr Index sniffByteCount = 512;

/// Throws if `file` is a Git LFS pointer or a web page left by a failed download, which must never be read as tensor
/// data.
void rejectPlaceholderFile(const FileRange& file, const std::string& name);

enum class ExpectedContent : std::uint8_t { Model, Tensors };

/// Call after `file` failed to parse. Throws an error with advice if the file is in another known format.
void rejectKnownForeignFormat(const FileRange& file, const std::string& name, ExpectedContent expected);

bool isText(std::string_view head);
/// Returns whether `head` starts a JSON object or array.
bool hasJsonSignature(std::string_view head);
bool hasSafetensorsSignature(std::string_view head);

}  // namespace opscope
