#include <cmath>

#include "core/shapes/inference.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

/// Evaluates an integer expression whose variable names are single characters.
class ExpressionEvaluator {
public:
    ExpressionEvaluator(std::string text, std::map<char, Index> values)
        : text_(std::move(text)), values_(std::move(values)) {}

    Index parseSum() {
        Index result = text_[position_] == '-' ? 0 : parseProduct();
        while (text_[position_] == '+' || text_[position_] == '-')
            result += text_[position_++] == '+' ? parseProduct() : -parseProduct();
        return result;
    }

private:
    Index parseProduct() {
        Index result = parseFactor();
        while (text_[position_] == '*' || text_[position_] == '/') {
            const bool isDivision = text_[position_++] == '/';
            const Index operand = parseFactor();
            result = isDivision
                         ? static_cast<Index>(std::floor(static_cast<double>(result) / static_cast<double>(operand)))
                         : result * operand;
        }
        return result;
    }

    Index parseFactor() {
        if (values_.contains(text_[position_])) return values_[text_[position_++]];
        if (text_[position_] == '(') {
            ++position_;
            const Index inner = parseSum();
            ++position_;
            return inner;
        }
        std::size_t length = 0;
        const Index number = std::stoll(text_.substr(position_), &length);
        position_ += length;
        return number;
    }

    std::string text_;
    std::map<char, Index> values_;
    std::size_t position_ = 0;
};

std::string inferOutputType(Builder& model, Symbol value) {
    model.output("y", value);
    return toString(inferTypes(model.finish())[value.id]);
}

}  // namespace

class ShapeInferenceTest : public QObject {
    Q_OBJECT

private slots:
    void symbolicDimsMatchIntegerArithmetic() {
        int checkedCount = 0;
        VERIFY_NO_ERROR(forEachSeed(400, [&](Random& random) -> std::string {
            const std::map<char, Index> values{{'a', random.nextInt(0, 40)}, {'b', random.nextInt(1, 40)}};
            std::vector<std::pair<SymbolicDim, Index>> expressions{{SymbolicDim::fromName("a"), values.at('a')},
                                                                   {SymbolicDim::fromName("b"), values.at('b')}};
            for (int step = 0; step < 6; ++step) {
                const auto [left, leftValue] = expressions[random.nextInt(0, std::ssize(expressions) - 1)];
                const Index number = random.nextInt(1, 6);
                const auto [right, rightValue] = random.nextBool()
                                                     ? std::pair(SymbolicDim(number), number)
                                                     : expressions[random.nextInt(0, std::ssize(expressions) - 1)];
                if (std::abs(leftValue) + std::abs(rightValue) > 9999) break;
                const auto quotient =
                    static_cast<Index>(std::floor(static_cast<double>(leftValue) / static_cast<double>(number)));
                const std::array<std::pair<SymbolicDim, Index>, 5> choices{
                    {{left + right, leftValue + rightValue},
                     {left - right, leftValue - rightValue},
                     {left * right, leftValue * rightValue},
                     {left / number, quotient},
                     {rightValue == 0 ? left : left * right / right, leftValue}}};
                const auto& [dim, value] = expressions.emplace_back(choices[random.nextInt(0, 4)]);
                if (!dim.isKnown()) continue;
                ++checkedCount;
                if (ExpressionEvaluator(dim.toString(), values).parseSum() != value)
                    return formatText("{} does not evaluate to {}", dim.toString(), value);
            }
            return "";
        }));
        QCOMPARE_GT(checkedCount, 2000);
    }

    void stridedConvolutionDimsAreSimplified() {
        Builder model;
        Symbol x = model.input("x", float32, {Dimension(), 1, Dimension(), "width"});
        for (int layer = 0; layer < 3; ++layer)
            x = model("Conv", {x, model.constant(Random(0).makeTensor({1, 1, 3, 3}))},
                      {{"strides", {2, 2}}, {"pads", {1, 1, 1, 1}}});
        QCOMPARE(inferOutputType(model, x), "float32[N,1,(H+7)/8,(width+7)/8]");
    }

    /// As in exported models, the target shape of the heads is computed from the input's shape.
    void attentionHasItsSymbolicShape() {
        Builder model;
        const Symbol x = model.input("x", float32, {"batch", "tokens", 12});
        const Symbol past = model.input("past", float32, {"batch", 3, "before", 4});
        const Symbol leading = model("Slice", {model("Shape", {x}), model.integers({0}), model.integers({2})});
        const Symbol split = model("Reshape", {x, model("Concat", {leading, model.integers({-1, 4})}, {{"axis", 0}})});
        const Symbol heads = model("Transpose", {split}, {{"perm", {0, 2, 1, 3}}});
        const Symbol keys =
            model("Transpose", {model("Concat", {past, heads}, {{"axis", 2}})}, {{"perm", {0, 1, 3, 2}}});
        QCOMPARE(inferOutputType(model, model("Softmax", {model("MatMul", {heads, keys})})),
                 "float32[batch,3,tokens,before+tokens]");
    }

    void aDimensionThatALoopChangesIsUnknown() {
        Builder model;
        const Symbol x = model.input("x", float32, {1, 5});
        const Subgraph body = model.body([&] {
            model.input("turn");
            model.output(model.input("goes"));
            model.output(model("Concat", {model.input("rows"), x}, {{"axis", 0}}));
        });
        QCOMPARE(inferOutputType(
                     model, model("Loop", {model.input("count", ElementType::Int64, {}), {}, x}, {{"body", body}})),
                 "float32[?,5]");
    }
};

OPSCOPE_SUITE(ShapeInferenceTest)
#include "shape_inference_test.moc"
