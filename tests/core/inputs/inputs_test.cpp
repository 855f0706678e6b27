#include "core/inputs/inputs.h"

#include <cmath>

#include "core/compare/mismatch.h"
#include "core/onnx/value_file.h"
#include "core/support/formatting.h"
#include "core/tensor_io/npz.h"
#include "core/tensor_io/statistics.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

Model buildTextModel() {
    Builder model;
    const Symbol ids = model.input("tokens", ElementType::Int64, {"batch", "sequence"});
    model.input("attention_mask", ElementType::Int64, {"batch", "sequence"});
    model.input("lengths", ElementType::Int64, {"batch"});
    const Symbol rate = model.input("rate", float32, {1});
    const Symbol flat = model("Flatten", {ids});
    model.output("y", model("Gather", {model.constant(Random(1).makeTensor({7, 2})).named("words"), flat}) / rate);
    return model.finish();
}

Tensor getInputTensor(const Model& model, const InputRequest& request, const char* name) {
    return makeInputs(model, request).feeds.at(getValueId(model, name)).tensor();
}

}  // namespace

class InputsTest : public QObject {
    Q_OBJECT

    const Model model_ = buildTextModel();
    const TemporaryDirectory directory_;

    InputRequest makeFileRequest(const char* name, const Tensor& tensor) {
        saveTensorProto(tensor, "", directory_ / "given.pb");
        return {.files = {{name, directory_ / "given.pb"}}};
    }

private slots:
    void generatedInputsMatchTheirRoles() {
        const InputRequest request{.dimensions = {{"sequence", 200}}};
        const std::vector<double> ids = getElements(getInputTensor(model_, request, "tokens"));
        QCOMPARE(std::ranges::min(ids), 0);
        QCOMPARE(std::ranges::max(ids), 6);
        QCOMPARE(getElements(getInputTensor(model_, request, "attention_mask")), std::vector<double>(200, 1));
        QCOMPARE(getElements(getInputTensor(model_, request, "lengths")), std::vector<double>{200});
        QCOMPARE(getElements(getInputTensor(model_, request, "rate")), std::vector<double>{1});
        QCOMPARE(makeInputs(model_).sources[0].formatOrigin(), "generated: random ids below 7, the size of \"words\"");
    }

    void theSeedDeterminesTheValues() {
        const auto generateIds = [&](std::uint64_t seed) {
            return getElements(getInputTensor(model_, {.seed = seed}, "tokens"));
        };
        QCOMPARE(generateIds(1), generateIds(1));
        QCOMPARE_NE(generateIds(1), generateIds(2));
    }

    void providedInputsDetermineGeneratedShapes() {
        QCOMPARE(
            describe(getInputTensor(model_, makeFileRequest("tokens", makeIntegers({2, 1}, {1, 2})), "attention_mask")),
            "int64[2,1]");
        QCOMPARE(describe(getInputTensor(model_, {.shapes = {{"attention_mask", {3, 5}}}}, "tokens")), "int64[3,5]");
    }

    void elementTypesOfAnotherWidthAreConverted() {
        VERIFY_NO_ERROR(
            compareTensors(getInputTensor(model_, makeFileRequest("rate", Tensor::of<double>({1}, {0.1})), "rate"),
                           makeFloats({1}, {0.1F})));
        VERIFY_NO_ERROR(
            compareTensors(getInputTensor(model_, makeFileRequest("lengths", Tensor::of<int>({1}, {-4})), "lengths"),
                           makeIntegers({1}, {-4})));
    }

