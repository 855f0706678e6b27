#include "kernels/conv/convolution.h"

#include <cmath>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/conv/depthwise.h"
#include "kernels/conv/winograd.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/int32_packing.h"
#include "kernels/movement/pad.h"
#include "kernels/reduce/normalization.h"
#include "kernels/reduce/reduction.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

// With fewer channels than this, reading separate planes is cheaper than converting to channels-last first.
constexpr Index minChannelsLastCount = 8;

/// A sum of this many products of zero-point-adjusted bytes stays below 2^24, so it is exact in float32.
constexpr Index maxExactTapCount = 256;

Tensor packChannelsToInt32(const Tensor& x, Index groupCount) {
    const Tensor packed =
        packToInt32(reshape(x, Shape{x.shape()[0], groupCount, x.shape()[1] / groupCount} + x.shape().dropFront(2)), 2);
    return reshape(packed, x.shape().withValue(1, groupCount * packed.shape()[2]));
}

}  // namespace

PackedConvWeights::PackedConvWeights(ElementType type, const Shape& shape, Index groupCount, RowReader readRows)
    : type_(type), shape_(shape), groupCount_(groupCount) {
    if (shape.rank() < 3) fail("the weight {} must have at least 3 axes", toString(shape));
    if (groupCount < 1 || shape[0] % groupCount != 0)
        fail("the weight {} has {} filters, which is not divisible by group = {}", toString(shape), shape[0],
             groupCount);
    const Index kSize = shape.dropFront(1).getElementCount();
    if (groupCount > 1 && shape[0] == groupCount && shape[1] == 1) {
        const bool isExact = getPackFactor(type) > 1 && kSize <= maxExactTapCount;
        weights_ = toContiguous(cast(reshape(readRows(0, groupCount), {groupCount, kSize}),
                                     isExact ? ElementType::Float32 : getAccumulatorType(type))
                                    .permute({1, 0}));
        const Tensor sum = reduce(Reduction::Sum, std::get<Tensor>(weights_), {0, 1});
        hasNonFiniteWeights_ = !std::isfinite(toDoubles(sum).front());
    } else if (getPackFactor(type) == 1) {
        weights_ = PackedMatrices::fromColumns(type, {groupCount}, kSize, shape[0] / groupCount, readRows);
    } else {
        // Adjacent channels are packed into int32 words, so the channel axis is moved innermost and zero-padded.
        const Index channelCount = roundUp(shape[1], getPackFactor(type));
        const Shape zeroPads = Shape::makeFilled(shape.rank(), 0);
        const Shape order = getChannelsLastOrder(shape.rank());
        const auto readChannelsLast = [&](Index first, Index count) {
            return padWithValue(readRows(first, count), zeroPads, zeroPads.withValue(1, channelCount - shape[1]),
                                makeZeroScalar(type), order)
                .permute(order);
        };
        weights_ = PackedMatrices::fromColumns(type, {groupCount}, channelCount * shape.dropFront(2).getElementCount(),
                                               shape[0] / groupCount, readChannelsLast);
    }
}

void PackedConvWeights::validateInputs(const Tensor& x, const Tensor& bias, const Shape& kernel) const {
    const auto describeWeight = [&] { return describe(type_, shape_); };
    if (x.type() != getGemmInputType(type_) || x.rank() != shape_.rank())
        fail("the input {} and the weight {} must have the same element type and rank", describe(x), describeWeight());
    if (x.shape()[1] != shape_[1] * groupCount_)
        fail("the input {} has {} channels, but the weight {} needs {}", describe(x), x.shape()[1], describeWeight(),
             shape_[1] * groupCount_);
    if (!kernel.empty() && kernel != shape_.dropFront(2))
        fail("kernel_shape {} does not match the weight {}", toString(kernel), describeWeight());
    if (bias && (bias.type() != getAccumulatorType(type_) || bias.shape() != Shape{shape_[0]}))
        fail("the bias is {}, but the weight {} needs {}[{}]", describe(bias), describeWeight(),
             getTypeName(getAccumulatorType(type_)), shape_[0]);
}

