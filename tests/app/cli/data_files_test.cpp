#include <QImage>
#include <QRegularExpression>
#include <csignal>

#include <sys/wait.h>

#include "core/io/output_file.h"
#include "tests/app/process_runner.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

/// Tests the data files that the commands read and write.
class DataFilesTest : public QObject {
    Q_OBJECT

    std::unique_ptr<TemporaryDirectory> tempDir_;

    ProcessResult runScript(const QString& script) { return runShell(*tempDir_, script); }

    void saveIdentityModel(const std::vector<Dimension>& shape, const std::string& inputName = "x",
                           const std::string& outputName = "y", ElementType type = float32) {
        Builder model;
        model.output(outputName, model("Identity", {model.input(inputName, type, shape)}));
        tempDir_->saveModel(model, "m.onnx");
    }

    /// Saves a random image as `name`, and its raw pixels as pixels.raw.
    void saveRandomImage(const std::string& name) {
        const Tensor pixels = Random(1).makeTensor({12, 20, 3}, ElementType::Int8);
        tempDir_->writeFile("pixels.raw", {pixels.data<char>(), pixels.getBytes().size()});
        const QImage image(pixels.data<uchar>(), 20, 12, 60, QImage::Format_RGB888);
        QVERIFY(image.save(QString::fromStdString(*tempDir_ / name), nullptr, 100));
    }

    /// Returns the signal that terminated the child process, or 0.
    static int runInChildProcess(const std::function<void()>& action) {
        const pid_t child = fork();
        if (child == 0) {
            for (const int signalNumber : {SIGINT, SIGTERM}) std::signal(signalNumber, SIG_DFL);
            captureError(action);
            _exit(0);
        }
        int status = 0;
        waitpid(child, &status, 0);
        return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    }

private slots:
    void init() { tempDir_ = std::make_unique<TemporaryDirectory>(); }

    void truncatedImagesAreRejected() {
        using namespace std::string_literals;
        saveIdentityModel({1, 3, "height", "width"});
        tempDir_->writeFile("a.gif", "GIF89a\2\0\2\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\2\0\2\0\0\2\3\x44\x02\x05\0;"s);
        for (const std::string name : {"a.jpg", "a.png", "a.bmp", "a.webp", "a.tiff", "a.ppm", "a.gif"}) {
            if (name != "a.gif") saveRandomImage(name);
            const std::string completeBytes = readFileContents(*tempDir_ / name);
            const QString command = QString("opscope run m.onnx -i x=") + name.c_str();
            tempDir_->writeFile(name, completeBytes + "\n\xff trailing data");
            QVERIFY2(runScript(command).exitCode == 0, name.c_str());
            tempDir_->writeFile(name, completeBytes.substr(0, completeBytes.size() * (name == "a.tiff" ? 5 : 9) / 10));
            const ProcessResult result = runScript(command);
            QVERIFY2(result.stderrText.contains(QRegularExpression("truncated|cannot be decoded")), name.c_str());
            QCOMPARE(result.exitCode, 2);
        }
    }

    void thumbnailEndMarkerDoesNotHideJpegTruncation() {
        using namespace std::string_literals;
        saveIdentityModel({1, 3, "height", "width"});
        saveRandomImage("a.jpg");
        std::string bytes = readFileContents(*tempDir_ / "a.jpg").insert(2, "\xff\xe1\0\6\xff\xd8\xff\xd9"s);
        tempDir_->writeFile("a.jpg", bytes.substr(0, bytes.size() - 50));
        QVERIFY(runScript("opscope run m.onnx -i x=a.jpg").stderrText.contains("the JPEG file is truncated"));
    }

