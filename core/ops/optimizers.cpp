#include <cmath>

#include "core/ops/registry.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/unary.h"

namespace opscope::ops {
namespace {

using kernels::Unary;

/// Takes the learning rate, the update count and {tensor, regularized gradient, states...}. Returns the updated tensor
/// and states.
using UpdateRule = std::function<std::vector<Tensor>(double learningRate, Index step, const std::vector<Tensor>&)>;

/// The node's inputs are the learning rate, the update count, all optimized tensors, all gradients, and then one such
/// group per state.
OpKernel makeOptimizerKernel(Attributes& attributes, Index stateCount, UpdateRule rule) {
    const double weightDecay = attributes.getFloat("norm_coefficient", 0);
    const Index inputsPerTensor = 2 + stateCount;
    const Index inputCount = std::ssize(attributes.getNode().inputs) - 2;
    if (inputCount < inputsPerTensor || inputCount % inputsPerTensor != 0)
        fail("the node has {} inputs, but must have R, T and {} inputs per optimized tensor", inputCount + 2,
             inputsPerTensor);
    return [weightDecay, inputsPerTensor, tensorCount = inputCount / inputsPerTensor,
            update = std::move(rule)](OpContext& context) {
        for (Index tensorIndex = 0; tensorIndex < tensorCount; ++tensorIndex) {
            std::vector<Tensor> tensors(inputsPerTensor);
            for (Index groupIndex = 0; groupIndex < inputsPerTensor; ++groupIndex)
                tensors[groupIndex] = context.getInput(2 + groupIndex * tensorCount + tensorIndex);
            tensors[1] = tensors[0] * weightDecay + tensors[1];
            const std::vector<Tensor> results = update(context.getDouble(0), context.getInt(1), tensors);
            for (Index groupIndex = 0; groupIndex < std::ssize(results); ++groupIndex)
                context.setOutput(groupIndex * tensorCount + tensorIndex, results[groupIndex]);
        }
    };
}

OpKernel prepareAdagrad(Attributes& attributes) {
    const double decayFactor = attributes.getFloat("decay_factor", 0);
    const double epsilon = attributes.getFloat("epsilon", 1e-6F);
    return makeOptimizerKernel(attributes, 1, [=](double learningRate, Index step, const std::vector<Tensor>& tensors) {
        const Tensor squaredGradients = tensors[2] + tensors[1] * tensors[1];
        return std::vector{tensors[0] - tensors[1] * (learningRate / (1 + static_cast<double>(step) * decayFactor)) /
                                            (kernels::unary(Unary::Sqrt, squaredGradients) + epsilon),
                           squaredGradients};
    });
}

OpKernel prepareAdam(Attributes& attributes) {
    const double alpha = attributes.getFloat("alpha", 0.9F);
    const double beta = attributes.getFloat("beta", 0.999F);
    const double epsilon = attributes.getFloat("epsilon", 1e-6F);
    const double postWeightDecay = attributes.getFloat("norm_coefficient_post", 0);
    return makeOptimizerKernel(attributes, 2, [=](double learningRate, Index step, const std::vector<Tensor>& tensors) {
        const Tensor firstMoment = tensors[2] * alpha + tensors[1] * (1 - alpha);
        const Tensor secondMoment = tensors[3] * beta + tensors[1] * tensors[1] * (1 - beta);
        if (step > 0) learningRate *= std::sqrt(1 - std::pow(beta, step)) / (1 - std::pow(alpha, step));
        return std::vector{
            (tensors[0] - firstMoment * learningRate / (kernels::unary(Unary::Sqrt, secondMoment) + epsilon)) *
                (1 - postWeightDecay),
            firstMoment, secondMoment};
    });
}

OpKernel prepareMomentum(Attributes& attributes) {
    const double alpha = attributes.require<float>("alpha");
    const double beta = attributes.require<float>("beta");
    const bool isNesterov = attributes.getEnum<bool>("mode", {"standard", "nesterov"});
    return makeOptimizerKernel(attributes, 1, [=](double learningRate, Index step, const std::vector<Tensor>& tensors) {
        const Tensor velocity = tensors[2] * alpha + tensors[1] * (step > 0 ? beta : 1);
        return std::vector{tensors[0] - (isNesterov ? tensors[1] + velocity * alpha : velocity) * learningRate,
                           velocity};
    });
}

}  // namespace

OperatorDefs getOptimizerOperators() {
    return {
        {"ai.onnx.preview.training.Adagrad", 1, unlimitedCount, Category::Other, AcceptsStrides, prepareAdagrad},
        {"ai.onnx.preview.training.Adam", 1, unlimitedCount, Category::Other, AcceptsStrides, prepareAdam},
        {"ai.onnx.preview.training.Momentum", 1, unlimitedCount, Category::Other, AcceptsStrides, prepareMomentum},
    };
}

}  // namespace opscope::ops
