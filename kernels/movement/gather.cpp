#include "kernels/movement/gather.h"

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/base/scalar.h"
#include "kernels/elementwise/logic.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {

Index resolveIndex(Index index, Index size) {
    if (index < -size || index >= size) fail("index {} is out of range for an axis of size {}", index, size);
    return index < 0 ? index + size : index;
}

namespace {

Tensor toInt64Indices(const Tensor& indices) {
    if (!isInteger(indices.type()) && indices.type() != ElementType::Bool)
        fail("the indices are {}, but must be integers", describe(indices));
    return toContiguous(cast(indices, ElementType::Int64));
}

/// Returns `indices` as contiguous, non-negative int64.
Tensor resolveIndices(const Tensor& indices, Index size) {
    Tensor int64Indices = toInt64Indices(indices);
    const std::span values(int64Indices.data<Index>(), int64Indices.size());
    Index signBits = 0;
    for (const Index index : values) signBits |= index | scalar::subtract(size - 1, index);
    if (signBits >= 0) return int64Indices;
    Tensor resolved(ElementType::Int64, int64Indices.shape());
    std::ranges::transform(values, resolved.data<Index>(), [&](Index index) { return resolveIndex(index, size); });
    return resolved;
}

/// Calls `visitChunk` with the flat indices in `shape` that `indices` select, in chunks that fit in L1.
void forEachFlatIndexChunk(const Shape& shape, const Tensor& indices, Index axis,
                           FunctionRef<void(Index first, std::span<const Index>)> visitChunk) {
    axis = resolveAxis(axis, shape.rank());
    if (indices.rank() != shape.rank() ||
        !std::ranges::equal(indices.shape().withoutAxis(axis), shape.withoutAxis(axis), std::less_equal{}))
        fail("the indices {} must have the rank of the data {}, and no larger dimension except along axis {}",
             toString(indices.shape()), toString(shape), axis);
    const Shape strides = computeRowMajorStrides(shape);
    const Tensor indexValues = toInt64Indices(indices);
    parallelFor(indexValues.size(), 4, [&, size = shape[axis], stride = strides[axis]](Index begin, Index end) {
        std::array<Index, 1024> positions;
        for (Index first = begin; first < end; first += std::ssize(positions)) {
            const std::span chunk(positions.data(), std::min(std::ssize(positions), end - first));
            fillOffsets(indices.shape(), strides.withValue(axis, 0), first, chunk);
            const Index* nextIndex = indexValues.data<Index>() + first;
            for (Index& position : chunk) position += resolveIndex(*nextIndex++, size) * stride;
            visitChunk(first, chunk);
        }
    });
}

}  // namespace

Tensor gather(const Tensor& x, const Tensor& indices, Index axis) {
    axis = resolveAxis(axis, x.rank());
    const Index size = x.shape()[axis];
    const Tensor resolved = resolveIndices(indices, size);
    const std::span indexValues(resolved.data<Index>(), resolved.size());
    const Shape shape = x.shape().takeFront(axis) + indices.shape() + x.shape().dropFront(axis + 1);
    if (indexValues.size() == 1) return reshape(x.slice(axis, indexValues[0], 1), shape);

    const Tensor source = toContiguous(x);
    Tensor result(x.type(), shape);
    const Index sliceLength = x.shape().dropFront(axis + 1).getElementCount();
    const Index count = std::ssize(indexValues);
    if (result.size() == 0) return result;
    visitByWidth(x.type(), [&]<typename T>(T) {
        parallelFor(result.size() / sliceLength, sliceLength, [&](Index begin, Index end) {
            for (Index sliceIndex = begin; sliceIndex < end;) {
                const T* outerSlice = source.data<T>() + sliceIndex / count * size * sliceLength;
                const std::span indexRun =
                    indexValues.subspan(sliceIndex % count, std::min(count - sliceIndex % count, end - sliceIndex));
                T* __restrict target = result.data<T>() + sliceIndex * sliceLength;
                if (sliceLength == 1)
                    for (const Index sourceIndex : indexRun) *target++ = outerSlice[sourceIndex];
                else
                    for (const Index sourceIndex : indexRun)
                        target = std::copy_n(outerSlice + sourceIndex * sliceLength, sliceLength, target);
                sliceIndex += std::ssize(indexRun);
            }
        });
    });
    return result;
}

Tensor computeElementOffsets(const Shape& shape, const Tensor& indices, Index axis) {
    Tensor positions(ElementType::Int64, indices.shape());
    forEachFlatIndexChunk(shape, indices, axis, [&](Index first, std::span<const Index> chunk) {
        std::ranges::copy(chunk, positions.data<Index>() + first);
    });
    return positions;
}

std::vector<Index> computeSliceIndices(const Shape& shape, const Tensor& indices, Index batchRank) {
    if (batchRank < 0 || indices.rank() <= batchRank || batchRank + indices.shape().back() > shape.rank() ||
        indices.shape().takeFront(batchRank) != shape.takeFront(batchRank))
        fail("the indices {} with {} batch axes are incompatible with the data {}", toString(indices.shape()),
             batchRank, toString(shape));
    const Index indexRank = indices.shape().back();
    const Shape outerShape = indices.shape().takeFront(indices.rank() - 1);
    const Index slicesPerBatch = outerShape.dropFront(batchRank).getElementCount();
    const std::vector<Index> coordinates = toIntegers(indices);
    std::vector<Index> positions(outerShape.getElementCount());
    for (Index index = 0; index < std::ssize(positions); ++index) {
        positions[index] = index / slicesPerBatch;
        for (Index axis = 0; axis < indexRank; ++axis) {
            const Index size = shape[batchRank + axis];
            positions[index] = positions[index] * size + resolveIndex(coordinates[index * indexRank + axis], size);
        }
    }
    return positions;
}

Tensor gatherElements(const Tensor& x, const Tensor& indices, Index axis) {
    const Tensor source = toContiguous(x);
    Tensor result(x.type(), indices.shape());
    visitByWidth(x.type(), [&]<typename T>(T) {
        forEachFlatIndexChunk(x.shape(), indices, axis, [&](Index first, std::span<const Index> chunk) {
            std::ranges::transform(chunk, result.data<T>() + first,
                                   [elements = source.data<T>()](Index index) { return elements[index]; });
        });
    });
    return result;
}

Tensor gatherNd(const Tensor& x, const Tensor& indices, Index batchRank) {
    const std::vector<Index> positions = computeSliceIndices(x.shape(), indices, batchRank);
    const Index indexedRank = batchRank + indices.shape().back();
    const Tensor slices =
        reshape(x, Shape{x.shape().takeFront(indexedRank).getElementCount()} + x.shape().dropFront(indexedRank));
    return gather(slices, Tensor::of(indices.shape().takeFront(indices.rank() - 1), positions), 0);
}

std::vector<Index> findNonZeroIndices(const Tensor& x) {
    const Tensor flags =
        toContiguous(x.type() == ElementType::String ? invert(compare(Comparison::Equal, x, makeZeroScalar(x.type())))
                                                     : cast(x, ElementType::Bool));
    std::vector<Index> positions;
    for (Index index = 0; index < flags.size(); ++index)
        if (flags.data<bool>()[index]) positions.push_back(index);
    return positions;
}

}  // namespace opscope::kernels
