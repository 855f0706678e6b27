#include "core/api/test_cases.h"
#include "core/export/model_export.h"
#include "tests/app/process_runner.h"
#include "tests/support/models.h"
#include "tests/support/paddle_files.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace fs = std::filesystem;
namespace {

const char* const exportClientSource = R"(#include "full.h"
#include "half.h"
#include "loaded.h"
#include "new.h"
int main() {
    const opscope::NamedValues inputs{{"x; int", opscope::Tensor::of<double>({1, 2}, {1, 1})}};
    opscope::saveValues({{"full", Full().run(inputs).at("y")}, {"half", Half().run(inputs).at("y")},
                         {"loaded", Loaded().run(inputs).at("y")}, {"new", New("w.mpk.gz").run(inputs).at("y")}}, "out.npz");
})";

}  // namespace

/// Installs the build, relocates the installation, and tests it as a program and as a library.
class InstallationTest : public QObject {
    Q_OBJECT

    const TemporaryDirectory tempDir_;

    QString runScript(const QString& script) {
        const ProcessResult result = runShell(tempDir_, "set -e; PATH=\"$PWD/moved here/bin:$PATH\"\n" + script);
        return result.exitCode == 0 ? result.stdoutText : "failed: " + result.stdoutText + result.stderrText;
    }

    /// Builds and runs the sources in `directory`, with warnings as errors.
    QString compileAndRun(const std::string& directory) {
        tempDir_.writeFile(directory + "/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
project(User CXX)
find_package(Opscope REQUIRED)
file(GLOB sources *.cpp)
add_executable(user ${sources})
target_compile_options(user PRIVATE -O2 -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(user PRIVATE Opscope::core))");
        return runScript(QString("cd %1; '" CMAKE_PROGRAM
                                 "' -G Ninja -B build -DCMAKE_PREFIX_PATH=\"$OLDPWD/moved here\" >&2; "
                                 "ninja -C build >&2; build/user")
                             .arg(directory.c_str()));
    }

private slots:
    void initTestCase() {
        if (isSanitized) QSKIP("A sanitized library requires every client program to link the sanitizer.");
        QCOMPARE(runScript("'" CMAKE_PROGRAM "' --install '" BUILD_DIRECTORY
                           "' --prefix \"$PWD/first\" >&2; mv first 'moved here'"),
                 "");
        Builder model;
        const Symbol x = model.input("x; int", float32, {"new", 2});
        const Symbol scaled = (x * model.constant<float>({2}, {0.1F, -3}).named("class")).named("\"*/ ?\?/\n\xff\\");
        const Symbol sum =
            scaled + model.constant(1e-12F).named("model") + model.constant<float>({2}, {1, 2}).named("CLASS");
        // Enough nodes that the exported source is split into several functions.
        Symbol repeatedMax = sum;
        for (int index = 0; index < 320; ++index) repeatedMax = model("Max", {repeatedMax, sum});
        model.output("y", addDoublingLoop(model, model.constant(Index{2}), repeatedMax));
        tempDir_.saveModel(model, "m.onnx");
    }

    void installationIsIndependentOfBuildTree() {
        const QString loaderLog = runScript(
            "env -i HOME=\"$PWD\" LD_DEBUG=libs \"$(type -P opscope)\" export m.onnx -o graph.png 2>&1 | "
            "grep -e 'calling init' -e 'trying file' -e Saved");
        QVERIFY2(loaderLog.contains("moved here/lib/opscope/bundle/qt6/plugins/platforms/libqoffscreen.so"),
                 qPrintable(loaderLog.right(2000)));
        QVERIFY(loaderLog.contains("Saved the graph"));
        QVERIFY(!loaderLog.contains(SOURCE_DIRECTORY));
        QVERIFY(fs::exists(tempDir_ / "moved here/share/doc/opscope/licences/qt6-main"));
    }

    void manPageAndBashCompletionListOptions() {
        QVERIFY(readFileContents(tempDir_ / "moved here/share/man/man1/opscope.1").find(R"(\-\-test\-data)") !=
                std::string::npos);
        QCOMPARE(runScript(R"(source 'moved here/share/bash-completion/completions/opscope'
complete_line() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _opscope opscope; echo "${COMPREPLY[*]}"; }
complete_line opscope ex; complete_line opscope export m.onnx --h; complete_line opscope run --precision b)"),
                 "export\n--help --half --horizontal\nbf16\n");
    }

