#pragma once

#include <filesystem>

#include "core/compare/mismatch.h"
#include "kernels/base/execution_context.h"

/// Test cases in ONNX's layout: a model, test_data_set_N directories of inputs and outputs, and an optional data.json.
namespace opscope {

/// Returns the sorted directories, at or below `root`, that contain a test_data_set directory.
std::vector<std::filesystem::path> findTestCases(const std::filesystem::path& root);

struct VerifyOptions {
    ToleranceOverride tolerance;
    bool isFused = false;
    bool allowsNewerOpset = false;
};

/// Returns why the case fails, or nullopt if it passes. A case that cannot be read or run fails.
std::optional<std::string> verifyTestCase(const std::filesystem::path& directory, const VerifyOptions& options = {},
                                          const ExecutionContext& context = {});

}  // namespace opscope
