#include "app/cli/command_line.h"

#include <CLI/CLI.hpp>

#include "core/runtime/precision.h"

namespace opscope::app {
namespace {

constexpr int maxThreadCount = 1024;
constexpr int maxRepeatCount = 1'000'000;

Index parseSize(const std::string& text, const std::string& setting) {
    const Shape sizes = parseShape(text, setting);
    if (sizes.rank() != 1) fail("\"{}\" must set one size, but sets {}", setting, sizes.rank());
    return sizes[0];
}

std::filesystem::path parsePath(const std::string& text, const std::string& /*setting*/) {
    return text;
}

/// Adds a repeatable NAME=VALUE option that fills `target`.
template <typename T, typename Parse>
void addKeyValueOption(CLI::App& command, const std::string& flags, const std::string& syntax, const std::string& help,
                       std::map<std::string, T>& target, Parse parse) {
    const auto storeSettings = [&target, syntax, parse](const std::vector<std::string>& settings) {
        for (const std::string& setting : settings) {
            // A path may contain "=" and a size may not, so a path starts at the first "=" and a size at the last.
            const std::size_t equalsPosition =
                std::is_same_v<T, std::filesystem::path> ? setting.find('=') : setting.rfind('=');
            if (equalsPosition == std::string::npos) fail("\"{}\" must have the form {}", setting, syntax);
            if (!target.emplace(setting.substr(0, equalsPosition), parse(setting.substr(equalsPosition + 1), setting))
                     .second)
                fail("\"{}\" is set twice", setting.substr(0, equalsPosition));
        }
    };
    command.add_option_function<std::vector<std::string>>(flags, storeSettings, help)
        ->type_name(syntax)
        ->allow_extra_args(false);
}

void addOpsetOption(CLI::App& command, Options& options) {
    command.add_flag("--allow-newer-opset", options.allowsNewerOpset,
                     "Run an opset newer than Opscope implements, with the semantics of the newest supported opset");
}

void addModelArgument(CLI::App& command, Options& options) {
    command.add_option("MODEL", options.model, "An ONNX or Paddle model: a file, directory or .tar archive")
        ->required()
        ->type_name("");
    command.add_option("--weights", options.weights, "A weights file that replaces the model's weights")
        ->type_name("FILE");
    addOpsetOption(command, options);
}

void addModelOptions(CLI::App& command, Options& options) {
    addModelArgument(command, options);
    addKeyValueOption(command, "--shape", "NAME=1x3x224x224", "The shape of a generated input", options.inputs.shapes,
                      parseShape);
    addKeyValueOption(command, "--dim", "NAME=N", "The size of a named dimension", options.inputs.dimensions,
                      parseSize);
}

void addThreadsOption(CLI::App& command, Options& options) {
    command.add_option("--threads", options.threadCount, "The number of threads (default: one per core)")
        ->check(CLI::Range(1, maxThreadCount));
}

void addFusedOption(CLI::App& command, Options& options) {
    command.add_flag("--fused", options.isFused,
                     "Fuse nodes where that is faster; only the model's outputs are available");
}

void addInputOptions(CLI::App& command, Options& options) {
    addModelOptions(command, options);
    command
        .add_option("--inputs", options.inputs.bundle,
                    "An npz file, Polygraphy JSON, a setup file or a test_data_set directory")
        ->type_name("PATH");
    addKeyValueOption(command, "-i,--input", "NAME=FILE", "One input, from a tensor, image, WAV, CSV or raw file",
                      options.inputs.files, parsePath);
    command.add_option("--seed", options.seed, "The seed for generated inputs and random operators (default: 0)");
}

void addRunOptions(CLI::App& command, Options& options) {
    addInputOptions(command, options);
    const auto setPrecision = [&options](const std::string& name) {
        for (const ElementType type : {ElementType::Float16, ElementType::BFloat16, ElementType::Float64})
            if (getPrecisionName(type) == name) options.precision = type;
    };
    command
        .add_option_function<std::string>("--precision", setPrecision,
                                          "The precision that float32 values are rounded or widened to")
        ->check(CLI::IsMember({"fp16", "bf16", "fp32", "fp64"}));
    addFusedOption(command, options);
    addThreadsOption(command, options);
}

void addToleranceOptions(CLI::App& command, Options& options) {
    command.add_option("--atol", options.tolerance.absolute, "Override the absolute tolerance")
        ->check(CLI::NonNegativeNumber);
    command.add_option("--rtol", options.tolerance.relative, "Override the relative tolerance")
        ->check(CLI::NonNegativeNumber);
}

void addCompareOptions(CLI::App& command, Options& options) {
    addRunOptions(command, options);
    command.add_option("OTHER", options.otherPath, "A second model or a tensor dump (default: MODEL itself)")
        ->type_name("");
    addToleranceOptions(command, options);
    command
        .add_option("--report", options.reports,
                    "Save a .html, .pdf, .md, .csv, .json or JUnit .xml report; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false);
    command.add_option("--reproducer", options.output, "Save each culprit as a test case in ONNX's test layout")
        ->type_name("DIRECTORY");
    command.add_flag("--structure", options.comparesStructure,
                     "List the nodes added, removed and changed, without running");
    command.add_flag("--skip-padding", options.skipsPadding, "Ignore the positions where the mask is 0");
    command.add_option("--inputs-b", options.secondInputs.bundle, "Like --inputs, for run B only")->type_name("PATH");
    addKeyValueOption(command, "--input-b", "NAME=FILE", "Like --input, for run B only", options.secondInputs.files,
                      parsePath);
    command.add_option("--seed-b", options.secondSeed, "Like --seed, for run B only");
    command.parse_complete_callback([&] {
        options.hasSecondInputs =
            command.count("--inputs-b") + command.count("--input-b") + command.count("--seed-b") > 0;
    });
}

void addExportOptions(CLI::App& command, Options& options) {
    ExportRequest& request = options.exportRequest;
    addInputOptions(command, options);
    command
        .add_option("-o,--output", options.output,
                    "A model (.onnx, .onnxtxt), source (.cpp), weights (.mpk, .mpk.gz, .json, .safetensors, .npz) or "
                    "an image (.svg, .png, .pdf)")
        ->required()
        ->type_name("FILE");
    command.add_option("--opset", request.opset,
                       "The target opset, from 9 to the newest (default: an ONNX model's opset, otherwise 20)");
    command.add_flag("--half", request.convertsToFloat16, "Store floats as fp16 in a weights file or C++ source");
    command
        .add_option("--record", request.weightsPath,
                    "Write the C++ source's weights to this file instead of embedding them")
        ->type_name("FILE");
    command.add_option("--from", request.from, "An input tensor of the exported subgraph; may be repeated")
        ->type_name("TENSOR")
        ->allow_extra_args(false);
    command.add_option("--to", request.to, "An output tensor of the exported subgraph; may be repeated")
        ->type_name("TENSOR")
        ->allow_extra_args(false);
    command.add_flag("--test-data", request.hasTestData,
                     "Run the model, and write -o as a new directory in ONNX's test layout");
    addThreadsOption(command, options);

    command.add_flag("--overview", options.showsOverview, "Draw modules collapsed, as in the window's initial view");
    command.add_flag("--fold-constants", options.foldsConstants, "Draw constants and shape arithmetic as rows");
    command.add_flag("--horizontal", options.isHorizontal, "Draw from left to right");
    command.add_flag("--dark", options.isDark, "Draw in the dark theme");
}

}  // namespace

Command parseCommandLine(int argumentCount, char** arguments, Options& options, Command defaultCommand) {
    CLI::App app("Inspect and run ONNX and PaddlePaddle models. With no command, opens the window.", "opscope");
    app.set_version_flag("--version", "opscope " OPSCOPE_VERSION);
    app.footer("Exit status: 0 done, 1 differences or failed cases, 2 error.");
    app.require_subcommand(0, 1);
    const std::string jsonHelp = "Print one JSON document instead of text";
    app.add_flag("--json", options.printsJson, jsonHelp);
    const CLI::Option* windowModel =
        app.add_option("MODEL", options.model, "A model to open in the window")->type_name("");
    app.add_option("OTHER", options.otherPath, "A model or a tensor dump to compare with MODEL")->type_name("");
    addOpsetOption(app, options);

    Command selected = std::move(defaultCommand);
    const auto addCommand = [&](const std::string& name, const std::string& help, auto function) -> CLI::App& {
        CLI::App& command = *app.add_subcommand(name, help);
        command.add_flag("--json", options.printsJson, jsonHelp);
        command.callback([&selected, function] { selected = function; });
        return command;
    };

    addModelOptions(
        addCommand("info", "Show inputs, outputs, operators, parameters, FLOPs and diagnostics", runInfoCommand),
        options);

    CLI::App& run = addCommand("run", "Run a model, and show or save its outputs", runInferenceCommand);
    addRunOptions(run, options);
    run.add_option("-o,--output", options.output, "Save the outputs, keyed by tensor name")->type_name("OUT.npz");
    run.add_flag("--all", options.savesAll, "Include every node's outputs, not only the model's")->excludes("--fused");
    run.add_option(
           "--memory", options.budgetMegabytes,
           "The memory budget in MB for the outputs that --all retains (default: a quarter of the memory limit)")
        ->check(CLI::Range(0, 1 << 30));
    run.add_flag("--stop-on-nan", options.stopsOnNan,
                 "Fail at the first node that produces NaN or Inf, and report the input elements that caused it")
        ->excludes("--fused");

    CLI::App& profile = addCommand("profile", "Time each node", runProfileCommand);
    addRunOptions(profile, options);
    profile.add_option("--repeat", options.repeatCount, "The number of timed runs after the first run (default: 10)")
        ->check(CLI::Range(1, maxRepeatCount));
    profile.add_option("--trace", options.output, "Save the timings in Chrome's trace format")->type_name("FILE");
    profile.add_option("--csv", options.csvPath, "Save the timing table as CSV")->type_name("FILE");
    const std::map<std::string, TimeGrouping> groupings{
        {"node", TimeGrouping::Node}, {"operator", TimeGrouping::Operator}, {"module", TimeGrouping::Module}};
    profile
        .add_option_function<std::string>(
            "--by", [&](const std::string& name) { options.grouping = groupings.at(name); },
            "How to group the table's rows (default: node)")
        ->check(CLI::IsMember({"node", "operator", "module"}));

    addCompareOptions(addCommand("compare", "Find where two models or runs diverge, and why", runCompareCommand),
                      options);

    CLI::App& verify =
        addCommand("verify", "Run every test case in ONNX's test layout under the directories", runVerifyCommand);
    verify.add_option("DIRECTORY", options.directories)->required()->type_name("");
    addToleranceOptions(verify, options);
    addFusedOption(verify, options);
    addOpsetOption(verify, options);
    addThreadsOption(verify, options);

    addExportOptions(
        addCommand("export", "Save a model as ONNX or C++, its weights, or its graph as an image", runExportCommand),
        options);

    addCommand("ops", "List the supported operators", runOpsCommand);

    try {
        app.parse(argumentCount, arguments);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return nullptr;
    } catch (const CLI::ParseError& error) {
        const bool isMistypedCommand = app.get_subcommands().empty() && !windowModel->empty() &&
                                       !std::filesystem::exists(windowModel->results().front());
        if (isMistypedCommand)
            fail("\"{}\" is neither a command nor a file; see `opscope --help`", windowModel->results().front());
        fail("{}; see `opscope --help`", std::string(error.what()));
    }
    if (!windowModel->empty() && !app.get_subcommands().empty())
        fail("the command must come before the model; see `opscope --help`");
    return selected;
}

}  // namespace opscope::app
