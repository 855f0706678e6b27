#include <QJsonArray>
#include <QJsonObject>
#include <QRegularExpression>

#include "kernels/simd/dispatch.h"
#include "tests/app/process_runner.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

const std::filesystem::path sourceDirectory = SOURCE_DIRECTORY;

QString readOperatorsPage() {
    return QString::fromStdString(readFileContents(sourceDirectory / "docs/operators.md"));
}

}  // namespace

class ConformanceTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory tempDir_;

private slots:
    void onnxCasesPassExceptDocumentedFailures_data() {
        QTest::addColumn<QString>("instructionSet");
        QTest::addColumn<QStringList>("options");
        for (const simd::KernelSet* kernelSet : simd::getSupportedKernelSets()) {
            QTest::addRow("%s", kernelSet->name) << kernelSet->name << QStringList();
            QTest::addRow("%s, fused", kernelSet->name) << kernelSet->name << QStringList{"--fused"};
        }
    }

    void onnxCasesPassExceptDocumentedFailures() {
        QFETCH(QString, instructionSet);
        QFETCH(QStringList, options);
        const TemporaryDirectory directory;
        VERIFY_NO_ERROR(runPython(
            directory, "import os; os.symlink(os.path.dirname(onnx.__file__) + '/backend/test/data', 'data')"));
        const QJsonDocument report = runOpscope(directory,
                                                QStringList{"verify", "--json", "data/node", "data/pytorch-converted",
                                                            "data/pytorch-operator", "data/simple"} +
                                                    options,
                                                {"OPSCOPE_ISA=" + instructionSet})
                                         .parseJson();
        QStringList failedCases;
        for (const QJsonValue entry : report["cases"].toArray())
            if (!entry["passed"].toBool()) failedCases << entry["path"].toString().section('/', -1);
        QStringList documentedFailures;
        for (const QRegularExpressionMatch& row :
             QRegularExpression(R"(\n\| (`test_.*) \| 1\.22[ ,])").globalMatch(readOperatorsPage()))
            documentedFailures << row.captured(1).remove('`').split(", ");
        documentedFailures.sort();
        QCOMPARE(failedCases, documentedFailures);
        QCOMPARE(report["passed"].toInt() + failedCases.size(), 1905);
        // onnx 1.24 corrects the expected values of two align_corners cases.
        QCOMPARE_GE(report["passed"].toInt(), 1895 - 2);
    }

    void externalCasesPass() {
        const std::filesystem::path casesDirectory = sourceDirectory.parent_path() / "shared/cases";
        if (!std::filesystem::exists(casesDirectory)) QSKIP("The directory ../shared/cases does not exist.");
        QStringList arguments{"verify"};
        for (const char* name : {"burn", "builder", "edges", "paddle", "../models/paddle"})
            arguments << QString::fromStdString((casesDirectory / name).string());
        for (const QStringList& options : {QStringList(), QStringList{"--fused"}}) {
            const ProcessResult result = runOpscope(tempDir_, arguments + options);
            QVERIFY2(result.exitCode == 0, qPrintable(result.stdoutText + result.stderrText));
        }
    }

    void externalGraphsReportOnlyMissingWeights() {
        const std::filesystem::path modelsDirectory = sourceDirectory.parent_path() / "shared/models/paddle";
        if (!std::filesystem::exists(modelsDirectory)) QSKIP("The directory ../shared/models/paddle does not exist.");
        for (const auto& directory : std::filesystem::directory_iterator(modelsDirectory)) {
            const ProcessResult result = runOpscope(tempDir_, {"info", "--json", directory.path().c_str()});
            QVERIFY2(result.exitCode == 0, qPrintable(result.stdoutText));
            const char* expected = directory.path().filename() == "custom-op" ? "the operator gap is not supported"
                                                                              : "the weights are missing";
            for (const QJsonValue diagnostic : result.parseJson()["problems"].toArray())
                QVERIFY2(diagnostic["message"].toString().startsWith(expected), qPrintable(result.stdoutText));
        }
    }

    void everyOnnxOperatorIsRegisteredFromItsFirstOpset() {
        tempDir_.writeFile("ops.json", runOpscope(tempDir_, {"ops", "--json"}).stdoutText.toStdString());
        VERIFY_NO_ERROR(runPython(tempDir_, R"(
import json
registered = {(op['domain'], op['name']): op['since'] for op in json.load(open('ops.json'))['operators'] if op['format'] == 'onnx'}
first_opsets = {}
for schema in onnx.defs.get_all_schemas_with_history():
    key = (schema.domain or 'ai.onnx', schema.name)
    first_opsets[key] = min(first_opsets.get(key, 99), schema.since_version)
mismatches = {key: since for key, since in first_opsets.items() if registered.get(key) != since}
assert len(first_opsets) > 200 and not mismatches, mismatches
)"));
    }

    void documentedOperatorListMatchesRegistry() {
        QVERIFY2(readOperatorsPage().contains("```text\n" + runOpscope(tempDir_, {"ops"}).stdoutText + "```"),
                 "Paste the output of `opscope ops` into docs/operators.md.");
    }
};

OPSCOPE_SUITE(ConformanceTest)
#include "conformance_test.moc"
