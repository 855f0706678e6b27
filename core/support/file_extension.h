#pragma once

#include <algorithm>
#include <filesystem>

namespace opscope {

/// Returns the extension of `path` in lower case, including the dot.
std::string getExtension(const std::filesystem::path& path);

inline bool hasExtension(const std::filesystem::path& path, std::initializer_list<std::string_view> extensions) {
    return std::ranges::count(extensions, getExtension(path)) > 0;
}

inline bool hasModelFileName(const std::filesystem::path& path) {
    return hasExtension(path, {".onnx", ".onnxtxt", ".pdmodel", ".pdiparams"}) || path.filename() == "__model__";
}

}  // namespace opscope
