#include <cmath>

#include "kernels/base/cast.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;
using namespace opscope::kernels;

namespace {

struct UnaryCase {
    const char* name;
    Unary function;
    double (*reference)(double);
    /// Nonzero for functions with catastrophic cancellation, whose error scales with the magnitude of the input.
    double absoluteTolerance = 0;
};

double clampPropagatingNan(double x, double low, double high) {
    return std::isnan(x) ? x : std::clamp(x, low, high);
}

constexpr float alpha = 0.25F;
constexpr float beta = 0.5F;

const std::vector<UnaryCase> unaryCases{
    {"Abs", Unary::Abs, [](double x) { return std::abs(x); }},
    {"Neg", Unary::Neg, [](double x) { return -x; }},
    {"Relu", Unary::Relu, [](double x) { return clampPropagatingNan(x, 0, INFINITY); }},
    {"LeakyRelu", Unary::LeakyRelu, [](double x) { return x < 0 ? alpha * x : x; }},
    {"Clip", Unary::Clip, [](double x) { return clampPropagatingNan(x, alpha, beta); }},
    {"Sqrt", Unary::Sqrt, [](double x) { return std::sqrt(x); }},
    {"Reciprocal", Unary::Reciprocal, [](double x) { return 1 / x; }},
    {"Square", Unary::Square, [](double x) { return x * x; }},
    {"Cube", Unary::Cube, [](double x) { return x * x * x; }},
    {"Floor", Unary::Floor, [](double x) { return std::floor(x); }},
    {"Ceil", Unary::Ceil, [](double x) { return std::ceil(x); }},
    {"Round", Unary::Round, [](double x) { return std::nearbyint(x); }},
    {"Sin", Unary::Sin, [](double x) { return std::sin(x); }},
    {"Cos", Unary::Cos, [](double x) { return std::cos(x); }},
    {"Exp", Unary::Exp, [](double x) { return std::exp(x); }},
    {"Log", Unary::Log, [](double x) { return std::log(x); }},
    {"Erf", Unary::Erf, [](double x) { return std::erf(x); }},
    {"Tanh", Unary::Tanh, [](double x) { return std::tanh(x); }},
    {"Sigmoid", Unary::Sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
    {"HardSigmoid", Unary::HardSigmoid, [](double x) { return clampPropagatingNan(alpha * x + beta, 0, 1); }, 1e-7},
    {"HardSwish", Unary::HardSwish, [](double x) { return x * clampPropagatingNan(x / 6 + 0.5, 0, 1); }, 1e-6},
    {"Gelu", Unary::Gelu, [](double x) { return x / 2 * (1 + std::erf(x / std::sqrt(2))); }, 1e-6},
    {"GeluTanh", Unary::GeluTanh,
     [](double x) { return x / 2 * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))); }, 2e-6},
};

std::vector<float> makeEdgeCaseInputs() {
    std::vector<float> inputs{0.F, -0.F, NAN, INFINITY, -INFINITY};
    for (const float magnitude : {1e-40F, 1e-20F, 1e-5F, 20.F, 50.F, 88.F, 89.F, 100.F, 1e10F, 3e38F}) {
        inputs.push_back(magnitude);
        inputs.push_back(-magnitude);
    }
    for (int step = -400; step <= 400; ++step) inputs.push_back(static_cast<float>(step) / 37);
    return inputs;
}

template <typename T>
std::string checkUnaryCase(const UnaryCase& unaryCase) {
    const std::vector<float> floatInputs = makeEdgeCaseInputs();
    const std::vector<T> inputs(floatInputs.begin(), floatInputs.end());
    const Tensor result = unary(unaryCase.function, Tensor::of({std::ssize(inputs)}, inputs), {alpha, beta});
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        const auto expected = static_cast<T>(unaryCase.reference(inputs[index]));
        const T actual = result.data<T>()[index];
        const double maxError = 1e-6 * std::abs(expected) + unaryCase.absoluteTolerance + 3e-45;
        const bool isEqual = actual == expected || (std::isnan(actual) && std::isnan(expected));
        if (!isEqual && !(std::isfinite(expected) && std::abs(actual - expected) <= maxError))
            return formatText("{}({}) is {}, but should be {}; ", std::string(unaryCase.name), inputs[index], actual,
                              expected);
    }
    return "";
}

double computeReferenceBinary(Binary function, double a, double b) {
    switch (function) {
        case Binary::Add: return a + b;
        case Binary::Sub: return a - b;
        case Binary::Mul: return a * b;
        case Binary::Div: return a / b;
        case Binary::Max: return std::isnan(a + b) ? NAN : std::max(a, b);
        case Binary::Min: return std::isnan(a + b) ? NAN : std::min(a, b);
        case Binary::PRelu: break;
    }
    return a < 0 ? a * b : a;
}

}  // namespace

class ElementwiseTest : public QObject {
    Q_OBJECT

private slots:
    void unaryFunctionsMatchReferenceOnEdgeCases() {
        VERIFY_NO_ERROR(forEachKernelSet([] {
            std::string errors;
            for (const UnaryCase& unaryCase : unaryCases)
                errors += checkUnaryCase<float>(unaryCase) + checkUnaryCase<double>(unaryCase);
            return errors;
        }));
    }

    void resultIsIndependentOfMemoryLayout() {
        VERIFY_NO_ERROR(forEachSeed(20, [](Random& random) {
            const Tensor x = random.makeTensor({random.nextBoundarySize(), random.nextBoundarySize()});
            const Unary function = unaryCases[random.nextInt(0, std::ssize(unaryCases) - 1)].function;
            return compareTensors(unary(function, random.randomizeLayout(x)), unary(function, x));
        }));
    }

