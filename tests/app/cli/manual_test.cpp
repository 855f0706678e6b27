#include <QDirListing>
#include <QImage>
#include <QRegularExpression>

#include "core/tensor_io/npz.h"
#include "tests/app/process_runner.h"
#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

/// Writes the files that the manual's commands use, with the tensor names that those commands reference.
void writeExampleFiles(const TemporaryDirectory& directory) {
    for (const char* name : {"model.onnx", "a.onnx", "b.onnx", "original.onnx", "converted.onnx", "quantized.onnx"}) {
        Builder model;
        const Symbol image = model.input("image", float32, {"batch", 3, 8, 8});
        const Symbol stem = model("Conv", {image, model.constant(Random(1).makeTensor({4, 3, 3, 3}))}).named("stem");
        model.output("y", model("Flatten", {model("GlobalAveragePool", {model("Relu", {stem})}).named("pooled")}));
        directory.saveModel(model, name);
    }
    PirBuilder paddleFile;
    paddleFile.addOutput(
        "y", paddleFile.addOp("add", {paddleFile.addInput("x", float32, {-1, 2}), paddleFile.addParameter("w", {2})}));
    directory.writeFile("inference.json", paddleFile.serialize());
    directory.writeFile("inference.pdiparams", encodePaddleWeight(makeFloats({2}, {1, 2})));
    saveNpz(std::vector<NamedRuntimeValue>{{"image", Random(2).makeTensor({1, 3, 8, 8})}}, directory / "in.npz");
    QImage image(9, 9, QImage::Format_RGB888);
    image.fill(Qt::red);
    image.save(QString::fromStdString(directory / "cat.jpg"));
}

QStringList listManualPages() {
    QStringList paths{SOURCE_DIRECTORY "/README.md"};
    for (const auto& entry : QDirListing(SOURCE_DIRECTORY "/docs", {"*.md"})) paths << entry.filePath();
    return paths;
}

QString readPage(const QString& page) {
    return QString::fromStdString(readFileContents(page.toStdString()));
}

}  // namespace

class ManualTest : public QObject {
    Q_OBJECT

private slots:
    void documentedCommandsSucceed() {
        const QRegularExpression codeBlockPattern("```sh\n(.*?)```", QRegularExpression::DotMatchesEverythingOption);
        const QRegularExpression commandPattern(R"(^(?:opscope|\./dev run) ([a-z]+ .*))",
                                                QRegularExpression::MultilineOption);
        int commandCount = 0;
        for (const QString& page : listManualPages()) {
            const TemporaryDirectory directory;
            writeExampleFiles(directory);
            for (const QRegularExpressionMatch& blockMatch : codeBlockPattern.globalMatch(readPage(page))) {
                for (const QRegularExpressionMatch& commandMatch : commandPattern.globalMatch(blockMatch.captured(1))) {
                    const ProcessResult result = runShell(directory, "opscope " + commandMatch.captured(1));
                    QVERIFY2(result.exitCode == 0,
                             qPrintable(commandMatch.captured() + '\n' + result.stdoutText + result.stderrText));
                    ++commandCount;
                }
            }
        }
        QCOMPARE_GT(commandCount, 20);
    }

    void linkTargetsExist() {
        const QRegularExpression linkPattern(R"(\w\]\(([^)# ]*)#?([^) ]*)\))");
        for (const QString& page : listManualPages()) {
            for (const QRegularExpressionMatch& match : linkPattern.globalMatch(readPage(page))) {
                const QString target =
                    match.captured(1).isEmpty() ? page : QFileInfo(page).path() + '/' + match.captured(1);
                QVERIFY2(QFileInfo::exists(target), qPrintable(page + ": " + match.captured()));
                if (match.captured(2).isEmpty()) continue;
                QVERIFY2(
                    readPage(target).toLower().remove('+').replace(' ', '-').contains("#-" + match.captured(2) + '\n'),
                    qPrintable(page + ": " + match.captured()));
            }
        }
    }
};

OPSCOPE_SUITE(ManualTest)
#include "manual_test.moc"
