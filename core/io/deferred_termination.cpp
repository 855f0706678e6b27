#include "core/io/deferred_termination.h"

#include <atomic>
#include <csignal>
#include <mutex>

#include "kernels/tensor/error.h"

namespace opscope {
namespace {

std::mutex deferralMutex;
int deferralCount = 0;
std::atomic<int> pendingSignal = 0;

void recordSignal(int signalNumber) {
    pendingSignal = signalNumber;
}

void replaceSignalHandlers(void (*expected)(int), void (*replacement)(int)) {
    for (const int signalNumber : {SIGINT, SIGTERM, SIGHUP})
        if (struct sigaction current{};
            sigaction(signalNumber, nullptr, &current) == 0 && current.sa_handler == expected)
            std::signal(signalNumber, replacement);
}

}  // namespace

DeferredTermination::DeferredTermination() {
    const std::scoped_lock lock(deferralMutex);
    if (deferralCount++ == 0) replaceSignalHandlers(SIG_DFL, recordSignal);
}

DeferredTermination::~DeferredTermination() {
    const std::scoped_lock lock(deferralMutex);
    if (--deferralCount > 0) return;
    replaceSignalHandlers(recordSignal, SIG_DFL);
    if (const int signalNumber = pendingSignal.exchange(0)) std::raise(signalNumber);
}

void DeferredTermination::throwIfPending() {
    if (const int signalNumber = pendingSignal) fail("interrupted by signal {}", signalNumber);
}

}  // namespace opscope
