#include "kernels/movement/scatter.h"

#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/conv/window.h"
#include "kernels/elementwise/binary.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/pad.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::ops {
namespace {

using kernels::Reduction;

struct ScatterReduction {
    std::optional<Reduction> reduction;
    bool isMean = false;
};

ScatterReduction readReduction(Attributes& attributes) {
    constexpr auto reductions = std::to_array<ScatterReduction>(
        {{}, {Reduction::Sum}, {Reduction::Product}, {Reduction::Max}, {Reduction::Min}, {.isMean = true}});
    const ScatterReduction reduction =
        reductions[attributes.getEnum<int>("reduction", {"none", "add", "mul", "max", "min", "mean"})];
    if (reduction.isMean && attributes.getOpset() < 29)
        fail("the reduction \"mean\" requires opset 29, but the model imports opset {}", attributes.getOpset());
    return reduction;
}

OpKernel prepareScatterElements(Attributes& attributes) {
    return [axis = attributes.getInt("axis", 0), reduction = readReduction(attributes)](OpContext& context) {
        return kernels::scatterElements(context.getInput(0), context.getInput(1), context.getInput(2), axis,
                                        reduction.reduction, reduction.isMean);
    };
}

OpKernel prepareScatterNd(Attributes& attributes) {
    return [reduction = readReduction(attributes)](OpContext& context) {
        return kernels::scatterNd(context.getInput(0), context.getInput(1), context.getInput(2), reduction.reduction,
                                  reduction.isMean);
    };
}

OpKernel prepareTensorScatter(Attributes& attributes) {
    const Index axisAttribute = attributes.getInt("axis", -2);
    const bool isCircular = attributes.getEnum<bool>("mode", {"linear", "circular"});
    return [=](OpContext& context) {
        const Tensor cache = context.getInput(0);
        const Index axis = resolveAxis(axisAttribute, cache.rank());
        if (axis == 0) fail("axis is {}, which is the batch axis, but must be the sequence axis", axisAttribute);
        const Tensor update = requireShape(context.getInput(1), cache.shape().withValue(axis, -1), "the update");
        Tensor indices = kernels::makeAxisIndices(update.shape(), axis);
        if (context.hasInput(2))
            indices = indices + kernels::reshape(requireShape(context.getInput(2), {cache.shape()[0]}, "write_indices"),
                                                 Shape::makeFilled(cache.rank(), 1).withValue(0, cache.shape()[0]));
        if (isCircular) indices = kernels::remainder(indices, Tensor::scalar(cache.shape()[axis]), false);
        return kernels::scatterElements(cache, indices.broadcastTo(update.shape()), update, axis, std::nullopt);
    };
}

bool areIndicesInWindows(const Tensor& indices, const Shape& shape, const kernels::Window& window) {
    if (shape.getElementCount() == 0) return true;
    Index pooledIndex = 0;
    for (const Index index : kernels::toIntegers(indices)) {
        const Shape pooledCoordinates = unravelIndex(indices.shape(), pooledIndex++);
        const Shape sourceCoordinates = unravelIndex(shape, index);
        for (Index axis = 0; axis < window.kernel.rank(); ++axis) {
            const Index tap = sourceCoordinates[axis + 2] + window.padsBefore[axis] -
                              pooledCoordinates[axis + 2] * window.strides[axis];
            if (tap < 0 || tap >= window.kernel[axis]) return false;
        }
    }
    return true;
}

OpKernel prepareMaxUnpool(Attributes& attributes) {
    const Shape kernelShape(attributes.require<std::vector<Index>>("kernel_shape"));
    const kernels::WindowOptions options{
        .kernel = kernelShape, .strides = Shape(attributes.getInts("strides")), .pads = attributes.getInts("pads")};
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const kernels::Window window = kernels::makeWindow(options, x.shape());
        Shape shape = x.shape();
        for (Index axis = 0; axis < kernelShape.rank(); ++axis) {
            const Index lastWindowStart = checkedMultiply(shape[axis + 2] - 1, window.strides[axis], "the output size");
            shape[axis + 2] =
                checkedAdd(lastWindowStart, kernelShape[axis] - window.padsBefore[axis] - window.padsAfter[axis],
                           "the output size");
        }
        const Shape outputShape = context.hasInput(2) ? Shape(context.getInts(2)) : shape;
        if (outputShape.rank() != x.rank())
            fail("output_shape is {}, but must have one entry for each axis of {}", toString(outputShape), describe(x));
        const Tensor indices = requireShape(context.getInput(1), x.shape(), "the indices");
        // The indices are flat indices into output_shape. Up to onnx 1.22, the ONNX test case indexed the default shape
        // instead. That case is detected by the indices falling inside their windows only for the default shape.
        if (!shape.isValid() || areIndicesInWindows(indices, outputShape, window) ||
            !areIndicesInWindows(indices, shape, window))
            shape = outputShape;
        const Tensor zero = kernels::makeZeroScalar(x.type());
        const Tensor flatOutput =
            kernels::scatterElements(zero.broadcastTo({shape.getElementCount()}), kernels::reshape(indices, {x.size()}),
                                     kernels::reshape(x, {x.size()}), 0, std::nullopt);
        Shape padsAfter = outputShape;
        for (Index axis = 0; axis < x.rank(); ++axis) padsAfter[axis] -= shape[axis];
        return kernels::pad(kernels::reshape(flatOutput, shape), Shape::makeFilled(x.rank(), 0), padsAfter,
                            kernels::PadMode::Constant, zero);
    };
}

}  // namespace

OperatorDefs getScatterOperators() {
    return {
        {"MaxUnpool", 9, 3, Category::Pooling, AcceptsStrides, prepareMaxUnpool},
        {"Scatter", 9, 3, Category::DataMovement, AcceptsStrides, prepareScatterElements},
        {"ScatterElements", 11, 3, Category::DataMovement, AcceptsStrides, prepareScatterElements},
        {"ScatterND", 11, 3, Category::DataMovement, AcceptsStrides, prepareScatterNd},
        {"TensorScatter", 24, 3, Category::DataMovement, AcceptsStrides, prepareTensorScatter},
    };
}

}  // namespace opscope::ops
