#include "core/runtime/fused_plan.h"

#include <ranges>

#include "core/graph/graph_resolver.h"
#include "core/graph/inlining.h"
#include "core/runtime/qdq_fusion.h"

namespace opscope {
namespace {

/// Makes the nodes of each fusible group adjacent, at the position of the group's last node. This is safe as long as no
/// node in between consumes one of their outputs.
class FusionScheduler {
public:
    explicit FusionScheduler(const Plan& plan)
        : plan_(plan),
          model_(plan.getModel()),
          groupIndices_(model_.values.size(), noGroup),
          isConstant_(model_.values.size()) {}

    std::vector<NodeId> orderNodes(const Graph& graph) {
        const std::size_t firstGroupIndex = groups_.size();
        for (const NodeId id : graph.nodes) assignGroup(id);
        std::vector<FusionGroup*> sorted;
        for (FusionGroup& group : std::span(groups_).subspan(firstGroupIndex)) sorted.push_back(&group);
        std::ranges::sort(sorted, {}, &FusionGroup::position);
        std::vector<NodeId> nodes;
        for (FusionGroup* group : sorted) {
            std::ranges::copy(group->nodes, std::back_inserter(nodes));
            group->isExtensible = false;
        }
        return nodes;
    }

private:
    static constexpr Index noGroup = -1;

    struct FusionGroup {
        std::vector<NodeId> nodes;
        Index position = 0;
        bool isExtensible = false;
    };

    void assignGroup(NodeId id) {
        const Node& node = model_.nodes[id];
        const Plan::Step& step = plan_.getStep(id);
        const std::vector<ValueId> inputs = node.getDependencies();
        const bool isConstant = std::ranges::all_of(
            inputs, [&](ValueId input) { return isConstant_[input] || model_.values[input].weight; });

        Index selected = noGroup;
        for (const ValueId input : inputs) {
            const Index groupIndex = groupIndices_[input];
            if (groupIndex == noGroup || !groups_[groupIndex].isExtensible) continue;
            const bool endsAttention =
                step.isMatMul && input == inputs[0] && plan_.getStep(groups_[groupIndex].nodes[0]).isMatMul &&
                std::ranges::any_of(groups_[groupIndex].nodes,
                                    [&](NodeId nodeId) { return model_.nodes[nodeId].op == "Softmax"; });
            if (endsAttention ||
                (step.isFusible && (selected == noGroup || groups_[groupIndex].position > groups_[selected].position)))
                selected = groupIndex;
        }
        for (const ValueId input : inputs)
            if (groupIndices_[input] != noGroup && groupIndices_[input] != selected)
                groups_[groupIndices_[input]].isExtensible = false;
        const bool isHead = selected == noGroup;
        if (isHead) {
            selected = std::ssize(groups_);
            groups_.emplace_back();
        }
        FusionGroup& group = groups_[selected];
        group.nodes.push_back(id);
        group.position = ++assignedCount_;
        group.isExtensible = !isConstant && (step.isFusible || (isHead && step.acceptsEpilogue));
        for (const ValueId output : node.outputs) {
            if (output == noId) continue;
            groupIndices_[output] = selected;
            isConstant_[output] = isConstant;
        }
    }

    const Plan& plan_;
    const Model& model_;
    std::vector<FusionGroup> groups_;
    /// Indexed by ValueId.
    std::vector<Index> groupIndices_;
    std::vector<bool> isConstant_;
    Index assignedCount_ = 0;
};

}  // namespace

PlanPtr makeFusedPlan(const PlanPtr& plan) {
    const bool hasErrors = std::ranges::any_of(plan->getDiagnostics(), [](const Diagnostic& diagnostic) {
        return diagnostic.severity == Diagnostic::Severity::Error;
    });
    if (hasErrors || plan->getModel().precision != ElementType::Float32) return plan;
    Model model = plan->getModel();
    inlineCalls(model);
    fuseQdqNodes(model);
    recomputeConsumers(model);
    std::optional<FusionScheduler> scheduler;
    return std::make_shared<const Plan>(std::make_shared<Model>(std::move(model)),
                                        [&](const Plan& preparedPlan, const Graph& graph) {
                                            if (!scheduler) scheduler.emplace(preparedPlan);
                                            return scheduler->orderNodes(graph);
                                        });
}

void mapTimesToOriginal(const Model& original, std::vector<NodeTime>& times) {
    times.resize(original.nodes.size());
    // A subgraph comes after the graph that calls it.
    for (const Graph& graph : original.graphs | std::views::reverse)
        for (const NodeId id : graph.nodes)
            if (graph.owner != noId && original.nodes[graph.owner].function != noId)
                times[graph.owner].executionCount =
                    std::max(times[graph.owner].executionCount, times[id].executionCount);
}

}  // namespace opscope
