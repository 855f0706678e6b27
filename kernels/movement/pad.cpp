#include "kernels/movement/pad.h"

#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/movement/gather.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

// Keeps the sum of a dimension and two pads from overflowing.
constexpr Index maxPadSize = Index{1} << 56;

Index computeSourceIndex(Index position, Index size, PadMode mode) {
    if (mode == PadMode::Edge || size == 1) return std::clamp<Index>(position, 0, size - 1);
    const Index period = mode == PadMode::Wrap ? size : 2 * (size - 1);
    const Index phase = (position % period + period) % period;
    return phase < size ? phase : period - phase;
}

/// Fills `padding`, which starts at index `first` along `axis`, from `interior`.
void fillPadding(const Tensor& padding, const Tensor& interior, Index axis, Index first, PadMode mode) {
    if (padding.size() == 0) return;
    std::vector<Index> positions(padding.shape()[axis]);
    for (Index index = 0; index < std::ssize(positions); ++index)
        positions[index] = computeSourceIndex(first + index, interior.shape()[axis], mode);
    const auto [low, high] = std::ranges::minmax(positions);
    for (Index& position : positions) position -= low;
    copyInto(padding, gather(interior.slice(axis, low, high - low + 1), Tensor::vector(positions), axis));
}

Tensor padFromInput(const Tensor& x, const Shape& padsBefore, const Shape& padsAfter, PadMode mode) {
    Shape shape = x.shape();
    for (Index axis = 0; axis < x.rank(); ++axis) {
        shape[axis] += padsBefore[axis] + padsAfter[axis];
        if (x.shape()[axis] == 0 && shape[axis] > 0)
            fail("axis {} of {} is empty, so it can be padded only in constant mode", axis, describe(x));
    }
    Tensor result(x.type(), shape, x.getMemoryOrder());
    // The region includes the padding of the axes below `axis`, which is already filled, and only the interior of the
    // other axes.
    const auto getPaddedRegion = [&](Index axis) {
        Tensor region = result;
        for (; axis < x.rank(); ++axis) region = region.slice(axis, padsBefore[axis], x.shape()[axis]);
        return region;
    };
    copyInto(getPaddedRegion(0), x);
    for (Index axis = 0; axis < x.rank(); ++axis) {
        const Index size = x.shape()[axis];
        fillPadding(getPaddedRegion(axis + 1).slice(axis, 0, padsBefore[axis]), getPaddedRegion(axis), axis,
                    -padsBefore[axis], mode);
        fillPadding(getPaddedRegion(axis + 1).slice(axis, padsBefore[axis] + size, padsAfter[axis]),
                    getPaddedRegion(axis), axis, size, mode);
    }
    return result;
}

}  // namespace

Tensor padWithValue(const Tensor& x, const Shape& padsBefore, const Shape& padsAfter, const Tensor& fill,
                    const Shape& memoryOrder) {
    Shape shape = x.shape();
    for (Index axis = 0; axis < x.rank(); ++axis) shape[axis] += padsBefore[axis] + padsAfter[axis];
    if (shape == x.shape()) return toMemoryOrder(x, memoryOrder);

    Tensor result(x.type(), shape, memoryOrder);
    Tensor interior = result;
    for (const Index axis : memoryOrder) {
        const Index size = x.shape()[axis];
        if (padsBefore[axis] > 0) copyInto(interior.slice(axis, 0, padsBefore[axis]), fill);
        if (padsAfter[axis] > 0) copyInto(interior.slice(axis, padsBefore[axis] + size, padsAfter[axis]), fill);
        interior = interior.slice(axis, padsBefore[axis], size);
    }
    copyInto(interior, x);
    return result;
}

Tensor pad(const Tensor& x, const Shape& padsBefore, const Shape& padsAfter, PadMode mode, const Tensor& fill) {
    Tensor result = x;
    Shape addedBefore = padsBefore;
    Shape addedAfter = padsAfter;
    for (Index axis = 0; axis < x.rank(); ++axis) {
        const Index size = x.shape()[axis];
        const auto isInRange = [](Index count) { return count >= -maxPadSize && count <= maxPadSize; };
        if (!isInRange(padsBefore[axis]) || !isInRange(padsAfter[axis]) ||
            size + padsBefore[axis] + padsAfter[axis] < 0)
            fail("the pads {} and {} are out of range for axis {} of {}", padsBefore[axis], padsAfter[axis], axis,
                 describe(x));
        const Index first = std::clamp<Index>(-padsBefore[axis], 0, size);
        const Index keptSize = std::clamp<Index>(size + padsAfter[axis], first, size) - first;
        const Index addedSize = size + padsBefore[axis] + padsAfter[axis] - keptSize;
        result = result.slice(axis, first, keptSize);
        addedBefore[axis] = std::clamp<Index>(padsBefore[axis], 0, addedSize);
        addedAfter[axis] = addedSize - addedBefore[axis];
    }
    return mode == PadMode::Constant ? padWithValue(result, addedBefore, addedAfter, fill, x.getMemoryOrder())
                                     : padFromInput(result, addedBefore, addedAfter, mode);
}

Tensor trilu(const Tensor& x, Index diagonal, bool isUpper) {
    if (x.rank() < 2) fail("the input {} must have at least 2 axes", describe(x));
    Tensor result(x.type(), x.shape());
    if (result.size() == 0) return result;
    const Tensor source = toContiguous(x);
    const Index rowCount = x.shape()[x.rank() - 2];
    const Index columnCount = x.shape().back();
    const Index shift = std::clamp(diagonal, -rowCount, columnCount) + (isUpper ? 0 : 1);
    const Index elementBytes = getByteWidth(x.type());
    parallelFor(x.size() / columnCount, columnCount, [&](Index begin, Index end) {
        for (Index row = begin; row < end; ++row) {
            const Index boundaryOffset = std::clamp<Index>(row % rowCount + shift, 0, columnCount) * elementBytes;
            const Index start = row * columnCount * elementBytes;
            const Index keptStart = start + (isUpper ? boundaryOffset : 0);
            const Index keptBytes = isUpper ? columnCount * elementBytes - boundaryOffset : boundaryOffset;
            std::copy_n(source.data() + keptStart, keptBytes, result.data() + keptStart);
            std::fill_n(result.data() + start + (isUpper ? 0 : boundaryOffset), columnCount * elementBytes - keptBytes,
                        std::byte{});
        }
    });
    return result;
}

}  // namespace opscope::kernels
