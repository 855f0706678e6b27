#include "core/inputs/run_configuration.h"

#include "core/inputs/input_files.h"
#include "core/processing/image_preprocessing.h"
#include "core/tensor_io/number_text.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

/// A setup file in format version 1, which every later version must be able to read.
constexpr std::string_view versionOneJson =
    R"({"format": "opscope-setup", "version": 1, "seed": 7, "bundle": "all.npz", "labels": "/labels.txt",
  "dimensions": {"batch": 2},
  "inputs": {"ids": {"shape": [2, 3], "source": "range", "text": "0 1"},
             "a%FF%25": {"source": "file", "file": "images/cat.png", "image": {"height": 4, "width": 5, "fit": "crop", "kept_share": 0.5,
               "side_multiple": 2, "bgr": true, "scale": 1.0, "mean": [1, 2, 3], "deviation": [4, 5, 6], "layout": "NHWC"}}},
  "breakpoints": {"nodes": ["stem"], "operators": ["Conv"], "conditions": ["max > 1"], "non_finite": true},
  "edits": [{"tensor": "t", "iteration": [3], "reach": "element", "at": [0, 1], "value": "1e-3"}]})";

Tensor loadInputTensor(const std::filesystem::path& file, ElementType type, std::vector<Dimension> dimensions) {
    Builder model;
    model.output(model.input("x", type, std::move(dimensions)));
    return makeInputs(model.finish(), {.files = {{"x", file}}}).feeds.begin()->second.tensor();
}

}  // namespace

class RunConfigurationTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory directory_;

private slots:
    void versionOneLoadsAndRoundTrips() {
        using Source = InputSetting::Source;
        const ImagePreprocessing preprocessing{
            4,         5,         ImagePreprocessing::ResizeMode::Crop,    0.5, 2, true, 1,
            {1, 2, 3}, {4, 5, 6}, ImagePreprocessing::Layout::ChannelsLast};
        const RunConfiguration expected{
            {.bundle = directory_ / "all.npz",
             .shapes = {{"ids", {2, 3}}},
             .dimensions = {{"batch", 2}},
             .seed = 7,
             .settings = {{"ids", {Source::Range, "0 1"}},
                          {"a\xFF%", {Source::File, "", directory_ / "images/cat.png", preprocessing}}}},
            {{"stem"}, {"Conv"}, {"max > 1"}, true},
            {{"t", {3}, TensorOverride::Scope::Element, {0, 1}, "1e-3"}},
            "/labels.txt"};
        QVERIFY(readConfiguration(directory_.writeFile("one.json", versionOneJson)) == expected);
        saveConfiguration(expected, directory_ / "again.json");
        QVERIFY(readConfiguration(directory_ / "again.json") == expected);
    }

    void aNewerVersionIsRejected() {
        const std::filesystem::path path =
            directory_.writeFile("new.json", R"({"format": "opscope-setup", "version": 2})");
        COMPARE_ERROR(readConfiguration(path),
                      "cannot read the setup file \"" + path.string() +
                          "\": version 2 requires a newer Opscope; the maximum supported version is 1");
    }

    void tableDialectsGiveTheSameInput_data() {
        QTest::addColumn<QByteArray>("text");
        QTest::newRow("basic CSV") << QByteArray("1.5,2\n-3,4e1\n");
        QTest::newRow("spreadsheet") << QByteArray("\xEF\xBB\xBF\"a\",\"b\"\r\n\"1.5\",2\r\n-3,40\r\n\r\n");
        QTest::newRow("decimal commas") << QByteArray("1,5;2\n-3;40");
        QTest::newRow("clipboard TSV") << QByteArray(
            "1.5\t2\n\xE2\x88\x92"
            "3\t+40");
        QTest::newRow("python") << QByteArray("[[1.5, 2], [-3, 40.]]");
    }

    void tableDialectsGiveTheSameInput() {
        QFETCH(const QByteArray, text);
        VERIFY_NO_ERROR(
            compareTensors(loadInputTensor(directory_.writeFile("x.csv", text.toStdString()), float32, {"rows", 2}),
                           makeFloats({2, 2}, {1.5, 2, -3, 40})));
    }

    void formattedNumbersRoundTripExactly() {
        VERIFY_NO_ERROR(forEachSeed(10, [](Random& random) {
            const Tensor x = random.makeTensor(Shape{2, 2}.withValue(0, random.nextInt(2, 9)),
                                               random.nextBool() ? float32 : ElementType::Int64);
            return compareTensors(parseTable(formatTensorAsTsv(x), x.type()), x);
        }));
    }

    void mismatchErrorsNameActualAndExpected() {
        const std::string shapeError =
            captureError([&] { loadInputTensor(directory_.writeFile("x.csv", "1,2,3"), float32, {2, 2}); });
        QVERIFY2(shapeError.ends_with("has 1 row of 3 columns, but the input's shape is [2,2]"), shapeError.c_str());
        const std::string typeError =
            captureError([&] { loadInputTensor(directory_.writeFile("x.csv", "1,2.5"), ElementType::Int64, {2}); });
        QVERIFY2(typeError.find("2.5") != std::string::npos && typeError.find("int64") != std::string::npos,
                 typeError.c_str());
    }

    void rawAndAudioFilesAreRead() {
        using namespace std::string_view_literals;
        VERIFY_NO_ERROR(compareTensors(
            loadInputTensor(directory_.writeFile("x.raw", "\0\0\x80\x3f\0\0\0\xc0"sv), float32, {1, "n"}),
            makeFloats({1, 2}, {1, -2})));
        const std::string_view stereo =
            "RIFF\x2c\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x80\x3e\0\0\0\xfa\0\0\4\0\x10\0data\x08\0\0\0\0\x40\0\0\0\x80\0\x80"sv;
        VERIFY_NO_ERROR(
            compareTensors(loadInputTensor(directory_.writeFile("x.wav", stereo), float32, {"batch", "samples"}),
                           makeFloats({1, 2}, {0.25, -1})));
    }

    void imagePreprocessingMatchesReference() {
        const Tensor pixels = generateTensor(ElementType::UInt8, {2, 4, 3}, [](const Shape& index) {
            return static_cast<double>(100 * index[0] + 10 * index[1] + index[2]);
        });
        const ImagePreprocessing preprocessing{.resizeMode = ImagePreprocessing::ResizeMode::Crop,
                                               .isBgr = true,
                                               .scale = 1,
                                               .mean = {1, 2, 3},
                                               .standardDeviation = {2, 4, 8}};
        const Tensor expected = generateTensor(float32, {1, 3, 2, 2}, [&](const Shape& index) {
            return (getElement(pixels, {index[2], index[3] + 1, 2 - index[1]}) - preprocessing.mean[index[1]]) /
                   preprocessing.standardDeviation[index[1]];
        });
        VERIFY_NO_ERROR(compareTensors(preprocessImage(pixels, preprocessing, float32, {-1, 3, 2, 2}), expected, 1e-6));
        VERIFY_NO_ERROR(compareTensors(preprocessImage(pixels, preprocessing, float32, {1, 2, 2, 3}),
                                       expected.permute({0, 2, 3, 1}), 1e-6));
    }
};

OPSCOPE_SUITE(RunConfigurationTest)
#include "run_configuration_test.moc"
