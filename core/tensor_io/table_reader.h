#pragma once

#include <optional>

#include "kernels/tensor/tensor.h"

namespace opscope {

/// Describes the model input that a table is read for.
struct TableRequest {
    ElementType type = ElementType::Float32;
    /// -1 for a dynamic dimension. Without a shape, the result is [rows, columns].
    std::optional<Shape> shape;
    std::string inputName;
    /// The file's extension in lower case, including the dot.
    std::string extension;

    /// Returns the size of the last axis; -1 if it is dynamic or the rank is less than 2.
    Index getStaticColumnCount() const { return shape && shape->rank() >= 2 ? shape->back() : -1; }
};

struct TableContents {
    Tensor tensor;
    /// The row and column counts, and what was skipped.
    std::string description;
};

/// Parses the `bytes` of a CSV, TSV or text file. Throws, naming the line and the cause, if a value is missing or
/// ambiguous, or if the columns do not match `request.shape`.
TableContents readTable(std::string bytes, const TableRequest& request);

}  // namespace opscope
