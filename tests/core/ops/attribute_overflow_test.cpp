#include <limits>

#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

/// Attribute values whose sums or products with other sizes overflow int64.
class AttributeOverflowTest : public QObject {
    Q_OBJECT

    static constexpr Index maxIndex = std::numeric_limits<Index>::max();

    struct ErrorCase {
        std::string op;
        int opset;
        std::vector<RuntimeValue> inputs;
        std::vector<AttributeArgument> attributes;
        std::string expectedSuffix;
    };

    static Tensor makeOnes(const Shape& shape) {
        return generateTensor(float32, shape, [](const Shape& /*index*/) { return 1.0; });
    }

    static std::string checkError(const ErrorCase& errorCase) {
        const std::string message =
            captureError([&] { runOp(errorCase.op, errorCase.inputs, errorCase.attributes, errorCase.opset); });
        if (message.ends_with(errorCase.expectedSuffix)) return {};
        return formatText(R"({}: expected the suffix "{}", but got "{}")", errorCase.op, errorCase.expectedSuffix,
                          message);
    }

private slots:
    void rejectsOverflowingSizes() {
        const Tensor image = makeOnes({1, 8, 2, 2});
        const Tensor heads = makeOnes({1, 1, 1, 2});
        // An empty tensor can have a large dimension without allocating memory.
        const Shape longShape{0, 1, (Index{1} << 40) + 1};
        const Tensor longInput(float32, longShape);
        const std::vector<ErrorCase> errorCases{
            {"Crop",
             7,
             {image},
             {{"border", {maxIndex, 0, 9, 0}}},
             "the sum of the left and right borders overflows int64: 9223372036854775807 + 9"},
            {"Crop",
             7,
             {image},
             {{"border", {0, 9, 0, maxIndex}}},
             "the sum of the top and bottom borders overflows int64: 9 + 9223372036854775807"},
            {"MaxUnpool",
             21,
             {longInput, Tensor(ElementType::Int64, longShape)},
             {{"kernel_shape", std::vector<Index>{2}}, {"strides", std::vector<Index>{Index{1} << 30}}},
             "the output size overflows int64: 1099511627776 * 1073741824"},
            {"com.microsoft.GroupQueryAttention",
             1,
             {longInput, longInput, longInput},
             {{"num_heads", 1}, {"kv_num_heads", Index{1} << 30}},
             "kv_num_heads * head size overflows int64: 1073741824 * 1099511627777"},
            {"com.microsoft.MultiHeadAttention",
             1,
             {heads, heads, heads, makeOnes({6})},
             {{"num_heads", maxIndex}},
             "num_heads * head size overflows int64: 9223372036854775807 * 2"},
            {"com.microsoft.MultiHeadAttention",
             1,
             {heads, heads, heads, makeOnes({6})},
             {{"num_heads", Index{1} << 61}},
             "the bias length overflows int64: 4611686018427387904 + 4611686018427387904"},
            {"com.microsoft.nchwc.ReorderOutput",
             1,
             {image},
             {{"channels", maxIndex}},
             "X is float32[1,8,2,2], which does not match channels = 9223372036854775807 at block size 8"},
        };
        for (const ErrorCase& errorCase : errorCases) VERIFY_NO_ERROR(checkError(errorCase));
    }

    void cropWithScaleIgnoresTheEndBorders() {
        const Tensor image = makeFloats({1, 1, 2, 2}, {1, 2, 3, 4});
        VERIFY_NO_ERROR(
            compareTensors(runOp("Crop", {image}, {{"border", {1, 1, maxIndex, maxIndex}}, {"scale", {1, 1}}}, 7),
                           makeFloats({1, 1, 1, 1}, {4})));
    }

    void svmClassifierRejectsMismatchedProbabilityLengths() {
        const std::vector<float> twoValues{1, -1};
        VERIFY_NO_ERROR(checkError({"ai.onnx.ml.SVMClassifier",
                                    1,
                                    {makeOnes({1, 1})},
                                    {{"classlabels_ints", {0, 1}},
                                     {"vectors_per_class", {1, 1}},
                                     {"support_vectors", twoValues},
                                     {"coefficients", twoValues},
                                     {"prob_a", std::vector<float>{1}},
                                     {"prob_b", twoValues}},
                                    "prob_a and prob_b have 1 and 2 entries, but must have the same length"}));
    }
};

OPSCOPE_SUITE(AttributeOverflowTest)
#include "attribute_overflow_test.moc"
