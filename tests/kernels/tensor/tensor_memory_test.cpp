#include <cstring>

#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/movement/pad.h"
#include "kernels/tensor/buffer_pool.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::kernels;

namespace {

ElementType selectRandomElementType(Random& random) {
    return std::array{ElementType::Int8, ElementType::Int16, ElementType::Float32, ElementType::Float32,
                      ElementType::Int64}[random.nextInt(0, 4)];
}

}  // namespace

class TensorMemoryTest : public QObject {
    Q_OBJECT

private slots:
    void copyPreservesLogicalOrder() {
        VERIFY_NO_ERROR(forEachSeed(100, [](Random& random) {
            const Shape shape = random.makeShape(random.nextInt(0, 2), 3) +
                                Shape{random.nextBoundarySize(), 2 * random.nextBoundarySize()};
            const Tensor x = random.makeTensor(shape, selectRandomElementType(random));
            const Tensor copy = toContiguous(random.randomizeLayout(x));
            return std::ranges::equal(copy.getBytes(), x.getBytes()) ? "" : "the bytes differ for " + describe(x);
        }));
    }

    void reshapePreservesLogicalOrder() {
        VERIFY_NO_ERROR(forEachSeed(300, [](Random& random) {
            const Shape factors = random.makeShape(6, 3);
            const auto groupFactors = [&](const Shape& orderedFactors) {
                Shape shape{1};
                for (const Index factor : orderedFactors) {
                    if (random.nextBool()) shape.append(1);
                    shape[shape.rank() - 1] *= factor;
                }
                return shape;
            };
            const Tensor x = random.makeTensor(groupFactors(factors));
            const Shape target = groupFactors(random.nextBool() ? factors : factors.gather(random.makePermutation(6)));
            return compareTensors(reshape(random.randomizeLayout(x), target),
                                  x.makeView(target, computeRowMajorStrides(target)));
        }));
    }

    void strideCompatibleReshapeAndSliceAreViews() {
        const Tensor x(ElementType::Float32, {1, 8, 4, 4}, getChannelsLastOrder(4));
        QCOMPARE(reshape(x, {1, 2, 4, 16}).data(), x.data());
        QCOMPARE(slice(x, 2, -1, -100, -2).data(), x.slice(2, 3, 1).data());
    }

    void concatenateInvertsSplit() {
        VERIFY_NO_ERROR(forEachSeed(50, [](Random& random) {
            const Tensor x =
                random.makeTensor(random.makeShape(random.nextInt(1, 4), 6), selectRandomElementType(random));
            const Index axis = random.nextInt(0, x.rank() - 1);
            const Index splitIndex = random.nextInt(0, x.shape()[axis]);
            std::vector<Tensor> parts = split(x, axis, Shape{splitIndex, x.shape()[axis] - splitIndex});
            for (Tensor& part : parts) part = random.randomizeLayout(part);
            return compareTensors(concatenate(parts, axis), x);
        }));
    }

    void padModesMatchNumPy() {
        const Tensor x = makeIntegers({3}, {1, 2, 3});
        const Tensor padValue = makeIntegers({}, {9});
        VERIFY_NO_ERROR(
            compareTensors(pad(x, {4}, {1}, PadMode::Reflect, padValue), makeIntegers({8}, {1, 2, 3, 2, 1, 2, 3, 2})));
        VERIFY_NO_ERROR(
            compareTensors(pad(x, {4}, {1}, PadMode::Wrap, padValue), makeIntegers({8}, {3, 1, 2, 3, 1, 2, 3, 1})));
        VERIFY_NO_ERROR(compareTensors(pad(x, {-1}, {2}, PadMode::Edge, padValue), makeIntegers({4}, {2, 3, 3, 3})));
        VERIFY_NO_ERROR(compareTensors(pad(x, {2}, {-4}, PadMode::Constant, padValue), makeIntegers({1}, {9})));
    }

    void outOfRangeIndexIsReported() {
        COMPARE_ERROR(gather(makeIntegers({3}, {1, 2, 3}), makeIntegers({2}, {0, -4}), 0),
                      "index -4 is out of range for an axis of size 3");
    }

    void buffersNeverOverlapAndAreAllFreed() {
        const Index usedBefore = getPoolUsage().usedBytes;
        Random random(1);
        std::vector<Tensor> liveTensors;
        for (int step = 0; step < 2000; ++step) {
            if (liveTensors.size() > 20) {
                const auto victim = liveTensors.begin() + random.nextInt(0, std::ssize(liveTensors) - 1);
                QCOMPARE(std::ranges::count(victim->getBytes(), *victim->data()), victim->size());
                liveTensors.erase(victim);
            }
            liveTensors.emplace_back(ElementType::UInt8, Shape{random.nextInt(1, 50'000)});
            std::memset(liveTensors.back().data(), step, liveTensors.back().size());
        }
        liveTensors.clear();
        QCOMPARE(getPoolUsage().usedBytes, usedBefore);
    }

    void slabsAreReusedAndThenReleased() {
        releaseIdleBuffers();
        const Index reservedBefore = getPoolUsage().reservedBytes;
        const Shape largeShape{100 << 20};
        const std::byte* firstAddress = Tensor(ElementType::UInt8, largeShape).data();
        QCOMPARE(reinterpret_cast<std::uintptr_t>(firstAddress) % (2 << 20), 0);
        QCOMPARE(Tensor(ElementType::UInt8, largeShape).data(), firstAddress);
        releaseIdleBuffers();
        QCOMPARE(getPoolUsage().reservedBytes, reservedBefore);
    }

    void invalidSizesAreRejected() {
        COMPARE_ERROR(Tensor(ElementType::Float32, {2, -3}), "the shape [2,-3] has a negative dimension");
        COMPARE_ERROR(Tensor(ElementType::Float32, {1LL << 40, 1LL << 40}),
                      "the shape [1099511627776,1099511627776] has too many elements");
        QVERIFY(captureError([] {
                    Tensor(ElementType::Float32, {1LL << 48});
                }).starts_with("a tensor needs 1125899906842624 bytes, but only "));
    }
};

OPSCOPE_SUITE(TensorMemoryTest)
#include "tensor_memory_test.moc"
