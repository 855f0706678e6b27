#include <cmath>

#include "kernels/base/cast.h"
#include "kernels/base/parallel.h"
#include "kernels/conv/convolution.h"
#include "kernels/conv/pooling.h"
#include "kernels/gemm/int32_packing.h"
#include "tests/support/reference_window.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::kernels;

namespace {

constexpr double tolerance = 1e-5;

WindowOptions generateWindowOptions(Random& random, Index rank) {
    WindowOptions window{random.makeShape(rank, 3), random.makeShape(rank, 2), random.makeShape(rank, 2)};
    for (Index index = 0; index < 2 * rank; ++index)
        window.pads.push_back(random.nextInt(0, window.kernel[index % rank] - 1));
    return window;
}

Shape generateSpatialShape(Random& random, Index rank) {
    Shape sizes = random.makeShape(rank, rank == 1 ? 60 : 7 - 2 * rank);
    for (Index& size : sizes) size += 4;
    return sizes;
}

Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, Index groupCount,
                const WindowOptions& window, const char** kernelName = nullptr) {
    return PackedConvWeights(weight.type(), weight.shape(), groupCount,
                             [&](Index first, Index count) { return weight.slice(0, first, count); })
        .convolve(x, window, {.bias = bias, .kernelName = kernelName});
}

std::string checkConvolution(Random& random, Index groupCount, Index channelsPerGroup, Index filtersPerGroup,
                             ElementType type) {
    const Index rank = random.nextInt(1, 3);
    const WindowOptions window = generateWindowOptions(random, rank);
    const Tensor x = random.makeTensor(
        Shape{random.nextInt(1, 2), groupCount * channelsPerGroup} + generateSpatialShape(random, rank), type);
    const Tensor weight =
        random.makeTensor(Shape{groupCount * filtersPerGroup, channelsPerGroup} + window.kernel, type);
    const Tensor bias =
        random.nextBool() ? random.makeTensor({groupCount * filtersPerGroup}, getAccumulatorType(type)) : Tensor();
    return compareTensors(convolve(random.randomizeLayout(x), weight, bias, groupCount, window),
                          computeReferenceConv(cast(x, getAccumulatorType(type)), weight, bias, groupCount, window),
                          isFloat(type) ? tolerance : 0);
}

}  // namespace

