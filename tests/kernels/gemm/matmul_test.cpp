#include "kernels/gemm/matmul.h"

#include "kernels/gemm/int32_packing.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::kernels;

namespace {

Tensor computeReferenceMatMul(const Tensor& a, const Tensor& b, const Shape& batch) {
    const Index rowCount = a.shape()[a.rank() - 2];
    return generateTensor(
        getAccumulatorType(a.type()), batch + Shape{rowCount, b.shape().back()}, [&](const Shape& index) {
            const Index rowAxis = batch.rank();
            double sum = 0;
            for (Index k = 0; k < a.shape().back(); ++k)
                sum += getElement(a, index.withValue(rowAxis + 1, k)) * getElement(b, index.withValue(rowAxis, k));
            return sum;
        });
}

}  // namespace

class MatMulTest : public QObject {
    Q_OBJECT

private slots:
    void batchesBroadcastInAnyLayout() {
        VERIFY_NO_ERROR(forEachSeed(120, [](Random& random) {
            const Shape batch = random.makeShape(random.nextInt(0, 2), 3);
            const auto generateBroadcastableBatch = [&] {
                Shape shape = batch.dropFront(random.nextInt(0, batch.rank()));
                for (Index& size : shape) size = random.nextBool() ? size : 1;
                return shape;
            };
            const Index kSize = random.nextBoundarySize();
            const ElementType type = std::array{ElementType::Float32, ElementType::Float32, ElementType::Int16,
                                                ElementType::Int32}[random.nextInt(0, 3)];
            const Shape aBatch = generateBroadcastableBatch();
            const Shape bBatch = generateBroadcastableBatch();
            const Tensor a = random.makeTensor(aBatch + Shape{random.nextBoundarySize(), kSize}, type);
            const Tensor b = random.makeTensor(bBatch + Shape{kSize, random.nextBoundarySize()}, type);
            return compareTensors(matMul(random.randomizeLayout(a), random.randomizeLayout(b)),
                                  computeReferenceMatMul(a, b, broadcastShapes(aBatch, bBatch)), 1e-5);
        }));
    }

    void matricesPackedInChunksMatchReference_data() {
        QTest::addColumn<bool>("isInt16");
        QTest::addRow("float32") << false;
        QTest::addRow("int16") << true;
    }

    void matricesPackedInChunksMatchReference() {
        QFETCH(bool, isInt16);
        Random random(1);
        const Tensor a = random.makeTensor({13, 701}, isInt16 ? ElementType::Int16 : ElementType::Float32);
        const Tensor b = random.makeTensor({701, 150}, a.type());
        const Tensor expected = computeReferenceMatMul(a, b, {});
        VERIFY_NO_ERROR(forEachKernelSet([&] {
            const auto sliceRows = [&](Index first, Index count) { return b.slice(0, first, count); };
            const auto sliceColumns = [&](Index first, Index count) {
                return b.permute({1, 0}).slice(0, first, count);
            };
            return compareTensors(matMul(a, PackedMatrices::fromRows(a.type(), 701, 150, sliceRows)), expected, 1e-5) +
                   compareTensors(matMul(a, PackedMatrices::fromColumns(a.type(), {}, 701, 150, sliceColumns)),
                                  expected, 1e-5);
        }));
    }

    void tallMatricesArePartitionedIntoTasks() {
        VERIFY_NO_ERROR(forEachSeed(2, [](Random& random) {
            const Tensor a = random.makeTensor({random.nextInt(500, 600), 9});
            const Tensor b = random.makeTensor({9, 70});
            return compareTensors(matMul(a, b), computeReferenceMatMul(a, b, {}), 1e-5);
        }));
    }

    void vectorOperandAxisIsSqueezed() {
        const Tensor matrix = makeFloats({2, 3}, {1, 2, 3, 4, 5, 6});
        VERIFY_NO_ERROR(compareTensors(matMul(matrix, makeFloats({3}, {1, 0, -1})), makeFloats({2}, {-2, -2})));
        VERIFY_NO_ERROR(compareTensors(matMul(makeFloats({2}, {1, 1}), matrix), makeFloats({3}, {5, 7, 9})));
        VERIFY_NO_ERROR(compareTensors(matMul(makeFloats({2}, {1, 2}), makeFloats({2}, {3, 4})), makeFloats({}, {11})));
    }

    void emptyInnerDimensionGivesZeros() {
        VERIFY_NO_ERROR(
            compareTensors(matMul(makeFloats({2, 0}, {}), makeFloats({0, 2}, {})), makeFloats({2, 2}, {0, 0, 0, 0})));
    }

    void mismatchedInnerDimensionsAreRejected() {
        COMPARE_ERROR(matMul(makeFloats({1, 2}, {1, 2}), makeFloats({3, 1}, {1, 2, 3})),
                      "float32[1,2] has 2 columns, but float32[3,1] has 3 rows");
    }
};

OPSCOPE_SUITE(MatMulTest)
#include "matmul_test.moc"
