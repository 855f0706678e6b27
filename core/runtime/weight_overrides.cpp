#include "core/runtime/weight_overrides.h"

namespace opscope {

PlanPtr applyWeightOverrides(const PlanPtr& plan, const OverridesByValue& overrides) {
    std::optional<Model> model;
    for (const auto& [id, valueOverrides] : overrides) {
        const WeightPtr& original = plan->getModel().values[id].weight;
        if (!original) continue;
        if (!model) model = plan->getModel();
        Value& value = model->values[id];
        value.weight =
            std::make_shared<const Weight>(withOverrides(original->readUncached(), valueOverrides, {}).tensor());
        if (value.producer != noId) model->nodes[value.producer].attributes = {{"value", value.weight}};
    }
    return model ? std::make_shared<const Plan>(std::move(*model)) : plan;
}

}  // namespace opscope
