#include "core/compare/structure_comparison.h"

#include <deque>
#include <set>

#include "core/compare/node_differences.h"
#include "core/compare/samples.h"
#include "core/export/to_onnx.h"
#include "core/graph/graph_queries.h"
#include "core/shapes/inference.h"

namespace opscope {
namespace {

/// Smaller weights are too often identical to distinguish nodes.
constexpr Index minDiscriminativeElements = 16;

std::vector<NodeId> getComparedNodes(const Model& model) {
    std::vector<NodeId> nodes;
    for (const Graph& graph : model.graphs)
        std::ranges::copy_if(graph.nodes, std::back_inserter(nodes), [&](NodeId id) {
            return model.nodes[id].loweredFrom == noId && !isConstantNode(model, model.nodes[id]);
        });
    return nodes;
}

std::string makeWeightKey(const Model& model, NodeId node) {
    for (const ValueId input : model.nodes[node].getDependencies()) {
        const WeightPtr& weight = model.values[input].weight;
        if (!weight || !weight->getError().empty() || !isNumberOrBool(weight->getType()) ||
            weight->getShape().getElementCount() < minDiscriminativeElements)
            continue;
        return toString(weight->getShape()) +
               joinText(sampleElements(
                            weight->readRows(0, std::min<Index>(weight->getShape()[0], minDiscriminativeElements))),
                        ",", [](double value) { return formatText("{}", value); });
    }
    return "";
}

class NodeMatcher {
public:
    NodeMatcher(const Model& first, const Model& second)
        : models_{&first, &second}, nodes_{getComparedNodes(first), getComparedNodes(second)} {
        for (int modelIndex = 0; modelIndex < 2; ++modelIndex)
            matches_[modelIndex].assign(models_[modelIndex]->nodes.size(), noId);
        for (std::size_t index = 0;
             index < std::min(first.getRequiredInputs().size(), second.getRequiredInputs().size()); ++index) {
            const ValueId lhs = first.getRequiredInputs()[index];
            const auto sameNameValue = std::ranges::find_if(second.getMainGraph().inputs, [&](ValueId id) {
                return second.values[id].name == first.values[lhs].name;
            });
            inputMatches_[lhs] = sameNameValue == second.getMainGraph().inputs.end() ? second.getRequiredInputs()[index]
                                                                                     : *sameNameValue;
        }
        matchByKey([](const Model& model, NodeId id) {
            return makeWeightKey(model, id).empty() ? "" : model.nodes[id].op + makeWeightKey(model, id);
        });
        for (const auto& [lhs, rhs] : inputMatches_)
            matchAmong(first.values[lhs].consumers, second.values[rhs].consumers);
        for (std::size_t index = 0;
             index < std::min(first.getMainGraph().outputs.size(), second.getMainGraph().outputs.size()); ++index)
            matchAmong({first.values[first.getMainGraph().outputs[index]].producer},
                       {second.values[second.getMainGraph().outputs[index]].producer});
        propagateMatches();
        matchByKey([](const Model& model, NodeId id) { return model.nodes[id].op + " " + model.getNodeName(id); });
        propagateMatches();
        // Match single unmatched nodes that have the same neighbors, as their operator has changed.
        mayChangeOp_ = true;
        for (const NodeId id : nodes_[0])
            if (matches_[0][id] != noId) pending_.push_back(id);
        propagateMatches();
    }

    const std::vector<NodeId>& getNodes(int modelIndex) const { return nodes_[modelIndex]; }
    NodeId getMatch(int modelIndex, NodeId node) const { return node == noId ? noId : matches_[modelIndex][node]; }
    const std::map<ValueId, ValueId>& getInputMatches() const { return inputMatches_; }

private:
    void addMatch(NodeId lhs, NodeId rhs) {
        matches_[0][lhs] = rhs;
        matches_[1][rhs] = lhs;
        pending_.push_back(lhs);
    }

    void matchByKey(FunctionRef<std::string(const Model&, NodeId)> makeKey) {
        std::map<std::string, std::array<std::vector<NodeId>, 2>> groups;
        for (int modelIndex = 0; modelIndex < 2; ++modelIndex)
            for (const NodeId id : nodes_[modelIndex])
                if (matches_[modelIndex][id] == noId)
                    groups[makeKey(*models_[modelIndex], id)][modelIndex].push_back(id);
        for (const auto& [key, group] : groups)
            if (!key.empty() && group[0].size() == 1 && group[1].size() == 1) addMatch(group[0][0], group[1][0]);
    }

