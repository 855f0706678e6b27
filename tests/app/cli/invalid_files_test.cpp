#include <QImage>
#include <QImageWriter>
#include <QJsonArray>
#include <QJsonObject>

#include "tests/app/process_runner.h"
#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"
#include "tests/support/wire_format.h"

using namespace opscope;
using namespace opscope::test;
using namespace std::string_literals;

namespace {

const std::string lfsPointer =
    "version https://git-lfs.github.com/spec/v1\noid sha256:" + std::string(64, 'a') + "\nsize 9\n";
const std::string lfsMessage = "is a Git LFS pointer, not the actual file. Fetch the file with `git lfs pull`";
const std::string htmlPage = "\n<!DOCTYPE html>\n<html lang=\"en\"><head><title>model.onnx at main</title>";
const std::string htmlMessage =
    "is a web page, not the actual file. Download the file again from its raw or download link";
const std::string emptyFileMessage =
    "is empty, probably from a failed download or export. Download or export the file again";
const std::string serializedWeight = wire::encodeFloatWeight("w", 2, wire::encodeBytes(9, wire::toRawBytes({1, -2})));

std::string makePaddleGraph() {
    PirBuilder file;
    file.addOutput("y", file.addOp("add", {file.addInput("x", float32, {1, 3, 2, 2}), file.addParameter("w", {2})}));
    return file.serialize();
}

}  // namespace

/// Tests the commands on corrupt, unsupported and nonconforming files.
class InvalidFilesTest : public QObject {
    Q_OBJECT

    std::unique_ptr<TemporaryDirectory> tempDir_;

    ProcessResult runCommand(const QStringList& arguments) { return runOpscope(*tempDir_, arguments); }

    void expectError(const QStringList& arguments, const std::string& message) {
        const ProcessResult result = runCommand(arguments);
        QCOMPARE(result.stderrText.toStdString(), "opscope: " + message + "\n");
        QCOMPARE(result.exitCode, 2);
    }

    void saveIdentityModel(const std::vector<Dimension>& shape) {
        Builder model;
        model.output("y", model("Identity", {model.input("x", float32, shape)}));
        tempDir_->saveModel(model, "m.onnx");
    }

private slots:
    void init() { tempDir_ = std::make_unique<TemporaryDirectory>(); }

    void unsupportedFormatIsDetectedRegardlessOfExtension_data() {
        QTest::addColumn<std::string>("contents");
        QTest::addColumn<std::string>("message");
        const std::string supportedFormatsNote = "; Opscope opens ONNX and Paddle models. ";
        const std::string pytorchMessage = "is a PyTorch file" + supportedFormatsNote +
                                           "Export the model with torch.onnx.export, and open the .onnx file";
        QTest::newRow("empty") << ""s << emptyFileMessage;
        QTest::newRow("zeros")
            << std::string(2000, '\0')
            << "starts with only zeros, probably from a failed download or export. Download or export the file again"s;
        QTest::newRow("lfs") << lfsPointer << lfsMessage;
        QTest::newRow("html") << htmlPage << htmlMessage;
        QTest::newRow("torch zip") << "PK\3\4" + std::string(26, '\0') + "archive/data.pkl" << pytorchMessage;
        QTest::newRow("torch pickle") << "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."s << pytorchMessage;
        QTest::newRow("pickle") << "\x80\x04\x95\x10\x01 linear_0.w_0"s
                                << "is a Python pickle, such as a PyTorch or Paddle checkpoint" + supportedFormatsNote +
                                       "Export the model with torch.onnx.export or paddle.jit.save, and open that";
        QTest::newRow("safetensors")
            << "\2\0\0\0\0\0\0\0{}"s
            << "is a safetensors file, which has weights but no graph" + supportedFormatsNote +
                   "Export the model with torch.onnx.export or Optimum, and open the .onnx file";
        QTest::newRow("tflite") << "\x1c\0\0\0TFL3\x14\0\x20\0"s
                                << "is a TFLite model" + supportedFormatsNote +
                                       "Convert it with tf2onnx, and open the .onnx file";
        QTest::newRow("json")
            << R"({"hidden_size": 384})"s
            << "is JSON, but not a model. Open an .onnx file, or the graph that Paddle saves beside its .pdiparams"s;
    }

