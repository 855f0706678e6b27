#include "kernels/base/copy.h"

#include <cstring>
#include <optional>

#include "kernels/base/blocks.h"
#include "kernels/simd/dispatch.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

template <typename T>
void copyBlock(const simd::Block& block) {
    const simd::Operand input = block.inputs[0];
    const simd::Operand output = block.output;
    const Index columnCount = block.columnCount;
    if (sizeof(T) == sizeof(float) && output.columnStride == 1 && input.columnStride > 1 && input.rowStride == 1) {
        simd::getActiveKernels().transpose(getRow<float>(input, 0), input.columnStride, getRow<float>(output, 0),
                                           output.rowStride, columnCount, block.rowCount);
        return;
    }
    for (Index row = 0; row < block.rowCount; ++row) {
        const T* source = getRow<T>(input, row);
        T* target = getRow<T>(output, row);
        if (output.columnStride == 1 && input.columnStride == 1)
            std::copy_n(source, columnCount, target);
        else if (output.columnStride == 1 && input.columnStride == 0)
            std::fill_n(target, columnCount, *source);
        else
            for (Index column = 0; column < columnCount; ++column)
                target[column * output.columnStride] = source[column * input.columnStride];
    }
}

/// Splits both shapes into groups of axes with equal element counts. A view exists if each source group is evenly
/// strided.
std::optional<Shape> findViewStrides(const Tensor& tensor, const Shape& shape) {
    Shape strides = Shape::makeFilled(shape.rank(), 1);
    Index oldAxis = tensor.rank() - 1;
    Index stride = 1;
    Index remainingSize = 1;
    for (Index axis = shape.rank() - 1; axis >= 0; --axis) {
        while (remainingSize % shape[axis] != 0) {
            const Index oldSize = tensor.shape()[oldAxis];
            const Index oldStride = tensor.strides()[oldAxis--];
            if (oldSize == 1) continue;
            if (remainingSize == 1)
                stride = oldStride;
            else if (oldStride != stride * remainingSize)
                return std::nullopt;
            remainingSize *= oldSize;
        }
        if (shape[axis] > 1) strides[axis] = stride;
        stride *= shape[axis];
        remainingSize /= shape[axis];
    }
    return strides;
}

}  // namespace

void copyInto(const Tensor& target, const Tensor& source) {
    requireSameType(target, source);
    const Tensor broadcastSource = source.broadcastTo(target.shape());
    visitByWidth(target.type(), [&]<typename T>(T) {
        forEachBlock(target, std::span(&broadcastSource, 1), [](const simd::Block& block) { copyBlock<T>(block); });
    });
}

Tensor toMemoryOrder(const Tensor& tensor, const Shape& order) {
    if (tensor.permute(order).isContiguous()) return tensor;
    Tensor copy(tensor.type(), tensor.shape(), order);
    copyInto(copy, tensor);
    return copy;
}

Tensor toContiguous(const Tensor& tensor) {
    return tensor.isContiguous() ? tensor : toMemoryOrder(tensor, Shape::makeAxes(tensor.rank()));
}

Tensor reshape(const Tensor& tensor, const Shape& shape) {
    if (shape.getElementCount() != tensor.size())
        fail("{} has {} elements, but the shape {} needs {}", describe(tensor), tensor.size(), toString(shape),
             shape.getElementCount());
    if (!tensor.isContiguous())
        if (const std::optional<Shape> strides = findViewStrides(tensor, shape))
            return tensor.makeView(shape, *strides);
    return toContiguous(tensor).makeView(shape, computeRowMajorStrides(shape));
}

Tensor makeCopy(const Tensor& source, const Shape& shape) {
    Tensor copy(source.type(), shape);
    copyInto(copy, source);
    return copy;
}

Tensor makeZeroScalar(ElementType type) {
    Tensor zero(type, {});
    std::ranges::fill(zero.getBytes(), std::byte{0});
    return zero;
}

}  // namespace opscope::kernels
