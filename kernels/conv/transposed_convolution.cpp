#include "kernels/conv/transposed_convolution.h"

#include <numeric>

#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/scatter.h"
#include "kernels/reduce/normalization.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

struct OutputCrop {
    Shape offsets;
    Shape sizes;
    /// Whether some outputs receive no tap and therefore hold only the bias.
    bool hasGaps = false;
};

OutputCrop computeOutputCrop(const Tensor& x, const Window& window, const ConvTransposeOptions& options) {
    const Index rank = window.kernel.rank();
    const Shape outputPadding = options.outputPadding.empty() ? Shape::makeFilled(rank, 0) : options.outputPadding;
    // Some exporters include the batch and channel dimensions in output_shape.
    const Shape requestedSizes = options.outputSizes.dropFront(options.outputSizes.rank() == rank + 2 ? 2 : 0);
    if (outputPadding.rank() != rank || (!requestedSizes.empty() && requestedSizes.rank() != rank) ||
        !outputPadding.isValid() || !requestedSizes.isValid())
        fail("output_padding {} and output_shape {} must have one non-negative entry for each of {} spatial axes",
             toString(outputPadding), toString(requestedSizes), rank);
    const AutoPad autoPad = options.window.autoPad;
    const bool isSame = autoPad == AutoPad::SameUpper || autoPad == AutoPad::SameLower;
    OutputCrop crop;
    for (Index axis = 0; axis < rank; ++axis) {
        const Index size = x.shape()[axis + 2];
        const Index fullSize =
            (size - 1) * window.strides[axis] + window.getEffectiveKernelSize(axis) + outputPadding[axis];
        if (requestedSizes.empty() && !isSame) {
            crop.offsets.append(window.padsBefore[axis]);
            crop.sizes.append(fullSize - window.padsBefore[axis] - window.padsAfter[axis]);
        } else {
            crop.sizes.append(requestedSizes.empty() ? size * window.strides[axis] : requestedSizes[axis]);
            const Index totalPadding = std::max<Index>(fullSize - crop.sizes.back(), 0);
            crop.offsets.append(autoPad == AutoPad::SameUpper ? totalPadding / 2 : totalPadding - totalPadding / 2);
        }
        crop.hasGaps = crop.hasGaps || size == 0 || window.dilations[axis] > 1 ||
                       window.kernel[axis] < window.strides[axis] ||
                       crop.offsets.back() + crop.sizes.back() > fullSize - outputPadding[axis];
    }
    return crop;
}

}  // namespace

PackedConvTransposeWeights::PackedConvTransposeWeights(const Tensor& weight, Index groupCount,
                                                       const WindowOptions& options)
    : shape_(weight.shape()), groupCount_(groupCount) {
    if (weight.rank() < 3 || groupCount < 1 || shape_[0] % groupCount != 0)
        fail("the weight {} must have at least 3 axes and a channel count divisible by group = {}", describe(weight),
             groupCount);
    if (!options.kernel.empty() && options.kernel != shape_.dropFront(2))
        fail("kernel_shape {} does not match the weight {}", toString(options.kernel), describe(weight));
    WindowOptions resolvedOptions = options;
    resolvedOptions.kernel = shape_.dropFront(2);
    window_ = makeWindow(resolvedOptions, shape_);
    const Index rank = window_.kernel.rank();

    // Taps that are one period apart belong to the same phase.
    Shape periods;
    Shape phaseCounts;
    for (Index axis = 0; axis < rank; ++axis) {
        periods.append(window_.strides[axis] / std::gcd(window_.strides[axis], window_.dilations[axis]));
        phaseCounts.append(std::min(periods.back(), window_.kernel[axis]));
    }
    const Tensor groupedWeight = reshape(weight, Shape{groupCount, shape_[0] / groupCount} + shape_.dropFront(1))
                                     .permute(Shape{0, 2, 1} + Shape::makeAxes(rank + 3).dropFront(3));
    mergesPhases_ = groupCount == 1 && window_.dilations == Shape::makeFilled(rank, 1) &&
                    std::ranges::equal(window_.kernel, window_.strides,
                                       [](Index kernelSize, Index stride) { return kernelSize % stride == 0; });
    std::vector<Tensor> phaseWeights;
    for (Index phase = 0; phase < phaseCounts.getElementCount(); ++phase) {
        const Shape firstTap = unravelIndex(phaseCounts, phase);
        Tensor phaseWeight = groupedWeight;
        WindowOptions window{.pads = std::vector<Index>(2 * rank)};
        for (Index axis = 0; axis < rank; ++axis) {
            phaseWeight =
                flip(slice(phaseWeight, axis + 3, firstTap[axis], window_.kernel[axis], periods[axis]), axis + 3);
            window.dilations.append(window_.dilations[axis] * periods[axis] / window_.strides[axis]);
            window.pads[axis] = window.pads[rank + axis] =
                (phaseWeight.shape()[axis + 3] - 1) * window.dilations.back();
        }
        phaseWeights.push_back(phaseWeight);
        if (mergesPhases_ && phase + 1 < phaseCounts.getElementCount()) continue;
        const Tensor filters =
            reshape(concatenate(phaseWeights, 0),
                    Shape{std::ssize(phaseWeights) * groupCount * shape_[1]} + phaseWeight.shape().dropFront(2));
        const auto readRows = [&](Index first, Index count) { return filters.slice(0, first, count); };
        phases_.push_back({PackedConvWeights(weight.type(), filters.shape(), groupCount, readRows),
                           mergesPhases_ ? Shape::makeFilled(rank, 0) : firstTap, window});
        phaseWeights.clear();
    }
}

