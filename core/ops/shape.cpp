#include "core/ops/ints_argument.h"
#include "core/ops/registry.h"
#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"

namespace opscope::ops {
namespace {

OpKernel prepareShape(Attributes& attributes) {
    const Index start = attributes.getInt("start", 0);
    const Index end = attributes.getInt("end", Shape::maxRank);
    return [=](OpContext& context) {
        const Shape inputShape = context.getInputShape(0);
        return kernels::slice(Tensor::of<Index>({inputShape.rank()}, {inputShape.begin(), inputShape.end()}), 0, start,
                              end, 1);
    };
}

Tensor computeSize(OpContext& context) {
    return Tensor::scalar(context.getInputShape(0).getElementCount());
}

RuntimeValue computeIdentity(OpContext& context) {
    return context.getInputValue(0);
}

Shape resolveTargetShape(const Tensor& x, const Shape& target, bool allowsZero) {
    Shape resolved = target;
    Index inferredAxis = -1;
    for (Index axis = 0; axis < target.rank(); ++axis) {
        if (target[axis] == 0 && !allowsZero) {
            if (axis >= x.rank())
                fail("the shape {} has 0 at axis {}, which is out of range for the input {}", toString(target), axis,
                     describe(x));
            resolved[axis] = x.shape()[axis];
        } else if (target[axis] == -1) {
            if (inferredAxis >= 0) fail("the shape {} has more than one -1", toString(target));
            inferredAxis = axis;
        }
    }
    if (inferredAxis < 0) return resolved;
    const Index knownElementCount = resolved.withoutAxis(inferredAxis).getElementCount();
    if (knownElementCount == 0 || x.size() % knownElementCount != 0)
        fail("{} has {} elements and cannot be reshaped to {}", describe(x), x.size(), toString(target));
    return resolved.withValue(inferredAxis, x.size() / knownElementCount);
}

OpKernel prepareReshape(Attributes& attributes) {
    const IntsArgument target(attributes, "shape", 5, 1);
    const bool allowsZero = attributes.getBool("allowzero");
    return [=](OpContext& context) {
        if (!target.isPresent(context)) fail("required input 1 (shape; an attribute before opset 5) is missing");
        const Tensor x = context.getInput(0);
        return kernels::reshape(x, resolveTargetShape(x, Shape(target.read(context)), allowsZero));
    };
}

OpKernel prepareFlatten(Attributes& attributes) {
    const Index axis = attributes.getInt("axis", 1);
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Index splitAxis = axis == x.rank() ? axis : resolveAxis(axis, x.rank());
        return kernels::reshape(
            x, {x.shape().takeFront(splitAxis).getElementCount(), x.shape().dropFront(splitAxis).getElementCount()});
    };
}

OpKernel prepareSqueeze(Attributes& attributes) {
    const IntsArgument axes(attributes, "axes", 13, 1);
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        std::vector<Index> squeezedAxes = axes.read(context);
        if (squeezedAxes.empty())
            for (Index axis = 0; axis < x.rank(); ++axis)
                if (x.shape()[axis] == 1) squeezedAxes.push_back(axis);
        return kernels::squeeze(x, squeezedAxes);
    };
}

OpKernel prepareUnsqueeze(Attributes& attributes) {
    const IntsArgument axes(attributes, "axes", 13, 1);
    return [=](OpContext& context) {
        if (!axes.isPresent(context)) fail("required input 1 (axes; an attribute before opset 13) is missing");
        return kernels::unsqueeze(context.getInput(0), axes.read(context));
    };
}

OpKernel prepareTranspose(Attributes& attributes) {
    return [permutation = attributes.getInts("perm")](OpContext& context) {
        const Tensor x = context.getInput(0);
        Shape order = permutation.empty() ? Shape::makeAxes(x.rank()) : resolveAxes(permutation, x.rank());
        if (permutation.empty()) std::ranges::reverse(order);
        if (order.rank() != x.rank())
            fail("perm is {}, but must have one entry for each axis of {}", toString(permutation), describe(x));
        return x.permute(order);
    };
}

Tensor computeExpand(OpContext& context) {
    const Tensor x = context.getInput(0);
    return x.broadcastTo(broadcastShapes(x.shape(), Shape(context.getInts(1))));
}

}  // namespace

OperatorDefs getShapeOperators() {
    return {
        {"Expand", 8, 2, Category::DataMovement, AcceptsStrides | IsElementwise | IsDataMovement | PreservesElements,
         prepareFunction<computeExpand>},
        {"Flatten", 1, 1, Category::DataMovement, AcceptsStrides | IsDataMovement | PreservesElements, prepareFlatten},
        {"Identity", 1, 1, Category::DataMovement, AcceptsStrides | IsElementwise | IsDataMovement | PreservesElements,
         prepareFunction<computeIdentity>},
        {"Reshape", 1, 2, Category::DataMovement, AcceptsStrides | IsDataMovement | PreservesElements, prepareReshape},
        {"Shape", 1, 1, Category::DataMovement, AcceptsStrides | ReadsOnlyShape, prepareShape},
        {"Size", 1, 1, Category::DataMovement, AcceptsStrides | ReadsOnlyShape, prepareFunction<computeSize>},
        {"Squeeze", 1, 2, Category::DataMovement, AcceptsStrides | IsDataMovement | PreservesElements, prepareSqueeze},
        {"Transpose", 1, 1, Category::DataMovement, AcceptsStrides | IsDataMovement | PreservesElements,
         prepareTranspose},
        {"Unsqueeze", 1, 2, Category::DataMovement, AcceptsStrides | IsDataMovement | PreservesElements,
         prepareUnsqueeze},
    };
}

}  // namespace opscope::ops
