#include <QTemporaryDir>

#include "tests/support/suite.h"

#ifdef QT_WIDGETS_LIB
#include <QApplication>
using Application = QApplication;
#else
using Application = QCoreApplication;
#endif

/// Usage: LAYER_tests [SUITE [Qt Test arguments]]. Runs every suite if SUITE is omitted.
int main(int argumentCount, char** arguments) {
    QStringList testArguments;
    for (int index = 0; index < argumentCount; ++index) testArguments << QString::fromLocal8Bit(arguments[index]);
    // The suites clear the settings, so they must not use the user's configuration directory.
    const QTemporaryDir configDirectory;
    qputenv("XDG_CONFIG_HOME", configDirectory.path().toLocal8Bit());
    // As in the application, argv[0] has no directory, so Qt cannot derive the executable's location from it.
    std::string programName = "tests";
    std::array<char*, 2> applicationArguments{programName.data(), nullptr};
    int applicationArgumentCount = 1;
    const Application application(applicationArgumentCount, applicationArguments.data());
    const QString suiteName = testArguments.size() > 1 ? testArguments.takeAt(1) : QString();
    int failureCount = 0;
    bool hasMatchingSuite = false;
    for (const auto& [name, makeSuite] : opscope::test::getSuites()) {
        if (!suiteName.isEmpty() && suiteName != name) continue;
        hasMatchingSuite = true;
        failureCount += QTest::qExec(makeSuite().get(), testArguments);
    }
    if (!hasMatchingSuite) qCritical("Unknown test suite \"%s\".", qPrintable(suiteName));
    return hasMatchingSuite && failureCount == 0 ? 0 : 1;
}
