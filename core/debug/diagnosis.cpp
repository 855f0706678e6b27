#include "core/debug/diagnosis.h"

#include <deque>

#include "core/graph/graph_queries.h"
#include "core/ops/node_traits.h"
#include "core/shapes/constraints.h"
#include "core/shapes/inference.h"
#include "core/tensor_io/tensor_queries.h"
#include "kernels/base/cast.h"

namespace opscope {
namespace {

constexpr std::size_t maxListedInputs = 4;

std::string describeElement(const std::string& name, const Tensor& tensor, const Shape& coordinates) {
    return formatText("\"{}\"{} = {}", name, coordinates.empty() ? "" : toString(coordinates),
                      formatElement(tensor, computeElementOffset(tensor, coordinates)));
}

/// Describes how `input` contributes to the output element at `coordinates`.
std::string describeInputCause(const std::string& name, const Tensor& input, const Shape& outputShape,
                               const Shape& coordinates, bool isElementwise) {
    if (isElementwise) {
        Shape inputCoordinates = coordinates.dropFront(outputShape.rank() - input.rank());
        for (Index axis = 0; axis < input.rank(); ++axis)
            inputCoordinates[axis] = std::min(inputCoordinates[axis], input.shape()[axis] - 1);
        return describeElement(name, input, inputCoordinates);
    }
    if (const std::optional<Shape> nonFinite = findFirstNonFinite(input, true))
        return describeElement(name, input, *nonFinite);
    const Statistics statistics = computeStatistics(input);
    return formatText("\"{}\", which ranges from {:g} to {:g}", name, statistics.minimum, statistics.maximum);
}

bool canBroadcastTo(const std::vector<std::pair<ValueId, Tensor>>& inputs, const Shape& output) {
    return std::ranges::all_of(inputs, [&](const auto& input) {
        const Shape& shape = input.second.shape();
        return shape.rank() <= output.rank() &&
               std::ranges::equal(
                   shape, output.dropFront(output.rank() - shape.rank()),
                   [](Index inputSize, Index outputSize) { return inputSize == outputSize || inputSize == 1; });
    });
}

}  // namespace

std::string describeNonFiniteOrigin(const Trace& trace, NodeId node) {
    const Model& model = trace.plan->getModel();
    const Node& modelNode = model.nodes[node];
    if (modelNode.op == "ConstantOfShape" || !getVisibleSubgraphs(model, node).empty()) return "";
    for (const ValueId output : modelNode.outputs) {
        if (output == noId || !trace.computed[output].isTensor()) continue;
        const Tensor& result = trace.computed[output].tensor();
        const std::optional<Shape> firstNonFinite = findFirstNonFinite(result, true);
        if (!firstNonFinite) continue;
        const std::optional<Shape> firstNan = findFirstNonFinite(result, false);
        std::vector<std::pair<ValueId, Tensor>> inputs;
        bool isPropagated = modelNode.getDependencies().empty();
        for (const ValueId id : modelNode.getDependencies()) {
            const RuntimeValue input = trace.getValue(id);
            if (!input.isTensor() || !isNumberOrBool(input.tensor().type()) || input.tensor().size() == 0) continue;
            inputs.emplace_back(id, input.tensor());
            const Value& value = model.values[id];
            const bool isExternal =
                value.weight ? firstNan.has_value() : value.producer == noId && value.graph == mainGraph;
            isPropagated = isPropagated || (!isExternal && findFirstNonFinite(input.tensor(), !firstNan));
        }
        if (isPropagated) continue;
        const Shape coordinates = firstNan.value_or(*firstNonFinite);
        const bool isElementwise =
            ops::hasTrait(model, modelNode, ops::IsElementwise) && canBroadcastTo(inputs, result.shape());
        inputs.resize(std::min(inputs.size(), maxListedInputs));
        return formatText("produces {}, from {}", describeElement(model.values[output].name, result, coordinates),
                          joinText(inputs, " and ", [&](const auto& input) {
                              return describeInputCause(model.values[input.first].name, input.second, result.shape(),
                                                        coordinates, isElementwise);
                          }));
    }
    return "";
}

namespace {

std::string describeHardcodedSize(const Model& model, NodeId failedNode) {
    std::map<ValueId, ValueType> dynamicTypes;
    for (const ValueId input : model.getRequiredInputs())
        if (auto& dimensions = (dynamicTypes[input] = model.values[input].type).dimensions)
            std::ranges::replace_if(*dimensions, &Dimension::isNominal, Dimension());
    const std::vector<SymbolicInfo> infos = inferSymbolicInfos(model, dynamicTypes);
    const auto isDynamic = [&](ValueId id) { return id != noId && infos[id].shape && !infos[id].getStaticShape(); };
    const auto formatHint = [&](ValueId constant, NodeId consumer, const std::string& contents) {
        return formatText(
            "The constant \"{}\" {} of {} fixes a size that is dynamic in the inputs, so the model accepts only the "
            "sizes "
            "that it was exported with",
            model.values[constant].name, contents, model.formatNodeLabel(consumer));
    };
    std::vector<bool> isVisited(model.nodes.size());
    for (std::deque pending{failedNode}; !pending.empty(); pending.pop_front()) {
        const Node& node = model.nodes[pending.front()];
        const Node& reshape = ops::getEffectiveNode(model, node);
        const bool isReshape = reshape.op == "Reshape" && reshape.inputs.size() > 1 && reshape.inputs[1] != noId &&
                               infos[reshape.inputs[1]].weight;
        if (isReshape && !node.inputs.empty() && isDynamic(node.inputs[0]) && !node.outputs.empty() &&
            node.outputs[0] != noId) {
            const SymbolicShape inputShape = infos[node.inputs[0]].shape.value_or(SymbolicShape{});
            const SymbolicShape outputShape = infos[node.outputs[0]].shape.value_or(SymbolicShape(1));
            const bool dropsBatchAxis = !outputShape.empty() && outputShape[0].is(1) && !inputShape[0].isStatic();
            const Tensor targetShape =
                node.inputs.size() > 1 && node.inputs[1] != noId ? infos[node.inputs[1]].getConstant() : Tensor();
            if (targetShape && isInteger(targetShape.type()) && (dropsBatchAxis || !isDynamic(node.outputs[0])))
                return formatHint(node.inputs[1], pending.front(), toString(kernels::toIntegers(targetShape)));
        }
        for (const ValueId input : node.getDependencies())
            if (const NodeId producer = model.values[input].producer; producer != noId && !isVisited[producer]) {
                isVisited[producer] = true;
                pending.push_back(producer);
            }
    }
    // Look for a weight of fixed size, such as an added position embedding or the weight of a dense layer.
    const Node& node = model.nodes[failedNode];
    const ops::Category category = ops::getCategory(model, node);
    const bool constrainsSizes =
        category != ops::Category::Convolution && category != ops::Category::Gather && node.domain != "com.microsoft";
    for (const ValueId input : node.getDependencies())
        if (constrainsSizes && isDynamic(node.inputs[0] == input ? node.inputs.back() : node.inputs[0]) &&
            infos[input].weight && infos[input].weight->getShape().rank() > 1)
            return formatHint(input, failedNode, toString(infos[input].weight->getShape()));
    return "";
}

}  // namespace

bool canBeShapeError(const Trace& trace) {
    if (!trace.failure || trace.failure->node == noId || trace.failure->isOutOfMemory ||
        !trace.plan->getStep(trace.failure->node).error.empty())
        return false;
    const Model& model = trace.plan->getModel();
    const Node& node = model.nodes[trace.failure->node];
    shapes::InferenceState state{std::vector<SymbolicInfo>(model.values.size())};
    for (const ValueId input : node.getDependencies()) {
        const RuntimeValue& value = trace.computed[input];
        if (const WeightPtr weight =
                value.isTensor() ? Weight::fromFoldedTensor(value.tensor()) : model.values[input].weight)
            state.infos[input] = SymbolicInfo::fromWeight(weight);
    }
    const std::vector<shapes::Constraint> constraints = shapes::findConstraints(model, node, state);
    return constraints.empty() || !std::ranges::all_of(constraints, [](const shapes::Constraint& constraint) {
               return constraint.evaluate() == true;
           });
}

std::string describeFailure(const Trace& trace) {
    if (!trace.failure) return "";
    const Model& model = trace.plan->getModel();
    const std::string hint = canBeShapeError(trace) ? describeHardcodedSize(model, trace.failure->node) : "";
    return model.formatDiagnostic(*trace.failure) + (hint.empty() ? "" : ". " + hint);
}

}  // namespace opscope
