#include "kernels/reduce/normalization.h"

#include <cmath>

#include "core/ops/mvn_options.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/conv/pooling.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/movement/data_movement.h"
#include "kernels/reduce/reduction.h"

namespace opscope::ops {
namespace {

constexpr float defaultEpsilon = 1e-5F;

/// Before opset 13, Softmax, LogSoftmax and Hardmax flatten the axes from `axis` to the last into one axis.
OpKernel makeSoftmaxLikeKernel(Attributes& attributes, Tensor (*kernel)(const Tensor&, Index),
                               std::optional<bool> isLogSoftmax = {}) {
    const bool flattens = attributes.getOpset() < 13;
    const Index axisAttribute = attributes.getInt("axis", flattens ? 1 : -1);
    const auto appendToFusion = [=](FusedElementwise& fusion, const InputSlots& inputs) {
        return fusion.softmax(inputs[0], axisAttribute, *isLogSoftmax, flattens);
    };
    const auto run = [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Index axis = resolveAxis(axisAttribute, x.rank());
        if (!flattens || axis == x.rank() - 1) return kernel(x, axis);
        const Tensor flattened =
            kernels::reshape(x, x.shape().takeFront(axis) + Shape{x.shape().dropFront(axis).getElementCount()});
        return kernels::reshape(kernel(flattened, axis), x.shape());
    };
    return {run, isLogSoftmax ? appendToFusion : FusionAppender()};
}

template <bool IsLogSoftmax>
OpKernel prepareSoftmax(Attributes& attributes) {
    return makeSoftmaxLikeKernel(
        attributes, [](const Tensor& x, Index axis) { return kernels::softmax(x, axis, IsLogSoftmax); }, IsLogSoftmax);
}

OpKernel prepareHardmax(Attributes& attributes) {
    return makeSoftmaxLikeKernel(attributes, [](const Tensor& x, Index axis) {
        if (x.size() == 0) return x;
        const Tensor maxIndices = kernels::argMinMax(x, axis, true, false);
        return kernels::cast(
            kernels::compare(kernels::Comparison::Equal, kernels::makeAxisIndices(x.shape(), axis), maxIndices),
            x.type());
    });
}

OpKernel prepareLayerNormalization(Attributes& attributes) {
    const Index axis = attributes.getInt("axis", -1);
    const float epsilon = attributes.getFloat("epsilon", defaultEpsilon);
    const ElementType stashType = attributes.getElementType("stash_type", ElementType::Float32);
    const auto appendToFusion = [=](FusedElementwise& fusion, const InputSlots& inputs) {
        const Tensor bias = fusion.getTensor(inputs[2]);
        if (inputs[2] != FusedElementwise::noSlot && !bias) return FusedElementwise::noSlot;
        return fusion.layerNorm(inputs[0], axis, fusion.getTensor(inputs[1]), bias, epsilon);
    };
    const auto run = [=](OpContext& context) {
        const kernels::NormalizationResult result =
            kernels::layerNorm(context.getInput(0), axis, context.getInput(1), context.getOptionalInput(2), epsilon);
        context.setOutput(0, result.values);
        if (context.hasOutput(1)) context.setExactOutput(1, kernels::cast(result.mean, stashType));
        if (context.hasOutput(2)) context.setExactOutput(2, kernels::cast(result.inverseStdDev, stashType));
    };
    return {run, appendToFusion};
}

Tensor computeMovingAverage(const Tensor& running, const Tensor& current, float momentum) {
    return kernels::reshape(running, {running.size()}) * momentum +
           kernels::reshape(current, {current.size()}) * (1.0 - momentum);
}

OpKernel prepareBatchNormalization(Attributes& attributes) {
    const float epsilon = attributes.getFloat("epsilon", defaultEpsilon);
    const float momentum = attributes.getFloat("momentum", 0.9F);
    const bool isPerChannel = attributes.getOpset() >= 9 || attributes.getBool("spatial", true);
    if (attributes.getOpset() < 7) attributes.ignore("is_test");
    const std::vector<ValueId>& outputs = attributes.getNode().outputs;
    const bool isTraining = attributes.getOpset() >= 14 ? attributes.getBool("training_mode")
                                                        : std::ssize(outputs) - std::ranges::count(outputs, noId) > 1;
    const auto appendToFusion = [=](FusedElementwise& fusion, const InputSlots& inputs) {
        const auto addChannelOperand = [&](const Tensor& values) {
            return fusion.addPerAxisOperand(values, inputs[0], 1);
        };
        const auto getTensor = [&](int input) { return fusion.getTensor(inputs[input]); };
        if (!getTensor(1) || getTensor(1).size() < 2 || getTensor(1).shape() != getTensor(4).shape())
            return FusedElementwise::noSlot;
        const FusedElementwise::Slot centered =
            fusion.binary(kernels::Binary::Sub, inputs[0], addChannelOperand(getTensor(3)));
        const FusedElementwise::Slot scaled =
            fusion.binary(kernels::Binary::Mul, centered,
                          addChannelOperand(kernels::computeBatchNormScale(getTensor(1), getTensor(4), epsilon)));
        return fusion.binary(kernels::Binary::Add, scaled, addChannelOperand(getTensor(2)));
    };
    const auto run = [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const auto readParameter = [&](Index input, std::string_view name) {
            return isPerChannel ? kernels::reshapePerChannel(context.getInput(input), x, name)
                                : context.getInput(input);
        };
        Tensor mean = readParameter(3, "mean");
        Tensor variance = readParameter(4, "variance");
        if (isTraining) {
            const Shape axes = isPerChannel ? getComplementAxes({1}, x.rank()) : resolveAxes(Shape{0}, x.rank());
            const Tensor runningMean = std::exchange(mean, kernels::mean(x, axes));
            const Tensor runningVariance = std::exchange(variance, kernels::computeVariance(x, mean, axes));
            const auto setStatistic = [&](Index output, const Tensor& values) {
                const Tensor inputMean = context.getInputValue(3).tensor();
                context.setExactOutput(output,
                                       kernels::cast(kernels::reshape(values, inputMean.shape()), inputMean.type()));
            };
            setStatistic(1, computeMovingAverage(runningMean, mean, momentum));
            setStatistic(2, computeMovingAverage(runningVariance, variance, momentum));
            setStatistic(3, mean);
            setStatistic(4, variance);
        }
        context.setOutput(
            0, kernels::batchNorm(x, readParameter(1, "scale"), readParameter(2, "bias"), mean, variance, epsilon));
    };
    return {run, isPerChannel && !isTraining ? appendToFusion : FusionAppender()};
}

OpKernel prepareInstanceNormalization(Attributes& attributes) {
    const float epsilon = attributes.getFloat("epsilon", defaultEpsilon);
    return [=](OpContext& context) {
        const Tensor scale = context.getInput(1);
        return kernels::groupNorm(context.getInput(0), scale.size(), scale, context.getInput(2), epsilon);
    };
}

OpKernel prepareGroupNormalization(Attributes& attributes) {
    const float epsilon = attributes.getFloat("epsilon", defaultEpsilon);
    const auto groupCount = attributes.require<Index>("num_groups");
    attributes.ignore("stash_type");
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        // At opset 18, the scale and the bias are per group instead of per channel.
        const auto expandPerChannel = [&](const Tensor& parameter) {
            if (parameter.size() != groupCount || groupCount < 1 || x.rank() < 2) return parameter;
            return kernels::reshape(parameter, {groupCount, 1}).broadcastTo({groupCount, x.shape()[1] / groupCount});
        };
        return kernels::groupNorm(x, groupCount, expandPerChannel(context.getInput(1)),
                                  expandPerChannel(context.getInput(2)), epsilon);
    };
}

OpKernel prepareRmsNormalization(Attributes& attributes) {
    const Index axis = attributes.getInt("axis", -1);
    const float epsilon = attributes.getFloat("epsilon", defaultEpsilon);
    attributes.ignore("stash_type");
    return [=](OpContext& context) {
        const Tensor scale = context.getInputValue(1).tensor();
        const kernels::NormalizationResult result =
            kernels::rmsNorm(context.getInput(0), axis, kernels::widenToFloat32(scale), epsilon);
        context.setExactOutput(0, kernels::cast(result.values, scale.type()));
        context.setExactOutput(1, result.inverseStdDev);
    };
}

OpKernel prepareMeanVarianceNormalization(Attributes& attributes) {
    return [options = readMvnOptions(attributes)](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Shape axes = options.axes.empty() ? Shape::makeAxes(x.rank()) : resolveAxes(options.axes, x.rank());
        const Tensor mean = kernels::mean(x, axes);
        if (!options.normalizesVariance) return x - mean;
        return (x - mean) /
               (kernels::unary(kernels::Unary::Sqrt, kernels::computeVariance(x, mean, axes)) + options.epsilon);
    };
}

OpKernel prepareLpNormalization(Attributes& attributes) {
    const Index axis = attributes.getInt("axis", -1);
    const Index order = attributes.getInt("p", 2);
    if (order != 1 && order != 2) fail("p is {}, but must be 1 or 2", order);
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Tensor terms = kernels::unary(order == 1 ? kernels::Unary::Abs : kernels::Unary::Square, x);
        const Tensor sums = kernels::reduce(kernels::Reduction::Sum, terms, {resolveAxis(axis, x.rank())});
        return x / kernels::mapAsDouble(
                       sums, [&](double sum) { return sum == 0 ? 1 : std::pow(sum, 1 / static_cast<double>(order)); });
    };
}

