#include "core/ops/ml/common.h"

#include <cmath>
#include <numbers>

#include "core/graph/graph_resolver.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/reduce/normalization.h"
#include "kernels/reduce/reduction.h"

namespace opscope::ops::ml {
namespace {

/// Returns the inverse CDF of the standard normal distribution, computed by bisection.
double computeProbit(double probability) {
    if (!(probability > 0 && probability < 1)) return std::atanh(2 * probability - 1);
    double estimate = 0;
    for (int iteration = 0; iteration < 56; ++iteration)
        estimate += std::ldexp(std::erfc(-estimate / std::numbers::sqrt2) / 2 < probability ? 20 : -20, -iteration);
    return estimate;
}

}  // namespace

Tensor readSamples(const OpContext& context, Index input) {
    const Tensor x = kernels::toContiguous(kernels::cast(context.getInput(input), ElementType::Float64));
    return kernels::reshape(
        x, x.rank() < 2 ? Shape{1, x.size()} : Shape{x.shape()[0], x.shape().dropFront(1).getElementCount()});
}

Tensor readTensorAttribute(Attributes& attributes, std::initializer_list<std::string> names) {
    Tensor result;
    for (const std::string& name : names) {
        const AttributeValue* value = attributes.findValue(name);
        const WeightPtr weight = value ? toConstantWeight(*value) : nullptr;
        if (weight && weight->getShape().getElementCount() > 0)
            result = kernels::reshape(weight->getTensor(), {weight->getShape().getElementCount()});
    }
    return result;
}

Tensor readFloat64Attribute(Attributes& attributes, std::initializer_list<std::string> names) {
    const Tensor values = readTensorAttribute(attributes, names);
    return values ? kernels::cast(values, ElementType::Float64) : Tensor(ElementType::Float64, {0});
}

Tensor readLabels(Attributes& attributes) {
    Tensor labels = readTensorAttribute(attributes, {"classlabels_ints", "classlabels_int64s", "classlabels_strings"});
    if (!labels) fail("the class labels (classlabels_* attributes) are missing or empty");
    return labels;
}

PostTransform readPostTransform(Attributes& attributes) {
    return attributes.getEnum<PostTransform>("post_transform",
                                             {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

Tensor applyPostTransform(const Tensor& scores, PostTransform transform) {
    switch (transform) {
        case PostTransform::None: return scores;
        case PostTransform::Softmax: return kernels::softmax(scores, 1, false);
        case PostTransform::Logistic: return kernels::unary(kernels::Unary::Sigmoid, scores);
        case PostTransform::Probit: return kernels::mapAsDouble(scores, &computeProbit);
        case PostTransform::SoftmaxZero: break;
    }
    // Zero scores stay zero and are excluded from the softmax denominator.
    const Tensor isZero = kernels::mapFloatPredicate(scores, [](double score) { return std::abs(score) <= 1e-7; });
    const Tensor probabilities = kernels::softmax(kernels::where(isZero, Tensor::scalar(-HUGE_VAL), scores), 1, false);
    return kernels::where(isZero, Tensor::scalar(0.0), probabilities);
}

Tensor computeLinearScores(const Tensor& samples, const Tensor& weights, const Tensor& intercepts) {
    const Index featureCount = samples.shape()[1];
    if (featureCount == 0 || weights.size() == 0 || weights.size() % featureCount != 0)
        fail("the coefficient count {} must be a positive multiple of the feature count {}", weights.size(),
             featureCount);
    const Tensor scores = kernels::matMul(
        samples, kernels::transposeMatrices(kernels::reshape(weights, {weights.size() / featureCount, featureCount})));
    return intercepts.size() == 0 ? scores : scores + intercepts.broadcastTo(scores.shape());
}

Tensor expandBinaryScores(const Tensor& scores, bool isProbability) {
    return kernels::concatenate(std::array{scores * -1 + (isProbability ? 1 : 0), scores}, 1);
}

void setClassifierOutputs(OpContext& context, const Tensor& labels, const Tensor& labelScores, const Tensor& scores,
                          PostTransform transform) {
    context.setOutput(
        0, kernels::gather(labels, kernels::selectIndex(kernels::argMinMax(labelScores, 1, true, false), 1, 0), 0));
    context.setOutput(1, kernels::cast(applyPostTransform(scores, transform), ElementType::Float32));
}

}  // namespace opscope::ops::ml
