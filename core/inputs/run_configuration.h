#pragma once

#include "core/debug/breakpoints.h"
#include "core/inputs/inputs.h"

namespace opscope {

/// The user's settings for running one model. They refer to tensors and nodes by name, so they remain valid after the
/// model is exported again.
struct RunConfiguration {
    InputRequest inputs;
    Breakpoints breakpoints;
    std::vector<TensorOverride> overrides;
    /// A text file with one class name per line; may be empty.
    std::filesystem::path labelsFile;

    bool operator==(const RunConfiguration&) const = default;
};

bool isConfigurationFile(const std::filesystem::path& path);
/// Throws if the file has a newer format version.
RunConfiguration readConfiguration(const std::filesystem::path& path);
/// Files under the directory of `path` are stored as relative paths, so that the directory can be moved.
void saveConfiguration(const RunConfiguration& configuration, const std::filesystem::path& path);
/// Returns the JSON on one line, with absolute paths.
std::string formatConfiguration(const RunConfiguration& configuration);

/// If `provided.bundle` is a setup file, reads it and applies `provided` on top. `seed` overrides the seed of both.
RunConfiguration resolveConfiguration(const InputRequest& provided, std::optional<std::uint64_t> seed = std::nullopt);

}  // namespace opscope
