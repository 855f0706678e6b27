#include "core/export/model_export.h"

#include "core/debug/diagnosis.h"
#include "core/export/cpp_source.h"
#include "core/export/subgraph_extraction.h"
#include "core/graph/graph_queries.h"
#include "core/graph/opsets.h"
#include "core/io/output_file.h"
#include "core/onnx/test_case_writer.h"
#include "core/onnx/writer.h"
#include "core/runtime/recompute.h"
#include "core/runtime/weight_overrides.h"
#include "core/support/file_extension.h"
#include "core/support/formatting.h"
#include "core/weights/model_weights.h"
#include "core/weights/weights_writer.h"

namespace opscope {
namespace fs = std::filesystem;
namespace {

/// Returns the tensors of `trace` for `values`, which are ids in `exported` and are matched by name.
std::vector<Tensor> collectTensors(const Trace& trace, const Model& exported, const std::vector<ValueId>& values) {
    std::vector<Tensor> tensors;
    for (const ValueId id : values) {
        const std::string& name = exported.values[id].name;
        const RuntimeValue value = recomputeValue(trace, resolveTensorName(trace.plan->getModel(), name));
        if (!value) fail("the run has not reached \"{}\"{}", name, trace.failure ? ": " + describeFailure(trace) : "");
        if (!value.isTensor()) fail("test data can contain only tensors, but \"{}\" is {}", name, describe(value));
        tensors.push_back(value.tensor());
    }
    return tensors;
}

std::vector<fs::path> saveTestCase(const Model& model, const Trace* trace, const fs::path& directory) {
    if (!trace) fail("test data requires a run, but the model has not been run");
    const std::vector<Tensor> inputs = collectTensors(*trace, model, model.getRequiredInputs());
    const std::vector<Tensor> outputs = collectTensors(*trace, model, model.getMainGraph().outputs);
    writeDirectory(directory, [&](const fs::path& temporary) { writeTestCase(model, inputs, outputs, temporary); });
    return {directory};
}

/// `spec` is null for the whole model.
void requireOverridesExportable(const Model& model, const OverridesByValue& overrides, const SubgraphSpec* spec) {
    for (const auto& [id, valueOverrides] : overrides) {
        const Value& value = model.values[id];
        const NodeId source = value.producer == noId ? model.graphs[value.graph].owner : value.producer;
        if (value.weight || source == noId) continue;
        if (spec && (spec->inputs.contains(id) ||
                     std::ranges::count(spec->nodes, findEnclosingNode(model, source, mainGraph)) == 0))
            continue;
        fail(
            "the override {} cannot be exported, as \"{}\" is computed by {} and is not a weight; remove the override, "
            "or export the subgraph that starts at that tensor",
            valueOverrides.front().toText(), value.name, model.formatNodeLabel(source));
    }
}

/// Returns the plan of the model or subgraph that `request` selects, with its weight overrides applied.
PlanPtr makeExportPlan(const PlanPtr& plan, const ExportRequest& request, const Trace* trace) {
    const OverridesByValue overrides = resolveOverrides(plan->getModel(), request.overrides);
    if (request.hasTestData && trace && trace->options.overrides != overrides)
        fail("the tensor overrides have changed since the run that would supply the test data; run the model again");
    PlanPtr overriddenPlan = applyWeightOverrides(plan, overrides);
    if (request.from.empty() && request.to.empty()) {
        requireOverridesExportable(plan->getModel(), overrides, nullptr);
        return overriddenPlan;
    }
    const SubgraphSpec spec = selectSubgraph(overriddenPlan->getModel(), request.from, request.to, trace);
    requireOverridesExportable(plan->getModel(), overrides, &spec);
    return std::make_shared<const Plan>(toOnnx(overriddenPlan->getModel(), spec));
}

}  // namespace

void validateRequest(const ExportRequest& request) {
    const bool isOnnx = hasExtension(request.path, {".onnx", ".onnxtxt"});
    const bool isSource = getExtension(request.path) == ".cpp";
    const bool isWeightsFile = hasWeightsFileExtension(request.path);
    if (request.hasTestData && (isOnnx || isSource || isWeightsFile))
        fail("a model with test data is exported to a new directory, so \"{}\" must have no extension",
             request.path.string());
    if (!request.hasTestData && !isOnnx && !isSource && !isWeightsFile)
        fail(
            "cannot determine the export format of \"{}\"; the name must end in .onnx, .onnxtxt, .cpp, .svg, .png or "
            ".pdf, or for weights in {}",
            request.path.string(), weightsFileExtensions);
    if (request.convertsToFloat16 && !isSource && !isWeightsFile)
        fail("--half applies only to weights files and C++, not to an ONNX file");
    if (request.opset && isWeightsFile) fail("--opset applies only to ONNX and C++, not to a weights file");
    if (!request.weightsPath.empty() && !isSource) fail("--record applies only to C++");
}

ExportResult exportModel(const PlanPtr& plan, const ExportRequest& request, const Trace* trace) {
    validateRequest(request);
    requireNotAnInput(request.path, plan->getModel().files);
    const bool isSubgraph = !request.from.empty() || !request.to.empty();
    if (const int opset = getDefaultOpset(plan->getModel()); opset > getMaxSupportedOpset("") &&
                                                             request.opset.value_or(opset) != opset &&
                                                             !plan->getModel().allowsNewerOpset)
        fail(
            "converting from opset {} may change the results, as Opscope implements only up to opset {}; pass "
            "--allow-newer-opset to convert regardless",
            opset, getMaxSupportedOpset(""));
    const PlanPtr exportPlan = makeExportPlan(plan, request, trace);
    if (hasWeightsFileExtension(request.path)) {
        const std::vector<NamedWeight> weights = collectWeights(exportPlan->getModel(), request.convertsToFloat16);
        saveWeights(weights, request.path);
        return {{request.path}, formatGroupedDigits(std::ssize(weights)) + " tensors"};
    }
    const Model model = toOnnx(*exportPlan, request.opset);
    ExportResult result{.opset = getDefaultOpset(model), .nodeCount = std::ssize(model.nodes)};
    result.summary = formatText("{} nodes at opset {}", formatGroupedDigits(result.nodeCount), result.opset);
    if (isSubgraph)
        result.summary += formatText(
            ", with the inputs {},",
            joinText(model.getRequiredInputs(), ", ", [&](ValueId id) { return '"' + model.values[id].name + '"'; }));
    if (request.hasTestData)
        result.files = saveTestCase(model, trace, request.path);
    else if (getExtension(request.path) == ".cpp")
        result.files = saveCppSource(model, request.path, request.weightsPath, request.convertsToFloat16);
    else
        result.files = saveOnnx(model, request.path);
    return result;
}

}  // namespace opscope
