#include "core/tensor_io/tensor_queries.h"

#include <cmath>
#include <numeric>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/unary.h"
#include "kernels/movement/data_movement.h"
#include "kernels/reduce/reduction.h"
#include "kernels/reduce/sorting.h"

namespace opscope {

std::vector<Index> computeHistogram(const Tensor& tensor, const Statistics& statistics, Index binCount) {
    constexpr Index chunkSize = 1 << 16;
    std::vector<Index> counts(binCount);
    const Tensor flat = kernels::reshape(tensor.permute(tensor.getMemoryOrder()), {tensor.size()});
    // Halve the values, so that the widest range does not overflow.
    const double range = statistics.maximum / 2 - statistics.minimum / 2;
    for (Index first = 0; first < flat.size(); first += chunkSize) {
        for (const double value : kernels::toDoubles(flat.slice(0, first, std::min(chunkSize, flat.size() - first)))) {
            if (!std::isfinite(value)) continue;
            const double fraction = range > 0 ? (value / 2 - statistics.minimum / 2) / range : 0.5;
            ++counts[std::min(static_cast<Index>(fraction * static_cast<double>(binCount)), binCount - 1)];
        }
    }
    return counts;
}

std::vector<Statistics> computeAxisStatistics(const Tensor& tensor, Index axis) {
    std::vector<Statistics> sliceStatistics;
    sliceStatistics.reserve(tensor.shape()[axis]);
    for (Index index = 0; index < tensor.shape()[axis]; ++index)
        sliceStatistics.push_back(computeStatistics(kernels::selectIndex(tensor, axis, index)));
    return sliceStatistics;
}

std::vector<Shape> findTopKCoordinates(const Tensor& tensor, Index count) {
    const Tensor numbers =
        tensor.type() == ElementType::Bool ? tensor.reinterpretAs(ElementType::UInt8) : kernels::widenToFloat32(tensor);
    const Tensor flat = kernels::toContiguous(kernels::reshape(numbers, {tensor.size()}));
    std::vector<Shape> topCoordinates;
    for (const Index position :
         kernels::toIntegers(kernels::computeTopKIndices(flat, 0, std::min(count, tensor.size()), true)))
        topCoordinates.push_back(unravelIndex(tensor.shape(), position));
    return topCoordinates;
}

std::optional<Shape> findFirstNonFinite(const Tensor& tensor, bool includesInfinity) {
    if (!isFloat(tensor.type()) || tensor.size() == 0) return std::nullopt;
    const Tensor widenedTensor = kernels::widenToFloat32(tensor);
    // Any NaN or Inf makes the sum non-finite, and summing is fast.
    if (std::isfinite(kernels::toDoubles(kernels::reduce(kernels::Reduction::Sum, widenedTensor,
                                                         Shape::makeAxes(widenedTensor.rank())))
                          .front()))
        return std::nullopt;
    const Tensor flags = kernels::toContiguous(
        includesInfinity ? kernels::mapFloatPredicate(widenedTensor, [](double value) { return !std::isfinite(value); })
                         : kernels::mapFloatPredicate(widenedTensor, [](double value) { return std::isnan(value); }));
    const Index position = std::find(flags.data<bool>(), flags.data<bool>() + flags.size(), true) - flags.data<bool>();
    return position < flags.size() ? std::optional(unravelIndex(tensor.shape(), position)) : std::nullopt;
}

Index computeElementOffset(const Tensor& tensor, const Shape& coordinates) {
    return std::inner_product(coordinates.begin(), coordinates.end(), tensor.strides().begin(), Index{0});
}

}  // namespace opscope
