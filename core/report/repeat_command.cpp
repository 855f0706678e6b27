#include "core/inputs/run_configuration.h"
#include "core/report/comparison_text.h"
#include "core/runtime/precision.h"

namespace opscope {
namespace {

std::string quoteForShell(const std::string& argument) {
    const bool isShellSafe = !argument.empty() && std::ranges::all_of(argument, [](unsigned char character) {
        return std::isalnum(character) != 0 ||
               std::string_view("/._-=").find(static_cast<char>(character)) != std::string_view::npos;
    });
    if (isShellSafe) return argument;
    const auto escapeCharacter = [](char character) { return character == '\'' ? "'\\''" : std::string(1, character); };
    return "'" + joinText(argument, "", escapeCharacter) + "'";
}

std::string formatPositional(const std::filesystem::path& path) {
    return (path.string().starts_with('-') ? "./" : "") + path.string();
}

/// Literal values, image preprocessing and tensor overrides have no command-line option.
bool needsConfigurationFile(const RunConfiguration& configuration) {
    return !configuration.overrides.empty() ||
           std::ranges::any_of(configuration.inputs.settings, [](const auto& entry) {
               const auto& [name, setting] = entry;
               return setting.source != InputSetting::Source::File || setting.image ||
                      name.find('=') != std::string::npos;
           });
}

void addInputOptions(std::vector<std::string>& arguments, const InputRequest& inputs, std::string_view suffix) {
    arguments.push_back(formatText("--seed{}={}", suffix, inputs.seed));
    if (!inputs.bundle.empty()) arguments.push_back(formatText("--inputs{}={}", suffix, inputs.bundle.string()));
    for (const auto& [name, setting] : mergeFilesIntoSettings(inputs))
        arguments.push_back(formatText("--input{}={}={}", suffix, name, setting.file.string()));
}

}  // namespace

std::string formatRepeatCommand(const Comparison& comparison) {
    const CompareRequest& request = comparison.request;
    const Model& model = comparison.runs[0].getModel();
    if (model.files.empty()) return "";
    std::vector<std::string> arguments{"opscope", "compare", formatPositional(model.files.front())};
    if (!request.second.empty()) arguments.push_back(formatPositional(request.second));
    if (!model.weightsFile.empty()) arguments.push_back("--weights=" + model.weightsFile.string());
    if (model.allowsNewerOpset) arguments.emplace_back("--allow-newer-opset");
    if (request.precision != ElementType::Float32)
        arguments.push_back(formatText("--precision={}", getPrecisionName(request.precision)));
    if (request.isFused) arguments.emplace_back("--fused");
    if (request.tolerance.absolute) arguments.push_back(formatText("--atol={}", *request.tolerance.absolute));
    if (request.tolerance.relative) arguments.push_back(formatText("--rtol={}", *request.tolerance.relative));
    if (request.skipsPadding) arguments.emplace_back("--skip-padding");

    std::vector<RunConfiguration> configurations{{.inputs = request.inputs, .overrides = request.overrides}};
    if (request.secondInputs)
        configurations.push_back({.inputs = *request.secondInputs, .overrides = request.secondOverrides});
    // --shape and --dim apply to both runs.
    const bool hasSameSizes = configurations.back().inputs.shapes == request.inputs.shapes &&
                              configurations.back().inputs.dimensions == request.inputs.dimensions;
    if (hasSameSizes && std::ranges::none_of(configurations, needsConfigurationFile)) {
        addInputOptions(arguments, request.inputs, "");
        if (request.secondInputs) addInputOptions(arguments, *request.secondInputs, "-b");
        for (const auto& [name, shape] : request.inputs.shapes)
            arguments.push_back(formatText("--shape={}={}", name, toString(shape)));
        for (const auto& [name, size] : request.inputs.dimensions)
            arguments.push_back(formatText("--dim={}={}", name, size));
        return joinText(arguments, " ", quoteForShell);
    }
    std::string command = joinText(arguments, " ", quoteForShell);
    for (std::size_t runIndex = 0; runIndex < configurations.size(); ++runIndex)
        command = formatText(
            R"({0}=$(mktemp) && printf %s {1} >"${0}" && {2} --inputs{3}="${0}")", runIndex == 0 ? "setup" : "setup_b",
            quoteForShell(formatConfiguration(configurations[runIndex])), command, runIndex == 0 ? "" : "-b");
    return command;
}

}  // namespace opscope
