#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/tensor/element_type.h"
#include "kernels/tensor/shape.h"

namespace opscope {

/// A shared handle to strided elements. Only the code that allocates a tensor writes to it; afterward it is immutable,
/// so copies and views are cheap and may be shared between threads.
class Tensor {
public:
    /// Creates a null tensor, which stands for an omitted optional input or a value that is not computed yet.
    Tensor() = default;
    /// Allocates an uninitialized row-major tensor.
    Tensor(ElementType type, const Shape& shape);
    /// Allocates an uninitialized tensor with the axes laid out in `memoryOrder`, outermost first.
    Tensor(ElementType type, const Shape& shape, const Shape& memoryOrder);

    /// Copies the row-major `values`. Throws unless their count matches `shape`.
    template <typename T>
    static Tensor of(const Shape& shape, const std::vector<T>& values) {
        Tensor tensor = allocateChecked(getElementType<T>(), shape, std::ssize(values));
        std::copy(values.begin(), values.end(), tensor.data<T>());
        return tensor;
    }

    template <typename T>
    static Tensor vector(const std::vector<T>& values) {
        return of({std::ssize(values)}, values);
    }

    template <typename T>
    static Tensor scalar(T value) {
        Tensor tensor(getElementType<T>(), {});
        *tensor.data<T>() = value;
        return tensor;
    }

    explicit operator bool() const { return data_ != nullptr; }
    ElementType type() const { return type_; }
    const Shape& shape() const { return shape_; }
    /// Strides are in elements: zero along a broadcast axis, negative along a reversed one.
    const Shape& strides() const { return strides_; }
    Index rank() const { return shape_.rank(); }
    Index size() const { return size_; }
    Index getByteCount() const { return size_ * getByteWidth(type_); }

    /// Returns a pointer to the element whose indices are all zero.
    template <typename T = std::byte>
    T* data() const {
        return reinterpret_cast<T*>(data_.get());
    }
    /// Returns all bytes of a contiguous tensor.
    std::span<std::byte> getBytes() const { return {data(), static_cast<std::size_t>(getByteCount())}; }
    /// Makes arbitrary bytes valid: a nonzero boolean becomes 1, and a sub-byte element is truncated to its bit width.
    void canonicalize() const;

    /// Returns whether no other tensor shares this tensor's memory.
    bool isSoleOwner() const { return data_.use_count() == 1; }
    /// Returns whether the elements are row-major with no gaps.
    bool isContiguous() const;
    /// Returns the axes from outermost to innermost in memory.
    Shape getMemoryOrder() const;

    // Views share this tensor's memory. Their arguments must be in range.
    Tensor makeView(const Shape& shape, const Shape& strides, Index offset = 0) const;
    /// Returns a view of the same memory and strides with the element type `type`.
    Tensor reinterpretAs(ElementType type) const;
    Tensor permute(const Shape& permutation) const;
    Tensor slice(Index axis, Index start, Index count, Index step = 1) const;
    /// Throws unless this tensor's shape broadcasts to `shape`.
    Tensor broadcastTo(const Shape& shape) const;

private:
    static Tensor allocateChecked(ElementType type, const Shape& shape, Index elementCount);

    std::shared_ptr<std::byte> data_;
    Shape shape_;
    Shape strides_;
    Index size_ = 0;
    ElementType type_ = ElementType::Undefined;
};

/// Returns text such as "float32[1,3,224,224]".
std::string describe(ElementType type, const Shape& shape);
std::string describe(const Tensor& tensor);
/// Returns the memory order of an [N, C, ...] tensor whose channel axis is innermost.
Shape getChannelsLastOrder(Index rank);
/// Throw unless `tensor` has `rank` or `shape`, where -1 matches any dimension. `name` is used in the error message.
Tensor requireRank(const Tensor& tensor, Index rank, std::string_view name);
Tensor requireShape(const Tensor& tensor, const Shape& shape, std::string_view name);
/// Throws unless `left` and `right` have the same element type.
void requireSameType(const Tensor& left, const Tensor& right);

}  // namespace opscope