    void incompatibleInputsAreRejected() {
        COMPARE_ERROR(makeInputs(model_, makeFileRequest("lengths", makeFloats({1}, {1.5}))),
                      "the input \"lengths\" is int64[batch], and the provided float32[1] has values that int64 cannot "
                      "represent");
        COMPARE_ERROR(
            makeInputs(model_, makeFileRequest("rate", Tensor::of<double>({1}, {1e300}))),
            "the input \"rate\" is float32[1], and the provided float64[1] has values that float32 cannot represent");
        COMPARE_ERROR(makeInputs(model_, makeFileRequest("rate", makeFloats({2}, {1, 2}))),
                      "the input \"rate\" is float32[1], but was given the shape [2]");
        COMPARE_ERROR(makeInputs(model_, makeFileRequest("ids", makeFloats({}, {1}))),
                      "the model has no input named \"ids\"; its inputs are: tokens, attention_mask, lengths, rate");
        COMPARE_ERROR(makeInputs(model_, {.dimensions = {{"n", 1}}}),
                      "no input has a dimension named \"n\"; the named dimensions are: batch, sequence");
    }

    void everyTruncatedNpzIsRejected() {
        saveNpz(std::vector<NamedRuntimeValue>{{"rate", makeFloats({1}, {2})}}, directory_ / "whole.npz");
        const std::string contents = readFileContents(directory_ / "whole.npz");
        QCOMPARE(getElements(getInputTensor(model_, {.bundle = directory_ / "whole.npz"}, "rate")),
                 std::vector<double>{2});
        for (std::size_t length = 0; length < contents.size(); ++length) {
            const std::string error = captureError(
                [&] { makeInputs(model_, {.bundle = directory_.writeFile("cut.npz", contents.substr(0, length))}); });
            QVERIFY2(error.find("cut.npz") != std::string::npos, error.c_str());
        }
    }

    void statisticsMatchReference() {
        Random random(1);
        const Tensor x = random.makeTensor({3, 10001});
        std::ranges::copy(std::array{NAN, INFINITY, -INFINITY, 0.F, 5.F, -7.F}, x.data<float>() + 9000);
        std::vector<double> finiteValues = getElements(x);
        std::erase_if(finiteValues, [](double value) { return !std::isfinite(value); });
        const auto count = static_cast<double>(finiteValues.size());
        double mean = 0;
        double variance = 0;
        for (const double value : finiteValues) mean += value / count;
        for (const double value : finiteValues) variance += (value - mean) * (value - mean) / count;

        const Statistics actual = computeStatistics(random.randomizeLayout(x));
        QCOMPARE((std::vector{actual.count, actual.nanCount, actual.infinityCount, actual.zeroCount}),
                 (std::vector<Index>{30003, 1, 2, std::ranges::count(finiteValues, 0)}));
        QCOMPARE((std::vector{actual.minimum, actual.maximum}), (std::vector<double>{-7, 5}));
        QCOMPARE_LT(std::abs(actual.mean - mean), 1e-12);
        QCOMPARE(actual.standardDeviation, std::sqrt(variance));
    }

    void mismatchesAreFoundAndLocated() {
        const auto describeMismatch = [](const Tensor& a, const Tensor& b) {
            return findMismatch(a, b, {0.01, 0}).value_or("equal");
        };
        QCOMPARE(describeMismatch(makeFloats({3}, {1.005F, NAN, INFINITY}), makeFloats({3}, {1, NAN, INFINITY})),
                 "equal");
        QCOMPARE(describeMismatch(makeFloats({1, 3}, {1, NAN, 5}), makeFloats({1, 3}, {1, 2, INFINITY})),
                 "2 of 3 elements differ; the first, at [0,1], is NaN but should be 2");
        QCOMPARE(describeMismatch(makeIntegers({}, {1001}), makeIntegers({}, {1000})),
                 "1 of 1 elements differ; the first, at [], is 1001 but should be 1000");
        QCOMPARE(describeMismatch(makeFloats({1}, {1}), makeFloats({}, {1})),
                 "the value is float32[1], but should be float32[]");
    }

    void controlCharactersAndInvalidUtf8AreEscaped() {
        QCOMPARE(escapeUnprintable("a\x1b[2J\nb\xff \xc2\x9b é"), "a\\x1b[2J\\x0ab\\xff \\xc2\\x9b é");
        QCOMPARE(escapeInvalidUtf8("a\n\xc3"), "a\n\\xc3");
    }
};

OPSCOPE_SUITE(InputsTest)
#include "inputs_test.moc"
