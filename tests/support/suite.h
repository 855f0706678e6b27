#pragma once

#include <QTest>
#include <map>
#include <memory>

#include "tests/support/checks.h"

namespace opscope::test {

using SuiteFactory = std::unique_ptr<QObject> (*)();

inline std::map<QString, SuiteFactory>& getSuites() {
    static std::map<QString, SuiteFactory> registry;
    return registry;
}

/// Registers a suite under its file's name.
template <typename Suite>
bool registerSuite(const char* file) {
    const QString name = QString(file).section('/', -1).section('.', 0, 0);
    return getSuites().emplace(name, []() -> std::unique_ptr<QObject> { return std::make_unique<Suite>(); }).second;
}

}  // namespace opscope::test

#define OPSCOPE_SUITE(Suite) \
    [[maybe_unused]] const bool isRegistered##Suite = opscope::test::registerSuite<Suite>(__FILE__);

/// Fails the test with the message that the expression returns, unless the message is empty.
#define VERIFY_NO_ERROR(...)                                  \
    do {                                                      \
        const std::string checkFailure = (__VA_ARGS__);       \
        QVERIFY2(checkFailure.empty(), checkFailure.c_str()); \
    } while (false)

/// Compares `message` with the full message of the Error that `statement` throws.
#define COMPARE_ERROR(statement, message) \
    QCOMPARE(opscope::test::captureError([&] { statement; }), std::string(message))
