#include "tests/support/node_case.h"

#include "core/export/to_onnx.h"
#include "core/runtime/fused_plan.h"
#include "core/shapes/inference.h"
#include "tests/support/checks.h"

namespace opscope::test {
namespace {

PlanPtr buildNodePlan(const NodeCase& nodeCase, bool hasConstantInputs) {
    Builder model(nodeCase.opset);
    std::vector<Symbol> inputs;
    for (const Tensor& input : nodeCase.inputs) {
        if (!input)
            inputs.emplace_back();
        else if (hasConstantInputs)
            inputs.push_back(model.constant(input));
        else
            inputs.push_back(model.input(formatText("input_{}", inputs.size()),
                                         ValueType::makeTensorType(input.type(), input.shape())));
    }
    const auto outputCount = static_cast<int>(nodeCase.expected.size());
    for (int index = 0; const Symbol output : model.node(nodeCase.op, inputs, outputCount, nodeCase.attributes))
        model.output(formatText("output_{}", index++), output);
    return buildPlan(model);
}

std::string compareNodeOutputs(const NodeCase& nodeCase, const PlanPtr& plan) {
    std::vector<RuntimeValue> inputs;
    for (const Tensor& input : nodeCase.inputs)
        if (input) inputs.emplace_back(input);
    const std::vector<RuntimeValue> outputs = computeOutputs(plan, inputs);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
        const Tensor& expected = nodeCase.expected[index];
        const std::string difference =
            compareTensors(outputs[index].tensor(), expected, isFloat(expected.type()) ? 1e-5 : 0);
        if (!difference.empty()) return formatText("output {}: {}", index, difference);
    }
    return "";
}

}  // namespace

PlanPtr exportNodeCase(const NodeCase& nodeCase, int opset) {
    return std::make_shared<const Plan>(toOnnx(*buildNodePlan(nodeCase, false), opset));
}

std::string checkNodeCase(const NodeCase& nodeCase) {
    const PlanPtr plan = buildNodePlan(nodeCase, false);
    std::vector<std::pair<std::string, PlanPtr>> variants{{"unfused", plan}, {"fused", makeFusedPlan(plan)}};
    for (const int opset : nodeCase.exportOpsets)
        variants.emplace_back(formatText("exported to opset {}", opset), exportNodeCase(nodeCase, opset));
    for (const auto& [name, variant] : variants)
        if (const std::string difference = compareNodeOutputs(nodeCase, variant); !difference.empty())
            return formatText("{} {}, {}", nodeCase.op, name, difference);

    const PlanPtr constantPlan = buildNodePlan(nodeCase, true);
    const std::vector<ValueType> types = inferTypes(constantPlan->getModel());
    for (std::size_t index = 0; index < nodeCase.expected.size(); ++index) {
        const std::string inferred = toString(types[constantPlan->getModel().getMainGraph().outputs[index]]);
        if (inferred != describe(nodeCase.expected[index]))
            return formatText("{} output {} is inferred as {}, expected {}", nodeCase.op, index, inferred,
                              describe(nodeCase.expected[index]));
    }
    return "";
}

}  // namespace opscope::test
