#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string>

#include "kernels/tensor/index.h"

namespace opscope {

/// One integer per axis: dimensions, strides or a permutation. Stored inline, since every node creates several.
class Shape {
public:
    static constexpr Index maxRank = 12;

    Shape() = default;
    Shape(std::initializer_list<Index> values) : Shape(std::span(values.begin(), values.size())) {}
    explicit Shape(std::span<const Index> values);
    static Shape makeFilled(Index rank, Index value);
    /// Returns 0, 1, ... rank - 1.
    static Shape makeAxes(Index rank);

    Index rank() const { return rank_; }
    bool empty() const { return rank_ == 0; }
    Index& operator[](Index axis) { return values_[axis]; }
    Index operator[](Index axis) const { return values_[axis]; }
    Index back() const { return values_[rank_ - 1]; }
    Index* begin() { return values_.data(); }
    Index* end() { return begin() + rank_; }
    const Index* begin() const { return values_.data(); }
    const Index* end() const { return begin() + rank_; }

    void append(Index value);
    Shape takeFront(Index count) const { return Shape(std::span(begin(), begin() + count)); }
    Shape dropFront(Index axis) const { return Shape(std::span(begin() + axis, end())); }
    Shape withValue(Index axis, Index value) const;
    Shape withoutAxis(Index axis) const { return takeFront(axis) + dropFront(axis + 1); }
    /// Returns the values at `axes`.
    Shape gather(const Shape& axes) const;
    bool contains(Index value) const { return std::find(begin(), end(), value) != end(); }

    /// Returns whether no dimension is negative and a tensor of this shape is addressable.
    bool isValid() const;
    /// Returns the product of the dimensions. Throws unless `isValid()`.
    Index getElementCount() const;

    friend Shape operator+(Shape left, const Shape& right) {
        for (const Index value : right) left.append(value);
        return left;
    }
    friend bool operator==(const Shape& left, const Shape& right) {
        return std::equal(left.begin(), left.end(), right.begin(), right.end());
    }

private:
    std::array<Index, maxRank> values_{};
    Index rank_ = 0;
};

/// Returns text such as "[1,3,224,224]".
std::string toString(std::span<const Index> values);

/// Resolves a possibly negative `axis`. Throws if it is out of range for `rank`.
Index resolveAxis(Index axis, Index rank);
/// Applies `resolveAxis` to each of the `axes`. Also throws if an axis is repeated.
Shape resolveAxes(std::span<const Index> axes, Index rank);
/// Returns the axes below `rank` that are not in `axes`.
Shape getComplementAxes(const Shape& axes, Index rank);
Shape invertPermutation(const Shape& permutation);
/// Applies NumPy's broadcasting rule.
bool canBroadcast(const Shape& left, const Shape& right);
Shape broadcastShapes(const Shape& left, const Shape& right);
Shape computeRowMajorStrides(const Shape& shape);

/// Returns the coordinates of the element at the row-major `flatIndex`.
Shape unravelIndex(const Shape& shape, Index flatIndex);
/// Returns the offset of the element at the row-major `flatIndex` in a grid with `sizes` and `strides`.
Index computeOffset(const Shape& sizes, const Shape& strides, Index flatIndex);
/// Fills `offsets` with `computeOffset` of consecutive flat indices, starting at `first`.
void fillOffsets(const Shape& sizes, const Shape& strides, Index first, std::span<Index> offsets);

}  // namespace opscope