    void binaryFunctionsBroadcastInAnyLayout() {
        VERIFY_NO_ERROR(forEachSeed(150, [](Random& random) {
            Shape shape = random.makeShape(random.nextInt(0, 3), 4) +
                          Shape{random.nextInt(0, 9) == 0 ? 9000 : random.nextBoundarySize()};
            shape = shape.gather(random.makePermutation(shape.rank()));
            const auto generateOperand = [&] {
                Shape operandShape = shape.dropFront(random.nextInt(0, 1));
                for (Index& size : operandShape) size = random.nextInt(0, 3) == 0 ? 1 : size;
                Tensor values = random.makeTensor(operandShape);
                if (values.size() > 4) values.data<float>()[random.nextInt(0, values.size() - 1)] = NAN;
                return values;
            };
            const Tensor left = generateOperand();
            const Tensor right = generateOperand();
            const auto function = static_cast<Binary>(random.nextInt(0, static_cast<Index>(Binary::PRelu)));
            const Tensor expected =
                generateTensor(left.type(), broadcastShapes(left.shape(), right.shape()), [&](const Shape& index) {
                    return computeReferenceBinary(function, getElement(left, index), getElement(right, index));
                });
            return compareTensors(binary(function, random.randomizeLayout(left), random.randomizeLayout(right)),
                                  expected);
        }));
    }

    void rowVectorBroadcastsOverManyShortRows() {
        VERIFY_NO_ERROR(forEachSeed(30, [](Random& random) {
            const Tensor x = random.makeTensor({random.nextInt(300, 1200), random.nextBoundarySize()});
            const Tensor row = random.makeTensor({x.shape()[1]});
            return compareTensors(row - x, generateTensor(x.type(), x.shape(), [&](const Shape& index) {
                                      return getElement(row, index) - getElement(x, index);
                                  }));
        }));
    }

    void powerMatchesStdPowOnEdgeCases() {
        const Tensor exponents = makeFloats({9, 1}, {0, 0.5, -0.75, 1, -3, 4, NAN, INFINITY, -INFINITY});
        const Tensor bases = Tensor::vector(makeEdgeCaseInputs());
        VERIFY_NO_ERROR(forEachKernelSet([&] {
            const Tensor result = power(bases, exponents);
            std::string errors;
            forEachIndex(result.shape(), [&](const Shape& index) {
                const auto expected =
                    static_cast<float>(std::pow(getElement(bases, index), getElement(exponents, index)));
                errors += compareTensors(makeFloats({}, {static_cast<float>(getElement(result, index))}),
                                         makeFloats({}, {expected}), 1e-6);
            });
            return errors;
        }));
    }

    void resultPreservesChannelsLastLayout() {
        const Tensor x(ElementType::Float32, {1, 8, 4, 4}, getChannelsLastOrder(4));
        std::ranges::fill(x.getBytes(), std::byte{0});
        QCOMPARE(toString(binary(Binary::Add, Random(1).makeTensor({8, 1, 1}), x).strides().dropFront(1)), "[1,32,8]");
    }

    void integerArithmeticIsExactAndWrapsAround() {
        constexpr Index notRepresentableAsDouble = (Index{1} << 53) + 1;
        constexpr Index minInteger = std::numeric_limits<Index>::min();
        const Tensor left = makeIntegers({3}, {notRepresentableAsDouble, minInteger, -7});
        const Tensor right = makeIntegers({3}, {1, -1, 2});
        QCOMPARE(toIntegers(binary(Binary::Div, left, right)),
                 (std::vector<Index>{notRepresentableAsDouble, minInteger, -3}));
        QCOMPARE(toIntegers(remainder(left, right, false)), (std::vector<Index>{0, 0, 1}));
        QCOMPARE(toIntegers(power(makeIntegers({3}, {3, -1, 2}), makeIntegers({3}, {39, -3, -1}))),
                 (std::vector<Index>{4052555153018976267, -1, 0}));
        COMPARE_ERROR(binary(Binary::Div, makeIntegers({}, {7}), makeIntegers({}, {0})),
                      "the integer 7 is divided by zero");
    }

    void outOfRangeCastsAreWellDefined() {
        const Tensor x = makeFloats({5}, {-1.9F, 300, NAN, INFINITY, -INFINITY});
        QCOMPARE(toIntegers(cast(x, ElementType::UInt8)), (std::vector<Index>{255, 44, 0, 255, 0}));
        QCOMPARE(toIntegers(cast(x, ElementType::Bool)), (std::vector<Index>{1, 1, 1, 1, 1}));
    }

    void mismatchErrorsReportShapesAndTypes() {
        COMPARE_ERROR(binary(Binary::Add, makeFloats({2}, {1, 2}), makeFloats({3}, {1, 2, 3})),
                      "the shapes [2] and [3] do not broadcast together");
        COMPARE_ERROR(binary(Binary::Add, makeFloats({}, {1}), makeIntegers({}, {1})),
                      "float32[] and int64[] must have the same element type");
        COMPARE_ERROR(where(makeFloats({}, {1}), makeFloats({}, {1}), makeFloats({}, {1})),
                      "the condition is float32[], but must be bool");
    }
};

OPSCOPE_SUITE(ElementwiseTest)
#include "elementwise_test.moc"