    void unsupportedFormatIsDetectedRegardlessOfExtension() {
        QFETCH(std::string, contents);
        QFETCH(std::string, message);
        for (const char* name : {"m.onnx", "m", "m.pdmodel", "m.json", "m.tar"}) {
            tempDir_->writeFile(name, contents);
            expectError({"info", name}, formatText("\"{}\" {}", name, message));
        }
        tempDir_->writeFile("directory/inference.json", contents);
        tempDir_->writeFile("directory/inference.pdiparams", "");
        expectError({"run", "directory"}, "\"directory/inference.json\" " + message);
    }

    void lfsPointerOrHtmlIsNeverParsedAsTensorData() {
        saveIdentityModel({"n"});
        tempDir_->writeFile("external.onnx",
                            wire::encodeModel(wire::encodeFloatWeight("w", 2, wire::encodeExternalData("w.data")) +
                                              wire::encodeNode("Relu", {"w"}, "y") + wire::encodeOutput("y")));
        tempDir_->writeFile("p.json", makePaddleGraph());
        for (const auto& [contents, message] : {std::pair(lfsPointer, lfsMessage), {htmlPage, htmlMessage}}) {
            for (const char* name : {"x.npy", "x.raw", "x.csv", "x.png", "x.pb", "dump/x.npy", "w.data", "p.pdiparams"})
                tempDir_->writeFile(name, contents);
            for (const QString name : {"x.npy", "x.raw", "x.csv", "x.png", "x.pb"})
                expectError({"run", "m.onnx", "-i", "x=" + name}, formatText("\"{}\" {}", name.toStdString(), message));
            expectError({"run", "m.onnx", "--inputs", "x.npy"}, "\"x.npy\" " + message);
            expectError({"run", "m.onnx", "--weights", "x.npy"}, "\"x.npy\" " + message);
            expectError({"compare", "m.onnx", "dump"}, "\"dump/x.npy\" " + message);
            QCOMPARE(runCommand({"info", "external.onnx"}).exitCode, 0);
            expectError({"run", "external.onnx"}, "Relu \"y\": the tensor \"w\" cannot be read: \"w.data\" " + message);
            QCOMPARE(runCommand({"info", "p.json"}).exitCode, 0);
            expectError({"run", "p.json"}, "add \"y\": \"p.pdiparams\" " + message);
        }
        tempDir_->writeFile("x.npy", "");
        expectError({"run", "m.onnx", "-i", "x=x.npy"}, "\"x.npy\" " + emptyFileMessage);
    }

    void invalidYamlDoesNotFallBackToDefaultPreprocessing() {
        tempDir_->writeFile("p.json", makePaddleGraph());
        tempDir_->writeFile("p.pdiparams", encodePaddleWeight(makeFloats({2}, {1, 2})));
        tempDir_->writeFile("inference.yml", lfsPointer);
        QVERIFY(QImage(2, 2, QImage::Format_RGB888).save(QString::fromStdString(*tempDir_ / "x.png")));
        QCOMPARE(runCommand({"run", "p.json"}).exitCode, 0);
        expectError(
            {"run", "p.json", "-i", "x=x.png"},
            "\"inference.yml\" specifies the model's image preprocessing, but cannot be read: \"inference.yml\" " +
                lfsMessage);
    }

