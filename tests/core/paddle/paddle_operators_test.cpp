#include <cmath>

#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

Tensor makeInt32s(const Shape& shape, const std::vector<std::int32_t>& values) {
    return Tensor::of(shape, values);
}

struct PoolCase {
    Index kernel, stride, padBegin, padEnd;
    bool isCeilMode, isExclusive, isMaxPool;

    /// Pools the last axis of `x` with Paddle's semantics.
    Tensor computeReference(const Tensor& x) const {
        const Index size = x.shape().back();
        const Index outputSize = (size + padBegin + padEnd - kernel + (isCeilMode ? stride - 1 : 0)) / stride + 1;
        return generateTensor(float32, x.shape().withValue(3, outputSize), [&](const Shape& index) {
            const Index start = index[3] * stride - padBegin;
            const Index end = std::min(start + kernel, size + padBegin);
            double accumulator = isMaxPool ? std::numeric_limits<float>::lowest() : 0;
            for (Index column = std::max<Index>(start, 0); column < std::min(end, size); ++column)
                accumulator = isMaxPool ? std::max(accumulator, getElement(x, index.withValue(3, column)))
                                        : accumulator + getElement(x, index.withValue(3, column));
            return isMaxPool
                       ? accumulator
                       : accumulator / static_cast<double>(isExclusive ? std::min(end, size) - std::max<Index>(start, 0)
                                                                       : end - start);
        });
    }
};

double computeReferenceIou(const double* first, const double* second, double pixelOffset) {
    const double width = std::min(first[2], second[2]) - std::max(first[0], second[0]);
    const double height = std::min(first[3], second[3]) - std::max(first[1], second[1]);
    const auto computeArea = [&](const double* box) {
        return (box[2] - box[0] + pixelOffset) * (box[3] - box[1] + pixelOffset);
    };
    const double intersection = width < 0 || height < 0 ? 0 : (width + pixelOffset) * (height + pixelOffset);
    return intersection / (computeArea(first) + computeArea(second) - intersection);
}

}  // namespace

