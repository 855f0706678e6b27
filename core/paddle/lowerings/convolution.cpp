#include "core/paddle/lowerings/window.h"

namespace opscope::paddle {
namespace {

SpatialWindow readWindow(LoweringContext& context, Term x, Term weight) {
    std::vector<Index> kernel;
    for (Index axis = 2; axis < weight.getRank(); ++axis)
        kernel.push_back(weight.getStaticDim(axis) < 0 ? 1 : weight.getStaticDim(axis));
    return {context, x, kernel};
}

AttributeArguments makeConvAttributes(LoweringContext& context, const SpatialWindow& window) {
    return {{"strides", window.strides}, {"dilations", window.dilations}, {"group", context.getInt("groups", 1)}};
}

Term lowerConv(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        const SpatialWindow window = readWindow(context, x, context.getInput("filter"));
        AttributeArguments attributes = makeConvAttributes(context, window);
        attributes.push_back(window.isSamePadding ? AttributeArgument("auto_pad", "SAME_UPPER")
                                                  : AttributeArgument("pads", window.pads));
        return emit("Conv", {x, context.getInput("filter"), context.getOptionalInput("bias")}, attributes);
    });
}

Term lowerConvTranspose(LoweringContext& context) {
    return applyChannelsFirst(context, context.getInput(), [&](Term x) {
        const Term weight = context.getInput("filter");
        const SpatialWindow window = readWindow(context, x, weight);
        const Term outputSize = context.getListTerm("output_size");
        const std::vector<Index> outputPadding = context.getInts("output_padding");
        Terms starts;
        Terms ends;
        Terms outputPads;
        for (Index axis = 0; axis < x.getRank() - 2; ++axis) {
            const auto [start, end] = window.getPadding(axis);
            starts.push_back(start);
            ends.push_back(end);
            if (outputSize.getStaticDim(0) == 0) {
                outputPads.push_back(castLike(start, outputPadding.empty() ? 0 : outputPadding.at(axis)));
                continue;
            }
            const Term dilatedKernelSize = (emitDim(weight, axis + 2) - 1) * window.dilations[axis] + 1;
            outputPads.push_back(selectIndex(outputSize, 0, axis) -
                                 ((emitDim(x, axis + 2) - 1) * window.strides[axis] + dilatedKernelSize - start - end));
        }
        Terms padTerms = starts;
        padTerms.insert(padTerms.end(), ends.begin(), ends.end());
        AttributeArguments attributes = makeConvAttributes(context, window);
        const auto pads = findConstantIntegers(padTerms);
        if (const auto constantOutputPads = findConstantIntegers(outputPads); pads && constantOutputPads) {
            attributes.insert(attributes.end(), {{"pads", *pads}, {"output_padding", *constantOutputPads}});
            return emit("ConvTranspose", {x, weight, context.getOptionalInput("bias")}, attributes);
        }
        // Pads that depend on a dynamic input size are applied by cropping the full output.
        const Term padsBegin = 0 - IntList(starts).toTerm(context.getEmitter());
        const Term padsEnd =
            IntList(outputPads).toTerm(context.getEmitter()) - IntList(ends).toTerm(context.getEmitter());
        const Term y = pad(emit("ConvTranspose", {x, weight}, attributes), {0, 0, padsBegin, 0, 0, padsEnd});
        return context.hasInput("bias") ? y + reshapeAlongAxis(context.getInput("bias"), 1, x.getRank()) : y;
    });
}

Term lowerDeformableConv(LoweringContext& context) {
    const SpatialWindow window = readWindow(context, context.getInput(), context.getInput("filter"));
    AttributeArguments attributes = makeConvAttributes(context, window);
    attributes.insert(attributes.end(),
                      {{"pads", window.pads}, {"offset_group", context.getInt("deformable_groups", 1)}});
    return emit("DeformConv",
                {context.getInput(), context.getInput("filter"), context.getInput("offset"), Term(),
                 context.getOptionalInput("mask")},
                attributes);
}

/// Lowers `unfold` (im2col), where each window becomes a column.
Term lowerUnfold(LoweringContext& context) {
    const std::vector<Index> kernel = context.getInts("kernel_sizes");
    const std::vector<Index> pads = context.getInts("paddings");
    Term x = pad(context.getInput(), {0, 0, pads.at(0), pads.at(1), 0, 0, pads.at(2), pads.at(3)});
    Terms outputSizes(2);
    for (const Index axis : {1, 0}) {
        const Index stride = context.getInts("strides").at(axis);
        const Term kernelOffsets = range(context.getEmitter(), kernel.at(axis)) * context.getInts("dilations").at(axis);
        outputSizes[axis] = (emitDim(x, axis + 2) - selectIndex(kernelOffsets, 0, -1) - 1) / stride + 1;
        x = gather(x, unsqueeze(kernelOffsets, {1}) + range(outputSizes[axis]) * stride, axis + 2);
    }
    return reshape(transpose(x, {0, 1, 2, 4, 3, 5}),
                   {0, emitDim(x, 1) * kernel[0] * kernel[1], outputSizes[0] * outputSizes[1]});
}

}  // namespace

LoweringDefs getConvolutionLowerings() {
    return {
        {"conv2d conv3d depthwise_conv2d", "=", "x|Input filter bias > out|Output", lowerConv},
        {"conv2d_transpose conv3d_transpose depthwise_conv2d_transpose", "=", "x|Input filter output_size > out|Output",
         lowerConvTranspose},
        {"deformable_conv", "deformable_conv deformable_conv_v1", "x|Input offset filter mask > out|Output",
         lowerDeformableConv},
        {"unfold", "=", "x > out|Y", lowerUnfold},
    };
}

}  // namespace opscope::paddle
