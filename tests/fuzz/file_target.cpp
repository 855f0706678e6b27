#include <QImage>
#include <QProcess>

#include "core/inputs/input_files.h"
#include "core/onnx/value_file.h"
#include "core/tensor_io/image_container.h"
#include "core/tensor_io/npy.h"
#include "core/weights/tensor_files.h"
#include "core/weights/weights_writer.h"
#include "tests/fuzz/targets.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/paddle_files.h"
#include "tests/support/wire_format.h"

namespace opscope::test {
namespace {

enum InputFormat : char { Tensors, Sequences, Input, PaddleWeights, Archive, StereoInput, ImageContainer, FormatCount };

std::string makePaddleGraph() {
    PirBuilder file;
    file.addOutput("y", file.addOp("add", {file.addInput("x", float32, {2}), file.addParameter("w", {2})}));
    return file.serialize();
}

void fuzzFileReaders(const std::string& bytes) {
    static const TemporaryDirectory tempDir;
    static const std::filesystem::path graphPath = tempDir.writeFile("m.json", makePaddleGraph());
    const std::filesystem::path path = tempDir.writeFile("m.pdiparams", bytes.substr(1));
    switch (static_cast<unsigned char>(bytes[0]) % FormatCount) {
        case Tensors: readTensorFile(path); break;
        case Sequences: readTensorFile(path, {ValueType::Kind::Sequence}); break;
        case Input: readInputFile(path, {.type = {ValueType::Kind::Tensor, float32}}, Shape{1, -1}, {}); break;
        case StereoInput: readInputFile(path, {.type = {ValueType::Kind::Tensor, float32}}, Shape{1, 2, -1}, {}); break;
        case ImageContainer: {
            const std::string_view image = std::string_view(bytes).substr(1);
            applyExifOrientation(makeFloats({1, 2, 1}, {1, 2}), findExifChunk(image));
            requireCompleteImage(image);
            break;
        }
        case PaddleWeights: computeOutputs(openModel(graphPath), {makeFloats({2}, {1, 2})}); break;
        default: computeOutputs(openModel(tempDir.writeFile("m.tar", bytes.substr(1))), {makeFloats({2}, {1, 2})});
    }
}

std::vector<std::string> makeFileSeeds() {
    const TemporaryDirectory tempDir;
    const Tensor numbers = makeFloats({2}, {1.5, -2});
    std::vector<std::string> seeds;
    const auto addSeed = [&](InputFormat format, const std::string& bytes) {
        seeds.push_back(static_cast<char>(format) + bytes);
    };
    for (const char* name : {"w.mpk", "w.mpk.gz", "w.json", "w.safetensors", "w.npz"}) {
        saveWeights(
            {{"a", std::make_shared<Weight>(numbers)}, {"b", std::make_shared<Weight>(makeIntegers({1, 1}, {7}))}},
            tempDir / name);
        addSeed(Tensors, readFileContents(tempDir / name));
    }
    for (const Tensor& tensor :
         {Tensor::vector<InternedString>({InternedString("a"), InternedString("bc")}), numbers}) {
        saveNpy(tensor, tempDir / "x.npy");
        saveTensorProto(tensor, "x", tempDir / "x.pb");
        addSeed(Tensors, readFileContents(tempDir / "x.npy"));
        addSeed(Tensors, readFileContents(tempDir / "x.pb"));
    }
    addSeed(Tensors, R"([{"x": {"array": ")" +
                         QByteArray::fromStdString(readFileContents(tempDir / "x.npy")).toBase64().toStdString() +
                         "\"}}]");
    addSeed(Sequences, wire::encodeBytes(3, readFileContents(tempDir / "x.pb")));
    addSeed(Input,
            std::string("RIFF(\0\0\0WAVEfmt \20\0\0\0\1\0\1\0\x40\x1f\0\0\x80\x3e\0\0\2\0\20\0data\4\0\0\0\0\x40\0\xc0",
                        48));
    using namespace std::string_literals;
    addSeed(StereoInput,
            "RIFF(\0\0\0WAVEfmt \20\0\0\0\1\0\2\0\x40\x1f\0\0\0\x7d\0\0\4\0\20\0data\4\0\0\0\0\x40\0\xc0"s);
    for (const char* name : {"a.jpg", "a.bmp", "a.png"}) {
        QImage image(2, 2, QImage::Format_RGB888);
        image.fill(Qt::red);
        image.save(QString::fromStdString(tempDir / name));
        addSeed(ImageContainer, readFileContents(tempDir / name));
    }
    const std::string exif = "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0"s;
    addSeed(ImageContainer, readFileContents(tempDir / "a.png").insert(33, "\0\0\0\x16"s + "eXIf" + exif + "CRC "));
    addSeed(ImageContainer, "RIFF\x22\0\0\0WEBPEXIF\x16\0\0\0"s + exif);
    addSeed(ImageContainer, "GIF89a\2\0\2\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\2\0\2\0\0\2\3\x44\x02\x05\0;"s);
    addSeed(PaddleWeights, encodePaddleWeight(numbers));
    tempDir.writeFile("m/m.json", makePaddleGraph());
    tempDir.writeFile("m/m.pdiparams", encodePaddleWeight(numbers));
    for (const char* name : {"m.tar", "m.tar.gz"}) {
        QProcess::execute("tar", {"-C", tempDir.getPath().c_str(), "-b1", "-caf", (tempDir / name).c_str(), "m"});
        addSeed(Archive, readFileContents(tempDir / name));
    }
    return seeds;
}

}  // namespace

const FuzzTarget fileTarget{fuzzFileReaders, makeFileSeeds};

}  // namespace opscope::test
