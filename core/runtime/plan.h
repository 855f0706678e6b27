#pragma once

#include <memory>

#include "core/runtime/constant_folding_cache.h"

namespace opscope {

/// An execution plan: each node's operator is resolved and its attributes are read. Planning never throws and reads no
/// large weights. Any number of runs may share a plan.
class Plan {
public:
    struct Step {
        /// Null if the operator is not supported.
        const ops::OperatorDef* operatorDef = nullptr;
        ops::OpKernel kernel;
        /// Why the node cannot run; empty if it can.
        std::string error;
        /// The values that nothing needs after this node.
        std::vector<ValueId> lastUses;
        /// Its roles in a fused run: an elementwise node, a GEMM with an epilogue, or one MatMul of attention.
        bool isFusible = false;
        bool acceptsEpilogue = false;
        bool isMatMul = false;
        mutable ConstantFoldingCache constantCache;
    };

    /// Returns a graph's nodes in another topological order.
    using Ordering = std::function<std::vector<NodeId>(const Plan&, const Graph&)>;

    explicit Plan(ModelPtr model);
    explicit Plan(Model model);
    /// Plans a fused run; see `makeFusedPlan`.
    Plan(const std::shared_ptr<Model>& model, const Ordering& fusedOrder);
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;

    const Model& getModel() const { return *model_; }
    const ModelPtr& getSharedModel() const { return model_; }
    const Step& getStep(NodeId node) const { return steps_[node]; }
    bool isFused() const { return isFused_; }
    /// Returns the model's diagnostics, followed by those from planning.
    const std::vector<Diagnostic>& getDiagnostics() const { return diagnostics_; }

private:
    void prepareNodes();
    void prepareNode(NodeId id);
    void findLastUses();

    ModelPtr model_;
    std::vector<Step> steps_;
    std::vector<Diagnostic> diagnostics_;
    bool isFused_ = false;
};

using PlanPtr = std::shared_ptr<const Plan>;

}  // namespace opscope
