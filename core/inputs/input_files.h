#pragma once

#include "core/graph/model.h"
#include "core/weights/tensor_files.h"

namespace opscope {

struct LoadedInput {
    RuntimeValue value;
    /// Describes the conversions applied to the file's contents; may be empty.
    std::string description;
};

/// An input's declared or user-specified shape, with -1 for dynamic dimensions; nullopt if the rank is unknown.
using ExpectedShape = std::optional<Shape>;

/// Reads one input from any supported file: tensors, Polygraphy JSON, an image, audio, CSV or raw bytes.
LoadedInput readInputFile(const std::filesystem::path& path, const Value& input, const ExpectedShape& expectedShape,
                          const ImagePreprocessing& preprocessing);

// Both functions check only the file extension.
bool isImageFile(const std::filesystem::path& path);
bool isInputFile(const std::filesystem::path& path);

/// Reshapes `elements`, a flat list or a table, to the shape of `input`.
Tensor reshapeForInput(const Value& input, const ExpectedShape& expectedShape, const Tensor& elements);

}  // namespace opscope
