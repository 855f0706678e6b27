#include "core/shapes/index_range.h"

#include "core/ops/node_traits.h"

namespace opscope::shapes {
namespace {

/// Operands may be shared, so the limit is on visited nodes rather than on depth.
constexpr int maxVisitedCount = 64;

SymbolicDim findMaxElement(const SymbolicShape& elements) {
    if (elements.empty() || !std::ranges::all_of(elements, &SymbolicDim::isNonNegative)) return {};
    if (elements.size() == 1) return elements.front();
    if (!std::ranges::all_of(elements, &SymbolicDim::isStatic)) return {};
    return std::ranges::max(elements, {}, [](const SymbolicDim& element) { return element.getValueOr(0); });
}

SymbolicDim traceMaxIndex(const InferenceContext& context, ValueId valueId, int& visitedCount) {
    if (valueId == noId || ++visitedCount > maxVisitedCount) return {};
    const auto getElements = [&](ValueId id) { return context.getInfo(id).getElements().value_or(SymbolicShape{}); };
    if (SymbolicDim maxElement = findMaxElement(getElements(valueId)); maxElement.isKnown()) return maxElement;
    const Model& model = context.attributes.getModel();
    if (model.values[valueId].producer == noId) return {};
    const Node& node = model.nodes[model.values[valueId].producer];
    if (!node.domain.empty() || node.inputs.empty() || std::ranges::count(node.inputs, noId) > 0) return {};
    const auto findInputMax = [&](std::size_t input) {
        return traceMaxIndex(context, node.inputs[input], visitedCount);
    };
    if (ops::hasTrait(model, node, ops::PreservesElements)) return findInputMax(0);
    if (node.op == "Range" && node.inputs.size() == 3 && findMaxElement(getElements(node.inputs[0])).isKnown() &&
        findMaxElement(getElements(node.inputs[2])).is(1))
        return findMaxElement(getElements(node.inputs[1])) - 1;
    if ((node.op != "Add" && node.op != "Mul") || node.inputs.size() != 2) return {};
    const SymbolicDim left = findInputMax(0);
    return node.op == "Add" ? left + findInputMax(1) : left * findInputMax(1);
}

}  // namespace

SymbolicDim findMaxIndex(const InferenceContext& context, ValueId valueId) {
    int visitedCount = 0;
    return traceMaxIndex(context, valueId, visitedCount);
}

}  // namespace opscope::shapes
