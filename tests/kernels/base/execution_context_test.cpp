#include "kernels/base/execution_context.h"

#include <atomic>
#include <latch>
#include <thread>

#include "kernels/base/parallel.h"
#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

class ExecutionContextTest : public QObject {
    Q_OBJECT

    static constexpr Index itemCount = 1000;

    /// Returns the number of items that a parallel loop visits, or -1 if it is cancelled.
    static Index countVisitedItems() {
        std::atomic<Index> visitedCount = 0;
        try {
            kernels::parallelFor(itemCount, kernels::elementsPerTask,
                                 [&](Index begin, Index end) { visitedCount += end - begin; });
        } catch (const Cancelled&) {
            return -1;
        }
        return visitedCount;
    }

private slots:
    void cancellationAffectsOnlyItsOwnContext() {
        const std::stop_source cancelledSource;
        const std::stop_source activeSource;
        const ThreadPool sharedPool(2);
        std::latch bothStarted(2);
        std::latch stopRequested(1);
        Index activeCount = 0;
        std::jthread activeThread([&] {
            ExecutionContext{sharedPool, activeSource.get_token()}.execute([&] {
                bothStarted.arrive_and_wait();
                stopRequested.wait();
                activeCount = countVisitedItems();
            });
        });
        std::array<Index, 3> counts{};
        ExecutionContext{sharedPool, cancelledSource.get_token()}.execute([&] {
            bothStarted.arrive_and_wait();
            counts[0] = countVisitedItems();
            cancelledSource.request_stop();
            stopRequested.count_down();
            counts[1] = countVisitedItems();
            executeUncancellable([&] { counts[2] = countVisitedItems(); });
        });
        activeThread.join();
        QCOMPARE(counts, (std::array<Index, 3>{itemCount, -1, itemCount}));
        QCOMPARE(activeCount, itemCount);
        QCOMPARE(countVisitedItems(), itemCount);
    }

    void aCancelledLoopNeverReturnsPartialResults() {
        for (Index cancelIndex = 0; cancelIndex < itemCount; cancelIndex += 37) {
            const std::stop_source source;
            const auto runLoop = [&] {
                kernels::parallelFor(itemCount, kernels::elementsPerTask, [&](Index begin, Index end) {
                    if (begin <= cancelIndex && cancelIndex < end) source.request_stop();
                });
            };
            QVERIFY_THROWS_EXCEPTION(Cancelled, ExecutionContext{.stopToken = source.get_token()}.execute(runLoop));
        }
    }

    void anErrorPropagatesFromACancelledContext() {
        const std::stop_source source;
        source.request_stop();
        const ExecutionContext context{.stopToken = source.get_token()};
        COMPARE_ERROR(context.execute([] { fail("invalid input"); }), "invalid input");
    }

    void anErrorInALoopDoesNotCancelItsContext() {
        const std::stop_source source;
        const ExecutionContext context{.stopToken = source.get_token()};
        Index visitedCount = 0;
        context.execute([&] {
            COMPARE_ERROR(
                kernels::parallelFor(itemCount, kernels::elementsPerTask, [](Index, Index) { fail("invalid index"); }),
                "invalid index");
            visitedCount = countVisitedItems();
        });
        QCOMPARE(visitedCount, itemCount);
    }

    void aThreadPoolDoesNotLimitAnother() {
        // Both items wait for each other, so this finishes only if two threads run them.
        ThreadPool(1).execute([] {
            QCOMPARE(kernels::getThreadCount(), 1);
            std::jthread([] {
                ThreadPool(2).execute([] {
                    std::latch bothRunning(2);
                    kernels::parallelFor(2, kernels::elementsPerTask,
                                         [&](Index, Index) { bothRunning.arrive_and_wait(); });
                });
            }).join();
        });
    }
};

OPSCOPE_SUITE(ExecutionContextTest)
#include "execution_context_test.moc"
