#include "views/values/tensor_slice.h"

#include <utility>

#include "core/tensor_io/tensor_queries.h"

namespace opscope::views {

TensorSlice::TensorSlice(const Tensor& source) : tensor(source), position(Shape::makeFilled(source.rank(), 0)) {
    for (Index axis = tensor.rank() - 1; axis >= 0 && columnAxis < 0; --axis)
        if (tensor.shape()[axis] > 1) columnAxis = std::exchange(rowAxis, axis);
}

Index TensorSlice::getLength(Index axis) const {
    if (tensor.size() == 0) return 0;
    return axis < 0 ? 1 : tensor.shape()[axis];
}

Shape TensorSlice::getCoordinates(Index row, Index column) const {
    return withPosition(rowAxis, row).withPosition(columnAxis, column).position;
}

Index TensorSlice::findChannelAxis() const {
    for (Index axis = tensor.rank() - 1; axis >= 0; --axis)
        if (tensor.shape()[axis] > 1 && axis != rowAxis && axis != columnAxis) return axis;
    return -1;
}

Tensor TensorSlice::toMatrix() const {
    const auto getStride = [&](Index axis) { return axis < 0 ? 0 : tensor.strides()[axis]; };
    return tensor.makeView({getLength(rowAxis), getLength(columnAxis)}, {getStride(rowAxis), getStride(columnAxis)},
                           computeElementOffset(tensor, getCoordinates(0, 0)));
}

TensorSlice TensorSlice::withPosition(Index axis, Index index) const {
    TensorSlice result = *this;
    if (axis >= 0) result.position[axis] = index;
    return result;
}

}  // namespace opscope::views
