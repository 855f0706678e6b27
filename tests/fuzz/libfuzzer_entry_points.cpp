// libFuzzer's entry points for the target named by OPSCOPE_FUZZ_TARGET. If OPSCOPE_FUZZ_SEEDS is set, the program
// writes the target's seeds to that directory and exits.

#include <mutex>
#include <thread>

#include "core/io/output_file.h"
#include "kernels/base/execution_context.h"
#include "kernels/base/parallel.h"
#include "tests/fuzz/model_mutator.h"
#include "tests/fuzz/targets.h"

namespace {

using namespace opscope;
using namespace std::chrono_literals;

const std::string& getTargetName() {
    static const std::string name = std::getenv("OPSCOPE_FUZZ_TARGET") ? std::getenv("OPSCOPE_FUZZ_TARGET") : "onnx";
    return name;
}

/// Cancels each run after a timeout, since a valid model may never terminate. Only a run that ignores the cancellation
/// is a hang.
class Watchdog {
public:
    std::stop_token restartTimer() {
        const std::scoped_lock lock(mutex_);
        startTime_ = std::chrono::steady_clock::now();
        return (stopSource_ = {}).get_token();
    }

private:
    void enforceTimeout(const std::stop_token& shutdownToken) {
        while (!shutdownToken.stop_requested()) {
            std::this_thread::sleep_for(50ms);
            const std::scoped_lock lock(mutex_);
            if (std::chrono::steady_clock::now() - startTime_ > 200ms) stopSource_.request_stop();
        }
    }

    std::mutex mutex_;
    std::stop_source stopSource_;
    std::chrono::steady_clock::time_point startTime_;
    std::jthread thread_{[this](const std::stop_token& shutdownToken) { enforceTimeout(shutdownToken); }};
};

}  // namespace

// Throws on large allocations, where the sanitizer's allocator would abort the process.
void* operator new(std::size_t size) {
    if (void* memory = size < (std::size_t{1} << 27) ? std::malloc(size) : nullptr) return memory;
    throw std::bad_alloc();
}
void operator delete(void* memory) noexcept {
    std::free(memory);
}
void operator delete(void* memory, std::size_t /*size*/) noexcept {
    std::free(memory);
}

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t maxSize);

int LLVMFuzzerInitialize(int* /*argumentCount*/, char*** /*arguments*/) {
    const char* seedDirectory = std::getenv("OPSCOPE_FUZZ_SEEDS");
    if (!seedDirectory) return 0;
    for (int index = 0; const std::string& seed : test::getFuzzTargets().at(getTargetName()).makeSeeds())
        writeFile(std::filesystem::path(seedDirectory) / formatText("seed_{}", index++), seed);
    std::exit(0);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const test::FuzzTarget target = test::getFuzzTargets().at(getTargetName());
    static Watchdog watchdog;
    const std::stop_token stopToken = watchdog.restartTimer();
    try {
        ExecutionContext{ThreadPool(1), stopToken}.execute([&] { target.testOneInput({data, data + size}); });
    } catch (const Cancelled&) {
        return -1;  // timed out: do not add the input to the corpus
    } catch (const std::exception&) {
        return 0;
    }
    return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t maxSize, unsigned seed) {
    const bool mutatesFields = (getTargetName() == "onnx" || getTargetName() == "paddle") && seed % 8 != 0;
    const std::string model = mutatesFields ? test::mutateModel({data, data + size}, seed) : "";
    if (model.empty() || model.size() > maxSize) return LLVMFuzzerMutate(data, size, maxSize);
    std::ranges::copy(model, data);
    return model.size();
}
}
// NOLINTEND(readability-identifier-naming)
