#pragma once

#include "core/runtime/trace.h"

namespace opscope {

struct ExportRequest {
    /// The extension selects the output: ONNX, a weights file or C++. With `hasTestData`, the path is a new directory.
    std::filesystem::path path;
    std::optional<int> opset;
    /// Stores floats as float16. Applies to a weights file or C++.
    bool convertsToFloat16 = false;
    /// The weights file that exported C++ loads. If empty, the weights are embedded.
    std::filesystem::path weightsPath;
    /// `from` and `to` select a subgraph; see `selectSubgraph`.
    std::vector<std::string> from;
    std::vector<std::string> to;
    bool hasTestData = false;
    /// Overrides of weights are exported. An override of a tensor that the exported nodes compute is an error.
    std::vector<TensorOverride> overrides;
};

struct ExportResult {
    std::vector<std::filesystem::path> files;
    /// For example "49 nodes at opset 17".
    std::string summary;
    /// 0 for a weights file.
    int opset = 0;
    Index nodeCount = 0;
};

/// Throws if the extension of `request.path` is unknown, or if an option does not apply to that format.
void validateRequest(const ExportRequest& request);

/// Test data comes from `trace`. Never overwrites one of the model's source files.
ExportResult exportModel(const PlanPtr& plan, const ExportRequest& request, const Trace* trace = nullptr);

}  // namespace opscope