    bool haveSameNeighbors(NodeId lhs, NodeId rhs) const {
        const auto getNeighbors = [&](int modelIndex, NodeId id) {
            const Model& model = *models_[modelIndex];
            std::set<NodeId> neighbors;
            const auto addNeighbor = [&](NodeId neighbor) {
                neighbors.insert(modelIndex == 0 || neighbor == noId ? neighbor
                                 : matches_[1][neighbor] == noId     ? noId - 1
                                                                     : matches_[1][neighbor]);
            };
            for (const ValueId input : model.nodes[id].getDependencies())
                if (!model.values[input].weight) addNeighbor(model.values[input].producer);
            for (const ValueId output : model.nodes[id].outputs)
                if (output != noId) std::ranges::for_each(model.values[output].consumers, addNeighbor);
            return neighbors;
        };
        return getNeighbors(0, lhs) == getNeighbors(1, rhs);
    }

    void matchAmong(std::vector<NodeId> lhs, std::vector<NodeId> rhs) {
        const auto makeExclusionPredicate = [&](int modelIndex) {
            return [this, modelIndex](NodeId id) {
                return id == noId || matches_[modelIndex][id] != noId ||
                       models_[modelIndex]->nodes[id].loweredFrom != noId ||
                       isConstantNode(*models_[modelIndex], models_[modelIndex]->nodes[id]);
            };
        };
        std::erase_if(lhs, makeExclusionPredicate(0));
        std::erase_if(rhs, makeExclusionPredicate(1));
        if (mayChangeOp_ && lhs.size() == 1 && rhs.size() == 1 && haveSameNeighbors(lhs[0], rhs[0]))
            addMatch(lhs[0], rhs[0]);
        for (const bool needsName : {true, false}) {
            for (const NodeId id : lhs) {
                const auto counterpart = std::ranges::find_if(rhs, [&](NodeId rhsId) {
                    return matches_[0][id] == noId && matches_[1][rhsId] == noId &&
                           models_[0]->nodes[id].op == models_[1]->nodes[rhsId].op &&
                           (!needsName || models_[0]->getNodeName(id) == models_[1]->getNodeName(rhsId));
                });
                if (counterpart != rhs.end()) addMatch(id, *counterpart);
            }
        }
    }

    void propagateMatches() {
        const Model& first = *models_[0];
        const Model& second = *models_[1];
        for (; !pending_.empty(); pending_.pop_front()) {
            const Node& lhs = first.nodes[pending_.front()];
            const Node& rhs = second.nodes[matches_[0][pending_.front()]];
            for (std::size_t index = 0; index < std::min(lhs.inputs.size(), rhs.inputs.size()); ++index)
                if (lhs.inputs[index] != noId && rhs.inputs[index] != noId)
                    matchAmong({first.values[lhs.inputs[index]].producer}, {second.values[rhs.inputs[index]].producer});
            for (std::size_t index = 0; index < std::min(lhs.outputs.size(), rhs.outputs.size()); ++index)
                if (lhs.outputs[index] != noId && rhs.outputs[index] != noId)
                    matchAmong(first.values[lhs.outputs[index]].consumers, second.values[rhs.outputs[index]].consumers);
            const std::vector<GraphId> lhsSubgraphs = getVisibleSubgraphs(first, pending_.front());
            const std::vector<GraphId> rhsSubgraphs = getVisibleSubgraphs(second, matches_[0][pending_.front()]);
            for (std::size_t index = 0; index < std::min(lhsSubgraphs.size(), rhsSubgraphs.size()); ++index)
                matchAmong(first.graphs[lhsSubgraphs[index]].nodes, second.graphs[rhsSubgraphs[index]].nodes);
        }
    }

