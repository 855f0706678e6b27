#include "core/export/to_onnx.h"
#include "core/paddle/reader.h"
#include "core/shapes/constraints.h"
#include "core/shapes/inference.h"
#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

/// Attributes, indices and declared dimensions at the limits of int64, in shape inference, Paddle lowerings and export.
class DimensionOverflowTest : public QObject {
    Q_OBJECT

    static constexpr Index minInt64 = std::numeric_limits<Index>::min();
    static constexpr Index maxInt64 = std::numeric_limits<Index>::max();

    /// Returns "satisfied", "violated" or "undetermined" for the last constraint of `op` on float32[4,3] and `operand`.
    static std::string evaluateLastConstraint(std::string_view op, int opset, const Tensor& operand,
                                              std::vector<AttributeArgument> attributes) {
        Builder builder(opset);
        const Symbol x = builder.input("x", float32, {4, 3});
        if (op == "Scan")
            attributes.emplace_back("body",
                                    builder.body([&] { builder.output(builder("Neg", {builder.input("row")})); }));
        builder.output("y", builder(op, {x, builder.constant(operand)}, attributes));
        const Model model = builder.finish();
        std::vector<shapes::Constraint> constraints;
        inferReachedNodes(model, {}, [&](NodeId id, shapes::InferenceState& state) {
            if (model.nodes[id].op == op) constraints = shapes::findConstraints(model, model.nodes[id], state);
        });
        const std::optional<bool> isSatisfied = constraints.at(constraints.size() - 1).evaluate();
        return !isSatisfied ? "undetermined" : *isSatisfied ? "satisfied" : "violated";
    }

    /// Returns the message of the first diagnostic, or an empty string. An empty shape is an omitted operand.
    static std::string getLoweringError(const QString& op, const std::vector<Shape>& operandShapes,
                                        const QJsonObject& attributes, int resultCount) {
        PirBuilder builder;
        std::vector<int> operands;
        operands.reserve(operandShapes.size());
        for (const Shape& shape : operandShapes)
            operands.push_back(shape.empty() ? 0 : builder.addInput(QString::number(operands.size()), float32, shape));
        builder.addOutput("y", builder.addOp(op, operands, attributes, resultCount).front());
        const TemporaryDirectory directory;
        const std::optional<Model> model = readPaddle(directory.writeFile("model.json", builder.serialize()));
        if (!model) return "the file was not recognized as a Paddle model";
        return model->diagnostics.empty() ? "" : model->diagnostics.front().message;
    }

private slots:
    void constraintsDoNotOverflow() {
        struct Row {
            std::string_view op;
            int opset;
            Tensor operand;
            std::vector<AttributeArgument> attributes;
            std::string expected;
        };
        const std::vector<Row> rows{
            {"Gather", 21, makeIntegers({2}, {-4, 3}), {}, "satisfied"},
            {"Gather", 21, makeIntegers({1}, {minInt64}), {}, "violated"},
            {"Gather", 21, makeIntegers({1}, {maxInt64}), {}, "violated"},
            {"GatherND", 21, makeIntegers({1}, {0}), {{"batch_dims", minInt64}}, "undetermined"},
            {"Add", 6, makeFloats({1, 3}, {1, 2, 3}), {{"broadcast", 1}, {"axis", maxInt64}}, "undetermined"},
            {"Scan", 21, makeFloats({1}, {1}), {{"num_scan_inputs", minInt64}}, "undetermined"},
        };
        for (const Row& row : rows)
            QCOMPARE(evaluateLastConstraint(row.op, row.opset, row.operand, row.attributes), row.expected);
    }

    void paddleLoweringsDoNotOverflow() {
        struct Row {
            QString op;
            std::vector<Shape> operandShapes;
            QJsonObject attributes;
            int resultCount;
            std::string expectedError;
        };
        const std::vector<Row> rows{
            {"yolo_box",
             {Shape{1, 6, 2, 2}, Shape{1, 2}},
             {{"anchors", QJsonArray{1, 1}}, {"class_num", qint64{maxInt64}}},
             2,
             "the channel count per anchor overflows int64: 9223372036854775807 + 5"},
            {"pool2d",
             {Shape{1, 1, maxInt64, 4}},
             {{"kernel_size", QJsonArray{2, 2}}, {"paddings", QJsonArray{1, 1}}},
             1,
             "the padded input size overflows int64: 9223372036854775807 + 2"},
            {"split",
             {Shape{4, 4}, Shape{}, Shape{1}},
             {{"sections", QJsonArray{qint64{maxInt64}, 1}}},
             2,
             "the sum of sections overflows int64: 9223372036854775807 + 1"},
            {"set_value",
             {Shape{4}},
             {{"none_axes", QJsonArray{0, qint64{maxInt64}}}},
             1,
             "an axis in none_axes overflows int64: 9223372036854775807 + 1"},
            {"diagonal", {Shape{-1, -1}}, {{"offset", qint64{minInt64}}}, 1, ""},
        };
        for (const Row& row : rows)
            QCOMPARE(getLoweringError(row.op, row.operandShapes, row.attributes, row.resultCount), row.expectedError);
    }

    void opsetAdaptersDoNotOverflow() {
        struct Row {
            std::string_view op;
            int opset;
            std::vector<AttributeArgument> attributes;
            std::string expectedError;
        };
        const std::vector<Row> rows{
            {"SpaceToDepth",
             28,
             {{"mode", "CRD"}, {"blocksize", Index{1} << 32}},
             "the square of blocksize overflows int64: 4294967296 * 4294967296"},
            {"Split",
             18,
             {{"num_outputs", maxInt64}},
             "num_outputs is 9223372036854775807, but the node has 1 outputs"},
        };
        for (const Row& row : rows) {
            Builder model(row.opset);
            model.output("y", model(row.op, {model.input("x", float32, {5, 1, "height", "width"})}, row.attributes));
            const std::string message = captureError([&] { toOnnx(*buildPlan(model), row.opset - 1); });
            QVERIFY2(message.find(row.expectedError) != std::string::npos, message.c_str());
        }
    }
};

OPSCOPE_SUITE(DimensionOverflowTest)
#include "dimension_overflow_test.moc"
