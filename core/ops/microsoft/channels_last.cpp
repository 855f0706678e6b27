// Operators on [N, spatial axes..., C] tensors. A permutation is a view, so the layout changes copy no data.

#include "core/ops/microsoft/common.h"
#include "core/ops/microsoft/layout_conv.h"
#include "core/ops/registry.h"
#include "core/ops/standalone_op.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/unary.h"
#include "kernels/reduce/normalization.h"

namespace opscope::ops {
namespace {

Tensor moveChannelsFirst(const Tensor& x) {
    kernels::requireChannelAxis(x);
    return x.permute(invertPermutation(getChannelsLastOrder(x.rank())));
}

Tensor moveChannelsLast(const Tensor& x) {
    return x.permute(getChannelsLastOrder(x.rank()));
}

/// The weight is also channels-last, [M, kernel..., C / group], as in ONNX Runtime's kernels and optimizer.
OpKernel prepareNhwcConv(Attributes& attributes) {
    return [conv = LayoutConv(attributes)](OpContext& context) {
        const auto toOihw = [](const Tensor& weight) { return moveChannelsFirst(weight); };
        return moveChannelsLast(conv.convolve(context, moveChannelsFirst(context.getInput(0)), toOihw));
    };
}

/// The weight has the same layout as in Conv (OIHW).
OpKernel prepareNhwcFusedConv(Attributes& attributes) {
    return [conv = LayoutConv(attributes), activate = readConvActivation(attributes)](OpContext& context) {
        const Tensor y =
            moveChannelsLast(conv.convolve(context, moveChannelsFirst(context.getInput(0)), std::identity{}));
        return activate(context.hasInput(3) ? y + requireShape(context.getInput(3), y.shape(), "Z") : y);
    };
}

OpKernel prepareNhwcMaxPool(Attributes& attributes) {
    // The StandaloneOp rejects attributes that MaxPool does not define.
    attributes.ignoreAll();
    return [pool = StandaloneOp("MaxPool", attributes.getNode().attributes)](OpContext& context) {
        return moveChannelsLast(pool({moveChannelsFirst(context.getInput(0))}));
    };
}

/// Prepares GroupNorm or, if `HasSkip`, SkipGroupNorm, which first adds `skip` and `bias`.
template <bool HasSkip>
OpKernel prepareGroupNorm(Attributes& attributes) {
    const auto groupCount = attributes.require<Index>("groups");
    const auto activation = attributes.require<Index>("activation");
    const float epsilon = attributes.getFloat("epsilon", 1e-5F);
    const bool isChannelsLast = attributes.getBool("channels_last", true);
    if (activation != 0 && activation != 1) fail("activation is {}, but must be 0 (none) or 1 (SiLU)", activation);
    return [=](OpContext& context) {
        const auto toNchw = [&](const Tensor& x) { return isChannelsLast ? moveChannelsFirst(x) : x; };
        const auto fromNchw = [&](const Tensor& x) { return isChannelsLast ? moveChannelsLast(x) : x; };
        Tensor x = toNchw(requireRank(context.getInput(0), 4, "X"));
        if constexpr (HasSkip) {
            const Tensor skip = context.getInput(3);
            // [N, C] and [N, 1, 1, C] broadcast over the image in either layout.
            const Shape batchAndChannels = x.shape().takeFront(2);
            const bool isPerChannel = skip.shape() == batchAndChannels ||
                                      skip.shape() == Shape{batchAndChannels[0], 1, 1, batchAndChannels[1]};
            x = x + (isPerChannel ? kernels::reshape(skip, batchAndChannels + Shape{1, 1})
                                  : toNchw(requireShape(skip, context.getInputShape(0), "skip")));
            if (context.hasInput(4)) x = x + kernels::reshapePerChannel(context.getInput(4), x, "bias");
            context.setOutput(1, fromNchw(x));
        }
        const Tensor y = kernels::groupNorm(x, groupCount, context.getInput(1), context.getInput(2), epsilon);
        context.setOutput(0, fromNchw(activation == 1 ? kernels::unary(kernels::Unary::Swish, y, {1}) : y));
    };
}

Tensor addChannelBias(const OpContext& context) {
    const Tensor x = requireRank(context.getInput(0), 3, "X");
    return x + requireShape(context.getInput(1), {x.shape().back()}, "bias");
}

Tensor computeBiasAdd(OpContext& context) {
    return addChannelBias(context) + requireShape(context.getInput(2), context.getInputShape(0), "skip");
}

Tensor computeBiasSplitGelu(OpContext& context) {
    const Tensor sum = addChannelBias(context);
    if (sum.shape().back() % 2 != 0) fail("X is {}, but its last dimension must be even", describe(sum));
    const Index halfSize = sum.shape().back() / 2;
    return sum.slice(2, 0, halfSize) * kernels::unary(kernels::Unary::Gelu, sum.slice(2, halfSize, halfSize));
}

}  // namespace

OperatorDefs getMicrosoftChannelsLastOperators() {
    return {
        {"com.microsoft.BiasAdd", 1, 3, Category::Math, Arithmetic, prepareFunction<computeBiasAdd>},
        {"com.microsoft.BiasSplitGelu", 1, 2, Category::Activation, Arithmetic, prepareFunction<computeBiasSplitGelu>},
        {"com.microsoft.GroupNorm", 1, 3, Category::Normalization, Arithmetic, prepareGroupNorm<false>},
        {"com.microsoft.NhwcConv",
         1,
         3,
         Category::Convolution,
         Arithmetic | IsChannelsLast,
         prepareNhwcConv,
         {FlopFormula::Convolution, 1}},
        {"com.microsoft.NhwcFusedConv",
         1,
         4,
         Category::Convolution,
         Arithmetic | IsChannelsLast,
         prepareNhwcFusedConv,
         {FlopFormula::Convolution, 1}},
        {"com.microsoft.NhwcMaxPool", 1, 1, Category::Pooling, Arithmetic | IsChannelsLast, prepareNhwcMaxPool},
        {"com.microsoft.SkipGroupNorm", 1, 5, Category::Normalization, Arithmetic, prepareGroupNorm<true>},
    };
}

}  // namespace opscope::ops
