#pragma once

#include <mutex>

#include "core/report/summary.h"
#include "core/shapes/symbolic_info.h"

namespace opscope {

/// The results of static analysis.
struct ModelAnalysis {
    // Both are indexed by ValueId.
    std::vector<SymbolicInfo> infos;
    std::vector<ValueType> types;
    Summary summary;
};

/// An open model. It owns the model, and derives the plans and the analysis from it on first use. Thread-safe.
class Document {
public:
    explicit Document(Model model);
    /// Shares the model of an existing unfused plan.
    explicit Document(const PlanPtr& plan);

    const Model& getModel() const { return *model_; }
    const PlanPtr& getPlan() const;
    const PlanPtr& getFusedPlan() const;
    const ModelAnalysis& getAnalysis() const;

private:
    /// A value that is computed once. A computation that throws, or is cancelled, is repeated by the next call.
    template <typename T>
    class Lazy {
    public:
        const T& get(FunctionRef<T()> compute);

    private:
        std::mutex mutex_;
        std::optional<T> value_;
    };

    ModelPtr model_;
    mutable Lazy<PlanPtr> plan_;
    mutable Lazy<PlanPtr> fusedPlan_;
    mutable Lazy<ModelAnalysis> analysis_;
};

using DocumentPtr = std::shared_ptr<const Document>;

}  // namespace opscope
