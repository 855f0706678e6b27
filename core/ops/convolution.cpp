#include "core/ops/conv_matmul_common.h"
#include "core/ops/prepacked_weights.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/conv/transposed_convolution.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/reduce/normalization.h"
#include "kernels/vision/grid_sample.h"

namespace opscope::ops {

kernels::WindowOptions readWindowOptions(Attributes& attributes) {
    kernels::WindowOptions options{
        .kernel = Shape(attributes.getInts("kernel_shape")),
        .strides = Shape(attributes.getInts("strides")),
        .dilations = Shape(attributes.getInts("dilations")),
        .pads = attributes.getInts("pads"),
        .autoPad = attributes.getEnum<kernels::AutoPad>("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"})};
    kernels::validateWindowOptions(options);
    return options;
}

TensorKernel makeConvKernel(Attributes& attributes) {
    const kernels::WindowOptions options = readWindowOptions(attributes);
    const Index groupCount = attributes.getInt("group", 1);
    if (groupCount < 1) fail("group is {}, but must be at least 1", groupCount);
    return [=](OpContext& context) {
        const auto packedWeights = getPrepackedInput(context, 1, {groupCount}, {}, [&](const Weight& weight) {
            return packConvWeights(
                weight, groupCount, kernels::getWidenedType(weight.getType()),
                [](const Tensor& rows, Index /*firstRow*/) { return kernels::widenToFloat32(rows); });
        });
        return packedWeights->convolve(context.getInput(0), options,
                                       {.bias = context.getOptionalInput(2),
                                        .epilogue = context.epilogue,
                                        .kernelName = context.getKernelNameSlot()});
    };
}

namespace {

OpKernel prepareConv(Attributes& attributes) {
    return makeConvKernel(attributes);
}

OpKernel prepareConvTranspose(Attributes& attributes) {
    const kernels::ConvTransposeOptions options{readWindowOptions(attributes),
                                                Shape(attributes.getInts("output_padding")),
                                                Shape(attributes.getInts("output_shape"))};
    const Index groupCount = attributes.getInt("group", 1);
    const Shape cacheKey =
        Shape{groupCount, options.window.strides.rank()} + options.window.strides + options.window.dilations;
    return [=](OpContext& context) {
        const auto packedWeights = getPrepackedInput(context, 1, cacheKey, {}, [&](const Weight& weight) {
            if (weight.getShape().empty()) fail("the weight is a scalar, but must have at least 3 axes");
            return kernels::PackedConvTransposeWeights(
                kernels::widenToFloat32(weight.readRows(0, weight.getShape()[0])), groupCount, options.window);
        });
        return packedWeights->convolve(context.getInput(0), context.getOptionalInput(2), options);
    };
}

OpKernel prepareDeformConv(Attributes& attributes) {
    const kernels::WindowOptions baseOptions = readWindowOptions(attributes);
    const Index groupCount = attributes.getInt("group", 1);
    const Index offsetGroupCount = attributes.getInt("offset_group", 1);
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Tensor weight = requireRank(context.getInput(1), std::max<Index>(x.rank(), 3), "the weight");
        kernels::WindowOptions options = baseOptions;
        options.kernel = weight.shape().dropFront(2);
        const kernels::Window window = kernels::resolveWindow(options, x.shape());
        const Index filterCount = weight.shape()[0];
        if (groupCount < 1 || filterCount % groupCount != 0 || x.shape()[1] / groupCount != weight.shape()[1] ||
            x.shape()[1] % groupCount != 0)
            fail("the input {} and the weight {} have channel counts that do not match group = {}", describe(x),
                 describe(weight), groupCount);

        const Tensor samples = kernels::sampleDeformableWindows(x, context.getInput(2), context.getOptionalInput(4),
                                                                window, offsetGroupCount);
        const Index kSize = weight.shape().dropFront(1).getElementCount();
        const Tensor patches =
            kernels::reshape(samples, samples.shape().takeFront(2) + Shape{groupCount, kSize}).permute({0, 2, 1, 3});
        const Tensor product = kernels::matMul(patches, kernels::transposeMatrices(kernels::reshape(
                                                            weight, {groupCount, filterCount / groupCount, kSize})));
        const Tensor result = kernels::reshape(kernels::transposeMatrices(product),
                                               Shape{x.shape()[0], filterCount} + window.outputShape);
        return context.hasInput(3) ? result + kernels::reshapePerChannel(context.getInput(3), result, "bias") : result;
    };
}

OpKernel prepareCol2Im(Attributes& attributes) {
    return [baseOptions = readWindowOptions(attributes)](OpContext& context) {
        kernels::WindowOptions options = baseOptions;
        options.kernel = Shape(context.getInts(2));
        const Shape imageShape(context.getInts(1));
        imageShape.getElementCount();
        return kernels::col2im(context.getInput(0), imageShape, options);
    };
}

}  // namespace

OperatorDefs getConvolutionOperators() {
    return {
        {"Col2Im", 18, 3, Category::DataMovement, Arithmetic, prepareCol2Im},
        {"Conv", 1, 3, Category::Convolution, Arithmetic | AcceptsEpilogue, prepareConv, {FlopFormula::Convolution, 1}},
        {"ConvTranspose",
         1,
         3,
         Category::Convolution,
         Arithmetic,
         prepareConvTranspose,
         {FlopFormula::TransposedConvolution, 1}},
        {"DeformConv", 19, 5, Category::Convolution, Arithmetic, prepareDeformConv, {FlopFormula::Convolution, 1}},
    };
}

}  // namespace opscope::ops
