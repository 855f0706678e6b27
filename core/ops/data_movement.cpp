#include "kernels/movement/data_movement.h"

#include "core/ops/crop_attributes.h"
#include "core/ops/ints_argument.h"
#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/movement/pad.h"

namespace opscope::ops {
namespace {

OpKernel prepareConcat(Attributes& attributes) {
    const Index axis = attributes.getOpset() < 4 ? attributes.getInt("axis", 1) : attributes.require<Index>("axis");
    return [=](OpContext& context) { return kernels::concatenate(context.getInputs(), axis); };
}

OpKernel prepareSplit(Attributes& attributes) {
    const Index axis = attributes.getInt("axis", 0);
    const IntsArgument sizesArgument(attributes, "split", 13, 1);
    const Index outputCount = std::ssize(attributes.getNode().outputs);
    if (const Index declaredCount = attributes.getInt("num_outputs", outputCount);
        declaredCount != outputCount || outputCount == 0)
        fail("num_outputs is {}, but must be positive and equal the node's output count {}", declaredCount,
             outputCount);
    const bool allowsUnevenSplit = attributes.getOpset() >= 18;
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        // At opset 1, the split sizes may be an input with the element type of the data.
        std::vector<Index> sizes = context.hasInput(1)
                                       ? kernels::toIntegers(kernels::cast(context.getInput(1), ElementType::Int64))
                                       : sizesArgument.read(context);
        if (sizes.empty()) {
            const Index axisSize = x.shape()[resolveAxis(axis, x.rank())];
            const Index chunkSize = ceilDiv(axisSize, outputCount);
            for (Index outputIndex = 0; outputIndex < outputCount; ++outputIndex)
                sizes.push_back(allowsUnevenSplit ? std::clamp<Index>(axisSize - outputIndex * chunkSize, 0, chunkSize)
                                                  : chunkSize);
        }
        if (std::ssize(sizes) != outputCount)
            fail("split is {}, but must have one entry for each of the {} outputs", toString(sizes), outputCount);
        const std::vector<Tensor> chunks = kernels::split(x, axis, sizes);
        for (Index outputIndex = 0; outputIndex < outputCount; ++outputIndex)
            context.setOutput(outputIndex, chunks[outputIndex]);
    };
}

OpKernel prepareSlice(Attributes& attributes) {
    const IntsArgument startsArgument(attributes, "starts", 10, 1);
    const IntsArgument endsArgument(attributes, "ends", 10, 2);
    const IntsArgument axesArgument(attributes, "axes", 10, 3);
    return [=](OpContext& context) {
        if (!startsArgument.isPresent(context) || !endsArgument.isPresent(context))
            fail("required argument {} is missing", startsArgument.isPresent(context) ? "ends" : "starts");
        Tensor x = context.getInput(0);
        const Shape starts(startsArgument.read(context));
        const Shape ends(endsArgument.read(context));
        const Shape axes = resolveAxes(
            axesArgument.isPresent(context) ? Shape(axesArgument.read(context)) : Shape::makeAxes(starts.rank()),
            x.rank());
        const Shape steps = context.hasInput(4) ? Shape(context.getInts(4)) : Shape::makeFilled(starts.rank(), 1);
        if (ends.rank() != starts.rank() || axes.rank() != starts.rank() || steps.rank() != starts.rank())
            fail("starts {}, ends {}, axes {} and steps {} must have the same length", toString(starts), toString(ends),
                 toString(axes), toString(steps));
        for (Index index = 0; index < axes.rank(); ++index)
            x = kernels::slice(x, axes[index], starts[index], ends[index], steps[index]);
        return x;
    };
}

OpKernel prepareTile(Attributes& attributes) {
    if (attributes.getOpset() >= 6)
        return [](OpContext& context) { return kernels::tile(context.getInput(0), context.getInts(1)); };
    return [](OpContext& context) {
        const Tensor x = context.getInput(0);
        const auto readAsInt = [&](Index input) {
            return kernels::toIntegers(kernels::makeScalar(ElementType::Int64, context.getDouble(input))).front();
        };
        return kernels::tile(
            x, Shape::makeFilled(x.rank(), 1).withValue(resolveAxis(readAsInt(2), x.rank()), readAsInt(1)));
    };
}

OpKernel preparePad(Attributes& attributes) {
    const auto mode = attributes.getEnum<kernels::PadMode>("mode", {"constant", "reflect", "edge", "wrap"});
    const IntsArgument padsArgument(attributes, attributes.getOpset() < 2 ? "paddings" : "pads", 11, 1);
    const float value = attributes.getOpset() < 11 ? attributes.getFloat("value", 0) : 0;
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const std::vector<Index> pads = padsArgument.read(context);
        const Shape axes = context.hasInput(3) ? resolveAxes(context.getInts(3), x.rank()) : Shape::makeAxes(x.rank());
        if (std::ssize(pads) != 2 * axes.rank())
            fail("pads is {}, but must have two entries for each of {} axes", toString(pads), axes.rank());
        Shape padsBefore = Shape::makeFilled(x.rank(), 0);
        Shape padsAfter = padsBefore;
        for (Index index = 0; index < axes.rank(); ++index) {
            padsBefore[axes[index]] = pads[index];
            padsAfter[axes[index]] = pads[axes.rank() + index];
        }
        Tensor fillValue = value == 0 ? kernels::makeZeroScalar(x.type()) : kernels::makeScalar(x.type(), value);
        if (const Tensor constantValue = context.getOptionalInput(2); constantValue.size() > 0)
            fillValue = kernels::reshape(constantValue, {});
        return kernels::pad(x, padsBefore, padsAfter, mode, fillValue);
    };
}

