#include "tests/fuzz/targets.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

class FuzzSeedsTest : public QObject {
    Q_OBJECT

private slots:
    void everySeedIsAcceptedAndNoTruncationCrashes() {
        for (const auto& [name, target] : getFuzzTargets()) {
            for (const std::string& seed : target.makeSeeds()) {
                QCOMPARE(name + ": " + captureError([&] { target.testOneInput(seed); }), name + ": no error");
                std::size_t rejectionCount = 0;
                for (std::size_t size = 1; size < seed.size(); ++size)
                    rejectionCount +=
                        captureError([&] { target.testOneInput(seed.substr(0, size)); }) == "no error" ? 0 : 1;
                QVERIFY2(rejectionCount > 0 || name == "texts", name.c_str());
            }
        }
    }
};

OPSCOPE_SUITE(FuzzSeedsTest)
#include "fuzz_seeds_test.moc"
