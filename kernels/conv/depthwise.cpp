#include "kernels/conv/depthwise.h"

#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/base/scalar.h"
#include "kernels/simd/dispatch.h"

namespace opscope::kernels {
namespace {

using TapMask = std::uint64_t;
constexpr Index maxMaskedTapCount = 64;
constexpr Index maxKernelHeight = 16;
constexpr Index maxPositionsPerTask = 256;

template <typename T>
void reduceWindows(const simd::WindowArgs<T>& args) {
    if constexpr (std::is_same_v<T, float>) {
        simd::getActiveKernels().reduceWindows(args);
    } else {
        const bool isMax = args.kind == simd::WindowKind::Max;
        const Index channelCount = args.channelCount;
        for (Index position = 0; position < args.positionCount; ++position) {
            T* __restrict accumulators = args.result + position * channelCount;
            std::fill_n(accumulators, channelCount, isMax ? scalar::getLowest<T>() : T{0});
            if (args.bias) std::copy_n(args.bias, channelCount, accumulators);
            for (Index tap = 0; tap < args.tapCount; ++tap) {
                if (tap < maxMaskedTapCount && (args.paddingTapMasks[position] >> tap & 1) != 0) continue;
                const T* values = args.input + (args.positionOffsets[position] + args.tapOffsets[tap]);
                const T* weights = args.weights ? args.weights + tap * channelCount : nullptr;
                if (isMax)
                    for (Index channel = 0; channel < channelCount; ++channel)
                        accumulators[channel] = scalar::maximum(accumulators[channel], values[channel]);
                else
                    for (Index channel = 0; channel < channelCount; ++channel)
                        accumulators[channel] = scalar::add(
                            accumulators[channel],
                            weights ? scalar::multiply(values[channel], weights[channel]) : values[channel]);
            }
        }
    }
}

/// For each window position, a bit mask of the taps that fall outside the input.
class PaddingMasks {
public:
    PaddingMasks(const Window& window, const Shape& inputShape)
        : outputShape_(window.outputShape), axisMasks_(outputShape_.rank()) {
        const Index tapCount = window.kernel.getElementCount();
        const Shape tapStrides = computeRowMajorStrides(window.kernel);
        for (Index axis = 0; axis < outputShape_.rank(); ++axis) {
            axisMasks_[axis].resize(outputShape_[axis]);
            for (Index position = 0; position < outputShape_[axis]; ++position) {
                const Index start = position * window.strides[axis] - window.padsBefore[axis];
                const Index size = inputShape[axis + 2];
                for (Index tap = 0; tap < tapCount && (start < 0 || start + window.getEffectiveKernelSize(axis) > size);
                     ++tap) {
                    const Index coordinate =
                        start + tap / tapStrides[axis] % window.kernel[axis] * window.dilations[axis];
                    if (coordinate < 0 || coordinate >= size) axisMasks_[axis][position] |= TapMask{1} << tap;
                }
            }
        }
    }