Index readBlockSize(Attributes& attributes) {
    const auto size = attributes.require<Index>("blocksize");
    if (size < 1 || !Shape{size, size}.isValid())
        fail("blocksize is {}, but must be positive and its square a valid element count", size);
    return size;
}

OpKernel prepareDepthToSpace(Attributes& attributes) {
    return [blockSize = readBlockSize(attributes),
            isChannelFirst = attributes.getEnum<bool>("mode", {"DCR", "CRD"})](OpContext& context) {
        const Tensor x = requireRank(context.getInput(0), 4, "the input");
        const Shape& shape = x.shape();
        const Index channelCount = shape[1] / (blockSize * blockSize);
        const Tensor blocks = kernels::reshape(x, Shape{shape[0]} +
                                                      (isChannelFirst ? Shape{channelCount, blockSize, blockSize}
                                                                      : Shape{blockSize, blockSize, channelCount}) +
                                                      shape.dropFront(2));
        return kernels::reshape(blocks.permute(isChannelFirst ? Shape{0, 1, 4, 2, 5, 3} : Shape{0, 3, 4, 1, 5, 2}),
                                {shape[0], channelCount, shape[2] * blockSize, shape[3] * blockSize});
    };
}

OpKernel prepareSpaceToDepth(Attributes& attributes) {
    const bool isChannelFirst = attributes.getOpset() >= 28 && attributes.getEnum<bool>("mode", {"DCR", "CRD"});
    return [blockSize = readBlockSize(attributes), isChannelFirst](OpContext& context) {
        const Tensor x = requireRank(context.getInput(0), 4, "the input");
        const Shape& shape = x.shape();
        const Tensor blocks =
            kernels::reshape(x, {shape[0], shape[1], shape[2] / blockSize, blockSize, shape[3] / blockSize, blockSize});
        return kernels::reshape(
            blocks.permute(isChannelFirst ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4}),
            {shape[0], shape[1] * blockSize * blockSize, shape[2] / blockSize, shape[3] / blockSize});
    };
}

OpKernel prepareCrop(Attributes& attributes) {
    return [crop = CropAttributes(attributes)](OpContext& context) {
        Tensor x = requireRank(context.getInput(0), 4, "the input");
        for (const Index axis : {2, 3}) {
            const Index start = crop.getStart(axis);
            const Index length = crop.computeLength(axis, x.shape()[axis]);
            if (length < 0 || length > x.shape()[axis] - start)
                fail("a crop of length {} from index {} is out of range for axis {} of {}", length, start, axis,
                     describe(context.getInput(0)));
            x = x.slice(axis, start, length);
        }
        return x;
    };
}

Tensor forwardInput(OpContext& context) {
    return context.getInput(0);
}

}  // namespace

OperatorDefs getDataMovementOperators() {
    return {
        {"Concat", 1, unlimitedCount, Category::DataMovement, AcceptsStrides | IsDataMovement, prepareConcat},
        {"Pad", 1, 4, Category::DataMovement, AcceptsStrides, preparePad},
        {"Slice", 1, 5, Category::DataMovement, AcceptsStrides | IsDataMovement | SelectsElements, prepareSlice},
        {"DepthToSpace", 1, 1, Category::DataMovement, AcceptsStrides, prepareDepthToSpace},
        {"SpaceToDepth", 1, 1, Category::DataMovement, AcceptsStrides, prepareSpaceToDepth},
        {"Split", 1, 2, Category::DataMovement, AcceptsStrides | IsDataMovement | SelectsElements, prepareSplit},
        {"Tile", 1, 3, Category::DataMovement, AcceptsStrides | IsDataMovement | PreservesElements, prepareTile},
        // Not in the standard, but ONNX Runtime runs them in the default domain.
        {"Crop", 1, 1, Category::DataMovement, AcceptsStrides, prepareCrop},
        {"DynamicSlice", 1, 4, Category::DataMovement, AcceptsStrides, prepareSlice},
        {"MemcpyFromHost", 1, 1, Category::DataMovement, AcceptsStrides, prepareFunction<forwardInput>},
        {"MemcpyToHost", 1, 1, Category::DataMovement, AcceptsStrides, prepareFunction<forwardInput>},
    };
}

}  // namespace opscope::ops
