#pragma once

#include <filesystem>

#include "core/api/prepared_run.h"
#include "core/compare/mismatch.h"
#include "core/export/model_export.h"
#include "core/report/time_table.h"

namespace opscope::app {

enum ExitStatus : std::uint8_t { Success = 0, DifferencesFound = 1, Failure = 2 };

/// All command-line options. Each command reads a subset.
struct Options {
    std::filesystem::path model;
    /// A weights file that replaces the model's weights.
    std::filesystem::path weights;
    /// The model or dump that `model` is compared with.
    std::filesystem::path otherPath;
    InputRequest secondInputs;
    std::optional<std::uint64_t> secondSeed;
    bool hasSecondInputs = false;
    bool comparesStructure = false;
    bool skipsPadding = false;
    std::vector<std::filesystem::path> reports;
    ElementType precision = ElementType::Float32;
    bool isFused = false;
    std::vector<std::filesystem::path> directories;
    InputRequest inputs;
    /// Overrides `inputs.seed` and the seed in the setup file that `inputs` names.
    std::optional<std::uint64_t> seed;
    bool allowsNewerOpset = false;
    ToleranceOverride tolerance;
    std::filesystem::path output;
    bool savesAll = false;
    std::optional<Index> budgetMegabytes;
    bool stopsOnNan = false;
    std::filesystem::path csvPath;
    TimeGrouping grouping = TimeGrouping::Node;
    bool printsJson = false;
    int repeatCount = 10;
    int threadCount = 0;
    /// The export path is taken from `output`.
    ExportRequest exportRequest;
    /// This option and the following ones apply to image export.
    bool showsOverview = false;
    bool foldsConstants = false;
    bool isHorizontal = false;
    bool isDark = false;

    /// Opens `model`, with `weights`.
    Session openSession() const { return Session(model, weights, allowsNewerOpset); }
};

ExitStatus runInfoCommand(const Options& options, const ExecutionContext& context);
ExitStatus runInferenceCommand(const Options& options, const ExecutionContext& context);
ExitStatus runProfileCommand(const Options& options, const ExecutionContext& context);
ExitStatus runCompareCommand(const Options& options, const ExecutionContext& context);
ExitStatus runVerifyCommand(const Options& options, const ExecutionContext& context);
ExitStatus runExportCommand(const Options& options, const ExecutionContext& context);
ExitStatus runOpsCommand(const Options& options, const ExecutionContext& context);

}  // namespace opscope::app
