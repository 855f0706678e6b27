#include "core/analysis/costs.h"

#include <ranges>

#include "core/ops/registry.h"
#include "core/support/formatting.h"
#include "kernels/base/scalar.h"

namespace opscope {
namespace {

using ops::FlopFormula;

/// Returns nullopt if a shape is unknown, or the operator has no rule.
std::optional<double> countMultiplyAdds(const Node& node, const std::vector<ValueType>& types) {
    if (node.function != noId) return 0;
    const ops::OperatorDef* definition = ops::findOperator(node);
    const ops::FlopRule rule = definition ? definition->flopRule : ops::FlopRule{};
    if (rule.formula == FlopFormula::None) return node.domain.empty() ? std::optional(0.0) : std::nullopt;
    const auto findStaticShape = [&](const std::vector<ValueId>& values, std::size_t index) {
        return index < values.size() && values[index] != noId ? types[values[index]].getStaticShape() : std::nullopt;
    };
    const auto countElements = [](const Shape& shape) { return static_cast<double>(shape.getElementCount()); };
    const std::optional<Shape> input = findStaticShape(node.inputs, 0);
    const std::optional<Shape> operand = findStaticShape(node.inputs, rule.operandIndex);
    if (!input || !operand || input->empty() || operand->empty()) return std::nullopt;
    if (rule.formula == FlopFormula::Recurrent)
        return countElements(input->takeFront(input->rank() - 1)) *
               (countElements(*operand) + countElements(findStaticShape(node.inputs, 2).value_or(Shape{0})));
    const std::optional<Shape> output = findStaticShape(node.outputs, 0);
    if (!output) return std::nullopt;
    const auto isTransAEnabled = [](const Attribute& attribute) {
        return attribute.name == "transA" && formatAttribute(attribute.value) != "0";
    };
    switch (rule.formula) {
        case FlopFormula::MatMul:
            return countElements(*output) * countElements({std::ranges::any_of(node.attributes, isTransAEnabled)
                                                               ? (*operand)[std::max<Index>(operand->rank() - 2, 0)]
                                                               : operand->back()});
        case FlopFormula::Convolution: return countElements(*output) * countElements(operand->dropFront(1));
        case FlopFormula::TransposedConvolution: return countElements(*input) * countElements(operand->dropFront(1));
        case FlopFormula::Attention: {
            const Shape past = findStaticShape(node.inputs, 4).value_or(Shape{});
            const Index keyLength =
                (*operand)[std::max<Index>(operand->rank() - 2, 0)] + (past.rank() == 4 ? past[2] : 0);
            return (countElements(*input) + countElements(*output)) * static_cast<double>(keyLength);
        }
        default: return std::nullopt;
    }
}

/// ONNX exporters store weights in Constant nodes too; Paddle's `full` only holds attributes.
Cost computeParameterCost(const Model& model, const Value& value) {
    if (!value.weight) return {};
    if (model.format.starts_with("Paddle") && (value.producer != noId || value.graph != mainGraph)) return {};
    const Index count = value.weight->getShape().isValid() ? value.weight->getShape().getElementCount() : 0;
    return {count, kernels::scalar::multiply<Index>(count, getBitWidth(value.weight->getType())) / 8};
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
    parameterCount = kernels::scalar::add(parameterCount, other.parameterCount);
    parameterBytes = kernels::scalar::add(parameterBytes, other.parameterBytes);
    flops += other.flops;
    outputBytes += other.outputBytes;
    uncountedNodeCount += other.uncountedNodeCount;
    return *this;
}

std::vector<Cost> computeNodeCosts(const Model& model, const std::vector<ValueType>& types) {
    std::vector<Cost> costs(model.nodes.size());
    for (ValueId id = 0; id < std::ssize(model.values); ++id) {
        const Value& value = model.values[id];
        if (!value.consumers.empty()) costs[value.consumers.front()] += computeParameterCost(model, value);
        if (value.producer == noId || value.weight || model.isInternal(id)) continue;
        if (const std::optional<Shape> shape = types[id].getStaticShape())
            costs[value.producer].outputBytes += static_cast<double>(shape->getElementCount()) *
                                                 static_cast<double>(getByteWidth(types[id].elementType));
    }
    // A subgraph comes after the graph that contains its owner.
    for (const Graph& graph : model.graphs | std::views::reverse) {
        for (const NodeId id : graph.nodes) {
            const std::optional<double> multiplyAdds = countMultiplyAdds(model.nodes[id], types);
            costs[id] += {.flops = 2 * multiplyAdds.value_or(0), .uncountedNodeCount = multiplyAdds ? 0 : 1};
            if (graph.owner != noId) costs[graph.owner] += costs[id];
        }
    }
    return costs;
}

Cost computeTotalCost(const Model& model, const std::vector<Cost>& costs) {
    Cost total;
    for (const NodeId id : model.getMainGraph().nodes) total += costs[id];
    for (const Value& value : model.values)
        if (value.consumers.empty()) total += computeParameterCost(model, value);
    return total;
}

std::string toString(const Cost& cost) {
    std::vector<std::string> parts;
    if (cost.parameterCount > 0)
        parts.push_back(formatWithUnit(static_cast<double>(cost.parameterCount), "") + " parameters");
    if (cost.flops > 0) parts.push_back(formatWithUnit(cost.flops, "FLOPs"));
    if (cost.outputBytes > 0) parts.push_back(formatWithUnit(cost.outputBytes, "B") + " of outputs");
    return joinText(parts, ", ", std::identity{});
}

}  // namespace opscope
