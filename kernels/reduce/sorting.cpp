#include "kernels/reduce/sorting.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/base/blocks.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

using Key = std::uint64_t;
constexpr Key signBit = Key{1} << 63;

Key toSortKey(double value) {
    if (std::isnan(value)) return ~Key{0};
    const auto bits = std::bit_cast<Key>(value + 0.0);  // adding 0.0 turns -0 into +0
    return bits ^ (-(bits >> 63) | signBit);
}

/// Returns contiguous unsigned keys that sort like the elements of `x`, so that one sort handles every type.
Tensor computeSortKeys(const Tensor& x) {
    constexpr ElementType keyType = ElementType::UInt64;
    if (x.type() == ElementType::String) {
        std::vector<InternedString> sorted = toStrings(x);
        std::ranges::sort(sorted, {}, &InternedString::getView);
        return toContiguous(mapElements<InternedString>(keyType, {&x}, [&](InternedString text) -> Key {
            return std::ranges::lower_bound(sorted, text.getView(), {}, &InternedString::getView) - sorted.begin();
        }));
    }
    const Tensor widenedInput = cast(x, isFloat(x.type()) ? ElementType::Float64 : keyType);
    if (isFloat(x.type())) return toContiguous(mapElements<double>(keyType, {&widenedInput}, toSortKey));
    const Key flipMask = isSignedInteger(x.type()) ? signBit : 0;
    return toContiguous(mapElements<Key>(keyType, {&widenedInput}, [=](Key bits) { return bits ^ flipMask; }));
}

std::vector<Index> makeIndices(Index count) {
    std::vector<Index> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
}

/// Writes the indices of the `count` lowest keys of each row to `result`, lowest first. `skip(index, last,
/// thresholdIndex)` may advance past indices whose keys are not below the key at `thresholdIndex`.
template <typename GetKey, typename Skip>
void selectTopK(const Tensor& result, Index length, Index count, GetKey getKey, Skip skip) {
    parallelFor(result.size() / count, length, [&](Index begin, Index end) {
        // When the candidates reach this capacity, the best `count` are kept and the worst of those becomes the
        // threshold.
        const Index capacity = std::min(length, 2 * count + 8);
        std::vector<std::pair<Key, Index>> candidates(capacity);
        for (Index row = begin; row < end; ++row) {
            Index candidateCount = 0;
            Key threshold = ~Key{0};
            Index thresholdIndex = 0;
            for (Index index = 0; index < length; ++index) {
                const Index start = row * length;
                if (index >= capacity) index = skip(start + index, start + length - 1, start + thresholdIndex) - start;
                const Key key = getKey(start + index);
                if (key >= threshold && index >= capacity) continue;
                candidates[candidateCount++] = {key, index};
                if (candidateCount < capacity && index + 1 < length) continue;
                std::nth_element(candidates.begin(), candidates.begin() + count - 1,
                                 candidates.begin() + candidateCount);
                candidateCount = count;
                std::tie(threshold, thresholdIndex) = candidates[count - 1];
            }
            std::sort(candidates.begin(), candidates.begin() + candidateCount);
            for (Index index = 0; index < count; ++index)
                result.data<Index>()[row * count + index] = candidates[index].second;
        }
    });
}

}  // namespace

Tensor computeTopKIndices(const Tensor& x, Index axis, Index count, bool isLargest) {
    const Index length = x.shape()[axis];
    if (count < 0 || count > length)
        fail("k is {}, but axis {} of {} has {} elements", count, axis, describe(x), length);
    const Shape order = getComplementAxes({axis}, x.rank()) + Shape{axis};
    Tensor result(ElementType::Int64, x.shape().withValue(axis, count), order);
    if (result.size() == 0) return result;
    const Key flipMask = isLargest ? ~Key{0} : 0;
    if (x.type() == ElementType::Float32) {
        const Tensor input = toContiguous(x.permute(order));
        const float* values = input.data<float>();
        selectTopK(
            result, length, count, [&](Index index) { return toSortKey(values[index]) ^ flipMask; },
            [=](Index index, Index last, Index thresholdIndex) {
                const float threshold = values[thresholdIndex];
                while (index < last && (isLargest ? values[index] <= threshold : values[index] >= threshold)) ++index;
                return index;
            });
    } else {
        const Tensor keys = computeSortKeys(x.permute(order));
        selectTopK(
            result, length, count, [&](Index index) { return keys.data<Key>()[index] ^ flipMask; },
            [](Index index, Index /*last*/, Index /*thresholdIndex*/) { return index; });
    }
    return result;
}

UniqueSlices findUniqueSlices(const Tensor& x, bool isSorted) {
    const Tensor keys = computeSortKeys(x);
    const Index length = x.shape().dropFront(1).getElementCount();
    const auto getSlice = [&](Index index) { return std::span(keys.data<Key>() + index * length, length); };
    std::vector<Index> order = makeIndices(x.shape()[0]);
    std::ranges::stable_sort(order, std::ranges::lexicographical_compare, getSlice);

    UniqueSlices unique;
    std::vector<Index> firstOccurrences(order.size());
    for (const Index index : order) {
        if (unique.firstIndices.empty() || !std::ranges::equal(getSlice(unique.firstIndices.back()), getSlice(index)))
            unique.firstIndices.push_back(index);
        firstOccurrences[index] = unique.firstIndices.back();
    }
    if (!isSorted) std::ranges::sort(unique.firstIndices);
    unique.inverseIndices.resize(order.size());
    unique.counts.resize(unique.firstIndices.size());
    for (Index uniqueIndex = 0; uniqueIndex < std::ssize(unique.counts); ++uniqueIndex)
        unique.inverseIndices[unique.firstIndices[uniqueIndex]] = uniqueIndex;
    for (std::size_t index = 0; index < order.size(); ++index)
        ++unique.counts[unique.inverseIndices[index] = unique.inverseIndices[firstOccurrences[index]]];
    return unique;
}

}  // namespace opscope::kernels