    void documentedExampleBuildsAndRuns() {
        tempDir_.writeFile("example/main.cpp", readFileContents(SOURCE_DIRECTORY "/docs/example/largest.cpp"));
        PirBuilder file;
        file.addOutput("y", file.addOp("sign", {file.addInput("x", float32, {64})}));
        exportModel(openModel(tempDir_.writeFile("p.json", file.serialize())),
                    {.path = tempDir_ / "example/model.onnx"});
        QCOMPARE(compileAndRun("example"), "y: 1\n");
        QCOMPARE(runScript("example/build/user p.json"), "y: 1\n");
    }

    void exportedSourceReproducesModelOutputs() {
        tempDir_.writeFile("source/main.cpp", exportClientSource);
        QCOMPARE(runScript("cd source; for arguments in full.cpp 'half.cpp --half' 'loaded.cpp --record w.safetensors' "
                           "'new.cpp --record w.mpk.gz --half'; do opscope export ../m.onnx -o $arguments >&2; done"),
                 "");
        QCOMPARE(compileAndRun("source"), "");
        VERIFY_NO_ERROR(runPython(tempDir_, R"(
for name, y in np.load('source/out.npz').items():
    w = np.float32([0.1, -3]).astype(np.float16 if name in ('half', 'new') else np.float32).astype(np.float32)
    assert y.tolist() == [(4 * (w + np.float32([1, 2]))).tolist()], (name, y))"));
    }

    /// Compiles the exported source of each case, saves the model that it builds, and verifies that model against the
    /// case's test data.
    void exportedSourceRebuildsOnnxCases() {
        VERIFY_NO_ERROR(runPython(
            tempDir_, "import os; os.symlink(os.path.dirname(onnx.__file__) + '/backend/test/data', 'data')"));
        const std::vector<fs::path> cases = findTestCases(tempDir_ / "data/node");
        std::string program;
        std::string calls;
        std::vector<fs::path> rebuiltCases;
        const int step = qEnvironmentVariableIsSet("OPSCOPE_EVERY_CASE") ? 1 : 13;
        for (std::size_t index = 0; index < cases.size(); index += step) {
            if (verifyTestCase(cases[index])) continue;
            const fs::path directory =
                tempDir_.writeFile(formatText("cases/{}/note", index), cases[index].string()).parent_path();
            exportModel(openModel(cases[index]), {.path = directory / formatText("case{}.cpp", index)});
            for (const char* name : {"test_data_set_0", "data.json"})
                if (fs::exists(cases[index] / name)) fs::create_symlink(cases[index] / name, directory / name);
            program += formatText(
                "#define buildModel build{0}\n#define embeddedWeights weights{0}\n#include \"{0}/case{0}.cpp\"\n"
                "#undef buildModel\n#undef embeddedWeights\n",
                index);
            calls += formatText("Case{0}().save(\"{0}/model.onnx\");\n", index);
            rebuiltCases.push_back(directory);
        }
        tempDir_.writeFile("cases/main.cpp", program + "int main() {\n" + calls + "}\n");
        QCOMPARE(compileAndRun("cases"), "");
        QCOMPARE_GT(rebuiltCases.size(), 100);
        for (const fs::path& directory : rebuiltCases)
            if (const auto error = verifyTestCase(directory))
                QFAIL((readFileContents(directory / "note") + ": " + *error).c_str());
    }
};

OPSCOPE_SUITE(InstallationTest)
#include "installation_test.moc"
