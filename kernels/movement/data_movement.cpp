#include "kernels/movement/data_movement.h"

#include <numeric>

#include "kernels/base/copy.h"
#include "kernels/base/scalar.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

template <typename T>
Index computeRangeLength(T start, T limit, T step) {
    if (step == 0) fail("the range step is 0, but must be nonzero");
    if constexpr (std::is_integral_v<T>) {
        if (step > 0 ? limit <= start : limit >= start) return 0;
        // Unsigned, since the distance between two int64 values may overflow int64.
        const auto computeDistance = [](T a, T b) {
            return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
        };
        const std::uint64_t length = (computeDistance(start, limit) - 1) / computeDistance(step, 0) + 1;
        return static_cast<Index>(std::min<std::uint64_t>(length, scalar::getHighest<Index>()));
    } else {
        return std::max<Index>(scalar::convert<Index>(std::ceil((static_cast<double>(limit) - start) / step)), 0);
    }
}

}  // namespace

Tensor concatenate(std::span<const Tensor> parts, Index axis) {
    if (parts.empty()) fail("concatenation requires at least one tensor, but got none");
    const Tensor& first = parts[0];
    axis = resolveAxis(axis, first.rank());
    Shape shape = first.shape().withValue(axis, 0);
    for (const Tensor& part : parts) {
        requireSameType(first, part);
        if (part.rank() != first.rank() || part.shape().withValue(axis, shape[axis]) != shape)
            fail("{} and {} must have the same shape except along the concatenation axis {}", describe(first),
                 describe(part), axis);
        shape[axis] = scalar::add(shape[axis], part.shape()[axis]);
    }
    Tensor result(first.type(), shape, std::ranges::max_element(parts, {}, &Tensor::size)->getMemoryOrder());
    Index start = 0;
    for (const Tensor& part : parts) {
        copyInto(result.slice(axis, start, part.shape()[axis]), part);
        start += part.shape()[axis];
    }
    return result;
}

Tensor stack(std::span<const Tensor> parts, Index axis) {
    std::vector<Tensor> slices;
    slices.reserve(parts.size());
    for (const Tensor& part : parts) slices.push_back(unsqueeze(part, Shape{axis}));
    return concatenate(slices, axis);
}

std::vector<Tensor> split(const Tensor& x, Index axis, std::span<const Index> sizes) {
    axis = resolveAxis(axis, x.rank());
    const Index axisSize = x.shape()[axis];
    std::vector<Tensor> parts;
    Index start = 0;
    for (const Index size : sizes) {
        if (size < 0 || size > axisSize - start) break;
        parts.push_back(x.slice(axis, start, size));
        start += size;
    }
    if (parts.size() != sizes.size() || start != axisSize)
        fail("the split sizes {} do not sum to {}, the size of axis {} of {}", toString(sizes), axisSize, axis,
             describe(x));
    return parts;
}

Tensor slice(const Tensor& x, Index axis, Index start, Index end, Index step) {
    if (step == 0) fail("the slice step along axis {} is 0, but must be nonzero", axis);
    const Index size = x.shape()[axis];
    if (size == 0) return x;
    const auto resolveNegativeIndex = [&](Index index) { return index < 0 ? index + size : index; };
    step = std::clamp(step, -size, size);
    const Index last = step > 0 ? size : size - 1;
    start = std::clamp<Index>(resolveNegativeIndex(start), 0, last);
    end = std::clamp<Index>(resolveNegativeIndex(end), step > 0 ? 0 : -1, last);
    const Index distance = std::max<Index>(step > 0 ? end - start : start - end, 0);
    return x.slice(axis, start, ceilDiv(distance, std::abs(step)), step);
}

Tensor flip(const Tensor& x, Index axis) {
    return x.slice(axis, x.shape()[axis] - 1, x.shape()[axis], -1);
}

Tensor selectIndex(const Tensor& x, Index axis, Index index) {
    return x.makeView(x.shape().withoutAxis(axis), x.strides().withoutAxis(axis), index * x.strides()[axis]);
}

Tensor tile(const Tensor& x, std::span<const Index> repeats) {
    if (std::ssize(repeats) != x.rank())
        fail("repeats is {}, but must have one entry for each axis of {}", toString(repeats), describe(x));
    Tensor result = x;
    for (Index axis = 0; axis < x.rank(); ++axis) {
        if (repeats[axis] == 1) continue;
        const Tensor unsqueezed = unsqueeze(result, Shape{axis});
        const Tensor repeated = unsqueezed.broadcastTo(unsqueezed.shape().withValue(axis, repeats[axis]));
        result = reshape(repeated, result.shape().withValue(axis, repeats[axis] * x.shape()[axis]));
    }
    return result;
}

Tensor unsqueeze(const Tensor& x, std::span<const Index> axes) {
    const Index rank = x.rank() + std::ssize(axes);
    const Shape inputAxes = getComplementAxes(resolveAxes(axes, rank), rank);
    Shape shape = Shape::makeFilled(rank, 1);
    for (Index axis = 0; axis < x.rank(); ++axis) shape[inputAxes[axis]] = x.shape()[axis];
    return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, std::span<const Index> axes) {
    const Shape squeezedAxes = resolveAxes(axes, x.rank());
    for (const Index axis : squeezedAxes)
        if (x.shape()[axis] != 1)
            fail("axis {} of {} has size {}, but must have size 1 to be squeezed", axis, describe(x), x.shape()[axis]);
    return reshape(x, x.shape().gather(getComplementAxes(squeezedAxes, x.rank())));
}

Tensor range(const Tensor& start, const Tensor& limit, const Tensor& step) {
    for (const Tensor* bound : {&start, &limit, &step}) {
        requireSameType(start, *bound);
        if (bound->size() != 1)
            fail("the start, limit and step of a range must have one element each, but got {}", describe(*bound));
    }
    return visitNumber(start.type(), [&]<typename T>(T) {
        const T first = *start.data<T>();
        const T stride = *step.data<T>();
        Tensor result(start.type(), {computeRangeLength(first, *limit.data<T>(), stride)});
        for (Index index = 0; index < result.size(); ++index)
            result.data<T>()[index] = scalar::add(first, scalar::multiply(static_cast<T>(index), stride));
        return result;
    });
}

Tensor makeAxisIndices(const Shape& shape, Index axis) {
    Tensor indices(ElementType::Int64, Shape::makeFilled(shape.rank(), 1).withValue(axis, shape[axis]));
    std::iota(indices.data<Index>(), indices.data<Index>() + indices.size(), 0);
    return indices;
}

}  // namespace opscope::kernels