Tensor PackedConvWeights::convolve(const Tensor& x, WindowOptions options, const GemmOptions& providedOptions) const {
    validateInputs(x, providedOptions.bias, options.kernel);
    options.kernel = shape_.dropFront(2);
    const Window window = resolveWindow(options, x.shape());
    const GemmOptions gemmOptions{providedOptions.bias ? toContiguous(providedOptions.bias) : Tensor(),
                                  providedOptions.epilogue, providedOptions.zeroPoint, providedOptions.kernelName};
    const auto* packed = std::get_if<PackedMatrices>(&weights_);
    if (!packed) return convolveDepthwise(x, window, gemmOptions);

    const Shape order = getChannelsLastOrder(x.rank());
    const Shape shape = Shape{x.shape()[0], shape_[0]} + window.outputShape;
    const FusedKernel fusedKernel(gemmOptions.epilogue, shape, order);
    Tensor result(fusedKernel.getResultTypeOr(getAccumulatorType(type_)), shape, order);
    if (groupCount_ == 1 && shouldUseWinograd(x, window, shape_[0]) &&
        convolveWinograd(x, window, *packed, gemmOptions.bias, fusedKernel, result))
        gemmOptions.recordKernelName("Winograd convolution");
    else
        convolveDirect(x, window, gemmOptions, fusedKernel, result);
    return result;
}

Tensor PackedConvWeights::convolveDepthwise(const Tensor& x, const Window& window,
                                            const GemmOptions& gemmOptions) const {
    gemmOptions.recordKernelName("depthwise convolution");
    const auto& weights = std::get<Tensor>(weights_);
    if (hasNonFiniteWeights_) {
        Window unpaddedWindow = window;
        unpaddedWindow.padsBefore = Shape::makeFilled(window.kernel.rank(), 0);
        return applyDepthwiseWindow(simd::WindowKind::Weighted,
                                    padInput(x, window, makeZeroScalar(x.type()), x.getMemoryOrder()), unpaddedWindow,
                                    weights, gemmOptions);
    }
    if (getPackFactor(type_) == 1)
        return applyDepthwiseWindow(simd::WindowKind::Weighted, x, window, weights, gemmOptions);
    const Tensor widenedInput = cast(x, weights.type());
    const Tensor sums =
        cast(applyDepthwiseWindow(simd::WindowKind::Weighted,
                                  gemmOptions.zeroPoint == 0 ? widenedInput : widenedInput - gemmOptions.zeroPoint,
                                  window, weights),
             ElementType::Int32);
    return gemmOptions.bias ? sums + reshapePerChannel(gemmOptions.bias, sums, "bias") : sums;
}

void PackedConvWeights::convolveDirect(const Tensor& x, const Window& window, const GemmOptions& gemmOptions,
                                       const FusedKernel& fusedKernel, const Tensor& result) const {
    gemmOptions.recordKernelName(type_ == ElementType::Int8    ? "direct convolution, int8"
                                 : type_ == ElementType::Int16 ? "direct convolution, int16"
                                                               : "direct convolution");
    const auto& packed = std::get<PackedMatrices>(weights_);
    const bool isInt32Packed = getPackFactor(type_) > 1;
    const Tensor input = isInt32Packed ? packChannelsToInt32(x, groupCount_) : x;
    const Tensor fill = isInt32Packed ? Tensor::scalar(static_cast<std::int32_t>(gemmOptions.zeroPoint * 0x01010101U))
                                      : makeZeroScalar(x.type());
    const Tensor paddedInput =
        padInput(input, window, fill,
                 input.shape()[1] < minChannelsLastCount ? input.getMemoryOrder() : getChannelsLastOrder(x.rank()));
    const OffsetGrid tapGrid = makeTapGrid(paddedInput, window);
    const OffsetGrid channelGrid{{input.shape()[1] / groupCount_}, {paddedInput.strides()[1]}};
    runGemm({
        .a = paddedInput,
        .rowGrid = makeOriginGrid(paddedInput, window),
        .kGrid = isInt32Packed ? tapGrid + channelGrid : channelGrid + tapGrid,
        .b = packed,
        .bias = packed.foldZeroPointIntoBias(gemmOptions.bias, gemmOptions.zeroPoint),
        .result = result,
        .resultRowStride = shape_[0],
        .fusedKernel = fusedKernel,
        .batchShape = {groupCount_},
        .aBatchStrides = {channelGrid.sizes[0] * channelGrid.strides[0]},
        .bBatchStrides = {1},
        .resultBatchStrides = {shape_[0] / groupCount_},
    });
}

}  // namespace opscope::kernels
