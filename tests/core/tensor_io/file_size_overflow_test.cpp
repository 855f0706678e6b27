#include <QTemporaryDir>

#include "core/graph/builder.h"
#include "core/io/output_file.h"
#include "core/onnx/writer.h"
#include "core/processing/image_preprocessing.h"
#include "core/tensor_io/safetensors.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

/// Sizes from model, tensor and setup files that overflow int64.
class FileSizeOverflowTest : public QObject {
    Q_OBJECT

    static constexpr Index maxIndex = std::numeric_limits<Index>::max();
    static constexpr int hugeWeightCount = 16;

    /// Returns a weight of 2^59 bytes, so that `hugeWeightCount` of them total 2^63 bytes.
    static WeightPtr makeHugeWeight() {
        return std::make_shared<const Weight>(ElementType::Float64, Shape{Index{1} << 56},
                                              Weight::Unreadable{"the weight has no data"});
    }

    std::filesystem::path getTemporaryPath(const char* name) const { return directory_.filePath(name).toStdString(); }

    QTemporaryDir directory_;

private slots:
    void preprocessingRejectsAHugeImageSize_data() {
        QTest::addColumn<Index>("height");
        QTest::addColumn<Index>("width");
        QTest::addColumn<Index>("sizeMultiple");
        QTest::addColumn<bool>("fitsWithin");
        QTest::addColumn<std::string>("expectedError");
        const auto addRow = [](const char* name, Index height, Index width, Index sizeMultiple, bool fitsWithin,
                               const std::string& expectedError) {
            QTest::newRow(name) << height << width << sizeMultiple << fitsWithin << expectedError;
        };
        addRow("rounded height", maxIndex, 2, 2, false,
               "the rounded image height overflows int64: 4611686018427387904 * 2");
        addRow("rounded width", 2, maxIndex, 2, false,
               "the rounded image width overflows int64: 4611686018427387904 * 2");
        addRow("scaled size", maxIndex, maxIndex, 1, true,
               "the shape [3,9223372036854775807,9223372036854775807] has too many elements");
        addRow("scaled and rounded size", maxIndex, maxIndex, 32, true,
               "the rounded image height overflows int64: 288230376151711744 * 32");
    }

    void preprocessingRejectsAHugeImageSize() {
        using ResizeMode = ImagePreprocessing::ResizeMode;
        QFETCH(Index, height);
        QFETCH(Index, width);
        QFETCH(Index, sizeMultiple);
        QFETCH(bool, fitsWithin);
        QFETCH(std::string, expectedError);
        const ImagePreprocessing preprocessing{.height = height,
                                               .width = width,
                                               .resizeMode = fitsWithin ? ResizeMode::FitWithin : ResizeMode::Stretch,
                                               .sizeMultiple = sizeMultiple};
        const Tensor pixels = Tensor::of({2, 2, 3}, std::vector<std::uint8_t>(12));
        const Shape inputShape{1, 3, -1, -1};
        COMPARE_ERROR(preprocessImage(pixels, preprocessing, ElementType::Float32, inputShape), expectedError);
    }

    void safetensorsReaderRejectsHugeNumbers_data() {
        QTest::addColumn<std::string>("fields");
        QTest::addColumn<std::string>("expectedError");
        const auto addRow = [](const char* name, const std::string& fields, const std::string& expectedError) {
            QTest::newRow(name) << fields << expectedError;
        };
        addRow("dimension", "\"shape\": [1e30], \"data_offsets\": [0, 1]",
               "tensor \"x\": \"shape\" contains 1e+30, which overflows int64");
        addRow("offset", "\"shape\": [1], \"data_offsets\": [-1e30, 1]",
               "tensor \"x\": \"data_offsets\" contains -1e+30, which overflows int64");
        addRow("float in range", "\"shape\": [1.0], \"data_offsets\": [0, 1.0]", "no error");
    }

    void safetensorsReaderRejectsHugeNumbers() {
        QFETCH(std::string, fields);
        QFETCH(std::string, expectedError);
        const std::string header = "{\"x\": {\"dtype\": \"U8\", " + fields + "}}";
        std::string headerLength(8, '\0');
        headerLength[0] = static_cast<char>(header.size());
        const std::filesystem::path path = getTemporaryPath("input.safetensors");
        writeFile(path, headerLength + header + '\1');
        COMPARE_ERROR(readSafetensors(SourceFile(path)), expectedError);
    }

    void safetensorsWriterRejectsAHugeTotalSize() {
        std::vector<NamedWeight> weights(hugeWeightCount);
        for (int index = 0; index < hugeWeightCount; ++index)
            weights[index] = {std::to_string(index), makeHugeWeight()};
        COMPARE_ERROR(saveSafetensors(weights, getTemporaryPath("output.safetensors")),
                      "the total size of the weights overflows int64: 8646911284551352320 + 576460752303423488");
    }

    void onnxWriterReportsTheWeightErrorForAHugeTotalSize() {
        Builder builder;
        for (int index = 0; index < hugeWeightCount; ++index) builder.output(builder.constant(1.0));
        Model model = builder.finish();
        for (Value& value : model.values) value.weight = makeHugeWeight();
        COMPARE_ERROR(saveOnnx(model, getTemporaryPath("model.onnx")), "the weight has no data");
    }
};

OPSCOPE_SUITE(FileSizeOverflowTest)
#include "file_size_overflow_test.moc"