    void exifOrientationIsAppliedToPngAndWebp() {
        saveIdentityModel({"height", "width", 3}, "x", "y", ElementType::UInt8);
        saveRandomImage("a.png");
        saveRandomImage("a.webp");
        VERIFY_NO_ERROR(runPython(*tempDir_, R"(
import struct, zlib
png, webp = open('a.png', 'rb').read(), open('a.webp', 'rb').read()
for orientation in range(1, 9):
    order, magic = ('<', b'II') if orientation % 3 else ('>', b'MM')
    exif = magic + struct.pack(order + 'HIHHHIHHI', 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)
    chunk = struct.pack('>I', len(exif)) + b'eXIf' + exif + struct.pack('>I', zlib.crc32(b'eXIf' + exif))
    open(f'{orientation}.png', 'wb').write(png[:33] + chunk + png[33:])
    body = webp[8:] + b'EXIF' + struct.pack('<I', len(exif)) + exif
    open(f'{orientation}.webp', 'wb').write(b'RIFF' + struct.pack('<I', len(body)) + body))"));
        QCOMPARE(runScript("for f in [1-8].*; do opscope run m.onnx -i x=$f -o $f.npz || exit; done").exitCode, 0);
        VERIFY_NO_ERROR(runPython(*tempDir_, R"(
x = np.fromfile('pixels.raw', np.uint8).reshape(12, 20, 3)
oriented_images = [x, np.fliplr(x), np.rot90(x, 2), np.flipud(x), x.swapaxes(0, 1), np.rot90(x, -1),
                   np.rot90(x, 2).swapaxes(0, 1), np.rot90(x)]
for orientation, expected in enumerate(oriented_images, 1):
    for extension in 'png', 'webp':
        np.testing.assert_array_equal(np.load(f'{orientation}.{extension}.npz')['y'], expected))"));
    }

    void firstIterationOfPolygraphyDirectoryIsRead() {
        saveIdentityModel({2});
        VERIFY_NO_ERROR(runPython(*tempDir_, R"(
import base64, io, json, os
os.mkdir('inputs'), os.mkdir('outputs')
for iteration in 0, 1:
    np.save(buffer := io.BytesIO(), np.float32([5, iteration]))
    tensor = {'array': base64.b64encode(buffer.getvalue()).decode(), 'polygraphy_class': 'ndarray'}
    results = {'lst': [['runner', [{'outputs': {'y': {'values': tensor}}}]]], 'polygraphy_class': 'RunResults'}
    json.dump({'x': tensor}, open(f'inputs/{iteration:010}.json', 'w'))
    json.dump(results, open(f'outputs/{iteration:010}.json', 'w')))"));
        QCOMPARE(
            runScript("opscope run m.onnx --inputs inputs -o a.npz && opscope run m.onnx --inputs inputs/ -o b.npz &&"
                      "opscope compare m.onnx outputs --inputs inputs")
                .exitCode,
            0);
        VERIFY_NO_ERROR(
            runPython(*tempDir_, "assert list(np.load('a.npz')['y']) == list(np.load('b.npz')['y']) == [5, 0]"));
    }

    void npzNamesRoundTripExactly() {
        for (const std::string& name :
             {std::string("a\\b"), std::string("/a/b\\c"), std::string("e\u0301"), std::string(65530, 'n')}) {
            saveIdentityModel({1}, name + "x", name + "y");
            tempDir_->writeFile("name.txt", name);
            const QString readName = "name = open('name.txt', encoding='utf-8').read()\n";
            VERIFY_NO_ERROR(runPython(*tempDir_, readName + "np.savez('in.npz', **{name + 'x': np.float32([7])})"));
            QCOMPARE(runScript("opscope run m.onnx --inputs in.npz -o out.npz").stderrText, "");
            VERIFY_NO_ERROR(runPython(*tempDir_, readName + "assert dict(np.load('out.npz')) == {name + 'y': 7}"));
        }
        saveIdentityModel({1}, "x", std::string(65532, 'n'));
        QCOMPARE(runScript("opscope run m.onnx -o long.npz").stderrText,
                 "opscope: the tensor name \"" + QString(40, 'n') +
                     "...\" has 65532 bytes, but the limit in an npz is 65531\n");
        saveIdentityModel({1}, "x", std::string("a\0b", 3));
        QVERIFY(runScript("opscope run m.onnx -o long.npz").stderrText.contains("has a NUL character"));
        QVERIFY(!std::filesystem::exists(*tempDir_ / "long.npz"));
    }

    void stringsRoundTripExactlyOrAreRejected() {
        saveIdentityModel({"n"}, "x", "y", ElementType::String);
        VERIFY_NO_ERROR(runPython(*tempDir_, R"(
np.save('text.npy', ['a\0b', '\0\xe9', 'a\\x00'])
np.save('bytes.npy', [b'\xff\0a', b'b'])
onnx.save_tensor(onnx.TensorProto(dims=[1], data_type=8, string_data=[b'a\0']), 'trailing.pb'))"));
        QCOMPARE(runScript("for f in text bytes; do opscope run m.onnx -i x=$f.npy -o $f.npz; done").stderrText, "");
        VERIFY_NO_ERROR(runPython(
            *tempDir_, "for f in 'text', 'bytes': assert list(np.load(f + '.npz')['y']) == list(np.load(f + '.npy'))"));
        QCOMPARE(runScript("opscope run m.onnx -i x=trailing.pb -o out.npz").stderrText,
                 "opscope: cannot save \"y\": string 0 ends with a NUL character, which NumPy's string types cannot "
                 "represent\n");
    }

    void aRedirectedLogIsAppendedTo() {
        saveIdentityModel({2});
        for (const char* output :
             {"/dev/stdout >> log.csv", "/dev/stderr 2>> log.csv", "/dev/fd/7 7>> log.csv", "link.csv >> log.csv",
              "log.csv >> log.csv", "/dev/stdout | cat >> log.csv", "fifo & cat fifo >> log.csv; wait"}) {
            tempDir_->writeFile("log.csv", "earlier\n");
            runScript(QString("ln -sf /dev/stdout link.csv; mkfifo fifo; opscope profile m.onnx --csv ") + output);
            const QStringList lines =
                QString::fromStdString(readFileContents(*tempDir_ / "log.csv")).trimmed().split('\n');
            QVERIFY2(lines.size() == 3 && lines[0] == "earlier" && lines[2].contains("Identity"), output);
        }
    }

    void stdoutContainsOnlyOutputFile() {
        saveIdentityModel({2});
        QVERIFY(runScript("opscope run m.onnx -o /dev/stdout | cat > piped.npz").stderrText.contains("Outputs"));
        QCOMPARE(runScript("opscope run m.onnx -o file.npz && cmp piped.npz file.npz").exitCode, 0);
        QCOMPARE(runScript("opscope run m.onnx -o /dev/null").exitCode, 0);
        QCOMPARE(runScript("opscope run m.onnx -o /dev/stdout --json").stderrText,
                 "opscope: \"/dev/stdout\" and --json would both write to the standard output\n");
    }

    void aSymbolicLinkIsFollowedNotReplaced() {
        saveIdentityModel({2});
        QCOMPARE(runScript("ln -s new.npz link.npz; opscope run m.onnx -o link.npz; test -L link.npz -a -s new.npz")
                     .exitCode,
                 0);
    }

    void outputNeverOverwritesModel() {
        saveIdentityModel({2});
        tempDir_->writeFile("other.onnx", "model");
        const std::string paddleGraph = R"({"base_code": {"magic": "pir"}})";
        tempDir_->writeFile("inference.json", paddleGraph);
        std::filesystem::create_symlink("other.onnx", *tempDir_ / "link.npz");
        for (const auto& [arguments, message] : std::map<QString, QString>{
                 {"run m.onnx -o other.onnx", "the format is npz, so the name must end in .npz"},
                 {"run m.onnx -o new.npy", "the format is npz, so the name must end in .npz"},
                 {"run m.onnx -o link.npz", "the output would overwrite the model \"other.onnx\""},
                 {"profile m.onnx --csv other.onnx", "the format is csv, so the name must end in .csv"},
                 {"profile m.onnx --trace other.onnx", "the format is json, so the name must end in .json"},
                 {"profile m.onnx --trace inference.json", "the output would overwrite the model \"inference.json\""},
                 {"compare m.onnx m.onnx --report inference.json",
                  "the output would overwrite the model \"inference.json\""},
                 {"export m.onnx -o inference.json", "the output would overwrite the model \"inference.json\""}}) {
            const ProcessResult result = runScript("opscope " + arguments);
            QCOMPARE(result.stderrText,
                     QString("opscope: cannot write \"%1\": %2\n").arg(arguments.section(' ', -1), message));
            QCOMPARE(result.stdoutText, "");
        }
        QCOMPARE(readFileContents(*tempDir_ / "other.onnx"), "model");
        QCOMPARE(readFileContents(*tempDir_ / "inference.json"), paddleGraph);
    }

    void interruptedDirectoryWriteLeavesNoFiles() {
        // With many files the temporary directory exists before the signal, as on a file system without O_TMPFILE.
        for (const auto& [signalNumber, fileCount] :
             {std::pair(SIGKILL, 3), {SIGINT, 3}, {SIGINT, 300}, {SIGTERM, 300}}) {
            const auto writeContents = [&](const std::filesystem::path& directory) {
                for (int index = 0; index < fileCount; ++index)
                    writeFile(directory / "data" / std::to_string(index), "x");
                std::raise(signalNumber);
                writeFile(directory / "last", "x");
            };
            QCOMPARE(runInChildProcess([&] { writeDirectory(*tempDir_ / "case", writeContents); }), signalNumber);
            QVERIFY(std::filesystem::is_empty(tempDir_->getPath()));
        }
    }
};

OPSCOPE_SUITE(DataFilesTest)
#include "data_files_test.moc"
