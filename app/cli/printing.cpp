#include "app/cli/printing.h"

#include <iostream>

#include "core/io/output_file.h"
#include "core/support/formatting.h"
#include "core/support/json.h"

namespace opscope::app {

void printJson(const Json& document) {
    std::cout << formatJson(document);
}

void printLine(std::string_view text) {
    std::cout << escapeUnprintable(text) << '\n';
}

void printSection(std::string_view title, const Rows& rows, std::string_view alignment) {
    if (!rows.empty()) std::cout << title << '\n' << formatTable(rows, alignment);
}

Json toValueJson(const std::string& name, const RuntimeValue& value) {
    if (!value.isTensor()) return {{"name", name}, {"type", describe(value)}};
    const Shape& shape = value.tensor().shape();
    return {{"name", name},
            {"type", getTypeName(value.tensor().type())},
            {"shape", std::vector(shape.begin(), shape.end())}};
}

Json toInputsJson(const Model& model, const Inputs& inputs) {
    Json list = Json::array();
    for (const InputSource& source : inputs.sources) {
        Json entry = toValueJson(model.values[source.input].name, inputs.feeds.at(source.input));
        entry["generated"] = source.isGenerated;
        entry["origin"] = source.origin;
        list.push_back(std::move(entry));
    }
    return list;
}

Json toNotesJson(const Plan& plan) {
    Json notes = Json::array();
    for (const Diagnostic& diagnostic : plan.getDiagnostics())
        if (diagnostic.severity == Diagnostic::Severity::Note)
            notes.push_back(plan.getModel().formatDiagnostic(diagnostic));
    return notes;
}

Json toOverridesJson(const std::vector<TensorOverride>& overrides) {
    Json texts = Json::array();
    for (const TensorOverride& tensorOverride : overrides) texts.push_back(tensorOverride.toText());
    return texts;
}

void printRunHeader(const Plan& plan, const Inputs& inputs, const std::vector<TensorOverride>& overrides) {
    for (const Json& note : toNotesJson(plan)) printLine("Note: " + note.get<std::string>());
    Rows rows;
    for (const InputSource& source : inputs.sources)
        rows.push_back({plan.getModel().values[source.input].name, describe(inputs.feeds.at(source.input)),
                        source.formatOrigin()});
    printSection("Inputs", rows, "lll");
    for (const TensorOverride& tensorOverride : overrides) printLine("Override: " + tensorOverride.toText());
}

void requireOutputsNotInputs(const Options& options, const Model& model, const Inputs& inputs) {
    for (const std::filesystem::path& outputPath : {options.output, options.csvPath})
        for (const auto& inputFiles : {model.files, inputs.files, std::vector{options.inputs.bundle}})
            requireNotAnInput(outputPath, inputFiles);
}

}  // namespace opscope::app
