// Reverse-mode differentiation of a part of the graph that contains the Gradient node. If y has several elements, their
// sum is differentiated.

#include <map>
#include <ranges>
#include <set>

#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/reduce/reduction.h"

namespace opscope::ops {
namespace {

/// One node of the forward pass, with the gradient with respect to its output.
struct BackwardContext {
    const std::vector<Tensor>& inputs;
    const Tensor& output;
    const Tensor& gradient;
    /// The index of the input to differentiate with respect to.
    std::size_t inputIndex;
    Attributes attributes;

    const Tensor& getInput() const { return inputs[inputIndex]; }
    const Tensor& getOtherInput() const { return inputs[1 - inputIndex]; }
};

/// May return a gradient with the broadcast shape; the caller reduces it to the input's shape.
using GradientRule = Tensor (*)(BackwardContext&);

Tensor differentiateReshape(BackwardContext& b) {
    return kernels::reshape(b.gradient, b.getInput().shape());
}

Tensor differentiateMatMul(BackwardContext& b, bool transposesA, bool transposesB) {
    if (b.inputs[0].rank() < 2 || b.inputs[1].rank() < 2)
        fail("cannot differentiate a matmul with a vector: A and B have {} and {} axes, but must have at least 2",
             b.inputs[0].rank(), b.inputs[1].rank());
    const auto transposeIf = [](const Tensor& x, bool shouldTranspose) {
        return shouldTranspose ? kernels::transposeMatrices(x) : x;
    };
    return b.inputIndex == 0
               ? transposeIf(kernels::matMul(b.gradient, transposeIf(b.getOtherInput(), !transposesB)), transposesA)
               : transposeIf(kernels::matMul(transposeIf(b.getOtherInput(), !transposesA), b.gradient), transposesB);
}

Tensor differentiateGemm(BackwardContext& b) {
    if (b.inputIndex == 2) return b.gradient * b.attributes.getFloat("beta", 1);
    return differentiateMatMul(b, b.attributes.getBool("transA"), b.attributes.getBool("transB")) *
           b.attributes.getFloat("alpha", 1);
}

Tensor differentiateReduceSum(BackwardContext& b) {
    const std::vector<Index> axes =
        b.inputs.size() > 1 && b.inputs[1] ? kernels::toIntegers(b.inputs[1]) : b.attributes.getInts("axes");
    Shape keptDimsShape = b.getInput().shape();
    for (const Index axis : axes.empty() && b.output.size() == 1 ? Shape::makeAxes(keptDimsShape.rank())
                                                                 : resolveAxes(axes, keptDimsShape.rank()))
        keptDimsShape[axis] = 1;
    return kernels::reshape(b.gradient, keptDimsShape).broadcastTo(b.getInput().shape());
}

Tensor differentiateTranspose(BackwardContext& b) {
    Shape order(b.attributes.getInts("perm"));
    if (order.empty()) std::ranges::reverse(order = Shape::makeAxes(b.output.rank()));
    return b.gradient.permute(invertPermutation(resolveAxes(order, order.rank())));
}

Tensor sumAlongSoftmaxAxes(BackwardContext& b, const Tensor& x) {
    const bool flattens = b.attributes.getOpset() < 13;
    const Index axis = resolveAxis(b.attributes.getInt("axis", flattens ? 1 : -1), x.rank());
    return kernels::reduce(kernels::Reduction::Sum, x,
                           flattens ? Shape::makeAxes(x.rank()).dropFront(axis) : Shape{axis});
}

const std::map<std::string, GradientRule> gradientRules{
    {"Abs", [](BackwardContext& b) { return b.gradient * kernels::sign(b.getInput()); }},
    {"Add", [](BackwardContext& b) { return b.gradient; }},
    {"Div",
     [](BackwardContext& b) {
         return b.inputIndex == 0 ? b.gradient / b.getOtherInput() : b.gradient * b.output / b.getInput() * -1;
     }},
    {"Exp", [](BackwardContext& b) { return b.gradient * b.output; }},
    {"Flatten", differentiateReshape},
    {"Gemm", differentiateGemm},
    {"Identity", differentiateReshape},
    {"Log", [](BackwardContext& b) { return b.gradient / b.getInput(); }},
    {"LogSoftmax",
     [](BackwardContext& b) {
         return b.gradient - kernels::unary(kernels::Unary::Exp, b.output) * sumAlongSoftmaxAxes(b, b.gradient);
     }},
    {"MatMul", [](BackwardContext& b) { return differentiateMatMul(b, false, false); }},
    {"Mul", [](BackwardContext& b) { return b.gradient * b.getOtherInput(); }},
    {"Neg", [](BackwardContext& b) { return b.gradient * -1; }},
    {"ReduceMean",
     [](BackwardContext& b) {
         return differentiateReduceSum(b) *
                (static_cast<double>(b.output.size()) / static_cast<double>(b.getInput().size()));
     }},
    {"ReduceSum", differentiateReduceSum},
    {"Relu", [](BackwardContext& b) { return b.gradient * kernels::sign(b.output); }},
    {"Reshape", differentiateReshape},
    {"Sigmoid", [](BackwardContext& b) { return b.gradient * (b.output - b.output * b.output); }},
    {"Softmax",
     [](BackwardContext& b) { return b.output * (b.gradient - sumAlongSoftmaxAxes(b, b.gradient * b.output)); }},
    {"Sqrt", [](BackwardContext& b) { return b.gradient / b.output * 0.5; }},
    {"Squeeze", differentiateReshape},
    {"Sub", [](BackwardContext& b) { return b.inputIndex == 0 ? b.gradient : b.gradient * -1; }},
    {"Sum", [](BackwardContext& b) { return b.gradient; }},
    {"Tanh", [](BackwardContext& b) { return b.gradient - b.gradient * b.output * b.output; }},
    {"Transpose", differentiateTranspose},
    {"Unsqueeze", differentiateReshape},
};

/// Sums `gradient` over the axes along which `shape` was broadcast.
Tensor sumToShape(const Tensor& gradient, const Shape& shape) {
    const Shape alignedShape = Shape::makeFilled(gradient.rank() - shape.rank(), 1) + shape;
    Shape axes;
    for (Index axis = 0; axis < alignedShape.rank(); ++axis)
        if (alignedShape[axis] == 1) axes.append(axis);
    return kernels::reshape(kernels::reduce(kernels::Reduction::Sum, gradient, axes), shape);
}

class Gradient {
public:
    explicit Gradient(Attributes& attributes) : model_(attributes.getModel()) {
        const auto requireValueId = [&](const std::string& name) {
            const auto match = std::ranges::find_if(model_.values, [&](const Value& value) {
                return value.graph == attributes.getNode().graph && value.name == name;
            });
            if (match == model_.values.end()) fail("the graph has no tensor named \"{}\"", name);
            return static_cast<ValueId>(match - model_.values.begin());
        };
        std::ranges::transform(attributes.require<std::vector<std::string>>("xs"), std::back_inserter(sourceIds_),
                               requireValueId);
        variableCount_ = sourceIds_.size();
        std::ranges::transform(attributes.getStrings("zs"), std::back_inserter(sourceIds_), requireValueId);
        targetId_ = requireValueId(attributes.require<std::string>("y"));

        std::set<ValueId> requiredValues{targetId_};
        for (const NodeId id : model_.graphs[attributes.getNode().graph].nodes | std::views::reverse) {
            const Node& node = model_.nodes[id];
            const ValueId output = node.outputs.empty() ? noId : node.outputs[0];
            if (output == noId || !requiredValues.contains(output) || model_.values[output].weight ||
                std::ranges::count(sourceIds_, output) > 0)
                continue;
            if (!node.getSubgraphs().empty() || node.op == "Gradient")
                fail("cannot differentiate through {}", model_.formatNodeLabel(id));
            requiredValues.insert(node.inputs.begin(), node.inputs.end());
            const OperatorDef& definition = requireOperator(node);
            steps_.push_back(
                {id, definition.traits, prepareKernel(definition, model_, node, attributes.getGraphCompiler())});
        }
    }

