#include "core/ops/standalone_op.h"

#include <absl/strings/match.h>

#include "core/ops/registry.h"

namespace opscope::ops {
namespace {

/// A StandaloneOp receives all inputs as tensors, so it never reads the model.
const Model emptyModel;

struct ActivationDef {
    std::string_view name;
    std::string_view alpha;
    std::string_view beta;
    int opset = StandaloneOp::defaultOpset;
};

constexpr auto activationDefs = std::to_array<ActivationDef>({
    {"Affine", "alpha", "beta"},
    {"Clip", "min", "max", 6},
    {"Elu", "alpha"},
    {"HardSigmoid", "alpha", "beta"},
    {"HardSwish"},
    {"LeakyRelu", "alpha"},
    {"Relu"},
    {"ScaledTanh", "alpha", "beta"},
    {"Selu", "alpha", "gamma"},
    {"Sigmoid"},
    {"Softplus"},
    {"Softsign"},
    {"Tanh"},
    {"ThresholdedRelu", "alpha"},
});

}  // namespace

StandaloneOp::StandaloneOp(std::string op, std::vector<Attribute> attributes, int opset)
    : StandaloneOp(Node{.op = std::move(op), .opset = opset, .outputs = {0}, .attributes = std::move(attributes)}) {}

StandaloneOp::StandaloneOp(const Node& node) {
    const OperatorDef& definition = requireOperator(node);
    traits_ = definition.traits;
    kernel_ = prepareKernel(definition, emptyModel, node);
}

std::vector<Tensor> StandaloneOp::run(const std::vector<Tensor>& inputs, Index outputCount) const {
    Node node;
    for (const Tensor& input : inputs) node.inputs.push_back(input ? static_cast<ValueId>(node.inputs.size()) : noId);
    for (Index index = 0; index < outputCount; ++index)
        node.outputs.push_back(static_cast<ValueId>(inputs.size() + index));
    std::vector<RuntimeValue> values(inputs.begin(), inputs.end());
    values.resize(inputs.size() + outputCount);
    OpContext context(emptyModel, node, traits_, values);
    kernel_(context);
    std::vector<Tensor> results;
    results.reserve(outputCount);
    for (const ValueId output : node.outputs) results.push_back(values[output].tensor());
    return results;
}

FusedElementwise::Slot StandaloneOp::appendToFusion(FusedElementwise& fusion,
                                                    std::initializer_list<FusedElementwise::Slot> inputs) const {
    InputSlots slots;
    slots.fill(FusedElementwise::noSlot);
    std::ranges::copy(inputs, slots.begin());
    return kernel_.appendToFusion(fusion, slots);
}

std::function<Tensor(const Tensor&)> makeActivation(std::string_view name, std::vector<float>& alphas,
                                                    std::vector<float>& betas) {
    const auto* definition = std::ranges::find_if(
        activationDefs, [&](const ActivationDef& candidate) { return absl::EqualsIgnoreCase(candidate.name, name); });
    if (definition == activationDefs.end()) fail("the activation \"{}\" is not supported", name);
    std::vector<Attribute> attributes;
    const auto consumeParameter = [&](std::string_view attribute, std::vector<float>& values) {
        if (attribute.empty() || values.empty()) return;
        attributes.push_back({std::string(attribute), values.front()});
        values.erase(values.begin());
    };
    consumeParameter(definition->alpha, alphas);
    consumeParameter(definition->beta, betas);
    return [function = StandaloneOp(std::string(definition->name), attributes, definition->opset)](const Tensor& x) {
        return function({x});
    };
}

}  // namespace opscope::ops
