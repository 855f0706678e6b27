#include "tests/app/process_runner.h"
#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace fs = std::filesystem;

/// Tests files that would exhaust the memory or the stack, and writes that fail or are interrupted.
class ResourceLimitsTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory tempDir_;

    ProcessResult runWithMemoryLimit(const QString& command) {
        // The sanitizer reserves more address space than `ulimit -v` would allow.
        return runShell(tempDir_, (isSanitized ? "export OPSCOPE_MEMORY_MB=4096; " : "ulimit -v 4194304; ") + command);
    }

    std::vector<fs::path> listFiles(const char* directory) const {
        return {fs::directory_iterator(tempDir_ / directory), fs::directory_iterator()};
    }

private slots:
    void initTestCase() {
        Builder model;
        model.output("y", model.input("x", float32, {"n", 256}) + model.constant(Random(1).makeTensor({1, 64, 256})));
        tempDir_.saveModel(model, "m.onnx");
        PirBuilder file;
        file.addOutput("y", file.addOp("relu", {file.addInput("x", float32, {2})}));
        tempDir_.writeFile("yaml/p.json", file.serialize());
        VERIFY_NO_ERROR(runPython(tempDir_, R"(
import gzip, io, struct, zipfile
def write_file(name, data): open(name, 'wb').write(data)
nested_brackets = b'[' * 1000000
write_file('graph.json', b'{"base_code": ' + nested_brackets)
write_file('inputs.json', nested_brackets)
write_file('setup.json', b'{"format": "opscope-setup", "inputs": ' + nested_brackets)
write_file('deep.onnxtxt', b'g (' + b'seq(' * 100000)
write_file('deep.mpk', b'\x82\xa6format\xafopscope-weights\xa1x' + b'\x91' * 1000000)
write_file('huge.safetensors', struct.pack('<Q', 2**32 - 1) + b'{}')
write_file('bomb.tar.gz', gzip.compress(bytes(200 << 20), 9))
header = io.BytesIO()
np.lib.format.write_array_header_1_0(header, {'descr': '<f4', 'fortran_order': False, 'shape': (2**40,)})
write_file('huge.npy', header.getvalue())
with zipfile.ZipFile('huge.npz', 'w', zipfile.ZIP_DEFLATED) as archive:
    for name in 'abc': archive.writestr(name + '.npy', bytes(12345))
write_file('huge.npz', open('huge.npz', 'rb').read().replace(struct.pack('<I', 12345), struct.pack('<I', 2**31 - 2)))
write_file('huge.png', b'\x89PNG\r\n\x1a\n' + b''.join(
    struct.pack('>I', len(chunk) - 4) + chunk + struct.pack('>I', zipfile.crc32(chunk))
    for chunk in (b'IHDR' + struct.pack('>IIBBBBB', 60000, 60000, 8, 2, 0, 0, 0), b'IDATx', b'IEND')))
write_file('yaml/inference.yml', b'a: &a ' + b'x' * 100000 + b'\nlabel_list: [' + b'*a,' * 100000 + b']')
)"));
    }

    void outOfMemoryIsNotReportedAsDivergence() {
        // Each run retains 320 MB, and both traces are in memory at the same time.
        Builder model;
        const Symbol pads = model.integers({40'000'000, 0});
        const Symbol padded = model("Pad", {model.input("x", float32, {1}), pads});
        model.output("y", model("ReduceMax", {model("Exp", {padded})}));
        tempDir_.saveModel(model, "large.onnx");
        if (isSanitized) QSKIP("The sanitizer's own memory counts against the limit.");
        const ProcessResult result =
            runOpscope(tempDir_, {"compare", "large.onnx", "large.onnx"}, {"OPSCOPE_MEMORY_MB=500"});
        QVERIFY2(result.exitCode == 2 && result.stderrText.contains("B failed to run"),
                 qPrintable(result.stdoutText + result.stderrText));
    }

    void inputExceedingLimitIsRejected_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("message");
        const auto addRow = [](const char* command, const char* message) {
            QTest::newRow(command) << command << message;
        };
        addRow("info graph.json", "brackets are nested more than 1000 levels deep");
        addRow("info deep.onnxtxt", "brackets are nested more than");
        addRow("info bomb.tar.gz", "bytes, the limit for this file; decompress it first");
        addRow("run m.onnx --inputs inputs.json", "brackets are nested more than 1000 levels deep");
        addRow("run m.onnx --inputs setup.json", "brackets are nested more than 1000 levels deep");
        addRow("run m.onnx --weights deep.mpk", "the data is nested more than 32 levels deep");
        addRow("run m.onnx --weights huge.safetensors",
               "the header of 4294967295 bytes is truncated, or exceeds the limit");
        addRow("run m.onnx -i x=huge.npy", "float32[1099511627776] needs 4398046511104 bytes of data, but has 0");
        addRow("run m.onnx --inputs huge.npz", "the decompressed size exceeds the memory limit of");
        addRow("run m.onnx -i x=huge.png", "the image has 60000 by 60000 pixels, but the limit is 200000000 pixels");
        addRow("run m.onnx --dim n=5000000", "a tensor needs 5120000000 bytes, but only");
        addRow("run yaml -i x=huge.png", "the labels exceed the limit of 16777216 bytes");
    }

    void inputExceedingLimitIsRejected() {
        QFETCH(QString, command);
        QFETCH(QString, message);
        const ProcessResult result = runWithMemoryLimit("opscope " + command);
        QVERIFY2(result.stderrText.contains(message), qPrintable(result.stderrText));
        QCOMPARE(result.exitCode, 2);
    }

    void openingArchiveWritesNoFiles() {
        tempDir_.writeFile("inner/deeper/keep", "");
        VERIFY_NO_ERROR(runPython(tempDir_, R"(
import os, tarfile
with tarfile.open('inner/deeper/m.tar', 'w') as archive:
    archive.add('yaml/p.json', '../p.json')
    link = tarfile.TarInfo('../inference.yml')
    link.type, link.linkname = tarfile.SYMTYPE, os.path.abspath('yaml/inference.yml')
    archive.addfile(link))"));
        const ProcessResult result = runShell(tempDir_, "cd inner/deeper && TMPDIR=. opscope info m.tar");
        QCOMPARE(result.exitCode, 0);
        QVERIFY(!result.stdoutText.contains("inference.yml"));
        QCOMPARE(listFiles("inner").size() + listFiles("inner/deeper").size(), 3);
    }

    void writeFailurePreservesExistingFile_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("name");
        const auto addRow = [](const char* command, const QString& extension) {
            QTest::addRow("%s %s", command, qPrintable(extension)) << command << "old." + extension;
        };
        for (const char* extension :
             {"onnx", "onnxtxt", "cpp", "mpk", "mpk.gz", "json", "safetensors", "npz", "svg", "png", "pdf"})
            addRow("export m.onnx -o", extension);
        addRow("run m.onnx --dim n=1 -o", "npz");
        addRow("profile m.onnx --dim n=1 --trace", "json");
        addRow("compare m.onnx m.onnx --dim n=1 --report", "html");
    }

    void writeFailurePreservesExistingFile() {
        QFETCH(QString, command);
        QFETCH(QString, name);
        fs::remove_all(tempDir_ / "full");
        const fs::path existingFile = tempDir_.writeFile("full/" + name.toStdString(), "old");
        const ProcessResult result = runShell(tempDir_, QString("ulimit -f 0; opscope %1 full/%2").arg(command, name));
        QVERIFY2(result.stderrText.endsWith("\": File too large\n"), qPrintable(result.stderrText));
        QCOMPARE(result.exitCode, 2);
        QCOMPARE(readFileContents(existingFile), "old");
        QCOMPARE(listFiles("full").size(), 1);
    }

    void sigkillDuringWritePreservesExistingFile() {
        Builder model;
        model.output("y", model("Neg", {model.constant(Random(2).makeTensor({4 << 20}))}));
        tempDir_.saveModel(model, "large.onnx");
        const fs::path existingFile = tempDir_.writeFile("killed/w.json", "old");
        const ProcessResult result = runShell(tempDir_, R"(
opscope export large.onnx -o killed/w.json &
until ls -l /proc/$!/fd | grep -q killed/ || ! kill -0 $!; do :; done
kill -KILL $!
wait $!)");
        QCOMPARE(result.exitCode, 128 + 9);
        QCOMPARE(readFileContents(existingFile), "old");
    }

    void exportNeverOverwritesInput() {
        const std::string model = readFileContents(tempDir_ / "m.onnx");
        QCOMPARE(runOpscope(tempDir_, {"export", "m.onnx", "-o", "w.npz"}).exitCode, 0);
        for (const char* name : {"m.svg", "m.h", "m.mpk"}) fs::create_symlink("m.onnx", tempDir_ / name);
        for (const char* arguments : {"-o m.onnx", "-o m.svg", "-o m.cpp", "-o m.mpk", "-o other.cpp --record m.mpk",
                                      "--weights w.npz -o w.npz"}) {
            const ProcessResult result = runShell(tempDir_, QString("opscope export m.onnx ") + arguments);
            QVERIFY2(result.stderrText.contains("is one of this command's inputs"), arguments);
        }
        QCOMPARE(readFileContents(tempDir_ / "m.onnx"), model);
    }
};

OPSCOPE_SUITE(ResourceLimitsTest)
#include "resource_limits_test.moc"
