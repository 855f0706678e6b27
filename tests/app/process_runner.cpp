#include "tests/app/process_runner.h"

#include <QProcess>

namespace opscope::test {
namespace {

ProcessResult runProcess(const TemporaryDirectory& workingDirectory, const QString& program,
                         const QStringList& arguments, const QStringList& environmentOverrides) {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "QT_QPA_PLATFORM", "OPSCOPE_ISA"})
        environment.remove(name);
    for (const QString& assignment : environmentOverrides)
        environment.insert(assignment.section('=', 0, 0), assignment.section('=', 1));
    QProcess process;
    process.setProcessEnvironment(environment);
    process.setWorkingDirectory(QString::fromStdString(workingDirectory.getPath().string()));
    process.start(program, arguments);
    const bool hasExited = process.waitForFinished(600'000) && process.exitStatus() == QProcess::NormalExit;
    return {hasExited ? process.exitCode() : -1, process.readAllStandardOutput(), process.readAllStandardError()};
}

}  // namespace

ProcessResult runOpscope(const TemporaryDirectory& workingDirectory, const QStringList& arguments,
                         const QStringList& environmentOverrides) {
    return runProcess(workingDirectory, OPSCOPE_PROGRAM, arguments, environmentOverrides);
}

ProcessResult runShell(const TemporaryDirectory& workingDirectory, const QString& script) {
    return runProcess(workingDirectory, "bash", {"-c", script},
                      {"PATH=" BUILD_DIRECTORY "/bin:" + qEnvironmentVariable("PATH"), "CXX=" COMPILER_PROGRAM});
}

std::string runPython(const TemporaryDirectory& workingDirectory, const QString& script) {
    const ProcessResult result =
        runProcess(workingDirectory, PYTHON_PROGRAM, {"-c", "import numpy as np, onnx\n" + script}, {});
    return result.exitCode == 0 ? "" : "Python failed: " + result.stderrText.toStdString();
}

}  // namespace opscope::test
