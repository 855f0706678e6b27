#include "kernels/reduce/normalization.h"

#include "kernels/base/blocks.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/unary.h"
#include "kernels/reduce/reduction.h"
#include "kernels/simd/dispatch.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

// An exponential costs a few times as much as an element access.
constexpr Index costPerElement = 3;

Tensor computeInverseStdDev(const Tensor& variance, float epsilon) {
    const Tensor stabilizedVariance = variance + epsilon;
    return unary(Unary::Reciprocal, unary(Unary::Sqrt, stabilizedVariance));
}

Tensor computeUnfusedSoftmax(const Tensor& x, Index axis, bool isLogSoftmax) {
    const Tensor shifted = binary(Binary::Sub, x, reduce(Reduction::Max, x, {axis}));
    if (isLogSoftmax) return shifted - computeShiftedLogSumExp(shifted, {axis});
    const Tensor exponentials = unary(Unary::Exp, shifted);
    return exponentials / reduce(Reduction::Sum, exponentials, {axis});
}

NormalizationResult normalizeUnfused(const Tensor& x, const Shape& axes, const Tensor& scale, const Tensor& bias,
                                     float epsilon) {
    NormalizationResult result{.mean = mean(x, axes)};
    result.inverseStdDev = computeInverseStdDev(computeVariance(x, result.mean, axes), epsilon);
    const Tensor factor = scale ? binary(Binary::Mul, result.inverseStdDev, scale) : result.inverseStdDev;
    result.values = shiftAndScale(x, result.mean, factor, bias ? bias : makeZeroScalar(x.type()));
    return result;
}

}  // namespace

Tensor softmax(const Tensor& x, Index axis, bool isLogSoftmax) {
    if (!isFloat(x.type())) throwUnsupportedType(x.type());
    axis = resolveAxis(axis, x.rank());
    const Index length = x.shape()[axis];
    if (x.type() != ElementType::Float32 || x.size() == 0 || std::abs(x.strides()[axis]) > 1)
        return computeUnfusedSoftmax(x, axis, isLogSoftmax);

    Shape order = x.getMemoryOrder();
    order = order.withoutAxis(std::ranges::find(order, axis) - order.begin()) + Shape{axis};
    const Tensor input = toMemoryOrder(x, order);
    Tensor result(x.type(), x.shape(), order);
    const auto softmaxRow = simd::getActiveKernels().softmaxRow;
    parallelFor(x.size() / length, costPerElement * length, [&](Index begin, Index end) {
        for (Index offset = begin * length; offset < end * length; offset += length)
            softmaxRow(input.data<float>() + offset, result.data<float>() + offset, length, isLogSoftmax);
    });
    return result;
}

NormalizationResult layerNorm(const Tensor& x, Index axis, const Tensor& scale, const Tensor& bias, float epsilon) {
    if (!isFloat(x.type())) throwUnsupportedType(x.type());
    axis = resolveAxis(axis, x.rank());
    const Shape rowShape = x.shape().dropFront(axis);
    bool isSameForEachRow = true;
    for (const Tensor* parameter : {&scale, &bias}) {
        if (!*parameter) continue;
        requireSameType(x, *parameter);
        parameter->broadcastTo(x.shape());
        isSameForEachRow = isSameForEachRow && parameter->rank() <= rowShape.rank();
    }
    if (x.type() != ElementType::Float32 || x.size() == 0 || !isSameForEachRow)
        return normalizeUnfused(x, Shape::makeAxes(x.rank()).dropFront(axis), scale, bias, epsilon);

    const Tensor input = toContiguous(x);
    const Tensor rowScale = scale ? toContiguous(scale.broadcastTo(rowShape)) : scale;
    const Tensor rowBias = bias ? toContiguous(bias.broadcastTo(rowShape)) : bias;
    const Shape momentShape = x.shape().takeFront(axis) + Shape::makeFilled(rowShape.rank(), 1);
    NormalizationResult result{Tensor(x.type(), x.shape()), Tensor(x.type(), momentShape),
                               Tensor(x.type(), momentShape)};
    const Index length = rowShape.getElementCount();
    const auto normalizeRow = simd::getActiveKernels().normalizeRow;
    parallelFor(x.size() / length, costPerElement * length, [&](Index begin, Index end) {
        for (Index row = begin; row < end; ++row) {
            const simd::RowMoments moments =
                normalizeRow(input.data<float>() + row * length, rowScale.data<float>(), rowBias.data<float>(),
                             result.values.data<float>() + row * length, length, epsilon);
            result.mean.data<float>()[row] = moments.mean;
            result.inverseStdDev.data<float>()[row] = moments.inverseStdDev;
        }
    });
    return result;
}

