#include "tests/app/process_runner.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

constexpr const char* growingCacheGraph = R"(
g (float[256,1024] x) => (float y) <int64 n = {%1}> {
    cache = Loop (n, "", x) <body = b (int64 i, bool c, float[?,1024] past) => (bool c, float[?,1024] next) {
        next = Concat <axis = 0> (past, x) }>
    y = ReduceMax <keepdims = 0> (cache) })";

constexpr const char* scanOutputsGraph = R"(
g (float[8] x) => (float y) <int64 n = {1000000}> {
    rows = Loop (n, "") <body = b (int64 i, bool c) => (bool c, float[8] row) { row = Relu (x) }>
    y = ReduceMax <keepdims = 0> (rows) })";

constexpr const char* peakCheckScript = R"(
import os, resource, subprocess
run = subprocess.run([r'%1', 'run', 'model.onnxtxt'], env=os.environ | {'OPSCOPE_MEMORY_MB': '180'}, capture_output=True, text=True)
assert run.returncode == %2 and (run.returncode == 0 or 'memory' in run.stderr), run.stderr
peak_megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
assert peak_megabytes <= 180, peak_megabytes)";

}  // namespace

class MemoryLimitTest : public QObject {
    Q_OBJECT

private slots:
    void peakResidentMemoryStaysWithinTheLimit_data() {
        QTest::addColumn<QString>("graph");
        QTest::addColumn<int>("expectedStatus");
        QTest::newRow("growing cache within the limit") << QString(growingCacheGraph).arg(40) << 0;
        QTest::newRow("growing cache over the limit") << QString(growingCacheGraph).arg(200) << 2;
        QTest::newRow("one million small scan outputs") << scanOutputsGraph << 2;
    }

    void peakResidentMemoryStaysWithinTheLimit() {
        if (isSanitized) QSKIP("the sanitizer's own memory dominates the resident set");
        QFETCH(QString, graph);
        QFETCH(int, expectedStatus);
        const TemporaryDirectory directory;
        directory.writeFile("model.onnxtxt", R"(<ir_version: 9, opset_import: ["" : 20]>)" + graph.toStdString());
        VERIFY_NO_ERROR(runPython(directory, QString(peakCheckScript).arg(OPSCOPE_PROGRAM).arg(expectedStatus)));
    }
};

OPSCOPE_SUITE(MemoryLimitTest)
#include "memory_limit_test.moc"
