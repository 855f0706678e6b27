// Depthwise convolution and pooling. One vector of channels at several positions is accumulated over all taps.

#include "kernels/simd/loops.h"

namespace opscope::simd {
namespace {

constexpr int positionsPerBlock = 8;

template <WindowKind Kind, int PositionCount>
[[gnu::flatten]] void reduceWindowBlock(const FloatWindowArgs args, Index first) {
    const float* origins[PositionCount];
    std::uint64_t combinedPaddingMask = 0;
    unroll<PositionCount>([&](auto index) {
        origins[index] = args.input + args.positionOffsets[first + index];
        combinedPaddingMask |= args.paddingTapMasks[first + index];
    });

    forEachVector(args.channelCount, [&](Index channel, Index count) {
        Vector initialValue = splat(Kind == WindowKind::Max ? -infinity : 0.F);
        if (args.bias) initialValue = load(args.bias + channel, count);
        Vector accumulators[PositionCount];
        unroll<PositionCount>([&](auto index) { accumulators[index] = initialValue; });

        std::uint64_t bit = 1;
        for (Index tap = 0; tap < args.tapCount; ++tap, bit <<= 1) {
            const Index offset = args.tapOffsets[tap] + channel;
            const Vector weight =
                Kind == WindowKind::Weighted ? load(args.weights + tap * args.channelCount + channel, count) : splat(1);
            const auto accumulateTap = [&](auto index) {
                const Vector value = load(origins[index] + offset, count);
                if constexpr (Kind == WindowKind::Max)
                    accumulators[index] = maximum(accumulators[index], value);
                else
                    accumulators[index] += value * weight;
            };
            if ((combinedPaddingMask & bit) == 0)
                unroll<PositionCount>(accumulateTap);
            else
                unroll<PositionCount>([&](auto index) {
                    if ((args.paddingTapMasks[first + index] & bit) == 0) accumulateTap(index);
                });
        }
        unroll<PositionCount>([&](auto index) {
            store(args.result + (first + index) * args.channelCount + channel, accumulators[index], count);
        });
    });
}

template <WindowKind Kind>
void reduceWindowsOfKind(const FloatWindowArgs& args) {
    // The last block overlaps the previous one, since single positions would be limited by accumulator latency.
    if (args.positionCount >= positionsPerBlock)
        for (Index index = 0; index < args.positionCount; index += positionsPerBlock)
            reduceWindowBlock<Kind, positionsPerBlock>(args, std::min(index, args.positionCount - positionsPerBlock));
    else
        for (Index index = 0; index < args.positionCount; ++index) reduceWindowBlock<Kind, 1>(args, index);
}

template <int TapCount, int Stride, bool IsAtEdge>
[[gnu::flatten]] void convolveRowBlock(const DepthwiseRowArgs args, Index first) {
    constexpr int positionCount = depthwiseBlockWidth;
    constexpr int inputCount = (positionCount - 1) * Stride + TapCount;
    const Index firstInput = args.firstInput + first * Stride;
    forEachVector(args.channelCount, [&](Index channel, Index count) {
        Native<float> accumulators[positionCount];
        const Native<float> initialValue = toNative(args.bias ? load(args.bias + channel, count) : splat(0));
        UNROLLED for (Native<float>& accumulator : accumulators) accumulator = initialValue;
        for (Index row = 0; row < args.inputRowCount; ++row) {
            Native<float> weights[TapCount];
            UNROLLED for (int tap = 0; tap < TapCount; ++tap) weights[tap] =
                toNative(load(args.weights[row] + tap * args.channelCount + channel, count));
            Index offset = firstInput * args.inputStride + channel;
            UNROLLED for (int input = 0; input < inputCount; ++input, offset += args.inputStride) {
                if (IsAtEdge &&
                    static_cast<std::size_t>(firstInput + input) >= static_cast<std::size_t>(args.inputWidth))
                    continue;
                const Native<float> value = toNative(load(args.inputRows[row] + offset, count));
                UNROLLED for (int tap = 0; tap < TapCount; ++tap) {
                    const int windowStart = input - tap;
                    if (windowStart >= 0 && windowStart % Stride == 0 && windowStart / Stride < positionCount)
                        accumulators[windowStart / Stride] += value * weights[tap];
                }
            }
        }
        UNROLLED for (int index = 0; index < positionCount; ++index)
            store(args.result + (first + index) * args.channelCount + channel, toVector(accumulators[index]), count);
    });
}

template <int TapCount, int Stride>
void convolveRowBlocks(const DepthwiseRowArgs& args) {
    for (Index index = 0; index < args.positionCount; index += depthwiseBlockWidth) {
        const Index first = std::min(index, args.positionCount - depthwiseBlockWidth);
        const Index start = args.firstInput + first * Stride;
        if (start < 0 || start + (depthwiseBlockWidth - 1) * Stride + TapCount > args.inputWidth)
            convolveRowBlock<TapCount, Stride, true>(args, first);
        else
            convolveRowBlock<TapCount, Stride, false>(args, first);
    }
}

}  // namespace

void convolveDepthwiseRow(const DepthwiseRowArgs& args) {
    if (args.tapCount == 7) return convolveRowBlocks<7, 1>(args);
    if (args.tapCount == 5) return args.stride == 1 ? convolveRowBlocks<5, 1>(args) : convolveRowBlocks<5, 2>(args);
    return args.stride == 1 ? convolveRowBlocks<3, 1>(args) : convolveRowBlocks<3, 2>(args);
}

void reduceWindows(const FloatWindowArgs& args) {
    switch (args.kind) {
        case WindowKind::Weighted: return reduceWindowsOfKind<WindowKind::Weighted>(args);
        case WindowKind::Sum: return reduceWindowsOfKind<WindowKind::Sum>(args);
        case WindowKind::Max: return reduceWindowsOfKind<WindowKind::Max>(args);
    }
}

}  // namespace opscope::simd
