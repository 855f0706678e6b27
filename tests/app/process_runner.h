#pragma once

#include <QJsonDocument>
#include <QStringList>

#include "tests/support/models.h"

namespace opscope::test {

#ifdef __SANITIZE_ADDRESS__
constexpr bool isSanitized = true;
#else
constexpr bool isSanitized = false;
#endif

struct ProcessResult {
    /// -1 after a crash.
    int exitCode = -1;
    QString stdoutText;
    QString stderrText;

    QJsonDocument parseJson() const { return QJsonDocument::fromJson(stdoutText.toUtf8()); }
};

/// Runs the built program in `workingDirectory`, without a display. `environmentOverrides` has NAME=VALUE entries.
ProcessResult runOpscope(const TemporaryDirectory& workingDirectory, const QStringList& arguments,
                         const QStringList& environmentOverrides = {});
/// Runs a Bash script in which `opscope` is the built program.
ProcessResult runShell(const TemporaryDirectory& workingDirectory, const QString& script);
/// Runs a Python script with `np` and `onnx` imported. Returns the error output if it fails, or else an empty string.
std::string runPython(const TemporaryDirectory& workingDirectory, const QString& script);

}  // namespace opscope::test
