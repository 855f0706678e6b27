#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/tensor/index.h"

namespace opscope {

/// Returns the lines of a text file, without trailing empty lines. Whitespace is kept, since it may be a label.
std::vector<std::string> readLabelFile(const std::filesystem::path& path);

struct AlignedLabels {
    /// One name per class; empty if the labels cannot be matched to the classes.
    std::vector<std::string> names;
    /// If the label count and the class count differ: both counts, and how the mismatch was handled.
    std::string message;
};

/// Matches labels to class indices. The counts may differ only by classes that a known convention implies.
AlignedLabels alignLabels(const std::vector<std::string>& labels, Index classCount);

}  // namespace opscope
