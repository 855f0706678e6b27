#include "kernels/reduce/reduction.h"

#include <cmath>
#include <numeric>

#include "kernels/reduce/normalization.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::kernels;

namespace {

/// Returns the elements of `x` whose coordinates equal `index` on every axis that is not in `axes`.
std::vector<double> gatherReductionGroup(const Tensor& x, const Shape& axes, Shape index) {
    std::vector<double> group;
    forEachIndex(x.shape().gather(axes), [&](const Shape& reducedIndex) {
        for (Index position = 0; position < axes.rank(); ++position) index[axes[position]] = reducedIndex[position];
        group.push_back(getElement(x, index));
    });
    return group;
}

double computeSum(const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0);
}

double computeReferenceReduction(Reduction reduction, const std::vector<double>& group) {
    if (reduction == Reduction::Sum || std::isnan(computeSum(group))) return computeSum(group);
    if (reduction == Reduction::Product) return std::accumulate(group.begin(), group.end(), 1.0, std::multiplies{});
    return reduction == Reduction::Max ? std::ranges::max(group) : std::ranges::min(group);
}

Tensor generateInput(Random& random) {
    const Shape shape = random.makeShape(random.nextInt(0, 3), 3) + Shape{random.nextBoundarySize()};
    return random.makeTensor(shape.gather(random.makePermutation(shape.rank())),
                             random.nextInt(0, 4) == 0 ? ElementType::Float64 : ElementType::Float32);
}

}  // namespace

class ReductionTest : public QObject {
    Q_OBJECT

private slots:
    void reductionsMatchReference() {
        VERIFY_NO_ERROR(forEachSeed(200, [](Random& random) {
            const Tensor x = generateInput(random);
            if (x.type() == ElementType::Float32 && random.nextBool())
                x.data<float>()[random.nextInt(0, x.size() - 1)] = NAN;
            const Shape axes = random.makePermutation(x.rank()).takeFront(random.nextInt(0, x.rank()));
            const auto reduction = static_cast<Reduction>(random.nextInt(0, x.size() < 40 ? 3 : 2));
            Shape shape = x.shape();
            for (const Index axis : axes) shape[axis] = 1;
            const Tensor expected = generateTensor(x.type(), shape, [&](const Shape& index) {
                return computeReferenceReduction(reduction, gatherReductionGroup(x, axes, index));
            });
            return compareTensors(reduce(reduction, random.randomizeLayout(x), axes), expected, 1e-5);
        }));
    }

    void longSumsRemainAccurate() {
        constexpr Index count = 1 << 24;
        const Tensor tenths = Tensor::scalar(0.1F).broadcastTo({count});
        VERIFY_NO_ERROR(
            forEachKernelSet([&] { return compareTensors(mean(tenths, {0}), makeFloats({1}, {0.1F}), 1e-5); }));
    }

    void softmaxMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(80, [](Random& random) {
            const Tensor x = generateInput(random);
            const Index axis = random.nextInt(0, x.rank() - 1);
            const bool isLogSoftmax = random.nextBool();
            const Tensor expected = generateTensor(x.type(), x.shape(), [&](const Shape& index) {
                double total = 0;
                for (const double value : gatherReductionGroup(x, {axis}, index)) total += std::exp(value);
                const double probability = std::exp(getElement(x, index)) / total;
                return isLogSoftmax ? std::log(probability) : probability;
            });
            return compareTensors(softmax(random.randomizeLayout(x), axis, isLogSoftmax), expected, 1e-5);
        }));
    }

    void softmaxIsStableForLargeAndMaskedInputs() {
        const Tensor x = makeFloats({4, 2}, {1000, 1000, -INFINITY, 3, -INFINITY, -INFINITY, NAN, 1});
        VERIFY_NO_ERROR(forEachKernelSet([&] {
            return compareTensors(softmax(x, 1, false), makeFloats({4, 2}, {0.5, 0.5, 0, 1, NAN, NAN, NAN, NAN}));
        }));
    }

    void layerNormalizationMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(40, [](Random& random) {
            const Tensor x = generateInput(random);
            const Index axis = random.nextInt(std::max<Index>(x.rank() - 2, 0), x.rank() - 1);
            const Tensor scale = random.makeTensor(x.shape().dropFront(random.nextBool() ? axis : 0), x.type());
            const Tensor bias = random.nextBool() ? random.makeTensor({x.shape().back()}, x.type()) : Tensor();
            const Tensor expected = generateTensor(x.type(), x.shape(), [&](const Shape& index) {
                const std::vector<double> row =
                    gatherReductionGroup(x, Shape::makeAxes(x.rank()).dropFront(axis), index);
                const auto count = static_cast<double>(row.size());
                const double mean = computeSum(row) / count;
                double variance = 0;
                for (const double value : row) variance += (value - mean) * (value - mean) / count;
                return (getElement(x, index) - mean) / std::sqrt(variance + 0.01F) * getElement(scale, index) +
                       (bias ? getElement(bias, index) : 0);
            });
            return compareTensors(layerNorm(random.randomizeLayout(x), axis, scale, bias, 0.01F).values, expected,
                                  1e-5);
        }));
    }

    void varianceIsAccurateWithLargeMean() {
        const Tensor x = makeFloats({2}, {9999, 10001});
        VERIFY_NO_ERROR(forEachKernelSet(
            [&] { return compareTensors(layerNorm(x, 0, {}, {}, 0).values, makeFloats({2}, {-1, 1})); }));
    }

    void batchNormalizationMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(30, [](Random& random) {
            const Index channelCount = random.nextBoundarySize();
            const Tensor x = random.makeTensor({2, channelCount, random.nextBoundarySize()});
            const Tensor scale = random.makeTensor({channelCount, 1});
            const Tensor bias = random.makeTensor({channelCount, 1});
            const Tensor mean = random.makeTensor({channelCount, 1});
            const Tensor variance = random.makeTensor({channelCount, 1});
            const Tensor expected = generateTensor(x.type(), x.shape(), [&](const Shape& index) {
                return (getElement(x, index) - getElement(mean, index)) / std::sqrt(getElement(variance, index) + 2) *
                           getElement(scale, index) +
                       getElement(bias, index);
            });
            return compareTensors(batchNorm(random.randomizeLayout(x), scale, bias, mean, variance, 2), expected, 1e-6);
        }));
    }
};

OPSCOPE_SUITE(ReductionTest)
#include "reduction_test.moc"
