#include "core/runtime/plan.h"

#include <ranges>

#include "core/graph/opsets.h"
#include "core/ops/registry.h"
#include "core/runtime/executor.h"

namespace opscope {
namespace {

/// A newer opset may have changed what an operator computes.
std::optional<Diagnostic> diagnoseOpset(const Model& model, const Opset& opset) {
    if (!isNewerOpset(opset)) return std::nullopt;
    const int maxOpset = getMaxSupportedOpset(opset.domain);
    const std::string opsetText =
        formatText("the model uses opset {} of {}", opset.version, formatDomain(opset.domain));
    if (!model.allowsNewerOpset && std::ranges::count(model.nodes, opset.domain, &Node::domain) > 0)
        return Diagnostic{noId, formatText("{}, but Opscope implements only up to opset {}, so results may be "
                                           "wrong; export it at that opset, or run it regardless with "
                                           "--allow-newer-opset (in the window, Run > Allow a Newer Opset)",
                                           opsetText, maxOpset)};
    return Diagnostic{noId, formatText("{}; its operators run by the rules of opset {}", opsetText, maxOpset),
                      Diagnostic::Severity::Note};
}

}  // namespace

Plan::Plan(ModelPtr model) : model_(std::move(model)) {
    prepareNodes();
    findLastUses();
}

Plan::Plan(Model model) : Plan(std::make_shared<const Model>(std::move(model))) {}

Plan::Plan(const std::shared_ptr<Model>& model, const Ordering& fusedOrder) : model_(model), isFused_(true) {
    prepareNodes();
    for (Graph& graph : model->graphs) graph.nodes = fusedOrder(*this, graph);
    findLastUses();
}

void Plan::prepareNodes() {
    steps_ = std::vector<Step>(model_->nodes.size());
    diagnostics_ = model_->diagnostics;
    for (const Opset& opset : model_->opsets)
        if (std::optional<Diagnostic> diagnostic = diagnoseOpset(*model_, opset))
            diagnostics_.push_back(std::move(*diagnostic));
    std::vector<bool> hasError(model_->nodes.size());
    for (const Diagnostic& diagnostic : diagnostics_)
        if (diagnostic.node != noId && diagnostic.severity == Diagnostic::Severity::Error)
            hasError[diagnostic.node] = true;
    for (NodeId id = 0; id < std::ssize(model_->nodes); ++id) {
        try {
            prepareNode(id);
        } catch (const std::exception& error) {
            // Only the first error of a node is reported, since it often causes the others.
            const NodeId visibleNode = model_->getVisibleNode(id);
            if (!hasError[visibleNode]) diagnostics_.push_back({visibleNode, getErrorMessage(error)});
            hasError[visibleNode] = true;
        }
    }
    for (const Diagnostic& diagnostic : diagnostics_ | std::views::reverse)
        if (diagnostic.node != noId && diagnostic.severity == Diagnostic::Severity::Error)
            steps_[diagnostic.node].error = diagnostic.message;
}

void Plan::prepareNode(NodeId id) {
    const Node& node = model_->nodes[id];
    Step& step = steps_[id];
    step.operatorDef = &ops::requireOperator(node);
    step.kernel = ops::prepareKernel(*step.operatorDef, *model_, node, compileGraph);

    const auto isPresent = [](ValueId valueId) { return valueId != noId; };
    if (node.inputs.empty() || node.inputs.size() > ops::InputSlots().size() || !isPresent(node.inputs[0]) ||
        std::ranges::count_if(node.outputs, isPresent) != 1 || !isPresent(node.outputs[0]))
        return;
    step.isFusible = static_cast<bool>(step.kernel.appendToFusion);
    step.acceptsEpilogue = step.operatorDef->hasTrait(ops::AcceptsEpilogue);
    step.isMatMul = step.operatorDef->name == "MatMul" && node.inputs.size() == 2 && isPresent(node.inputs[1]);
}

void Plan::findLastUses() {
    std::vector<bool> isNeededLater(model_->values.size());
    for (const Graph& graph : model_->graphs) {
        for (const ValueId output : graph.outputs)
            if (&model_->graphs[model_->values[output].graph] == &graph) isNeededLater[output] = true;
        for (const NodeId id : graph.nodes | std::views::reverse) {
            const Node& node = model_->nodes[id];
            std::vector<ValueId> usedValues = node.getDependencies();
            usedValues.insert(usedValues.end(), node.outputs.begin(), node.outputs.end());
            for (const ValueId valueId : usedValues) {
                if (valueId == noId || model_->values[valueId].graph != node.graph || isNeededLater[valueId]) continue;
                isNeededLater[valueId] = true;
                steps_[id].lastUses.push_back(valueId);
            }
        }
    }
}

}  // namespace opscope