    std::array<const Model*, 2> models_;
    std::array<std::vector<NodeId>, 2> nodes_;
    std::array<std::vector<NodeId>, 2> matches_;
    std::map<ValueId, ValueId> inputMatches_;
    std::deque<NodeId> pending_;
    bool mayChangeOp_ = false;
};

/// Ignores the names of dynamic dimensions.
bool areTypesDifferent(const ValueType& first, const ValueType& second) {
    const bool areKnown = first.elementType != ElementType::Undefined && second.elementType != ElementType::Undefined;
    return (areKnown && first.elementType != second.elementType) ||
           (first.dimensions && second.dimensions &&
            !std::ranges::equal(*first.dimensions, *second.dimensions, {}, &Dimension::size, &Dimension::size));
}

StructureComparison compareModels(const Model& first, const Model& second) {
    const NodeMatcher matcher(first, second);
    const std::vector<ValueType> firstTypes = inferTypes(first);
    const std::vector<ValueType> secondTypes = inferTypes(second);
    const auto formatTypes = [&](ValueId lhs, ValueId rhs) {
        return formatText("is {} in A and {} in B", toString(firstTypes[lhs]), toString(secondTypes[rhs]));
    };
    StructureComparison result;
    for (const auto& [lhs, rhs] : matcher.getInputMatches())
        if (areTypesDifferent(firstTypes[lhs], secondTypes[rhs]))
            result.changes.push_back(
                {StructureChange::Kind::Changed,
                 "",
                 "",
                 {formatText("the input \"{}\" {}", first.values[lhs].name, formatTypes(lhs, rhs))}});
    for (const auto& [kindName, firstCount, secondCount] :
         {std::tuple("inputs", first.getRequiredInputs().size(), second.getRequiredInputs().size()),
          {"outputs", first.getMainGraph().outputs.size(), second.getMainGraph().outputs.size()}})
        if (firstCount != secondCount)
            result.changes.push_back(
                {StructureChange::Kind::Changed,
                 "",
                 "",
                 {formatText("the number of {} is {} in A and {} in B", kindName, firstCount, secondCount)}});
    for (const NodeId id : matcher.getNodes(0)) {
        const NodeId counterpart = matcher.getMatch(0, id);
        if (counterpart == noId) {
            result.changes.push_back({.kind = StructureChange::Kind::Removed,
                                      .firstLabel = first.formatNodeLabel(id),
                                      .firstName = first.getNodeName(id)});
            continue;
        }
        StructureChange change{
            StructureChange::Kind::Changed, first.formatNodeLabel(id),      second.formatNodeLabel(counterpart), {},
            first.getNodeName(id),          second.getNodeName(counterpart)};
        for (const NodeDifference& difference : findNodeDifferences({first, id, "A"}, {second, counterpart, "B"}, 0))
            change.details.push_back(difference.text);
        const Node& lhs = first.nodes[id];
        const Node& rhs = second.nodes[counterpart];
        bool inputsAgree = true;
        for (std::size_t index = 0; index < std::min(lhs.inputs.size(), rhs.inputs.size()); ++index) {
            if (lhs.inputs[index] == noId || rhs.inputs[index] == noId) continue;
            const Value& lhsInput = first.values[lhs.inputs[index]];
            const Value& rhsInput = second.values[rhs.inputs[index]];
            inputsAgree = inputsAgree && (lhsInput.weight || !areTypesDifferent(firstTypes[lhs.inputs[index]],
                                                                                secondTypes[rhs.inputs[index]]));
            const NodeId expected = matcher.getMatch(0, lhsInput.producer);
            const bool isDifferentInput = matcher.getInputMatches().contains(lhs.inputs[index]) &&
                                          matcher.getInputMatches().at(lhs.inputs[index]) != rhs.inputs[index] &&
                                          rhsInput.producer == noId;
            if (isDifferentInput ||
                (expected != noId && expected != rhsInput.producer && matcher.getMatch(1, rhsInput.producer) != noId))
                change.details.push_back(
                    formatText("input {} is \"{}\" in A and \"{}\" in B", index, lhsInput.name, rhsInput.name));
        }
        // Report a type change only at the node where it originates.
        if (inputsAgree && !lhs.outputs.empty() && !rhs.outputs.empty() && lhs.outputs[0] != noId &&
            rhs.outputs[0] != noId && areTypesDifferent(firstTypes[lhs.outputs[0]], secondTypes[rhs.outputs[0]]))
            change.details.push_back("the output " + formatTypes(lhs.outputs[0], rhs.outputs[0]));
        if (change.details.empty())
            ++result.unchangedCount;
        else
            result.changes.push_back(std::move(change));
    }
    for (const NodeId id : matcher.getNodes(1))
        if (matcher.getMatch(1, id) == noId)
            result.changes.push_back({.kind = StructureChange::Kind::Added,
                                      .secondLabel = second.formatNodeLabel(id),
                                      .secondName = second.getNodeName(id)});
    return result;
}

}  // namespace

StructureComparison compareStructure(const PlanPtr& first, const PlanPtr& second) {
    const int firstOpset = getDefaultOpset(first->getModel());
    const int secondOpset = getDefaultOpset(second->getModel());
    const auto isPaddle = [](const PlanPtr& plan) { return plan->getModel().format.starts_with("Paddle"); };
    if (isPaddle(first) == isPaddle(second)) return compareModels(first->getModel(), second->getModel());
    return isPaddle(first) ? compareModels(toOnnx(*first, std::max(secondOpset, minExportOpset)), second->getModel())
                           : compareModels(first->getModel(), toOnnx(*second, std::max(firstOpset, minExportOpset)));
}

}  // namespace opscope