    void operator()(OpContext& context) const {
        std::vector<RuntimeValue> values(model_.values.size());
        for (Index index = 0; index < std::ssize(sourceIds_); ++index)
            values[sourceIds_[index]] = context.getInput(index);
        std::set<ValueId> differentiableValues(sourceIds_.begin(), sourceIds_.begin() + variableCount_);
        for (const Step& step : steps_ | std::views::reverse) {
            const Node& node = model_.nodes[step.node];
            OpContext forwardContext(model_, node, step.traits, values);
            step.kernel(forwardContext);
            const bool hasDifferentiableInput =
                std::ranges::any_of(node.inputs, [&](ValueId input) { return differentiableValues.contains(input); });
            if (hasDifferentiableInput && isFloat(values[node.outputs[0]].tensor().type()))
                differentiableValues.insert(node.outputs[0]);
        }
        std::map<ValueId, Tensor> gradients = backpropagate(values, differentiableValues);
        for (std::size_t index = 0; index < variableCount_; ++index) {
            const Tensor& x = values[sourceIds_[index]].tensor();
            context.setOutput(
                index,
                gradients.try_emplace(sourceIds_[index], kernels::makeZeroScalar(x.type()).broadcastTo(x.shape()))
                    .first->second);
        }
    }

private:
    struct Step {
        NodeId node;
        Traits traits;
        OpKernel kernel;
    };

