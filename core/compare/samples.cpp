#include "core/compare/samples.h"

#include <cmath>
#include <ranges>

#include "kernels/base/cast.h"

namespace opscope {

std::vector<double> sampleElements(const Tensor& tensor) {
    constexpr Index maxSamples = 128;
    // 2^64 divided by the golden ratio, so that the sample positions do not alias with any axis.
    constexpr std::uint64_t stride = 0x9E3779B97F4A7C15;
    const Tensor samples(tensor.type(), {std::min(tensor.size(), maxSamples)});
    const Index width = getByteWidth(tensor.type());
    for (Index index = 0; index < samples.size(); ++index) {
        const Index position =
            tensor.size() <= maxSamples ? index : static_cast<Index>(((index + 1) * stride >> 11) % tensor.size());
        std::copy_n(tensor.data() + width * computeOffset(tensor.shape(), tensor.strides(), position), width,
                    samples.data() + width * index);
    }
    return kernels::toDoubles(samples);
}

double computeSampleDistance(const std::vector<double>& reference, const std::vector<double>& actual) {
    double errorSquares = 0;
    double referenceSquares = 0;
    for (std::size_t index = 0; index < reference.size(); ++index) {
        if (!(std::abs(reference[index]) + std::abs(actual[index]) < 1e30)) continue;
        errorSquares += (actual[index] - reference[index]) * (actual[index] - reference[index]);
        referenceSquares += reference[index] * reference[index];
    }
    return errorSquares == 0 ? 0 : std::sqrt(errorSquares / referenceSquares);
}

bool hasDiscriminativeElement(const Tensor& tensor) {
    if (!isFloat(tensor.type())) return false;
    const auto containsDiscriminative = [](const std::vector<double>& values) {
        constexpr double margin = 1e-3;
        constexpr double maxFractionalMagnitude = 1e4;
        double scale = 0;
        for (const double value : values)
            if (std::abs(value) < maxFractionalMagnitude) scale = std::max(scale, std::abs(value));
        return std::ranges::any_of(values, [&](double value) {
            const double magnitude = std::abs(value);
            return magnitude < 1e30 && magnitude > margin * scale &&
                   (magnitude > maxFractionalMagnitude ||
                    std::abs(value - std::round(value)) > margin * std::min(magnitude, 1.0));
        });
    };
    // Samples of a one-hot tensor would miss its scale.
    const std::vector<double> samples = sampleElements(tensor);
    const bool hasSignificantSample = std::ranges::any_of(samples, [](double value) { return std::abs(value) > 1e-3; });
    return (hasSignificantSample && containsDiscriminative(samples)) ||
           containsDiscriminative(kernels::toDoubles(tensor));
}

bool haveSameSqueezedShape(const Shape& first, const Shape& second) {
    constexpr auto nonUnitDims = std::views::filter([](Index size) { return size != 1; });
    return std::ranges::equal(first | nonUnitDims, second | nonUnitDims);
}

}  // namespace opscope
