#include "kernels/tensor/tensor.h"

#include <cstdlib>

#include "kernels/tensor/buffer_pool.h"
#include "kernels/tensor/error.h"

namespace opscope {

Tensor::Tensor(ElementType type, const Shape& shape) : shape_(shape), size_(shape.getElementCount()), type_(type) {
    strides_ = computeRowMajorStrides(shape);
    data_ = allocateBuffer(getByteCount());
}

Tensor::Tensor(ElementType type, const Shape& shape, const Shape& memoryOrder) : Tensor(type, shape) {
    strides_ = computeRowMajorStrides(shape.gather(memoryOrder)).gather(invertPermutation(memoryOrder));
}

Tensor Tensor::allocateChecked(ElementType type, const Shape& shape, Index elementCount) {
    if (shape.getElementCount() != elementCount)
        fail("{} needs {} elements, but {} were provided", describe(type, shape), shape.getElementCount(),
             elementCount);
    return {type, shape};
}

void Tensor::canonicalize() const {
    const std::span elements(data<std::uint8_t>(), size_);
    const int unusedBitCount = 8 - getBitWidth(type_);
    if (type_ == ElementType::Bool) {
        for (std::uint8_t& flag : elements) flag = flag != 0 ? 1 : 0;
    } else if (unusedBitCount > 0 && unusedBitCount < 8) {
        const bool isSigned = isSignedInteger(type_);
        for (std::uint8_t& element : elements) {
            element <<= unusedBitCount;
            element = isSigned ? static_cast<std::int8_t>(element) >> unusedBitCount : element >> unusedBitCount;
        }
    }
}

bool Tensor::isContiguous() const {
    if (size_ == 0) return true;
    Index expectedStride = 1;
    for (Index axis = rank() - 1; axis >= 0; --axis) {
        if (shape_[axis] != 1 && strides_[axis] != expectedStride) return false;
        expectedStride *= shape_[axis];
    }
    return true;
}

Shape Tensor::getMemoryOrder() const {
    // A size-1 or broadcast axis does not constrain the order, so it keeps its position.
    Shape sortableAxes;
    for (Index axis = 0; axis < rank(); ++axis)
        if (shape_[axis] > 1 && strides_[axis] != 0) sortableAxes.append(axis);
    Shape order = Shape::makeAxes(rank());
    for (Index sortedCount = 1; sortedCount < sortableAxes.rank(); ++sortedCount) {
        for (Index index = sortedCount; index > 0; --index) {
            Index& outer = order[sortableAxes[index - 1]];
            Index& inner = order[sortableAxes[index]];
            if (std::abs(strides_[outer]) < std::abs(strides_[inner])) std::swap(outer, inner);
        }
    }
    return order;
}

Tensor Tensor::makeView(const Shape& shape, const Shape& strides, Index offset) const {
    Tensor result;
    result.size_ = shape.getElementCount();
    const bool hasOffset = offset != 0 && result.size_ != 0;
    result.data_ = hasOffset ? std::shared_ptr<std::byte>(data_, data() + offset * getByteWidth(type_)) : data_;
    result.shape_ = shape;
    result.strides_ = strides;
    result.type_ = type_;
    return result;
}

Tensor Tensor::reinterpretAs(ElementType type) const {
    Tensor result = *this;
    result.type_ = type;
    return result;
}

Tensor Tensor::permute(const Shape& permutation) const {
    return makeView(shape_.gather(permutation), strides_.gather(permutation));
}

Tensor Tensor::slice(Index axis, Index start, Index count, Index step) const {
    const Index stride = count > 1 ? strides_[axis] * step : strides_[axis];
    return makeView(shape_.withValue(axis, count), strides_.withValue(axis, stride), start * strides_[axis]);
}

Tensor Tensor::broadcastTo(const Shape& shape) const {
    if (shape == shape_) return *this;
    if (broadcastShapes(shape_, shape) != shape)
        fail("the shape {} does not broadcast to {}", toString(shape_), toString(shape));
    Shape strides = Shape::makeFilled(shape.rank(), 0);
    const Index axisOffset = shape.rank() - rank();
    for (Index axis = 0; axis < rank(); ++axis)
        if (shape_[axis] != 1) strides[axisOffset + axis] = strides_[axis];
    return makeView(shape, strides);
}

std::string describe(ElementType type, const Shape& shape) {
    return std::string(getTypeName(type)) + toString(shape);
}

std::string describe(const Tensor& tensor) {
    return describe(tensor.type(), tensor.shape());
}

Shape getChannelsLastOrder(Index rank) {
    return Shape::makeAxes(rank).withoutAxis(1) + Shape{1};
}

Tensor requireRank(const Tensor& tensor, Index rank, std::string_view name) {
    if (tensor.rank() != rank) fail("{} is {}, but must have {} axes", name, describe(tensor), rank);
    return tensor;
}

Tensor requireShape(const Tensor& tensor, const Shape& shape, std::string_view name) {
    if (std::ranges::equal(tensor.shape(), shape,
                           [](Index size, Index expectedSize) { return expectedSize < 0 || size == expectedSize; }))
        return tensor;
    fail("{} is {}, but must be [{}]", name, describe(tensor),
         joinText(shape, ",", [](Index size) { return size < 0 ? "?" : std::to_string(size); }));
}

void requireSameType(const Tensor& left, const Tensor& right) {
    if (left.type() != right.type()) fail("{} and {} must have the same element type", describe(left), describe(right));
}

}  // namespace opscope