    void invalidModelOpensButDoesNotRun_data() {
        QTest::addColumn<std::string>("model");
        QTest::addColumn<std::string>("diagnostic");
        using namespace wire;
        const std::string relu = encodeNode("Relu", {"w"}, "y") + encodeOutput("y");
        QTest::newRow("negative dimension") << encodeModel(encodeFloatWeight("w", -2, "") + relu) << "[-2]"s;
        QTest::newRow("oversized dimension")
            << encodeModel(encodeFloatWeight("w", Index{1} << 62, "") + relu) << "[4611686018427387904]"s;
        QTest::newRow("truncated weight")
            << encodeModel(encodeFloatWeight("w", 3, encodeBytes(9, toRawBytes({1}))) + relu)
            << "float32[3] needs 12 bytes of data, but there are 4"s;
        QTest::newRow("cycle") << encodeModel(encodeNode("Relu", {"a"}, "y") + encodeNode("Neg", {"y"}, "a") +
                                              encodeOutput("y"))
                               << "cycle"s;
        QTest::newRow("undefined input") << encodeModel(relu) << "\"w\""s;
        QTest::newRow("duplicate output")
            << encodeModel(serializedWeight + encodeNode("Neg", {"w"}, "y") + relu) << "\"y\""s;
        QTest::newRow("unknown domain") << encodeModel(serializedWeight +
                                                       encodeBytes(1, encodeBytes(1, "w") + encodeBytes(2, "y") +
                                                                          encodeBytes(4, "Relu") +
                                                                          encodeBytes(7, "org.other")) +
                                                       encodeOutput("y"))
                                        << "org.other"s;
        const std::string strides =
            encodeBytes(5, encodeBytes(1, "strides") + encodeInteger(8, 0) + encodeInteger(20, 7));
        QTest::newRow("zero stride") << encodeModel(serializedWeight +
                                                    encodeBytes(1, encodeBytes(1, "w") + encodeBytes(1, "w") +
                                                                       encodeBytes(2, "y") + encodeBytes(4, "Conv") +
                                                                       strides) +
                                                    encodeOutput("y"))
                                     << "strides"s;
    }

    void invalidModelOpensButDoesNotRun() {
        QFETCH(std::string, model);
        QFETCH(std::string, diagnostic);
        tempDir_->writeFile("m.onnx", model);
        const ProcessResult infoResult = runCommand({"info", "m.onnx", "--json"});
        QCOMPARE(infoResult.exitCode, 0);
        const QJsonValue reportedDiagnostic = infoResult.parseJson()["problems"][0];
        QVERIFY2(reportedDiagnostic["message"].toString().contains(diagnostic.c_str()),
                 qPrintable(infoResult.stdoutText));
        expectError({"run", "m.onnx"}, formatText("{} \"{}\": {}", reportedDiagnostic["op"].toString().toStdString(),
                                                  reportedDiagnostic["node"].toString().toStdString(),
                                                  reportedDiagnostic["message"].toString().toStdString()));
    }

    void nonconformingModelsLoadAndRun() {
        using namespace wire;
        const auto encodeValueInfo = [](int fieldNumber, const std::string& name, Index size) {
            return encodeBytes(
                fieldNumber,
                encodeBytes(1, name) +
                    encodeBytes(2, encodeBytes(1, encodeInteger(1, 1) +
                                                      encodeBytes(2, encodeBytes(1, encodeInteger(1, size))))));
        };
        const auto encodeSameNameNode = [](const std::string& op, const std::string& input,
                                           const std::string& outputName) {
            return encodeBytes(1, encodeBytes(1, input) + encodeBytes(2, outputName) + encodeBytes(3, "same\xff") +
                                      encodeBytes(4, op));
        };
        // The graph has unsorted nodes, a duplicate node name, invalid UTF-8, a dimension of -1, and stale value_info.
        const std::string graph = encodeSameNameNode("Neg", "b\xfe", "y") + encodeNode("Add", {"a", "w"}, "b\xfe") +
                                  encodeSameNameNode("Abs", "x", "a") + serializedWeight +
                                  encodeValueInfo(11, "x", -1) + encodeValueInfo(13, "a", 7) +
                                  encodeValueInfo(12, "y", 9);
        VERIFY_NO_ERROR(runPython(*tempDir_, "np.savez('in.npz', np.array([-3, 5.0]))"));
        tempDir_->writeFile("模型 é/M.ONNX", encodeModel(graph));
        tempDir_->writeFile("bare", encodeModel(graph));
        tempDir_->writeFile("m.txt", encodeModel(graph));
        for (const char* path : {"模型 é/M.ONNX", "模型 é", "bare", "m.txt"}) {
            QCOMPARE(runCommand({"info", path, "--json"}).parseJson()["nodes"], 3);
            QCOMPARE(
                runCommand({"profile", path, "--inputs", "in.npz", "--json"}).parseJson()["nodes"].toArray().size(), 3);
            QCOMPARE(runCommand({"run", path, "--inputs", "in.npz", "--all", "--json"})
                         .parseJson()["outputs"]
                         .toArray()
                         .size(),
                     3);
            QCOMPARE(runCommand({"run", path, "--inputs", "in.npz", "--fused", "-o", "out.npz"}).exitCode, 0);
            VERIFY_NO_ERROR(runPython(*tempDir_, "assert np.load('out.npz')['y'].tolist() == [-4, -3]"));
        }
    }

