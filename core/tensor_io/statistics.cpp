#include "core/tensor_io/statistics.h"

#include <cmath>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct PartialStatistics {
    Statistics statistics{.minimum = infinity, .maximum = -infinity};
    double finiteCount = 0;
    /// Sum of squared deviations from the mean.
    double squaredDeviationSum = 0;
};

PartialStatistics computePartialStatistics(std::span<const double> values) {
    PartialStatistics partial;
    Statistics& statistics = partial.statistics;
    double sum = 0;
    for (const double value : values) {
        if (!std::isfinite(value)) {
            ++(std::isnan(value) ? statistics.nanCount : statistics.infinityCount);
            continue;
        }
        statistics.zeroCount += value == 0 ? 1 : 0;
        statistics.minimum = std::min(statistics.minimum, value);
        statistics.maximum = std::max(statistics.maximum, value);
        sum += value;
    }
    partial.finiteCount = static_cast<double>(std::ssize(values) - statistics.nanCount - statistics.infinityCount);
    statistics.mean = partial.finiteCount > 0 ? sum / partial.finiteCount : 0;
    for (const double value : values)
        if (std::isfinite(value)) partial.squaredDeviationSum += (value - statistics.mean) * (value - statistics.mean);
    return partial;
}

/// Merges `partial` into `total` with Chan's parallel variance algorithm.
void mergeStatistics(PartialStatistics& total, const PartialStatistics& partial) {
    total.statistics.nanCount += partial.statistics.nanCount;
    total.statistics.infinityCount += partial.statistics.infinityCount;
    total.statistics.zeroCount += partial.statistics.zeroCount;
    if (partial.finiteCount == 0) return;
    total.statistics.minimum = std::min(total.statistics.minimum, partial.statistics.minimum);
    total.statistics.maximum = std::max(total.statistics.maximum, partial.statistics.maximum);
    const double meanDelta = partial.statistics.mean - total.statistics.mean;
    const double fraction = partial.finiteCount / (total.finiteCount + partial.finiteCount);
    total.squaredDeviationSum += partial.squaredDeviationSum + total.finiteCount * fraction * meanDelta * meanDelta;
    total.statistics.mean += meanDelta * fraction;
    total.finiteCount += partial.finiteCount;
}

}  // namespace

Statistics computeStatistics(const Tensor& tensor) {
    const Tensor flat = isNumberOrBool(tensor.type())
                            ? kernels::reshape(tensor.permute(tensor.getMemoryOrder()), {tensor.size()})
                            : Tensor();
    constexpr Index chunkSize = kernels::elementsPerTask;
    std::vector<PartialStatistics> partials(ceilDiv(flat.size(), chunkSize));
    kernels::parallelFor(std::ssize(partials), chunkSize, [&](Index begin, Index end) {
        for (Index chunkIndex = begin; chunkIndex < end; ++chunkIndex)
            partials[chunkIndex] = computePartialStatistics(kernels::toDoubles(
                flat.slice(0, chunkIndex * chunkSize, std::min(chunkSize, flat.size() - chunkIndex * chunkSize))));
    });
    PartialStatistics total;
    for (const PartialStatistics& partial : partials) mergeStatistics(total, partial);

    Statistics result = total.statistics;
    result.count = tensor.size();
    result.standardDeviation = std::sqrt(total.squaredDeviationSum / total.finiteCount);
    if (total.finiteCount == 0) result.minimum = result.maximum = result.mean = result.standardDeviation = std::nan("");
    return result;
}

std::string formatElement(const Tensor& tensor, Index offset) {
    const Tensor element = kernels::widenToFloat32(tensor.makeView({}, {}, offset));
    if (element.type() == ElementType::String) return formatText("\"{}\"", element.data<InternedString>()->getView());
    if (isComplex(element.type())) {
        const Tensor parts = kernels::splitComplex(element);
        const std::string imaginary = formatElement(parts, 1);
        return formatElement(parts, 0) + (imaginary.starts_with('-') ? "" : "+") + imaginary + "i";
    }
    if (element.type() == ElementType::Bool) return *element.data<bool>() ? "true" : "false";
    return visitNumber(element.type(), [&]<typename T>(T) -> std::string {
        const T value = *element.data<T>();
        if constexpr (std::is_floating_point_v<T>) {
            if (std::isnan(value)) return "NaN";
            if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
            if (isNarrowFloat(tensor.type())) return formatText("{:.5g}", value);
        }
        return formatText("{}", +value);
    });
}

}  // namespace opscope
