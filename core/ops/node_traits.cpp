#include "core/ops/node_traits.h"

#include "core/ops/registry.h"

namespace opscope::ops {
namespace {

/// Whether each output of `body` comes from one of its inputs through data movement alone. Only input 0 of each node is
/// followed, since the others compute shapes and axes.
bool isDataMovementBody(const Model& model, const Graph& body) {
    const auto comesFromInput = [&](ValueId id) {
        // A model with a cycle still opens, so the walk is bounded.
        for (std::size_t stepCount = 0; id != noId && stepCount <= body.nodes.size(); ++stepCount) {
            const Value& value = model.values[id];
            if (&model.graphs[value.graph] != &body || value.producer == noId) return !value.weight;
            const Node& producer = model.nodes[value.producer];
            if (producer.inputs.empty() || !hasTrait(model, producer, IsDataMovement)) break;
            id = producer.inputs.front();
        }
        return false;
    };
    return !body.outputs.empty() && std::ranges::all_of(body.outputs, comesFromInput);
}

bool isLowered(const Node& node) {
    return node.domain == paddleDomain && node.function != noId;
}

}  // namespace

const Node& getEffectiveNode(const Model& model, const Node& node) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): `node` belongs to `model`
    if (!isLowered(node) || model.graphs[node.function].nodes.empty()) return node;
    return model.nodes[model.graphs[node.function].nodes.back()];
}

bool hasTrait(const Model& model, const Node& node, Traits traits) {
    if (node.function == noId) {
        const OperatorDef* definition = findOperator(node);
        return definition && definition->hasTrait(traits);
    }
    const Graph& body = model.graphs[node.function];
    const auto isRequested = [&](Traits trait) { return (traits & trait) != 0; };
    const auto hasAnyNode = [&](Traits trait) {
        return isRequested(trait) &&
               std::ranges::any_of(body.nodes, [&](NodeId id) { return hasTrait(model, model.nodes[id], trait); });
    };
    const auto isElementwiseOrConstant = [&](NodeId id) {
        return model.nodes[id].inputs.empty() ? getCategory(model, model.nodes[id]) == Category::Constant
                                              : hasTrait(model, model.nodes[id], IsElementwise);
    };
    const Node& effectiveNode = getEffectiveNode(model, node);
    return hasAnyNode(IsRandom) || hasAnyNode(IsQuantized) ||
           (isRequested(IsQuantized) && node.simulatesQuantization) ||
           (isRequested(IsElementwise) && std::ranges::all_of(body.nodes, isElementwiseOrConstant)) ||
           (isRequested(IsDataMovement) && isDataMovementBody(model, body)) ||
           (isRequested(IsSaturating) && &effectiveNode != &node && hasTrait(model, effectiveNode, IsSaturating));
}

Category getCategory(const Model& model, const Node& node) {
    if (!isLowered(node)) {
        const OperatorDef* definition = findOperator(node);
        return definition ? definition->category : Category::Other;
    }
    if (node.simulatesQuantization) return Category::Quantization;
    const Graph& lowering = model.graphs[node.function];
    if (isDataMovementBody(model, lowering))
        return lowering.nodes.empty() ? Category::DataMovement : getCategory(model, getEffectiveNode(model, node));
    Category category = lowering.nodes.empty() ? Category::Constant : Category::Other;
    for (const NodeId id : lowering.nodes) category = std::min(category, getCategory(model, model.nodes[id]));
    return category;
}

}  // namespace opscope::ops