    void everyPixelFormatDecodesToOrientedRgb() {
        saveIdentityModel({1, 3, 16, 32});
        QImage orientedImage(32, 16, QImage::Format_RGB888);
        orientedImage.fill(qRgb(51, 51, 51));
        for (int index = 0; index < 256; ++index) orientedImage.setPixel(index % 16, index / 16, qRgb(204, 204, 204));
        const auto saveImage = [&](const QImage& image, const char* name, const char* format = "png") {
            QImageWriter writer(QString::fromStdString(*tempDir_ / name), format);
            writer.setQuality(100);
            QVERIFY(writer.write(image));
        };
        saveImage(orientedImage.convertToFormat(QImage::Format_Grayscale8), "grey.PNG");
        saveImage(orientedImage.convertToFormat(QImage::Format_Grayscale16), "grey16");
        saveImage(orientedImage.convertToFormat(QImage::Format_RGBX64), "deep.png");
        QImage translucent = orientedImage.convertToFormat(QImage::Format_RGBA8888);
        for (qsizetype index = 3; index < translucent.sizeInBytes(); index += 4) translucent.bits()[index] = 9;
        saveImage(translucent, "rgba.png");
        saveImage(orientedImage.transformed(QTransform().rotate(-90)), "side.jpg", "jpeg");
        // Insert an Exif segment with a single entry: orientation 6, a clockwise rotation by 90 degrees.
        tempDir_->writeFile("turned.jpg",
                            readFileContents(*tempDir_ / "side.jpg")
                                .insert(2,
                                        "\xff\xe1\0\x22"
                                        "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0"s));
        for (const QString name : {"grey.PNG", "grey16", "deep.png", "rgba.png", "turned.jpg"})
            QCOMPARE(runCommand({"run", "m.onnx", "-i", "x=" + name, "-o", name + ".npz"}).exitCode, 0);
        VERIFY_NO_ERROR(runPython(*tempDir_, R"(
import glob
for path in glob.glob('*.npz'):
    y = np.load(path)['y']
    assert np.allclose(y[..., :16], 0.8) and np.allclose(y[..., 16:], 0.2), path)"));
    }

    void runtimeErrorReportsInvalidValue() {
        const auto expectRuntimeError = [&](const char* op, const std::vector<Tensor>& operands,
                                            const QString& expectedMessage) {
            Builder model;
            std::vector<Symbol> inputs;
            std::ranges::transform(operands, std::back_inserter(inputs),
                                   [&](const Tensor& x) { return model.constant(x); });
            model.output("y", model(op, inputs));
            tempDir_->saveModel(model, "m.onnx");
            for (const char* mode : {"--all", "--fused"}) {
                const ProcessResult result = runCommand({"run", "m.onnx", mode});
                QVERIFY2(result.stderrText.startsWith(QString("opscope: %1 \"y\": %2").arg(op, expectedMessage)),
                         qPrintable(result.stderrText));
                QCOMPARE(result.exitCode, 2);
            }
        };
        expectRuntimeError("Gather", {makeFloats({2}, {1, 2}), makeIntegers({1}, {77})},
                           "index 77 is out of range for an axis of size 2");
        expectRuntimeError("GatherElements", {makeFloats({2}, {1, 2}), makeIntegers({1}, {-3})},
                           "index -3 is out of range");
        expectRuntimeError("Div", {makeIntegers({2}, {6, 7}), makeIntegers({2}, {1, 0})},
                           "the integer 7 is divided by zero");
        expectRuntimeError("ConstantOfShape", {makeIntegers({2}, {1 << 20, 1 << 24})},
                           "a tensor needs 70368744177664 bytes");
    }
};

OPSCOPE_SUITE(InvalidFilesTest)
#include "invalid_files_test.moc"