OpKernel prepareLrn(Attributes& attributes) {
    const auto size = attributes.require<Index>("size");
    const double alpha = attributes.getFloat("alpha", 1e-4F);
    const float beta = attributes.getFloat("beta", 0.75F);
    const double bias = attributes.getFloat("bias", 1);
    if (size < 1) fail("size is {}, but must be at least 1", size);
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        kernels::requireChannelAxis(x);
        // Sum-pool along the channel axis, treating the spatial positions as channels.
        const Tensor squares =
            kernels::reshape(x * x, x.shape().takeFront(2) + Shape{x.shape().dropFront(2).getElementCount()})
                .permute({0, 2, 1});
        const Tensor sums =
            kernels::sumPool(squares, {.kernel = {size}, .pads = {(size - 1) / 2, size / 2}}).permute({0, 2, 1});
        return x / kernels::power(kernels::reshape(sums, x.shape()) * (alpha / static_cast<double>(size)) + bias,
                                  Tensor::scalar(beta));
    };
}

}  // namespace

OperatorDefs getNormalizationOperators() {
    return {
        {"BatchNormalization", 1, 5, Category::Normalization, Arithmetic, prepareBatchNormalization},
        {"GroupNormalization", 18, 3, Category::Normalization, Arithmetic, prepareGroupNormalization},
        {"Hardmax", 1, 1, Category::Activation, Arithmetic | IsSaturating, prepareHardmax},
        {"InstanceNormalization", 1, 3, Category::Normalization, Arithmetic, prepareInstanceNormalization},
        {"LRN", 1, 1, Category::Normalization, Arithmetic, prepareLrn},
        {"LayerNormalization", 17, 3, Category::Normalization, Arithmetic, prepareLayerNormalization},
        {"LogSoftmax", 1, 1, Category::Activation, Arithmetic, prepareSoftmax<true>},
        {"LpNormalization", 1, 1, Category::Normalization, Arithmetic, prepareLpNormalization},
        {"MeanVarianceNormalization", 9, 1, Category::Normalization, Arithmetic, prepareMeanVarianceNormalization},
        {"RMSNormalization", 23, 2, Category::Normalization, Arithmetic, prepareRmsNormalization},
        // Specific to ONNX Runtime, although in the default domain.
        {"SimplifiedLayerNormalization", 1, 2, Category::Normalization, Arithmetic, prepareRmsNormalization},
        {"Softmax", 1, 1, Category::Activation, Arithmetic | IsSaturating, prepareSoftmax<false>},
    };
}

}  // namespace opscope::ops
