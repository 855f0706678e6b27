#include "app/cli/printing.h"
#include "core/report/summary.h"
#include "core/support/formatting.h"

namespace opscope::app {
namespace {

Json toValuesJson(const Model& model, const std::vector<ValueId>& values) {
    Json list = Json::array();
    for (const ValueId id : values) {
        const ValueType& type = model.values[id].type;
        Json shape = type.dimensions ? Json::array() : Json();
        for (const Dimension& dimension : type.dimensions.value_or(std::vector<Dimension>{})) {
            if (dimension.isStatic())
                shape.push_back(dimension.size);
            else
                shape.push_back(dimension.name.empty() ? Json() : Json(dimension.name));
        }
        const bool isTensor = type.kind == ValueType::Kind::Tensor;
        list.push_back({{"name", model.values[id].name},
                        {"type", isTensor ? std::string(getTypeName(type.elementType)) : toString(type)},
                        {"shape", shape}});
    }
    return list;
}

Json toInfoJson(const Plan& plan, const Summary& summary) {
    const Model& model = plan.getModel();
    Json opsets = Json::object();
    for (const Opset& opset : model.opsets) opsets[formatDomain(opset.domain)] = opset.version;
    Json operators = Json::object();
    for (const auto& [op, count] : summary.operatorCounts) operators[op] = count;
    Json diagnostics = Json::array();
    for (const Diagnostic& diagnostic : plan.getDiagnostics())
        diagnostics.push_back({{"node", diagnostic.node == noId ? Json() : Json(model.getNodeName(diagnostic.node))},
                               {"op", diagnostic.node == noId ? Json() : Json(model.nodes[diagnostic.node].op)},
                               {"message", diagnostic.message},
                               {"stops_run", diagnostic.severity == Diagnostic::Severity::Error}});
    const InferenceConfig& inferenceConfig = model.inferenceConfig.get();
    return {{"file", model.files.front().string()},
            {"format", model.format},
            {"producer", model.producer},
            {"opsets", opsets},
            {"inputs", toValuesJson(model, model.getRequiredInputs())},
            {"outputs", toValuesJson(model, model.getMainGraph().outputs)},
            {"nodes", model.countVisibleNodes()},
            {"operators", operators},
            {"parameters", summary.cost.parameterCount},
            {"flops", summary.cost.flops},
            {"flops_uncounted_nodes", summary.cost.uncountedNodeCount},
            {"weight_bytes", summary.cost.parameterBytes},
            {"output_bytes", summary.cost.outputBytes},
            {"preprocessing", inferenceConfig.image ? Json(inferenceConfig.image->toString()) : Json()},
            {"labels", inferenceConfig.labels},
            {"problems", diagnostics}};
}

Rows makeValueRows(const Model& model, const std::vector<ValueId>& values) {
    Rows rows;
    for (const ValueId id : values) rows.push_back({model.values[id].name, toString(model.values[id].type)});
    return rows;
}

void printInfo(const Plan& plan, const Summary& summary) {
    const Model& model = plan.getModel();
    Rows fields{{"File", model.files.front().string()}};
    for (const auto& [name, text] : formatSummaryFields(model, summary)) fields.push_back({name, text});
    printSection("Model", fields, "ll");
    printSection("Inputs", makeValueRows(model, model.getRequiredInputs()), "ll");
    printSection("Outputs", makeValueRows(model, model.getMainGraph().outputs), "ll");

    Rows operators;
    for (const auto& [op, count] : summary.operatorCounts) operators.push_back({op, formatGroupedDigits(count)});
    printSection("Operators", operators, "lr");

    Rows diagnostics;
    for (const Diagnostic& diagnostic : plan.getDiagnostics())
        diagnostics.push_back(
            {(diagnostic.severity == Diagnostic::Severity::Note ? "Note: " : "") + model.formatDiagnostic(diagnostic)});
    printSection("Diagnostics", diagnostics.empty() ? Rows{{"none"}} : diagnostics, "l");
}

}  // namespace

ExitStatus runInfoCommand(const Options& options, const ExecutionContext& /*context*/) {
    const PlanPtr plan = options.openSession().getDocument()->getPlan();
    const Summary summary = summarizeModel(*plan, options.inputs);
    if (options.printsJson)
        printJson(toInfoJson(*plan, summary));
    else
        printInfo(*plan, summary);
    return Success;
}

}  // namespace opscope::app