class ConvolutionPoolingTest : public QObject {
    Q_OBJECT

private slots:
    void directConvolutionMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(40, [](Random& random) {
            const Index groupCount = random.choose({1, 1, 2, 3});
            const Index channelsPerGroup = random.choose({1, 3, 7, 8, 9, 17, 33});
            return checkConvolution(random, groupCount, channelsPerGroup, random.nextBoundarySize(),
                                    ElementType::Float32);
        }));
    }

    void depthwiseConvolutionMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(40, [](Random& random) {
            return checkConvolution(random, random.nextBoundarySize(), 1, 1, ElementType::Float32);
        }));
    }

    void depthwiseRowKernelMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(30, [](Random& random) {
            const Shape kernel{random.nextInt(1, 5), random.choose({3, 5, 7})};
            WindowOptions window{kernel, random.makeShape(2, 2), {random.nextInt(1, 2), 1}};
            for (Index index = 0; index < 4; ++index) window.pads.push_back(random.nextInt(0, kernel[index % 2] - 1));
            const Index channelCount = random.nextBoundarySize() + 1;
            const Tensor x = random.makeTensor({random.nextInt(1, 2), channelCount, 10, random.nextInt(14, 45)});
            const Tensor weight = random.makeTensor(Shape{channelCount, 1} + kernel);
            const Tensor bias = random.nextBool() ? random.makeTensor({channelCount}) : Tensor();
            return compareTensors(convolve(random.randomizeLayout(x), weight, bias, channelCount, window),
                                  computeReferenceConv(x, weight, bias, channelCount, window), tolerance);
        }));
    }

    void winogradMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(2, [](Random& random) {
            WindowOptions window{{3, 3}, {1, 1}, {1, 1}};
            for (Index index = 0; index < 4; ++index) window.pads.push_back(random.nextInt(0, 2));
            const Tensor x =
                random.makeTensor({2, random.nextInt(24, 35), random.nextInt(22, 25), random.nextInt(22, 25)});
            const Tensor weight = random.makeTensor({random.nextInt(25, 35), x.shape()[1], 3, 3});
            const Tensor bias = random.makeTensor({weight.shape()[0]});
            const char* kernelName = "";
            const Tensor result = convolve(random.randomizeLayout(x), weight, bias, 1, window, &kernelName);
            if (kernelName != std::string("Winograd convolution"))
                return std::string("the Winograd kernel did not run");
            return compareTensors(result, computeReferenceConv(x, weight, bias, 1, window), tolerance);
        }));
    }

    void outlierDoesNotAffectOutputsOutsideItsWindow() {
        Random random(1);
        const WindowOptions window{{3, 3}, {1, 1}, {1, 1}, {0, 0, 0, 0}};
        const Tensor x = random.makeTensor({1, 32, 26, 26});
        const Tensor weight = random.makeTensor({32, 32, 3, 3});
        const Tensor expected = computeReferenceConv(x, weight, {}, 1, window).slice(3, 3, 21);
        for (const float outlier : {1e9F, NAN, INFINITY}) {
            x.data<float>()[2 * 26 + 2] = outlier;
            VERIFY_NO_ERROR(compareTensors(convolve(x, weight, {}, 1, window).slice(3, 3, 21), expected, tolerance));
        }
    }

    void float64AndInt32MatchReference() {
        VERIFY_NO_ERROR(forEachSeed(10, [](Random& random) {
            const Index size = random.choose({1, 3});
            return checkConvolution(random, 2, size, size,
                                    random.nextBool() ? ElementType::Float64 : ElementType::Int32);
        }));
    }

    void quantizedConvolutionIsExact() {
        VERIFY_NO_ERROR(forEachSeed(60, [](Random& random) {
            const Index groupCount = random.choose({1, 1, 3});
            return checkConvolution(random, groupCount, random.choose({1, 2, 3, 16, 17}),
                                    random.nextBool() ? 1 : random.nextBoundarySize(), ElementType::Int16);
        }));
    }

    void nanAndInfinityPropagateOnlyWithinTheirWindows() {
        VERIFY_NO_ERROR(forEachSeed(2, [](Random& random) {
            const Tensor x = random.makeTensor({1, 32, 16, 16});
            x.data<float>()[random.nextInt(0, x.size() - 1)] = NAN;
            x.data<float>()[random.nextInt(0, x.size() - 1)] = INFINITY;
            const WindowOptions window{{3, 3}, {1, 1}, {1, 1}, {1, 1, 1, 1}};
            const Tensor weight = random.makeTensor({32, 32, 3, 3});
            return compareTensors(convolve(x, weight, {}, 1, window), computeReferenceConv(x, weight, {}, 1, window),
                                  tolerance) +
                   compareTensors(maxPool(x, window), computeReferencePool(ReferencePoolKind::Max, x, window));
        }));
    }

    void poolingMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(40, [](Random& random) {
            const Index rank = random.nextInt(1, 3);
            const WindowOptions window = generateWindowOptions(random, rank);
            const Tensor x =
                random.makeTensor(Shape{2, random.nextBoundarySize()} + generateSpatialShape(random, rank));
            const Tensor input = random.randomizeLayout(x);
            return compareTensors(maxPool(input, window), computeReferencePool(ReferencePoolKind::Max, x, window)) +
                   compareTensors(averagePool(input, window, false),
                                  computeReferencePool(ReferencePoolKind::Average, x, window), tolerance) +
                   compareTensors(averagePool(input, window, true),
                                  computeReferencePool(ReferencePoolKind::AverageWithPadding, x, window), tolerance);
        }));
    }

    void anEmptyBatchGivesAnEmptyResult() {
        const Tensor result =
            convolve(Tensor(ElementType::Float32, {0, 3, 8, 8}), Random(1).makeTensor({4, 3, 3, 3}), {}, 1, {});
        QCOMPARE(describe(result), "float32[0,4,6,6]");
    }

    void errorsReportActualAndExpectedValues() {
        Random random(1);
        const Tensor weight = random.makeTensor({32, 3, 3, 3});
        COMPARE_ERROR(convolve(random.makeTensor({1, 4, 8, 8}), weight, {}, 1, {}),
                      "the input float32[1,4,8,8] has 4 channels, but the weight float32[32,3,3,3] needs 3");
        COMPARE_ERROR(
            convolve(random.makeTensor({1, 3, 2, 8}), weight, {}, 1, {}),
            "the effective kernel size is 3 along axis 2, but the input [1,3,2,8] has a padded size of only 2");
        COMPARE_ERROR(convolve(random.makeTensor({1, 3, 8, 8}), weight, {}, 1, {.strides = {0, 1}}),
                      "strides [0,1] must lie between 1 and 1073741824");
    }
};

OPSCOPE_SUITE(ConvolutionPoolingTest)
#include "convolution_pooling_test.moc"
