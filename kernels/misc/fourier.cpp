#include "kernels/misc/fourier.h"

#include <unsupported/Eigen/FFT>

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {

Tensor computeDft(const Tensor& x, Index axis, Index length, bool isInverse, bool isOneSided) {
    const Index componentAxis = x.rank() - 1;
    if (x.rank() < 2 || axis == componentAxis || (x.shape().back() != 1 && x.shape().back() != 2))
        fail("the last axis of {} must have size 1 (real) or 2 (complex), and cannot be the transform axis",
             describe(x));
    if (length < 1 || length > std::numeric_limits<int>::max())
        fail("the transform length is {}, but must be from 1 to {}", length, std::numeric_limits<int>::max());
    const Index inputLength = x.shape()[axis];
    const Index inputComponentCount = x.shape().back();
    const Index oneSidedLength = length / 2 + 1;
    const bool hasRealOutput = isInverse && isOneSided;
    const Index resultLength = isOneSided && !isInverse ? oneSidedLength : length;
    const Index resultComponentCount = hasRealOutput ? 1 : 2;

    const Shape order = getComplementAxes({axis, componentAxis}, x.rank()) + Shape{axis, componentAxis};
    const Tensor signalValues = toMemoryOrder(cast(x, ElementType::Float64), order);
    const Tensor result(ElementType::Float64,
                        x.shape().withValue(axis, resultLength).withValue(componentAxis, resultComponentCount), order);
    parallelFor(result.size() / (resultLength * resultComponentCount), 8 * length, [&](Index begin, Index end) {
        Eigen::FFT<double> fft;
        std::vector<std::complex<double>> input(length);
        std::vector<std::complex<double>> transformed(length);
        for (Index signalIndex = begin; signalIndex < end; ++signalIndex) {
            for (Index index = 0; index < std::min(inputLength, hasRealOutput ? oneSidedLength : length); ++index) {
                const double* components =
                    signalValues.data<double>() + (signalIndex * inputLength + index) * inputComponentCount;
                input[index] = {components[0], inputComponentCount == 2 ? components[1] : 0};
            }
            for (Index index = oneSidedLength; hasRealOutput && index < length; ++index)
                input[index] = std::conj(input[length - index]);
            // Eigen's transform needs at least two points.
            if (length == 1)
                transformed = input;
            else if (isInverse)
                fft.inv(transformed.data(), input.data(), length);
            else
                fft.fwd(transformed.data(), input.data(), length);
            for (Index index = 0; index < resultLength; ++index) {
                double* components =
                    result.data<double>() + (signalIndex * resultLength + index) * resultComponentCount;
                components[0] = transformed[index].real();
                if (!hasRealOutput) components[1] = transformed[index].imag();
            }
        }
    });
    return cast(result, x.type());
}

}  // namespace opscope::kernels
