#include "core/api/document.h"

#include "core/runtime/fused_plan.h"
#include "core/shapes/inference.h"

namespace opscope {

template <typename T>
const T& Document::Lazy<T>::get(FunctionRef<T()> compute) {
    const std::scoped_lock lock(mutex_);
    return value_ ? *value_ : value_.emplace(compute());
}

Document::Document(Model model) : model_(std::make_shared<const Model>(std::move(model))) {}

Document::Document(const PlanPtr& plan) : model_(plan->getSharedModel()) {
    plan_.get([&] { return plan; });
}

const PlanPtr& Document::getPlan() const {
    return plan_.get([&] { return std::make_shared<const Plan>(model_); });
}

const PlanPtr& Document::getFusedPlan() const {
    return fusedPlan_.get([&] { return makeFusedPlan(getPlan()); });
}

const ModelAnalysis& Document::getAnalysis() const {
    return analysis_.get([&] {
        ModelAnalysis analysis{.infos = inferSymbolicInfos(*model_)};
        analysis.types.reserve(analysis.infos.size());
        for (const SymbolicInfo& info : analysis.infos) analysis.types.push_back(info.toValueType());
        analysis.summary = summarizeModel(*getPlan(), {}, &analysis.types);
        return analysis;
    });
}

}  // namespace opscope
