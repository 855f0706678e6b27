#pragma once

#include <stop_token>

#include "core/runtime/tensor_override.h"
#include "core/tensor_io/statistics.h"

namespace opscope {

/// A value with its statistics, prepared for display.
struct Inspection {
    struct TensorEntry {
        /// The path inside a sequence or map, such as "2" or "0.keys"; empty if the value is a tensor.
        std::string label;
        Tensor tensor;
        Statistics statistics;
    };

    std::string name;
    std::string description;
    /// The tensors that the value contains.
    std::vector<TensorEntry> tensors;
    /// For a subgraph value: the inspected iteration and the available iterations.
    IterationPath iteration;
    std::vector<IterationPath> iterations;
    /// The names of the model's classes.
    std::vector<std::string> labels;
    bool isEditable = false;
    /// The error from reading the label file; empty on success.
    std::string labelError;
};

/// On cancellation, returns the tensors inspected so far.
Inspection inspectValue(std::string name, const RuntimeValue& value, const std::stop_token& stopToken = {});

}  // namespace opscope
