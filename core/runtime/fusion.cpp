// Fusion is decided at run time, when shapes and types are known. Consecutive nodes are appended to a FusedElementwise
// for as long as possible, and the kernel executes the longest prefix that it supports for the given tensors.

#include "core/runtime/fusion.h"

#include "kernels/elementwise/fused_kernel.h"
#include "kernels/sequence/blocked_attention.h"

namespace opscope {
namespace {

using kernels::FusedElementwise;

// Keeps the search linear in the length of a graph.
constexpr std::size_t maxFusedNodes = 32;

class FusionBuilder {
public:
    FusionBuilder(const Plan& plan, std::span<const NodeId> nodes, std::vector<RuntimeValue>& computed,
                  ops::StepMetrics& metrics)
        : plan_(plan), nodes_(nodes), computed_(computed), metrics_(metrics) {}

    std::size_t runAsElementwise() {
        while (tryAppendNode()) continue;
        if (endNodeCounts_.empty() || endNodeCounts_.back() == 1) return 0;
        const std::size_t fusedCount = storeResult(kernels::FusedKernel::run(fusion_));
        if (fusedCount > 0) metrics_.kernelName = "fused elementwise";
        return fusedCount;
    }

    std::size_t runAsEpilogue(ElementType accumulatorType) {
        recordNodeResult(fusion_.addInput(accumulatorType));
        fusion_.outputCandidates.clear();
        endNodeCounts_.clear();
        while (tryAppendNode()) continue;
        if (endNodeCounts_.empty()) return 0;
        if (tryRunAsAttention()) {
            metrics_.kernelName = "blocked attention";
            return nodeCount_ + 1;
        }
        const Plan::Step& step = plan_.getStep(nodes_[0]);
        ops::OpContext context(plan_.getModel(), getNode(0), step.operatorDef->traits, computed_, &metrics_);
        context.epilogue = &fusion_;
        step.kernel(context);
        return fusion_.selectedCandidate ? storeResult(std::exchange(computed_[getOutputId(0)], {}).tensor()) : 1;
    }

private:
    const Node& getNode(std::size_t index) const { return plan_.getModel().nodes[nodes_[index]]; }
    ValueId getOutputId(std::size_t index) const { return getNode(index).outputs[0]; }
    Tensor readTensor(ValueId valueId) const {
        return ops::readValue(plan_.getModel(), computed_, valueId, &metrics_.loadTimer).tensor();
    }

    auto findLiveValue(ValueId valueId) const {
        return std::ranges::find(liveValues_, valueId, &std::pair<ValueId, FusedElementwise::Slot>::first);
    }

    FusedElementwise::Slot getOrAddSlot(ValueId valueId) {
        if (valueId == noId) return FusedElementwise::noSlot;
        if (const auto match = findLiveValue(valueId); match != liveValues_.end()) return match->second;
        if (computed_[valueId].isTensor() && computed_[valueId].tensor().isSoleOwner())
            uniquelyOwned_.push_back(valueId);
        return fusion_.addOperand(readTensor(valueId));
    }

    bool tryAppendNode() {
        if (nodeCount_ == std::min(nodes_.size(), maxFusedNodes) || !plan_.getStep(nodes_[nodeCount_]).isFusible)
            return false;
        const std::vector<ValueId>& inputs = getNode(nodeCount_).inputs;
        if (nodeCount_ > 0 &&
            std::ranges::none_of(inputs, [&](ValueId input) { return findLiveValue(input) != liveValues_.end(); }))
            return false;
        ops::InputSlots slots;
        slots.fill(FusedElementwise::noSlot);
        std::ranges::transform(inputs, slots.begin(), [&](ValueId input) { return getOrAddSlot(input); });
        const FusedElementwise::Slot result = plan_.getStep(nodes_[nodeCount_]).kernel.appendToFusion(fusion_, slots);
        if (result != FusedElementwise::noSlot) recordNodeResult(result);
        return result != FusedElementwise::noSlot;
    }