Tensor PackedConvTransposeWeights::convolveAllPhases(const Tensor& x, const Tensor& bias) const {
    const Index rank = window_.kernel.rank();
    const Index filterCount = shape_[1];
    const Shape biasShape{window_.strides.getElementCount(), filterCount};
    const Tensor biases = bias ? reshape(requireShape(bias, {filterCount}, "the bias").broadcastTo(biasShape),
                                         {biasShape.getElementCount()})
                               : bias;
    const Tensor phases =
        phases_[0].weights.convolve(x, phases_[0].window, {biases}).permute(getChannelsLastOrder(x.rank()));
    // Permutes [N, positions..., phases..., M] so that each position axis is followed by its phase axis.
    Shape order{0};
    Shape sizes{x.shape()[0]};
    for (Index axis = 0; axis < rank; ++axis) {
        order = order + Shape{1 + axis, 1 + rank + axis};
        sizes.append(phases.shape()[1 + axis] * window_.strides[axis]);
    }
    const Tensor splitPhases =
        reshape(phases, phases.shape().takeFront(1 + rank) + window_.strides + Shape{filterCount});
    return reshape(splitPhases.permute(order + Shape{1 + 2 * rank}), sizes + Shape{filterCount})
        .permute(invertPermutation(getChannelsLastOrder(x.rank())));
}

Tensor PackedConvTransposeWeights::convolve(const Tensor& x, const Tensor& bias,
                                            const ConvTransposeOptions& options) const {
    if (x.rank() != shape_.rank() || x.shape()[1] != shape_[0])
        fail("the input {} must have {} axes and {} channels to match the weight {}", describe(x), shape_.rank(),
             shape_[0], toString(shape_));
    WindowOptions resolvedOptions = options.window;
    resolvedOptions.kernel = window_.kernel;
    const OutputCrop crop = computeOutputCrop(x, makeWindow(resolvedOptions, shape_), options);
    if (mergesPhases_ && !crop.hasGaps && x.size() > 0 && crop.sizes.isValid()) {
        Tensor output = convolveAllPhases(x, bias);
        for (Index axis = 0; axis < window_.kernel.rank(); ++axis)
            output = output.slice(axis + 2, crop.offsets[axis], crop.sizes[axis]);
        return output;
    }
    Tensor result(x.type(), Shape{x.shape()[0], groupCount_ * shape_[1]} + crop.sizes, getChannelsLastOrder(x.rank()));
    if (crop.hasGaps || x.size() == 0)
        copyInto(result, bias ? reshapePerChannel(bias, result, "bias") : makeZeroScalar(x.type()));
    if (x.size() == 0) return result;

    for (const Phase& phase : phases_) {
        Tensor source = mergesPhases_ ? convolveAllPhases(x, bias) : phase.weights.convolve(x, phase.window, {bias});
        Tensor target = result;
        for (Index axis = 0; axis < window_.kernel.rank(); ++axis) {
            const Index stride = mergesPhases_ ? 1 : window_.strides[axis];
            const Index start = phase.firstTap[axis] * window_.dilations[axis] - crop.offsets[axis];
            const auto countBelow = [&](Index limit) {
                return std::min(ceilDiv(std::max<Index>(limit - start, 0), stride), source.shape()[axis + 2]);
            };
            const Index first = countBelow(0);
            const Index count = countBelow(crop.sizes[axis]) - first;
            source = source.slice(axis + 2, first, count);
            target = target.slice(axis + 2, start + first * stride, count, stride);
        }
        copyInto(target, source);
    }
    return result;
}

Tensor col2im(const Tensor& columns, const Shape& spatialShape, const WindowOptions& options) {
    requireRank(columns, 3, "the input");
    const Window window = resolveWindow(options, Shape{1, 1} + spatialShape);
    const Index tapCount = window.kernel.getElementCount();
    if (columns.shape()[1] % tapCount != 0 || columns.shape()[2] != window.outputShape.getElementCount())
        fail("the input {} does not hold {} windows of {} taps for each channel", describe(columns),
             window.outputShape.getElementCount(), tapCount);

    Shape paddedShape{columns.shape()[0], columns.shape()[1] / tapCount};
    for (Index axis = 0; axis < spatialShape.rank(); ++axis)
        paddedShape.append(window.padsBefore[axis] + spatialShape[axis] + window.padsAfter[axis]);
    const Tensor zeros = makeCopy(makeZeroScalar(columns.type()), paddedShape);
    const OffsetGrid origins = makeOriginGrid(zeros, window);
    const OffsetGrid targetGrid = OffsetGrid{paddedShape.takeFront(2), zeros.strides().takeFront(2)} +
                                  makeTapGrid(zeros, window) +
                                  OffsetGrid{origins.sizes.dropFront(1), origins.strides.dropFront(1)};
    Tensor image = scatterFlat(zeros, computeOffsets(targetGrid), columns, Reduction::Sum);
    for (Index axis = 0; axis < spatialShape.rank(); ++axis)
        image = image.slice(axis + 2, window.padsBefore[axis], spatialShape[axis]);
    return image;
}

}  // namespace opscope::kernels
