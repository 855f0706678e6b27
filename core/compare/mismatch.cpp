#include "core/compare/mismatch.h"

#include <cmath>
#include <cstring>

#include "core/tensor_io/statistics.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

bool isClose(double actual, double expected, Tolerance tolerance) {
    if (!std::isfinite(actual) || !std::isfinite(expected))
        return actual == expected || (std::isnan(actual) && std::isnan(expected));
    return std::abs(actual - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

std::optional<std::string> findElementMismatch(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
    if (isComplex(actual.type()))
        return findElementMismatch(kernels::splitComplex(actual), kernels::splitComplex(expected), tolerance);
    const bool isExact = !isFloat(actual.type());
    const std::vector<double> actualValues = isExact ? std::vector<double>() : kernels::toDoubles(actual);
    const std::vector<double> expectedValues = isExact ? std::vector<double>() : kernels::toDoubles(expected);
    const Index width = getByteWidth(actual.type());
    Index mismatchCount = 0;
    Index firstIndex = 0;
    for (Index index = 0; index < actual.size(); ++index) {
        const bool isMatch =
            isExact ? std::memcmp(actual.data() + index * width, expected.data() + index * width, width) == 0
                    : isClose(actualValues[index], expectedValues[index], tolerance);
        if (!isMatch && mismatchCount++ == 0) firstIndex = index;
    }
    if (mismatchCount == 0) return std::nullopt;
    return formatText("{} of {} elements differ; the first, at {}, is {} but should be {}", mismatchCount,
                      actual.size(), toString(unravelIndex(actual.shape(), firstIndex)),
                      formatElement(actual, firstIndex), formatElement(expected, firstIndex));
}

}  // namespace

std::optional<std::string> findMismatch(const RuntimeValue& actual, const RuntimeValue& expected, Tolerance tolerance) {
    if (describe(actual) != describe(expected))
        return formatText("the value is {}, but should be {}", describe(actual), describe(expected));
    if (actual.isTensor())
        return findElementMismatch(kernels::toContiguous(actual.tensor()), kernels::toContiguous(expected.tensor()),
                                   tolerance);
    if (actual.isMap()) {
        if (const auto mismatch = findMismatch(actual.map().keys, expected.map().keys, tolerance))
            return "keys: " + *mismatch;
        return findMismatch(actual.map().values, expected.map().values, tolerance);
    }
    for (std::size_t index = 0; actual.isSequence() && index < actual.sequence().size(); ++index)
        if (const auto mismatch = findMismatch(actual.sequence()[index], expected.sequence()[index], tolerance))
            return formatText("item {}: {}", index, *mismatch);
    return std::nullopt;
}

}  // namespace opscope
