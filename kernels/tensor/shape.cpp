#include "kernels/tensor/shape.h"

#include <functional>
#include <numeric>

#include "kernels/tensor/error.h"

namespace opscope {
namespace {

// Leaves headroom to multiply by the element width and to add a few such counts.
constexpr Index maxElementCount = Index{1} << 56;

void checkRank(Index rank) {
    if (rank > Shape::maxRank) fail("a tensor has {} axes, but the limit is {}", rank, Shape::maxRank);
}

}  // namespace

Shape::Shape(std::span<const Index> values) : rank_(std::ssize(values)) {
    checkRank(rank_);
    std::ranges::copy(values, begin());
}

Shape Shape::makeFilled(Index rank, Index value) {
    checkRank(rank);
    Shape shape;
    shape.rank_ = rank;
    shape.values_.fill(value);
    return shape;
}

Shape Shape::makeAxes(Index rank) {
    Shape shape = makeFilled(rank, 0);
    std::iota(shape.begin(), shape.end(), 0);
    return shape;
}

void Shape::append(Index value) {
    checkRank(rank_ + 1);
    values_[rank_++] = value;
}

Shape Shape::withValue(Index axis, Index value) const {
    Shape result = *this;
    result[axis] = value;
    return result;
}

Shape Shape::gather(const Shape& axes) const {
    Shape result = axes;
    for (Index& value : result) value = values_[value];
    return result;
}

bool Shape::isValid() const {
    // Zero dimensions count as 1, since an empty tensor's strides must not overflow either.
    Index product = 1;
    for (const Index size : *this)
        if (size < 0 || __builtin_mul_overflow(product, std::max<Index>(size, 1), &product)) return false;
    return product <= maxElementCount;
}

Index Shape::getElementCount() const {
    if (!isValid())
        fail("the shape {} has {}", toString(*this),
             std::ranges::min(*this) < 0 ? "a negative dimension" : "too many elements");
    return std::accumulate(begin(), end(), Index{1}, std::multiplies{});
}

std::string toString(std::span<const Index> values) {
    return "[" + joinText(values, ",", [](Index value) { return std::to_string(value); }) + "]";
}

Index resolveAxis(Index axis, Index rank) {
    if (axis < -rank || axis >= rank) fail("axis {} is out of range for a tensor with {} axes", axis, rank);
    return axis < 0 ? axis + rank : axis;
}

Shape resolveAxes(std::span<const Index> axes, Index rank) {
    Shape resolved;
    for (const Index providedAxis : axes) {
        const Index axis = resolveAxis(providedAxis, rank);
        if (resolved.contains(axis)) fail("the axes {} contain axis {} twice", toString(axes), axis);
        resolved.append(axis);
    }
    return resolved;
}

Shape getComplementAxes(const Shape& axes, Index rank) {
    Shape complement;
    for (Index axis = 0; axis < rank; ++axis)
        if (!axes.contains(axis)) complement.append(axis);
    return complement;
}

Shape invertPermutation(const Shape& permutation) {
    Shape inverse = permutation;
    for (Index axis = 0; axis < permutation.rank(); ++axis) inverse[permutation[axis]] = axis;
    return inverse;
}

bool canBroadcast(const Shape& left, const Shape& right) {
    for (Index offsetFromEnd = 1; offsetFromEnd <= std::min(left.rank(), right.rank()); ++offsetFromEnd) {
        const Index leftSize = left[left.rank() - offsetFromEnd];
        const Index rightSize = right[right.rank() - offsetFromEnd];
        if (leftSize != rightSize && leftSize != 1 && rightSize != 1) return false;
    }
    return true;
}

Shape broadcastShapes(const Shape& left, const Shape& right) {
    if (!canBroadcast(left, right))
        fail("the shapes {} and {} do not broadcast together", toString(left), toString(right));
    const bool isLeftLonger = left.rank() >= right.rank();
    Shape result = isLeftLonger ? left : right;
    const Shape& shorter = isLeftLonger ? right : left;
    const Index axisOffset = result.rank() - shorter.rank();
    for (Index axis = 0; axis < shorter.rank(); ++axis)
        if (result[axisOffset + axis] == 1) result[axisOffset + axis] = shorter[axis];
    return result;
}

Shape computeRowMajorStrides(const Shape& shape) {
    Shape strides = shape;
    Index stride = 1;
    for (Index axis = shape.rank() - 1; axis >= 0; --axis) {
        strides[axis] = stride;
        stride *= std::max<Index>(shape[axis], 1);
    }
    return strides;
}

Shape unravelIndex(const Shape& shape, Index flatIndex) {
    Shape coordinates = shape;
    for (Index axis = shape.rank() - 1; axis >= 0; --axis) {
        coordinates[axis] = flatIndex % shape[axis];
        flatIndex /= shape[axis];
    }
    return coordinates;
}

Index computeOffset(const Shape& sizes, const Shape& strides, Index flatIndex) {
    Index offset = 0;
    for (Index axis = sizes.rank() - 1; axis >= 0 && flatIndex != 0; --axis) {
        offset += flatIndex % sizes[axis] * strides[axis];
        flatIndex /= sizes[axis];
    }
    return offset;
}

void fillOffsets(const Shape& sizes, const Shape& strides, Index first, std::span<Index> offsets) {
    if (offsets.empty()) return;
    const Index rowLength = sizes.empty() ? 1 : sizes.back();
    const Index innerStride = sizes.empty() ? 0 : strides[sizes.rank() - 1];
    for (Index filledCount = 0; filledCount < std::ssize(offsets);) {
        const Index start = computeOffset(sizes, strides, first + filledCount);
        const Index count = std::min(rowLength - (first + filledCount) % rowLength, std::ssize(offsets) - filledCount);
        for (Index index = 0; index < count; ++index) offsets[filledCount + index] = start + index * innerStride;
        filledCount += count;
    }
}

}  // namespace opscope
