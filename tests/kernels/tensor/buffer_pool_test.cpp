#include "kernels/tensor/buffer_pool.h"

#include <QProcess>
#include <cstring>
#include <fstream>

#include <sys/resource.h>

#include "tests/support/suite.h"

using namespace opscope;
using namespace opscope::test;

namespace {

constexpr Index megabyte = 1 << 20;
constexpr Index limitMegabytes = 200;

Index measurePeakResidentBytes() {
    std::ifstream status("/proc/self/status");
    std::string token;
    while (status >> token && token != "VmHWM:") continue;
    Index kilobytes = 0;
    status >> kilobytes;
    return kilobytes * 1024;
}

Index countPageFaults() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
}

Tensor allocateFilled(Index byteCount, Index fillValue = 1) {
    Tensor tensor(ElementType::UInt8, {byteCount});
    std::memset(tensor.data(), static_cast<int>(fillValue % 251), byteCount);
    return tensor;
}

bool isUniform(const Tensor& tensor) {
    return std::memcmp(tensor.data(), tensor.data() + 1, tensor.size() - 1) == 0;
}

/// Each buffer outlives the allocation of the next, as in a loop that concatenates onto a cache.
void resizeBuffer(Index firstMegabytes, Index lastMegabytes) {
    Tensor cache;
    const Index step = firstMegabytes < lastMegabytes ? 2 : -2;
    for (Index size = firstMegabytes; size != lastMegabytes + step; size += step)
        cache = allocateFilled(size * megabyte);
}

/// Leaves a few small live buffers in each huge page, then allocates one large buffer.
void allocateAfterFragmenting() {
    std::vector<Tensor> retainedBuffers;
    {
        std::vector<Tensor> temporaries;
        for (Index index = 0; index < 30'000; ++index)
            (index % 100 == 0 ? retainedBuffers : temporaries).push_back(allocateFilled(5000, index));
    }
    allocateFilled(150 * megabyte);
    for (Index index = 0; index < std::ssize(retainedBuffers); ++index)
        QVERIFY(isUniform(retainedBuffers[index]) && *retainedBuffers[index].data<std::uint8_t>() == index * 100 % 251);
}

/// Keeps at most 150 MB alive in buffers of all sizes.
void allocateRandomly() {
    Random random(1);
    std::vector<std::pair<Tensor, Index>> buffers;
    Index liveBytes = 0;
    for (Index step = 0; step < 1500; ++step) {
        const Index size = random.nextInt(1, Index{1} << random.nextInt(10, 25));
        while (liveBytes + size > 150 * megabyte) {
            const auto victim = buffers.begin() + random.nextInt(0, std::ssize(buffers) - 1);
            QVERIFY(isUniform(victim->first) && *victim->first.data<std::uint8_t>() == victim->second % 251);
            liveBytes -= victim->first.size();
            buffers.erase(victim);
        }
        buffers.emplace_back(allocateFilled(size, step), step);
        liveBytes += size;
    }
}

/// Buffers of up to 1 KB come from the heap.
void alternatePoolAndHeap() {
    for (int round = 0; round < 2; ++round) {
        allocateFilled(150 * megabyte);
        std::vector<std::shared_ptr<std::byte>> buffers(140'000);
        for (auto& buffer : buffers) std::memset((buffer = allocateBuffer(1000)).get(), 1, 1000);
    }
}

void allocateUntilFailure(Index byteCount) {
    std::vector<std::shared_ptr<std::byte>> buffers;
    buffers.reserve(limitMegabytes * megabyte / byteCount + 1);
    const std::string error = captureError([&] {
        while (buffers.size() < buffers.capacity())
            std::memset(buffers.emplace_back(allocateBuffer(byteCount)).get(), 1, byteCount);
    });
    QVERIFY2(error.starts_with(formatText("a tensor needs {} bytes, but only ", byteCount)), error.c_str());
    QCOMPARE_GE(std::ssize(buffers) * byteCount, 140 * megabyte);
}

}  // namespace

/// Each test runs in a child process, since the memory limit and the peak RSS are per process.
class BufferPoolTest : public QObject {
    Q_OBJECT

    /// Returns true in the child process. In the parent, reruns the current test in a child and returns false.
    static bool enterChildProcess(bool hasLimit) {
        if (qEnvironmentVariableIsSet("OPSCOPE_TEST_CHILD")) return true;
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        environment.insert("OPSCOPE_TEST_CHILD", "1");
        if (hasLimit) environment.insert("OPSCOPE_MEMORY_MB", QString::number(limitMegabytes));
        QProcess child;
        child.setProcessEnvironment(environment);
        child.start("/proc/self/exe", {"buffer_pool_test", QTest::currentTestFunction()});
        if (!child.waitForFinished(-1) || child.exitStatus() != QProcess::NormalExit || child.exitCode() != 0)
            QTest::qFail(child.readAllStandardOutput().constData(), __FILE__, __LINE__);
        return false;
    }

private slots:
    void initTestCase() {
#ifdef __SANITIZE_ADDRESS__
        QSKIP("the sanitizer's own memory dominates the resident set");
#endif
    }

    void peakStaysWithinTheLimit() {
        if (!enterChildProcess(true)) return;
        resizeBuffer(40, 80);
        resizeBuffer(80, 40);
        allocateAfterFragmenting();
        allocateRandomly();
        alternatePoolAndHeap();
        QCOMPARE_LE(measurePeakResidentBytes(), limitMegabytes * megabyte);
    }

    void allocationFailsBeforeTheLimitAndRecovers() {
        if (!enterChildProcess(true)) return;
        for (const Index byteCount : {10 * megabyte, Index{1000}, Index{4096}}) allocateUntilFailure(byteCount);
        QCOMPARE_LE(measurePeakResidentBytes(), limitMegabytes * megabyte);
    }

    void peakTracksLiveBytesWithoutLimit() {
        if (!enterChildProcess(false)) return;
        const Index baselineBytes = measurePeakResidentBytes();
        resizeBuffer(40, 80);
        allocateAfterFragmenting();
        allocateRandomly();
        // At most 160 MB are alive.
        QCOMPARE_LE(measurePeakResidentBytes() - baselineBytes, (160 + 160 / 8 + 32 + 10) * megabyte);
    }

    void repeatedRunsCauseNoPageFaults() {
        if (!enterChildProcess(false)) return;
        const auto runWorkload = [] {
            const Tensor weights = allocateFilled(30 * megabyte);
            resizeBuffer(40, 2);
        };
        runWorkload();
        const Index initialPageFaultCount = countPageFaults();
        for (int repeat = 0; repeat < 5; ++repeat) runWorkload();
        // Releasing the buffers after each run would cause at least 54 page faults per run, even with huge pages.
        QCOMPARE_LT(countPageFaults() - initialPageFaultCount, 54);
    }
};

OPSCOPE_SUITE(BufferPoolTest)
#include "buffer_pool_test.moc"