    std::vector<Tensor> readInputs(const Node& node, const std::vector<RuntimeValue>& values) const {
        std::vector<Tensor> inputs;
        inputs.reserve(node.inputs.size());
        for (const ValueId input : node.inputs)
            inputs.push_back(input == noId ? Tensor()
                                           : kernels::widenToFloat32(readValue(model_, values, input).tensor()));
        return inputs;
    }

    std::map<ValueId, Tensor> backpropagate(const std::vector<RuntimeValue>& values,
                                            const std::set<ValueId>& differentiableValues) const {
        const Tensor y = kernels::widenToFloat32(readValue(model_, values, targetId_).tensor());
        std::map<ValueId, Tensor> gradients{{targetId_, kernels::makeScalar(y.type(), 1).broadcastTo(y.shape())}};
        for (const Step& step : steps_) {
            const Node& node = model_.nodes[step.node];
            const auto outputGradient = gradients.find(node.outputs[0]);
            if (outputGradient == gradients.end()) continue;
            const std::vector<Tensor> inputs = readInputs(node, values);
            for (std::size_t index = 0; index < inputs.size(); ++index) {
                if (!differentiableValues.contains(node.inputs[index])) continue;
                if (!gradientRules.contains(node.op))
                    fail("cannot differentiate through {}", model_.formatNodeLabel(step.node));
                const Tensor output = kernels::widenToFloat32(values[node.outputs[0]].tensor());
                BackwardContext backward{inputs, output, outputGradient->second, index, {model_, node}};
                const Tensor inputGradient = sumToShape(gradientRules.at(node.op)(backward), inputs[index].shape());
                Tensor& accumulatedGradient = gradients[node.inputs[index]];
                accumulatedGradient = accumulatedGradient ? accumulatedGradient + inputGradient : inputGradient;
            }
        }
        return gradients;
    }

    const Model& model_;
    /// The values named by the attribute `xs`, followed by those named by `zs`.
    std::vector<ValueId> sourceIds_;
    std::size_t variableCount_ = 0;
    ValueId targetId_ = noId;
    /// The nodes in reverse topological order, starting with the producer of y.
    std::vector<Step> steps_;
};

}  // namespace

std::vector<std::string_view> listDifferentiableOperators() {
    const auto names = std::views::keys(gradientRules);
    return {names.begin(), names.end()};
}

OperatorDefs getGradientOperators() {
    return {
        {"ai.onnx.preview.training.Gradient", 1, unlimitedCount, Category::Other, Arithmetic, prepareClass<Gradient>}};
}

}  // namespace opscope::ops