NormalizationResult rmsNorm(const Tensor& x, Index axis, const Tensor& scale, float epsilon) {
    const Shape axes = Shape::makeAxes(x.rank()).dropFront(resolveAxis(axis, x.rank()));
    const Tensor factor = computeInverseStdDev(mean(unary(Unary::Square, x), axes), epsilon);
    return {cast(x * factor, scale.type()) * scale.broadcastTo(x.shape()), {}, factor};
}

Tensor shiftAndScale(const Tensor& x, const Tensor& mean, const Tensor& scale, const Tensor& bias) {
    for (const Tensor* parameter : {&mean, &scale, &bias}) requireSameType(x, *parameter);
    if (x.type() != ElementType::Float32) return (x - mean) * scale + bias;
    return mapBlocks(x.type(), {&x, &mean, &scale, &bias}, simd::getActiveKernels().shiftAndScale);
}

void requireChannelAxis(const Tensor& x) {
    if (x.rank() < 2) fail("the input {} must have a batch axis and a channel axis", describe(x));
}

Tensor reshapePerChannel(const Tensor& values, const Tensor& x, std::string_view name) {
    const Index channelCount = x.rank() < 2 ? 1 : x.shape()[1];
    if (values.size() != channelCount)
        fail("the input {} has {} channels, but the {} is {}", describe(x), channelCount, name, describe(values));
    return reshape(cast(values, x.type()),
                   Shape{channelCount} + Shape::makeFilled(std::max<Index>(x.rank() - 2, 0), 1));
}

Tensor computeBatchNormScale(const Tensor& scale, const Tensor& variance, float epsilon) {
    return scale * computeInverseStdDev(variance, epsilon);
}

Tensor batchNorm(const Tensor& x, const Tensor& scale, const Tensor& bias, const Tensor& mean, const Tensor& variance,
                 float epsilon) {
    return shiftAndScale(x, mean, computeBatchNormScale(scale, variance, epsilon), bias);
}

Tensor groupNorm(const Tensor& x, Index groupCount, const Tensor& scale, const Tensor& bias, float epsilon) {
    requireChannelAxis(x);
    const Index channelCount = x.shape()[1];
    if (groupCount < 1 || channelCount % groupCount != 0)
        fail("the channel count {} is not divisible by the group count {}", channelCount, groupCount);
    const Shape groupShape{groupCount, channelCount / groupCount, 1};
    const Tensor grouped =
        reshape(x, {x.shape()[0], groupCount, channelCount / groupCount, x.shape().dropFront(2).getElementCount()});
    const NormalizationResult normalized =
        normalizeUnfused(grouped, {2, 3}, reshape(reshapePerChannel(scale, x, "scale"), groupShape),
                         reshape(reshapePerChannel(bias, x, "bias"), groupShape), epsilon);
    return reshape(normalized.values, x.shape());
}

Tensor computeVariance(const Tensor& x, const Tensor& mean, const Shape& axes) {
    return kernels::mean(unary(Unary::Square, binary(Binary::Sub, x, mean)), axes);
}

}  // namespace opscope::kernels
