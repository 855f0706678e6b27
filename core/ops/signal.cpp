#include <cmath>
#include <numbers>

#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/scalar.h"
#include "kernels/elementwise/binary.h"
#include "kernels/misc/fourier.h"
#include "kernels/movement/data_movement.h"

namespace opscope::ops {
namespace {

OpKernel prepareDft(Attributes& attributes) {
    const bool isInverse = attributes.getBool("inverse");
    const bool isOneSided = attributes.getBool("onesided");
    const Index defaultAxis = attributes.getOpset() < 20 ? attributes.getInt("axis", 1) : -2;
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        const Index axis = resolveAxis(context.hasInput(2) ? context.getInt(2) : defaultAxis, x.rank());
        const Index defaultLength = isInverse && isOneSided ? 2 * (x.shape()[axis] - 1) : x.shape()[axis];
        return kernels::computeDft(x, axis, context.hasInput(1) ? context.getInt(1) : defaultLength, isInverse,
                                   isOneSided);
    };
}

OpKernel prepareStft(Attributes& attributes) {
    return [isOneSided = attributes.getBool("onesided", true)](OpContext& context) {
        const Tensor input = context.getInput(0);
        const Tensor signal =
            requireRank(input.rank() == 2 ? kernels::unsqueeze(input, Shape{2}) : input, 3, "the signal");
        const Shape& shape = signal.shape();
        const Shape& strides = signal.strides();
        const Tensor window = context.getOptionalInput(2);
        const Index frameStep = context.getInt(1);
        const Index defaultLength = window ? window.size() : shape[1];
        const Index frameLength = context.hasInput(3) ? context.getInt(3) : defaultLength;
        if (frameStep < 1 || frameLength < 1 || frameLength > shape[1])
            fail(
                "frame_length ({}) and frame_step ({}) must be positive, and frame_length at most the signal length {}",
                frameLength, frameStep, shape[1]);
        Tensor frames =
            signal.makeView({shape[0], (shape[1] - frameLength) / frameStep + 1, frameLength, shape[2]},
                            {strides[0], strides[1] * std::min(frameStep, shape[1]), strides[1], strides[2]});
        if (window) frames = frames * kernels::unsqueeze(requireShape(window, {frameLength}, "the window"), Shape{1});
        return kernels::computeDft(frames, 2, frameLength, false, isOneSided);
    };
}

OpKernel prepareMelWeightMatrix(Attributes& attributes) {
    return [type = attributes.getElementType("output_datatype", ElementType::Float32)](OpContext& context) {
        const Index bandCount = context.getInt(0);
        const Shape shape{context.getInt(1) / 2 + 1, bandCount};
        const Tensor weights = kernels::makeCopy(Tensor::scalar(0.0), shape);
        const auto convertHertzToMel = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
        const double minMel = convertHertzToMel(context.getDouble(3));
        const double melStep = (convertHertzToMel(context.getDouble(4)) - minMel) / static_cast<double>(bandCount + 2);
        const auto computeBinIndex = [&](Index edgeIndex) {
            const double hertz = 700 * (std::pow(10, (minMel + melStep * static_cast<double>(edgeIndex)) / 2595) - 1);
            const auto bin =
                kernels::scalar::convert<Index>(std::floor((context.getDouble(1) + 1) * hertz / context.getDouble(2)));
            if (bin < 0 || bin > shape[0]) fail("the band edge at {} Hz is outside the DFT's frequency range", hertz);
            return bin;
        };
        // Band i is a triangular filter from edge i to edge i + 2.
        for (Index band = 0; band < bandCount; ++band) {
            const Index lowerBin = computeBinIndex(band);
            const Index centerBin = computeBinIndex(band + 1);
            const Index upperBin = computeBinIndex(band + 2);
            for (Index bin = lowerBin; bin <= std::min(upperBin, shape[0] - 1); ++bin) {
                const Index edgeBin = bin < centerBin ? lowerBin : upperBin;
                weights.data<double>()[bin * bandCount + band] =
                    bin == centerBin ? 1
                                     : static_cast<double>(std::abs(bin - edgeBin)) /
                                           static_cast<double>(std::abs(centerBin - edgeBin));
            }
        }
        return kernels::cast(weights, type);
    };
}

/// w[n] = c[0] - c[1] cos(2 pi n / period) + c[2] cos(4 pi n / period)
OpKernel prepareCosineWindow(Attributes& attributes, std::array<double, 3> coefficients) {
    const ElementType type = attributes.getElementType("output_datatype", ElementType::Float32);
    const bool isPeriodic = attributes.getBool("periodic", true);
    return [=](OpContext& context) {
        const Index size = context.getInt(0);
        if (size < 0) fail("size is {}, but must not be negative", size);
        const Tensor window(ElementType::Float64, {size});
        const auto period = static_cast<double>(isPeriodic ? size : size - 1);
        for (Index index = 0; index < size; ++index) {
            const double angle = 2 * std::numbers::pi * static_cast<double>(index) / period;
            window.data<double>()[index] =
                coefficients[0] + coefficients[2] * std::cos(2 * angle) - coefficients[1] * std::cos(angle);
        }
        return kernels::cast(window, type);
    };
}

OpKernel prepareBlackmanWindow(Attributes& attributes) {
    return prepareCosineWindow(attributes, {0.42, 0.5, 0.08});
}

OpKernel prepareHammingWindow(Attributes& attributes) {
    if (attributes.getOpset() < 29) return prepareCosineWindow(attributes, {25.0 / 46, 21.0 / 46, 0});
    return prepareCosineWindow(attributes,
                               {attributes.getFloat("alpha", 0.54F), attributes.getFloat("beta", 0.46F), 0});
}

OpKernel prepareHannWindow(Attributes& attributes) {
    return prepareCosineWindow(attributes, {0.5, 0.5, 0});
}

}  // namespace

OperatorDefs getSignalOperators() {
    return {
        {"BlackmanWindow", 17, 1, Category::Other, AcceptsStrides, prepareBlackmanWindow},
        {"DFT", 17, 3, Category::Other, Arithmetic, prepareDft},
        {"HammingWindow", 17, 1, Category::Other, AcceptsStrides, prepareHammingWindow},
        {"HannWindow", 17, 1, Category::Other, AcceptsStrides, prepareHannWindow},
        {"MelWeightMatrix", 17, 5, Category::Other, AcceptsStrides, prepareMelWeightMatrix},
        {"STFT", 17, 4, Category::Other, Arithmetic, prepareStft},
    };
}

}  // namespace opscope::ops
