#include "core/inputs/run_failure.h"

#include "core/debug/diagnosis.h"
#include "core/shapes/constraint_solver.h"
#include "core/shapes/inference.h"

namespace opscope {
namespace {

constexpr std::size_t maxListedDimensionCount = 6;

/// Returns the indices into `inputs.generatedDimensions` that the input shapes of `node` depend on, or all indices if
/// that is unknown.
std::set<std::size_t> findDimensionsReaching(const Model& model, const Inputs& inputs, NodeId node) {
    std::map<ValueId, SymbolicInfo> symbolicInputs;
    for (const auto& [input, feed] : inputs.feeds)
        if (feed.isTensor())
            symbolicInputs[input] =
                SymbolicInfo::fromType(ValueType::makeTensorType(feed.tensor().type(), feed.tensor().shape()));
    std::set<std::size_t> allIndices;
    for (const auto& [input, axis] : inputs.generatedDimensions) {
        if (std::optional<SymbolicShape>& dims = symbolicInputs[input].shape)
            dims->at(axis) = shapes::makeVariable(allIndices.size());
        allIndices.insert(allIndices.size());
    }
    const std::vector<SymbolicInfo> infos =
        inferReachedNodes(model, symbolicInputs, [](NodeId, shapes::InferenceState&) {});
    std::set<std::size_t> reaching;
    for (const ValueId valueId : model.nodes[node].getDependencies()) {
        SymbolicShape dims = infos[valueId].shape.value_or(SymbolicShape(1));
        std::ranges::copy(infos[valueId].symbolicElements.value_or(SymbolicShape{}), std::back_inserter(dims));
        for (const SymbolicDim& dim : dims) {
            const auto variables = shapes::findVariables(dim, allIndices.size());
            if (!variables) return allIndices;
            reaching.insert(variables->begin(), variables->end());
        }
    }
    return reaching;
}

}  // namespace

std::string describeRunFailure(const Trace& trace, const Inputs& inputs) {
    std::string text = describeFailure(trace);
    if (!trace.failure || inputs.generatedDimensions.empty() || !canBeShapeError(trace)) return text;
    const Model& model = trace.plan->getModel();
    std::vector<std::string> options;
    for (const std::size_t index : findDimensionsReaching(model, inputs, trace.failure->node)) {
        const auto& [input, axis] = inputs.generatedDimensions[index];
        const Value& value = model.values[input];
        const std::string name = value.type.dimensions.value_or(std::vector<Dimension>()).at(axis).name;
        const Shape& shape = inputs.feeds.at(input).tensor().shape();
        const std::string option = name.empty() ? formatText("--shape {}={}", value.name, toString(shape))
                                                : formatText("--dim {}={}", name, shape[axis]);
        if (options.size() < maxListedDimensionCount && std::ranges::count(options, option) == 0)
            options.push_back(option);
    }
    if (options.empty()) return text;
    return formatText("{}. The node depends on generated dimensions; set the incompatible one: {}", text,
                      joinText(options, ", ", std::identity{}));
}

}  // namespace opscope
