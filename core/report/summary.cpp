#include "core/report/summary.h"

#include "core/shapes/inference.h"
#include "core/support/formatting.h"

namespace opscope {

Summary summarizeModel(const Plan& plan, const InputRequest& request, const std::vector<ValueType>* declaredTypes) {
    const Model& model = plan.getModel();
    Summary summary{.inputTypes = resolveInputTypes(model, request)};
    const auto isAsDeclared = [&](const auto& input) {
        return model.values[input.first].type.getStaticShape() == input.second.getStaticShape();
    };
    summary.nodeCosts = declaredTypes && std::ranges::all_of(summary.inputTypes, isAsDeclared)
                            ? computeNodeCosts(model, *declaredTypes)
                            : computeNodeCosts(model, inferTypes(model, summary.inputTypes));
    summary.cost = computeTotalCost(model, summary.nodeCosts);

    std::map<std::string, Index> counts;
    for (const Node& node : model.nodes)
        if (node.loweredFrom == noId) ++counts[getQualifiedOp(node)];
    summary.operatorCounts.assign(counts.begin(), counts.end());
    std::ranges::stable_sort(summary.operatorCounts, std::greater{}, &std::pair<std::string, Index>::second);
    return summary;
}

std::vector<std::pair<std::string, std::string>> formatSummaryFields(const Model& model, const Summary& summary) {
    std::vector<std::string> assumptions;
    for (const auto& [input, type] : summary.inputTypes)
        if (!model.values[input].type.getStaticShape() && type.dimensions)
            assumptions.push_back(model.values[input].name + " " + toString(*type.dimensions));
    std::string flops = formatWithMetricPrefix(summary.cost.flops);
    if (!assumptions.empty()) flops += " for " + joinText(assumptions, ", ", std::identity{});
    if (summary.cost.uncountedNodeCount > 0)
        flops += formatText(", excluding {} nodes of unknown cost", summary.cost.uncountedNodeCount);

    const auto formatOpset = [](const Opset& opset) {
        return formatText("{} {}", formatDomain(opset.domain), opset.version);
    };
    std::vector<std::pair<std::string, std::string>> fields{
        {"Format", model.format}, {"Producer", model.producer.empty() ? "unknown" : model.producer}};
    if (!model.opsets.empty()) fields.emplace_back("Opsets", joinText(model.opsets, ", ", formatOpset));
    fields.insert(fields.end(),
                  {{"Nodes", formatGroupedDigits(model.countVisibleNodes())},
                   {"Parameters", formatGroupedDigits(summary.cost.parameterCount)},
                   {"FLOPs", flops},
                   {"Memory", formatText("{} of weights, {} of node outputs",
                                         formatWithUnit(static_cast<double>(summary.cost.parameterBytes), "B"),
                                         formatWithUnit(summary.cost.outputBytes, "B"))}});
    const InferenceConfig& inferenceConfig = model.inferenceConfig.get();
    if (!inferenceConfig.error.empty())
        fields.emplace_back(inferenceConfig.sourceFile, "not readable: " + inferenceConfig.error);
    if (inferenceConfig.image)
        fields.emplace_back("Images",
                            formatText("{} (from {})", inferenceConfig.image->toString(), inferenceConfig.sourceFile));
    if (!inferenceConfig.labels.empty()) {
        constexpr std::size_t maxListedLabels = 5;
        const std::span listedLabels(inferenceConfig.labels.data(),
                                     std::min(inferenceConfig.labels.size(), maxListedLabels));
        fields.emplace_back("Labels", formatText("{}: {}{}", formatGroupedDigits(std::ssize(inferenceConfig.labels)),
                                                 joinText(listedLabels, ", ", std::identity{}),
                                                 inferenceConfig.labels.size() > maxListedLabels ? ", ..." : ""));
    }
    return fields;
}

}  // namespace opscope