class PaddleOperatorsTest : public QObject {
    Q_OBJECT

private slots:
    void poolingMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(150, [](Random& random) {
            const PoolCase pool{random.nextInt(1, 4), random.nextInt(1, 3), random.nextInt(0, 2), random.nextInt(0, 2),
                                random.nextBool(),    random.nextBool(),    random.nextBool()};
            const Tensor x = random.makeTensor({2, 2, 1, random.nextInt(4, 9)});
            const auto makeSizePair = [](qint64 value) { return QJsonArray{1, value}; };
            const QJsonObject attributes{{"kernel_size", makeSizePair(pool.kernel)},
                                         {"strides", makeSizePair(pool.stride)},
                                         {"paddings", QJsonArray{0, 0, qint64{pool.padBegin}, qint64{pool.padEnd}}},
                                         {"ceil_mode", pool.isCeilMode},
                                         {"exclusive", pool.isExclusive},
                                         {"pooling_type", pool.isMaxPool ? "max" : "avg"}};
            return compareTensors(runPaddleOp("pool2d", {x}, attributes, 1, random.nextBool())[0],
                                  pool.computeReference(x), 1e-6);
        }));
    }

    void aWindowSlightlyLargerThanTheInputGivesOneOutput() {
        for (const bool hasDynamicShape : {false, true})
            VERIFY_NO_ERROR(compareTensors(runPaddleOp("pool2d", {makeFloats({1, 1, 1, 2}, {-3, -1})},
                                                       {{"kernel_size", 2}, {"strides", 2}}, 1, hasDynamicShape)[0],
                                           makeFloats({1, 1, 1, 1}, {-1})));
    }

    void adaptiveBinsOverlap() {
        const Tensor x = makeFloats({1, 1, 1, 5}, {1, 5, 2, 8, 3});
        const QJsonObject attributes{{"kernel_size", QJsonArray{1, 3}}, {"adaptive", true}, {"pooling_type", "avg"}};
        VERIFY_NO_ERROR(
            compareTensors(runPaddleOp("pool2d", {x}, attributes, 1, true)[0], makeFloats({1, 1, 1, 3}, {3, 5, 5.5})));
        const std::vector<Tensor> outputs = runPaddleOp("max_pool2d_with_index", {x}, attributes, 2);
        VERIFY_NO_ERROR(compareTensors(outputs[0], makeFloats({1, 1, 1, 3}, {5, 8, 8})) +
                        compareTensors(outputs[1], makeInt32s({1, 1, 1, 3}, {1, 3, 3})));
    }

    void nmsMatchesReference() {
        VERIFY_NO_ERROR(forEachSeed(60, [](Random& random) {
            const Index boxCount = random.nextInt(1, 25);
            const Tensor corners = random.makeTensor({1, boxCount, 4});
            const Tensor boxes = generateTensor(float32, corners.shape(), [&](const Shape& index) {
                return 3 * getElement(corners, index.withValue(2, index[2] % 2)) +
                       (index[2] < 2 ? 0 : 3 + 2 * getElement(corners, index));
            });
            const Tensor scores = random.makeTensor({1, 1, boxCount});
            const double pixelOffset = random.nextBool() ? 1 : 0;
            const double eta = random.nextBool() ? 1 : 0.7;
            const std::vector<double> scoreValues = getElements(scores);
            const std::vector<double> coordinates = getElements(boxes);
            std::vector<std::int32_t> order(boxCount);
            std::iota(order.begin(), order.end(), 0);
            std::ranges::stable_sort(order, std::greater{}, [&](int box) { return scoreValues[box]; });
            std::vector<std::int32_t> selected;
            double iouThreshold = random.nextBool() ? 0.6 : 0.1;
            const QJsonObject attributes{{"score_threshold", -0.5}, {"nms_threshold", iouThreshold},
                                         {"nms_eta", eta},          {"normalized", pixelOffset == 0},
                                         {"background_label", -1},  {"keep_top_k", 6}};
            for (const int box : order) {
                const auto isSuppressedBy = [&](int selectedBox) {
                    return computeReferenceIou(&coordinates[4 * box], &coordinates[4 * selectedBox], pixelOffset) >
                           iouThreshold;
                };
                if (scoreValues[box] <= -0.5 || selected.size() == 6 || std::ranges::any_of(selected, isSuppressedBy))
                    continue;
                selected.push_back(box);
                if (iouThreshold > 0.5) iouThreshold *= eta;
            }
            return compareTensors(runPaddleOp("multiclass_nms3", {boxes, scores}, attributes, 3, random.nextBool())[1],
                                  makeInt32s({std::ssize(selected), 1}, selected));
        }));
    }

    void secondStageNmsOrdersEachClassByRoi() {
        const std::vector<Tensor> outputs = runPaddleOp(
            "multiclass_nms3",
            {makeFloats({2, 1, 4}, {0, 0, 1, 1, 2, 2, 3, 3}), makeFloats({2, 1}, {0.5, 0.75}), makeInt32s({1}, {2})},
            {{"background_label", -1}}, 3);
        VERIFY_NO_ERROR(compareTensors(outputs[0], makeFloats({2, 6}, {0, 0.5, 0, 0, 1, 1, 0, 0.75, 2, 2, 3, 3})));
    }

    void semanticsFollowTheFileVersion() {
        const Tensor halves = makeFloats({4}, {-2.5, 0.49999997F, 0.5, 1.5});
        VERIFY_NO_ERROR(
            compareTensors(runPaddleOp("round", {halves}, {}, 1, false, 1)[0], makeFloats({4}, {-3, 0, 1, 2})));
        VERIFY_NO_ERROR(
            compareTensors(runPaddleOp("round", {halves}, {}, 1, false, 2)[0], makeFloats({4}, {-2, 0, 0, 2})));
        // 10 * 3.3F truncates to 33 in float32 arithmetic, but to 32 in float64.
        const std::vector<Tensor> operands{Random(1).makeTensor({1, 1, 10}), {}, {}, makeFloats({1}, {3.3F})};
        QCOMPARE(runPaddleOp("linear_interp", operands, {}, 1, false, 3)[0].shape().back(), 33);
        QCOMPARE(runPaddleOp("linear_interp", operands, {}, 1, false, 4)[0].shape().back(), 32);
    }

    void operatorsGiveExpectedValues_data() {
        QTest::addColumn<std::vector<Tensor>>("operands");
        QTest::addColumn<QJsonObject>("attributes");
        QTest::addColumn<Tensor>("expected");
        const auto addRow = [](const char* op, const std::vector<Tensor>& operands, const QJsonObject& attributes,
                               const Tensor& expected) { QTest::newRow(op) << operands << attributes << expected; };
        const Tensor row = makeFloats({3}, {-7, 2, 7});
        const Tensor rows = makeFloats({3, 2}, {1, 2, 3, 4, 5, 6});
        addRow("remainder", {row, makeFloats({}, {-3})}, {}, makeFloats({3}, {-1, -1, -2}));
        addRow("floor_divide", {makeIntegers({2}, {-7, 7}), makeIntegers({}, {2})}, {}, makeIntegers({2}, {-4, 3}));
        addRow("scale", {makeIntegers({1}, {5}), makeFloats({1}, {2.9F})}, {{"bias", 1.5}, {"bias_after_scale", false}},
               makeIntegers({1}, {12}));
        addRow("dropout", {row, {}, makeFloats({1}, {0.25})}, {{"mode", "downgrade_in_infer"}},
               makeFloats({3}, {-5.25, 1.5, 5.25}));
        addRow("scatter", {rows, makeIntegers({2}, {1, 1}), makeFloats({2, 2}, {1, 1, 2, 2})}, {{"overwrite", false}},
               makeFloats({3, 2}, {1, 2, 3, 3, 5, 6}));
        addRow("embedding", {makeIntegers({2}, {2, 0}), rows}, {{"padding_idx", 0}}, makeFloats({2, 2}, {5, 6, 0, 0}));
        addRow("gather", {rows, makeIntegers({1}, {1}), makeInt32s({1}, {-1})}, {}, makeFloats({3, 1}, {2, 4, 6}));
        addRow("squeeze", {makeFloats({1, 2}, {1, 2})}, {{"axis", QJsonArray{0, 1}}}, makeFloats({2}, {1, 2}));
        addRow("unsqueeze", {row}, {{"axis", QJsonArray{1, 1}}}, makeFloats({3, 1, 1}, {-7, 2, 7}));
        addRow("reshape", {makeFloats({0, 6}, {}), makeIntegers({2}, {2, 0})}, {}, makeFloats({2, 0}, {}));
        addRow("slice", {row, makeIntegers({1}, {-1}), makeIntegers({1}, {0})},
               {{"axes", QJsonArray{0}}, {"decrease_axis", QJsonArray{0}}}, makeFloats({}, {7}));
        addRow("set_value_with_tensor_",
               {rows, makeFloats({1}, {9}), makeIntegers({1}, {2}), makeIntegers({1}, {-9}), makeIntegers({1}, {-2})},
               {{"axes", QJsonArray{0}}}, makeFloats({3, 2}, {9, 9, 3, 4, 9, 9}));
        addRow("roll", {row, makeIntegers({1}, {-4})}, {}, makeFloats({3}, {2, 7, -7}));
        addRow("repeat_interleave_with_tensor_index", {row, makeInt32s({3}, {2, 0, 1})}, {},
               makeFloats({3}, {-7, -7, 7}));
        addRow("pad3d", {makeFloats({1, 1, 1, 1, 2}, {1, 2}), makeInt32s({6}, {1, 2, 0, 0, 0, 0})},
               {{"mode", "circular"}}, makeFloats({1, 1, 1, 1, 5}, {2, 1, 2, 1, 2}));
        addRow("nearest_interp", {makeFloats({1, 1, 1, 3}, {1, 2, 3})},
               {{"out_h", 1}, {"out_w", 5}, {"align_corners", true}}, makeFloats({1, 1, 1, 5}, {1, 2, 2, 3, 3}));
        addRow("trilinear_interp", {makeFloats({1, 1, 1, 1, 3}, {1, 2, 6})},
               {{"out_d", 1}, {"out_h", 1}, {"out_w", 1}, {"align_corners", false}, {"align_mode", 0}},
               makeFloats({1, 1, 1, 1, 1}, {2}));
        addRow("quantize_linear", {makeFloats({3}, {-9, 0.5, 9}), makeFloats({1}, {7})},
               {{"quant_axis", -1}, {"bit_length", 4}}, makeFloats({3}, {-8, 0, 7}));
        addRow("atan2", {makeFloats({3}, {0, -1, 1}), makeFloats({3}, {-1, 0, 1})}, {},
               makeFloats({3}, {3.14159265F, -1.57079633F, 0.78539816F}));
        addRow("sum", {makeInt32s({2}, {2'000'000'000, 2'000'000'000})}, {}, makeIntegers({}, {4'000'000'000}));
        addRow("log1p", {makeFloats({1}, {1e-9F})}, {}, makeFloats({1}, {1e-9F}));
    }

    void operatorsGiveExpectedValues() {
        QFETCH(std::vector<Tensor>, operands);
        QFETCH(QJsonObject, attributes);
        QFETCH(Tensor, expected);
        const Tensor actual = runPaddleOp(QTest::currentDataTag(), operands, attributes)[0];
        QCOMPARE(actual.type(), expected.type());
        VERIFY_NO_ERROR(compareTensors(actual, expected, 1e-7));
    }

    void anErrorInALoweredNodeNamesThePaddleOperator() {
        COMPARE_ERROR(runPaddleOp("add", {makeFloats({2}, {1, 2}), makeFloats({3}, {1, 2, 3})}, {}, 1, true),
                      "add \"y3\": in the lowered Add, the shapes [2] and [3] do not broadcast together");
    }
};

OPSCOPE_SUITE(PaddleOperatorsTest)
#include "paddle_operators_test.moc"
