#include <random>

#include "core/ops/registry.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/base/scalar.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/reduce/normalization.h"
#include "kernels/reduce/reduction.h"

namespace opscope::ops {
namespace {

using kernels::Comparison;

/// Generates the same sequence as NumPy's RandomState with the same seed, which generated ONNX's test cases.
class NumpyRandom {
public:
    explicit NumpyRandom(std::uint32_t seed) : engine_(seed) {}

    /// Returns a sample from [0, 1).
    double sampleUniform() {
        const auto high = static_cast<double>(engine_() >> 5);
        return (high * 0x1p26 + static_cast<double>(engine_() >> 6)) * 0x1p-53;
    }

    /// Uses the Marsaglia polar method, which generates two samples at a time.
    double sampleNormal() {
        if (hasCachedNormal_ = !hasCachedNormal_; !hasCachedNormal_) return cachedNormal_;
        while (true) {
            const double x = 2 * sampleUniform() - 1;
            const double y = 2 * sampleUniform() - 1;
            const double squaredRadius = x * x + y * y;
            if (squaredRadius >= 1 || squaredRadius == 0) continue;
            const double factor = std::sqrt(-2 * std::log(squaredRadius) / squaredRadius);
            cachedNormal_ = factor * x;
            return factor * y;
        }
    }

private:
    std::mt19937 engine_;
    double cachedNormal_ = 0;
    bool hasCachedNormal_ = false;
};

using Seed = std::optional<std::uint32_t>;

template <typename T>
Seed readSeed(Attributes& attributes) {
    const std::optional<T> seed = attributes.find<T>("seed");
    return seed ? Seed(kernels::scalar::convert<std::uint32_t>(*seed)) : std::nullopt;
}

/// Returns a float64 tensor of samples from `distribution`.
Tensor generateSamples(OpContext& context, Seed seed, const Shape& shape,
                       double (NumpyRandom::*distribution)() = &NumpyRandom::sampleUniform) {
    NumpyRandom generator(context.generateSeed(seed));
    Tensor values(ElementType::Float64, shape);
    std::generate_n(values.data<double>(), values.size(), [&] { return (generator.*distribution)(); });
    return values;
}

/// The "Like" operators take the shape, and by default the type, from their input.
template <bool IsNormal, bool IsLike>
OpKernel prepareRandomTensor(Attributes& attributes) {
    const Seed seed = readSeed<float>(attributes);
    const double offset = attributes.getFloat(IsNormal ? "mean" : "low", 0);
    const double scale = IsNormal ? attributes.getFloat("scale", 1) : attributes.getFloat("high", 1) - offset;
    const ElementType type = attributes.getElementType("dtype", IsLike ? ElementType::Undefined : ElementType::Float32);
    const Shape shape = IsLike ? Shape() : Shape(attributes.require<std::vector<Index>>("shape"));
    return [=](OpContext& context) {
        const Tensor values = generateSamples(context, seed, IsLike ? context.getInput(0).shape() : shape,
                                              IsNormal ? &NumpyRandom::sampleNormal : &NumpyRandom::sampleUniform);
        return kernels::cast(values * scale + offset,
                             type == ElementType::Undefined ? context.getInput(0).type() : type);
    };
}

OpKernel prepareBernoulli(Attributes& attributes) {
    const Seed seed = readSeed<float>(attributes);
    const ElementType type = attributes.getElementType("dtype", ElementType::Undefined);
    return [=](OpContext& context) {
        const Tensor probabilities = context.getInput(0);
        const Tensor samples = kernels::compare(Comparison::Less, generateSamples(context, seed, probabilities.shape()),
                                                kernels::cast(probabilities, ElementType::Float64));
        return kernels::cast(samples, type == ElementType::Undefined ? probabilities.type() : type);
    };
}

OpKernel prepareMultinomial(Attributes& attributes) {
    const Seed seed = readSeed<float>(attributes);
    const ElementType type = attributes.getElementType("dtype", ElementType::Int32);
    const Index sampleCount = attributes.getInt("sample_size", 1);
    return [=](OpContext& context) {
        const Tensor logits = kernels::cast(requireRank(context.getInput(0), 2, "the input"), ElementType::Float64);
        const Index classCount = logits.shape()[1];
        if (classCount == 0) fail("the input has shape {}, but must have at least one class", toString(logits.shape()));
        const Tensor cumulativeProbabilities = kernels::toContiguous(
            kernels::accumulate(kernels::Reduction::Sum, kernels::softmax(logits, 1, false), 1, false, false));
        const Tensor samples = generateSamples(context, seed, {logits.shape()[0], sampleCount});
        for (Index index = 0; index < samples.size(); ++index) {
            const double* row = cumulativeProbabilities.data<double>() + index / sampleCount * classCount;
            double& sample = samples.data<double>()[index];
            sample =
                static_cast<double>(std::upper_bound(row, row + classCount - 1, sample * row[classCount - 1]) - row);
        }
        return kernels::cast(samples, type);
    };
}

OpKernel prepareDropout(Attributes& attributes) {
    const Seed seed = readSeed<Index>(attributes);
    const double defaultRatio = attributes.getOpset() < 12 ? attributes.getFloat("ratio", 0.5F) : 0.5;
    const bool trainsByDefault = attributes.getOpset() < 7 && !attributes.getBool("is_test");
    const bool hasBooleanMask = attributes.getOpset() >= 10;
    return [=](OpContext& context) {
        const Tensor x = context.getInput(0);
        Tensor keepMask = Tensor::scalar(true).broadcastTo(x.shape());
        Tensor result = x;
        if (context.hasInput(2) ? context.getInt(2) != 0 : trainsByDefault) {
            const double ratio = context.hasInput(1) ? context.getDouble(1) : defaultRatio;
            if (!(ratio >= 0 && ratio < 1)) fail("the ratio is {}, but must be at least 0 and below 1", ratio);
            keepMask = kernels::compare(Comparison::GreaterOrEqual, generateSamples(context, seed, x.shape()),
                                        Tensor::scalar(ratio));
            result = x * kernels::cast(keepMask, x.type()) * (1 / (1 - ratio));
        }
        context.setOutput(0, result);
        if (context.hasOutput(1)) context.setOutput(1, hasBooleanMask ? keepMask : kernels::cast(keepMask, x.type()));
    };
}

}  // namespace

OperatorDefs getRandomOperators() {
    return {
        {"Bernoulli", 15, 1, Category::Random, AcceptsStrides | IsRandom, prepareBernoulli},
        {"Dropout", 1, 3, Category::DataMovement, Arithmetic | IsElementwise | IsDataMovement, prepareDropout},
        {"Multinomial", 7, 1, Category::Random, AcceptsStrides | IsRandom, prepareMultinomial},
        {"RandomNormal", 1, 0, Category::Random, IsRandom, prepareRandomTensor<true, false>},
        {"RandomNormalLike", 1, 1, Category::Random, AcceptsStrides | IsRandom, prepareRandomTensor<true, true>},
        {"RandomUniform", 1, 0, Category::Random, IsRandom, prepareRandomTensor<false, false>},
        {"RandomUniformLike", 1, 1, Category::Random, AcceptsStrides | IsRandom, prepareRandomTensor<false, true>},
    };
}

}  // namespace opscope::ops
