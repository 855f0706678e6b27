#include "core/runtime/precision.h"

#include "core/graph/graph_queries.h"
#include "kernels/base/cast.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

Tensor roundToPrecision(const Tensor& tensor, ElementType precision) {
    return kernels::widenToFloat32(kernels::cast(tensor, precision));
}

}  // namespace

PlanPtr withPrecision(const PlanPtr& plan, ElementType precision) {
    if (precision == plan->getModel().precision) return plan;
    Model model = plan->getModel();
    model.precision = precision;
    for (ValueId id = 0; id < std::ssize(model.values); ++id) {
        WeightPtr& weight = model.values[id].weight;
        if (!weight || weight->getType() != ElementType::Float32 || !weight->getError().empty() ||
            isResizeParameter(model, id))
            continue;
        weight = std::make_shared<const Weight>(kernels::getWidenedType(precision), weight->getShape(),
                                                [=] { return roundToPrecision(weight->getTensor(), precision); });
    }
    return std::make_shared<const Plan>(std::move(model));
}

RuntimeValue applyPrecision(const Model& model, ValueId valueId, const RuntimeValue& value) {
    const bool needsRounding = model.precision != ElementType::Float32 && value.isTensor() &&
                               value.tensor().type() == ElementType::Float32 && !isResizeParameter(model, valueId);
    return needsRounding ? roundToPrecision(value.tensor(), model.precision) : value;
}

void runInFloat64(const ops::OpKernel& kernel, ops::OpContext& context, const Model& model, NodeId node,
                  std::vector<RuntimeValue>& computed) {
    try {
        kernel(context);
    } catch (const MemoryError&) {
        throw;
    } catch (const Error&) {
        std::map<ValueId, RuntimeValue> float64Inputs;
        for (const ValueId input : model.nodes[node].inputs) {
            const RuntimeValue value = input == noId ? RuntimeValue() : ops::readValue(model, computed, input);
            if (value.isTensor() && value.tensor().type() == ElementType::Float64)
                float64Inputs[input] =
                    std::exchange(computed[input], kernels::cast(value.tensor(), ElementType::Float32));
        }
        kernel(context);
        for (auto& [input, value] : float64Inputs) computed[input] = std::move(value);
    }
}

std::string_view getPrecisionName(ElementType precision) {
    if (precision == ElementType::BFloat16) return "bf16";
    return precision == ElementType::Float16 ? "fp16" : precision == ElementType::Float64 ? "fp64" : "fp32";
}

}  // namespace opscope
