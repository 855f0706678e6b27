#pragma once

#include <filesystem>
#include <optional>

#include "core/graph/runtime_value.h"

namespace opscope {

/// Reads the first iteration of a Polygraphy --save-inputs file, or of the first runner in a --save-outputs file.
std::vector<NamedRuntimeValue> readPolygraphy(const std::string& text);

/// For a path with no extension, Polygraphy writes a directory with a numbered JSON file for each iteration. Returns
/// the first of those files, or nullopt if `path` is not such a directory.
std::optional<std::filesystem::path> findPolygraphyIteration(const std::filesystem::path& path);

}  // namespace opscope
