#pragma once

#include <filesystem>

#include "views/graph/highlights.h"
#include "views/painting/theme.h"

namespace opscope::views {

enum class ImageFormat : std::uint8_t { Svg, Png, Pdf };

/// Returns the format for the extension of `path`, or nullopt if the extension is not recognized.
std::optional<ImageFormat> findImageFormat(const std::filesystem::path& path);

/// Saves the entire graph, with the shapes and times of `run` unless it is null. SVG does not require a
/// QGuiApplication. A PNG or PDF page too large for viewers is scaled down, never cropped.
void saveGraphImage(const DocumentPtr& document, SceneOptions options, const RunResultPtr& run, const Theme& theme,
                    const std::filesystem::path& path);

}  // namespace opscope::views