    /// Fills `masks` for consecutive positions from `first`, which is a flat index over the batch and output positions.
    void fillMasks(Index first, std::span<TapMask> masks) const {
        for (Index filledCount = 0; filledCount < std::ssize(masks);) {
            const Index column = (first + filledCount) % outputShape_.back();
            const Index count = std::min(outputShape_.back() - column, std::ssize(masks) - filledCount);
            TapMask rowMask = 0;
            for (Index axis = outputShape_.rank() - 2, row = (first + filledCount) / outputShape_.back(); axis >= 0;
                 row /= outputShape_[axis--])
                rowMask |= axisMasks_[axis][row % outputShape_[axis]];
            for (Index index = 0; index < count; ++index)
                masks[filledCount + index] = rowMask | axisMasks_.back()[column + index];
            filledCount += count;
        }
    }

private:
    Shape outputShape_;
    std::vector<std::vector<TapMask>> axisMasks_;
};

bool canUseRowKernel(const Tensor& x, const Window& window) {
    return x.type() == ElementType::Float32 && x.rank() == 4 && window.dilations[1] == 1 &&
           window.kernel[0] <= maxKernelHeight && simd::hasDepthwiseRowKernel(window.kernel[1], window.strides[1]) &&
           window.outputShape[1] >= simd::depthwiseBlockWidth;
}

void convolveDepthwiseRows(const Tensor& x, const Window& window, const Tensor& weights, const GemmOptions& gemmOptions,
                           const Tensor& result) {
    const FusedKernel fusedKernel(gemmOptions.epilogue, result.shape(), getChannelsLastOrder(4));
    const Index channelCount = x.shape()[1];
    const Index height = window.outputShape[0];
    const Index width = window.outputShape[1];
    // Each chunk's result stays in L1 for the epilogue.
    const Index blockCount = width / simd::depthwiseBlockWidth;
    const Index chunkCount = std::min(ceilDiv(width * channelCount, elementsPerTask / 2), blockCount);
    parallelFor(
        x.shape()[0] * height, width * channelCount * window.kernel.getElementCount() / 4, [&](Index begin, Index end) {
            std::array<const float*, maxKernelHeight> inputRows;
            std::array<const float*, maxKernelHeight> rowWeights;
            for (Index row = begin; row < end; ++row) {
                Index count = 0;
                for (Index tap = 0; tap < window.kernel[0]; ++tap) {
                    const Index y = row % height * window.strides[0] + tap * window.dilations[0] - window.padsBefore[0];
                    if (y < 0 || y >= x.shape()[2]) continue;
                    inputRows[count] = x.data<float>() + row / height * x.strides()[0] + y * x.strides()[2];
                    rowWeights[count++] = weights.data<float>() + tap * window.kernel[1] * channelCount;
                }
                for (Index chunk = 0; chunk < chunkCount; ++chunk) {
                    const Index first = chunk * blockCount / chunkCount * simd::depthwiseBlockWidth;
                    const Index positionCount =
                        (chunk + 1 == chunkCount ? width
                                                 : (chunk + 1) * blockCount / chunkCount * simd::depthwiseBlockWidth) -
                        first;
                    float* const target = result.data<float>() + (row * width + first) * channelCount;
                    simd::getActiveKernels().convolveDepthwiseRow(
                        {inputRows.data(), rowWeights.data(), count, window.kernel[1], window.strides[1], x.shape()[3],
                         x.strides()[3], first * window.strides[1] - window.padsBefore[1],
                         gemmOptions.bias.data<float>(), target, positionCount, channelCount});
                    fusedKernel.apply({target, channelCount}, row * width + first, positionCount, 0, channelCount);
                }
            }
        });
}

template <typename T>
void applyWindowTyped(simd::WindowKind kind, Tensor x, Window window, const Tensor& weights,
                      const GemmOptions& gemmOptions, const Tensor& result) {
    const Shape order = getChannelsLastOrder(x.rank());
    if (window.kernel.getElementCount() > maxMaskedTapCount) {
        x = padInput(x, window, Tensor::scalar(kind == simd::WindowKind::Max ? scalar::getLowest<T>() : T{0}), order);
        window.padsBefore = Shape::makeFilled(window.kernel.rank(), 0);
    }
    const Index channelCount = x.shape()[1];
    const PaddingMasks paddingMasks(window, x.shape());
    const OffsetGrid origins = makeOriginGrid(x, window);
    std::vector<Index> tapOffsets = computeOffsets(makeTapGrid(x, window));
    for (Index axis = 0; axis < window.kernel.rank(); ++axis)
        for (Index& tap : tapOffsets) tap -= window.padsBefore[axis] * x.strides()[axis + 2];

    const FusedKernel fusedKernel(gemmOptions.epilogue, result.shape(), order);
    const Index positionCount = result.size() / channelCount;
    // Each task's result stays in L1, and covers a multiple of the positions that the SIMD loop processes together.
    constexpr Index groupSize = 8;
    const Index groupCount = std::max<Index>(positionCount / groupSize, 1);
    const Index taskCount = ceilDiv(groupCount, std::clamp<Index>(elementsPerTask / 2 / groupSize / channelCount, 1,
                                                                  maxPositionsPerTask / groupSize - 1));
    parallelFor(
        taskCount, positionCount / taskCount * channelCount * std::ssize(tapOffsets) / 4, [&](Index begin, Index end) {
            std::array<Index, maxPositionsPerTask> offsets;
            std::array<TapMask, maxPositionsPerTask> masks;
            for (Index task = begin; task < end; ++task) {
                const Index first = task * groupCount / taskCount * groupSize;
                const Index count =
                    (task + 1 == taskCount ? positionCount : (task + 1) * groupCount / taskCount * groupSize) - first;
                fillOffsets(origins.sizes, origins.strides, first, std::span(offsets).first(count));
                paddingMasks.fillMasks(first, std::span(masks).first(count));
                T* const target = result.data<T>() + first * channelCount;
                reduceWindows<T>({kind, x.data<T>(), offsets.data(), masks.data(), tapOffsets.data(), weights.data<T>(),
                                  gemmOptions.bias.data<T>(), target, count, std::ssize(tapOffsets), channelCount});
                fusedKernel.apply({target, channelCount}, first, count, 0, channelCount);
            }
        });
}

}  // namespace

Tensor applyDepthwiseWindow(simd::WindowKind kind, const Tensor& x, const Window& window, const Tensor& weights,
                            const GemmOptions& gemmOptions) {
    Tensor result(x.type(), x.shape().takeFront(2) + window.outputShape, getChannelsLastOrder(x.rank()));
    if (result.size() == 0) return result;
    const Tensor source =
        x.shape()[1] > 1 && x.strides()[1] != 1 ? toMemoryOrder(x, getChannelsLastOrder(x.rank())) : x;
    if (kind == simd::WindowKind::Weighted && canUseRowKernel(x, window))
        convolveDepthwiseRows(source, window, weights, gemmOptions, result);
    else
        visitNumber(x.type(),
                    [&]<typename T>(T) { applyWindowTyped<T>(kind, source, window, weights, gemmOptions, result); });
    return result;
}

}  // namespace opscope::kernels
