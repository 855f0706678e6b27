// ONNX Runtime's blocked layout. A tensor has the shape [N, C, H, W], but its row-major elements are those of
// [N, C / B, H, W, B] for the block size B. That order is kept between nodes, because the optimized graph also applies
// standard operators such as Reshape to it.

#include "core/graph/nchwc_block_size.h"
#include "core/ops/microsoft/common.h"
#include "core/ops/microsoft/layout_conv.h"
#include "core/ops/registry.h"
#include "core/ops/standalone_op.h"
#include "kernels/base/copy.h"
#include "kernels/conv/pooling.h"
#include "kernels/elementwise/binary.h"
#include "kernels/movement/pad.h"
#include "kernels/vision/resize.h"

namespace opscope::ops {
namespace {

/// Returns `blocked` reshaped to [N, C / B, H, W, B].
Tensor splitChannelBlocks(const Tensor& blocked, Index blockSize) {
    const Shape shape = requireRank(blocked, 4, "X").shape();
    if (shape[1] % blockSize != 0)
        fail("X is {}, but its channel count must be a multiple of the block size {}", describe(blocked), blockSize);
    return kernels::reshape(blocked, {shape[0], shape[1] / blockSize, shape[2], shape[3], blockSize});
}

/// The result is channels-last in memory, which the convolution kernels prefer.
Tensor convertFromBlocked(const Tensor& blocked, Index blockSize) {
    const Tensor pixels = kernels::toContiguous(splitChannelBlocks(blocked, blockSize).permute({0, 2, 3, 1, 4}));
    return kernels::reshape(pixels, blocked.shape().gather({0, 2, 3, 1})).permute({0, 3, 1, 2});
}

/// The channel count must be a multiple of the block size.
Tensor convertToBlocked(const Tensor& x, Index blockSize) {
    const Shape& shape = x.shape();
    const Tensor blocks = kernels::reshape(x, Shape{shape[0], shape[1] / blockSize, blockSize} + shape.dropFront(2));
    return kernels::reshape(kernels::toContiguous(blocks.permute({0, 1, 3, 4, 2})), shape);
}

/// A weight is stored as [O / B, I / B, H, W, B inputs, B outputs], or as [O / B, I, H, W, B] if I is less than B.
Tensor convertWeightFromBlocked(const Tensor& weight, Index blockSize) {
    const Shape shape = requireRank(weight, 4, "W").shape();
    const Index inputBlockSize = shape[1] < blockSize ? 1 : blockSize;
    if (shape[0] % blockSize != 0 || shape[1] % inputBlockSize != 0)
        fail("W is {}, but its channel counts must be multiples of the block size {}", describe(weight), blockSize);
    const Tensor blocks = kernels::reshape(
        weight, {shape[0] / blockSize, shape[1] / inputBlockSize, shape[2], shape[3], inputBlockSize, blockSize});
    return kernels::reshape(blocks.permute({0, 5, 1, 4, 2, 3}), shape);
}

OpKernel prepareReorderInput(Attributes& attributes) {
    const Index blockSize = getNchwcBlockSize(attributes.getModel());
    return [blockSize, isChannelsLast = attributes.getBool("channels_last")](OpContext& context) {
        const Tensor input = requireRank(context.getInput(0), 4, "X");
        const Tensor x = isChannelsLast ? input.permute({0, 3, 1, 2}) : input;
        const Index paddingCount = roundUp(x.shape()[1], blockSize) - x.shape()[1];
        return convertToBlocked(kernels::padWithValue(x, {0, 0, 0, 0}, {0, paddingCount, 0, 0},
                                                      kernels::makeZeroScalar(x.type()), x.getMemoryOrder()),
                                blockSize);
    };
}

OpKernel prepareReorderOutput(Attributes& attributes) {
    const Index blockSize = getNchwcBlockSize(attributes.getModel());
    const auto channelCount = attributes.require<Index>("channels");
    if (channelCount < 1) fail("channels is {}, but must be at least 1", channelCount);
    return [=, isChannelsLast = attributes.getBool("channels_last")](OpContext& context) {
        const Tensor padded = convertFromBlocked(context.getInput(0), blockSize);
        if (channelCount > padded.shape()[1] || roundUp(channelCount, blockSize) != padded.shape()[1])
            fail("X is {}, which does not match channels = {} at block size {}", describe(padded), channelCount,
                 blockSize);
        const Tensor y = padded.slice(1, 0, channelCount);
        return isChannelsLast ? y.permute({0, 2, 3, 1}) : y;
    };
}

OpKernel prepareNchwcConv(Attributes& attributes) {
    const Index blockSize = getNchwcBlockSize(attributes.getModel());
    return [blockSize, conv = LayoutConv(attributes), activate = readConvActivation(attributes)](OpContext& context) {
        const Tensor input = requireRank(context.getInput(0), 4, "X");
        // An input with fewer channels than a block, such as an RGB image, is unblocked NCHW.
        const Tensor x = input.shape()[1] < blockSize ? input : convertFromBlocked(input, blockSize);
        const Index groupCount = conv.getGroupCount();
        const auto toOihw = [&](const Tensor& stored) {
            Tensor weight = convertWeightFromBlocked(stored, blockSize);
            const Shape& shape = weight.shape();
            const bool isDepthwise = shape[1] == 1 && shape[0] == groupCount;
            if (groupCount > 1 && !isDepthwise && (shape[1] < blockSize || shape[0] / groupCount % blockSize != 0))
                fail("W is {}, but each of its {} groups must have a multiple of {} channels", describe(stored),
                     groupCount, blockSize);
            return weight;
        };
        const Tensor y = convertToBlocked(conv.convolve(context, x, toOihw, blockSize), blockSize);
        return activate(context.hasInput(3) ? y + requireShape(context.getInput(3), y.shape(), "Sum") : y);
    };
}

/// Returns a kernel that applies `resample` to each block as a channels-last image of B channels. `resample` must treat
/// the channels independently.
OpKernel makePerBlockKernel(Attributes& attributes, std::function<Tensor(const Tensor&)> resample) {
    return [blockSize = getNchwcBlockSize(attributes.getModel()), resample = std::move(resample)](OpContext& context) {
        const Tensor blocks = splitChannelBlocks(context.getInput(0), blockSize);
        const Shape& shape = blocks.shape();
        const Tensor images = kernels::reshape(blocks, Shape{shape[0] * shape[1]} + shape.dropFront(2));
        const Tensor y = resample(images.permute({0, 3, 1, 2}));
        return kernels::reshape(y.permute({0, 2, 3, 1}),
                                context.getInputShape(0).takeFront(2) + y.shape().dropFront(2));
    };
}

OpKernel prepareNchwcPool(Attributes& attributes) {
    // The StandaloneOp rejects attributes that the standard operator does not define.
    attributes.ignoreAll();
    const StandaloneOp pool(attributes.getNode().op, attributes.getNode().attributes);
    return makePerBlockKernel(attributes, [pool](const Tensor& x) { return pool({x}); });
}

OpKernel prepareNchwcAveragePool(Attributes& attributes) {
    if (!attributes.getBool("count_include_pad")) return prepareNchwcPool(attributes);
    // Unlike the standard AveragePool, this operator divides by the kernel size even where ceil_mode extends a window
    // past the padding.
    kernels::WindowOptions window = readWindowOptions(attributes);
    window.kernel = Shape(attributes.require<std::vector<Index>>("kernel_shape"));
    window.isCeilMode = attributes.getBool("ceil_mode");
    return makePerBlockKernel(attributes, [window](const Tensor& x) {
        return kernels::sumPool(x, window) / static_cast<double>(window.kernel.getElementCount());
    });
}

OpKernel prepareNchwcUpsample(Attributes& attributes) {
    using kernels::CoordinateMode;
    const auto scales = attributes.require<std::vector<Index>>("scales");
    if (scales.size() != 4 || scales[0] != 1 || scales[1] != 1 || scales[2] < 1 || scales[3] < 1)
        fail("scales is {}, but must be [1,1,h,w] with positive h and w", toString(scales));
    const auto mode = attributes.getEnum<kernels::Interpolation>("mode", {"nearest", "linear"});
    const CoordinateMode coordinateMode = std::array{CoordinateMode::Asymmetric, CoordinateMode::AlignCorners,
                                                     CoordinateMode::HalfPixel}[attributes.getEnum<int>(
        "coordinate_transformation_mode", {"asymmetric", "align_corners", "half_pixel"})];
    if (mode == kernels::Interpolation::Nearest && coordinateMode != CoordinateMode::Asymmetric)
        fail(R"(mode "nearest" requires coordinate_transformation_mode "asymmetric")");
    return makePerBlockKernel(attributes, [=](const Tensor& x) {
        std::vector<kernels::AxisResize> axes;
        for (const Index axis : {2, 3}) {
            const Index size = Shape{x.shape()[axis], scales[axis]}.getElementCount();
            axes.push_back({axis, size, static_cast<double>(size)});
        }
        return kernels::resize(x, axes, {mode, coordinateMode, kernels::NearestRounding::Down});
    });
}

}  // namespace

OperatorDefs getMicrosoftNchwcOperators() {
    return {
        {"com.microsoft.nchwc.AveragePool", 1, 1, Category::Pooling, Arithmetic, prepareNchwcAveragePool},
        {"com.microsoft.nchwc.Conv",
         1,
         4,
         Category::Convolution,
         Arithmetic,
         prepareNchwcConv,
         {FlopFormula::Convolution, 1}},
        {"com.microsoft.nchwc.GlobalAveragePool", 1, 1, Category::Pooling, Arithmetic, prepareNchwcPool},
        {"com.microsoft.nchwc.GlobalMaxPool", 1, 1, Category::Pooling, Arithmetic, prepareNchwcPool},
        {"com.microsoft.nchwc.MaxPool", 1, 1, Category::Pooling, Arithmetic, prepareNchwcPool},
        {"com.microsoft.nchwc.ReorderInput", 1, 1, Category::DataMovement, Arithmetic, prepareReorderInput},
        {"com.microsoft.nchwc.ReorderOutput", 1, 1, Category::DataMovement, Arithmetic, prepareReorderOutput},
        {"com.microsoft.nchwc.Upsample", 1, 1, Category::Resampling, Arithmetic, prepareNchwcUpsample},
    };
}

}  // namespace opscope::ops
