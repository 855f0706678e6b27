#include "kernels/movement/scatter.h"

#include <numeric>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/scalar.h"
#include "kernels/movement/gather.h"

namespace opscope::kernels {
namespace {

template <typename T>
void scatterMeans(T* result, std::span<const Index> sliceIndices, const T* updates, Index sliceLength) {
    // Wide enough that no sum of T overflows.
    using Sum = std::conditional_t<std::is_integral_v<T>, __int128_t, long double>;
    std::vector<Index> order(sliceIndices.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index updateIndex) { return sliceIndices[updateIndex]; });
    for (auto first = order.begin(); first != order.end();) {
        const Index sliceIndex = sliceIndices[*first];
        const auto last = std::find_if(first, order.end(),
                                       [&](Index updateIndex) { return sliceIndices[updateIndex] != sliceIndex; });
        const Sum count = last - first + 1;
        for (Index offset = 0; offset < sliceLength; ++offset) {
            T& element = result[sliceIndex * sliceLength + offset];
            Sum sum = element;
            for (const Index updateIndex : std::span(first, last)) sum += updates[updateIndex * sliceLength + offset];
            if (std::is_integral_v<T> && sum < 0) sum -= count - 1;
            element = static_cast<T>(sum / count);
        }
        first = last;
    }
}

}  // namespace

Tensor scatterFlat(const Tensor& x, std::span<const Index> sliceIndices, const Tensor& updates,
                   std::optional<Reduction> reduction, bool isMean) {
    requireSameType(x, updates);
    if (updates.size() == 0) return x;
    if ((reduction || isMean) && isNarrowFloat(x.type()))
        return cast(scatterFlat(widenToFloat32(x), sliceIndices, widenToFloat32(updates), reduction, isMean), x.type());
    Tensor result = makeCopy(x, x.shape());
    const Tensor source = toContiguous(updates);
    const Index sliceLength = updates.size() / std::ssize(sliceIndices);
    const auto applyUpdates = [&]<typename T>(T, auto combine) {
        const T* nextUpdate = source.data<T>();
        for (const Index sliceIndex : sliceIndices)
            for (T& element : std::span(result.data<T>() + sliceIndex * sliceLength, sliceLength))
                element = combine(element, *nextUpdate++);
    };
    if (isMean) {
        visitNumber(x.type(), [&]<typename T>(T) {
            scatterMeans(result.data<T>(), sliceIndices, source.data<T>(), sliceLength);
        });
    } else if (!reduction) {
        visitByWidth(x.type(), [&]<typename T>(T type) {
            applyUpdates(type, [](T /*oldValue*/, T newValue) { return newValue; });
        });
    } else {
        const Reduction effectiveReduction =
            x.type() == ElementType::Bool && reduction == Reduction::Sum ? Reduction::Max : *reduction;
        visitNumberOrBool(x.type(), [&]<typename T>(T type) {
            applyUpdates(type, scalar::getReducer<T>(effectiveReduction).combine);
        });
    }
    return result;
}

Tensor scatterElements(const Tensor& x, const Tensor& indices, const Tensor& updates, Index axis,
                       std::optional<Reduction> reduction, bool isMean) {
    const Tensor positions = computeElementOffsets(x.shape(), indices, axis);
    return scatterFlat(x, std::span(positions.data<Index>(), positions.size()),
                       requireShape(updates, indices.shape(), "the update"), reduction, isMean);
}

Tensor scatterNd(const Tensor& x, const Tensor& indices, const Tensor& updates, std::optional<Reduction> reduction,
                 bool isMean) {
    const std::vector<Index> positions = computeSliceIndices(x.shape(), indices, 0);
    const Shape shape = indices.shape().takeFront(indices.rank() - 1) + x.shape().dropFront(indices.shape().back());
    return scatterFlat(x, positions, requireShape(updates, shape, "the update"), reduction, isMean);
}

}  // namespace opscope::kernels
