#pragma once

#include <filesystem>

#include "core/graph/runtime_value.h"

/// Tensors saved by another runtime: an npz, Polygraphy's JSON, or a directory of npy, pb or Polygraphy files.
namespace opscope {

/// Returns whether `path` is a tensor dump rather than a model.
bool isTensorDump(const std::filesystem::path& path);

struct TensorDump {
    /// An unnamed tensor is named after its file's path relative to the directory, without the extension.
    std::vector<NamedRuntimeValue> tensors;
    std::vector<std::filesystem::path> files;
};

TensorDump readTensorDump(const std::filesystem::path& path);

}  // namespace opscope