    /// The fusion can end at any node where no earlier fused value is still live.
    void recordNodeResult(FusedElementwise::Slot result) {
        const ValueId output = getOutputId(nodeCount_);
        liveValues_.emplace_back(output, result);
        for (const ValueId valueId : plan_.getStep(nodes_[nodeCount_]).lastUses) {
            if (const auto match = findLiveValue(valueId); match != liveValues_.end()) liveValues_.erase(match);
            if (std::ranges::count(uniquelyOwned_, valueId) > 0 &&
                computed_[valueId].tensor().size() > reusableBuffer_.size())
                reusableBuffer_ = computed_[valueId].tensor();
        }
        ++nodeCount_;
        if (liveValues_.size() != 1 || liveValues_[0].first != output) return;
        fusion_.outputCandidates.push_back({result, reusableBuffer_});
        endNodeCounts_.push_back(nodeCount_);
    }

    /// Runs two MatMul nodes and the fused nodes between them as one attention kernel.
    bool tryRunAsAttention() {
        if (endNodeCounts_.back() != nodeCount_ || nodeCount_ == nodes_.size() || !plan_.getStep(nodes_[0]).isMatMul ||
            !plan_.getStep(nodes_[nodeCount_]).isMatMul)
            return false;
        const ValueId probabilities = getOutputId(nodeCount_ - 1);
        const std::vector<ValueId>& matMulInputs = getNode(nodeCount_).inputs;
        // A constant B operand is faster on the GEMM path, which prepacks it once.
        const auto isNonConstant = [&](ValueId valueId) {
            return computed_[valueId].isTensor() && !computed_[valueId].getConstant();
        };
        if (matMulInputs[0] != probabilities || !isNonConstant(matMulInputs[1]) ||
            !isNonConstant(getNode(0).inputs[1]) ||
            std::ranges::count(plan_.getStep(nodes_[nodeCount_]).lastUses, probabilities) == 0)
            return false;
        FusedElementwise scoreFusion = fusion_;
        scoreFusion.outputCandidates = {fusion_.outputCandidates.back()};
        computed_[getOutputId(nodeCount_)] =
            kernels::computeBlockedAttention(readTensor(getNode(0).inputs[0]), readTensor(getNode(0).inputs[1]),
                                             scoreFusion, readTensor(matMulInputs[1]));
        return static_cast<bool>(computed_[getOutputId(nodeCount_)]);
    }

    std::size_t storeResult(Tensor result) {
        if (!fusion_.selectedCandidate) return 0;
        const std::size_t nodeCount = endNodeCounts_[*fusion_.selectedCandidate];
        computed_[getOutputId(nodeCount - 1)] = std::move(result);
        return nodeCount;
    }

    const Plan& plan_;
    std::span<const NodeId> nodes_;
    std::vector<RuntimeValue>& computed_;
    ops::StepMetrics& metrics_;
    FusedElementwise fusion_;
    /// The number of nodes fused so far, and the node count at each of the fusion's output candidates.
    std::size_t nodeCount_ = 0;
    std::vector<std::size_t> endNodeCounts_;
    /// The fused values that later nodes consume.
    std::vector<std::pair<ValueId, FusedElementwise::Slot>> liveValues_;
    /// Operands whose buffer is not shared.
    std::vector<ValueId> uniquelyOwned_;
    Tensor reusableBuffer_;
};

}  // namespace

std::size_t runFusedNodes(const Plan& plan, std::span<const NodeId> nodes, std::vector<RuntimeValue>& computed,
                          ops::StepMetrics& metrics) {
    const Plan::Step& step = plan.getStep(nodes[0]);
    if (nodes.size() < 2 || !plan.getStep(nodes[1]).isFusible || !(step.isFusible || step.acceptsEpilogue)) return 0;
    const RuntimeValue& firstInput = computed[plan.getModel().nodes[nodes[0]].inputs[0]];
    const ElementType type = firstInput.isTensor() ? firstInput.tensor().type() : ElementType::Undefined;
    if (type == ElementType::Int64 || firstInput.getConstant()) return 0;
    const bool isIntegerGemm = step.acceptsEpilogue && step.operatorDef->hasTrait(ops::IsQuantized);
    if (step.acceptsEpilogue && !isIntegerGemm && type != ElementType::Float32) return 0;
    try {
        FusionBuilder builder(plan, nodes, computed, metrics);
        return step.acceptsEpilogue ? builder.runAsEpilogue(isIntegerGemm ? ElementType::Int32 : type)
                                    : builder.runAsElementwise();
    } catch (const Error&) {
        // Fall back to unfused execution, where the failing node reports the error.
        return 0;
    }
}

}  // namespace opscope
