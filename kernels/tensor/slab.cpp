// The first touch of new memory is about three times as fast with huge pages, and dominates the time of a first run.
// However, a virtual machine with free page reporting (Firecracker, WSL 2) returns exactly the free huge pages to its
// host, and each then takes twenty times as long to fault in. On such machines each page's first fault is timed, and
// after a slow one small pages are used for `smallPagePeriod`.

#include "kernels/tensor/slab.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <fstream>

#include <sys/mman.h>
#include <unistd.h>

#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Index minSlabBytes = 32 * Slab::hugePageBytes;
// About twice the time to fault in the same memory as small pages.
constexpr auto slowPageFaultThreshold = 1500us;
constexpr auto smallPagePeriod = 1s;

/// Uses thread CPU time, so that preemption is not mistaken for a slow page fault.
std::chrono::nanoseconds getThreadCpuTime() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

bool hasFreePageReporting() {
    // The smallest reported block has 2^order pages. The order is out of range if the host has not enabled reporting.
    constexpr Index maxOrder = 10;
    Index order = -1;
    return std::ifstream("/sys/module/page_reporting/parameters/page_reporting_order") >> order && order >= 0 &&
           order <= maxOrder;
}

void choosePageSize(std::byte* page) {
    static const bool mayBeSlow = hasFreePageReporting();
    static Clock::time_point smallPagesUntil;
    if (!mayBeSlow) return;
    if (Clock::now() >= smallPagesUntil) {
        const std::chrono::nanoseconds startTime = getThreadCpuTime();
        *static_cast<volatile std::byte*>(page) = std::byte{0};
        if (getThreadCpuTime() - startTime < slowPageFaultThreshold) return;
        smallPagesUntil = Clock::now() + smallPagePeriod;
    }
    madvise(page, Slab::hugePageBytes, MADV_NOHUGEPAGE);
}

/// Moves the physical memory, and leaves `source` mapped but empty.
bool remapHugePage(std::byte* source, std::byte* target) {
    // MREMAP_DONTUNMAP of Linux 5.7, which older headers lack.
    constexpr int keepSourceMapped = 4;
    static bool isSupported = true;
    if (!isSupported) return false;
    isSupported = mremap(source, Slab::hugePageBytes, Slab::hugePageBytes,
                         MREMAP_MAYMOVE | MREMAP_FIXED | keepSourceMapped, target) != MAP_FAILED;
    // A failed call may already have unmapped the target, which msync detects.
    if (!isSupported && msync(target, Slab::hugePageBytes, MS_ASYNC) != 0 &&
        mmap(target, Slab::hugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED)
        throw std::bad_alloc();
    return isSupported;
}

}  // namespace

Slab::Slab(Index minSize)
    : size_(roundUp(std::max(minSize, minSlabBytes), hugePageBytes)),
      masks_(size_ / hugePageBytes),
      mapping_(mmap(nullptr, size_ + hugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED) throw MemoryError(formatText("a tensor needs {} bytes, but mmap failed", minSize));
    const auto misalignment = reinterpret_cast<std::uintptr_t>(mapping_) % hugePageBytes;
    start_ = static_cast<std::byte*>(mapping_) + (hugePageBytes - misalignment) % hugePageBytes;
    madvise(start_, size_, MADV_HUGEPAGE);
}

Slab::~Slab() {
    munmap(mapping_, size_ + hugePageBytes);
}

Index Slab::measureResidentBytes() const {
    const Index pageBytes = sysconf(_SC_PAGESIZE);
    std::vector<unsigned char> flags(size_ / pageBytes);
    if (mincore(start_, size_, flags.data()) != 0) return 0;
    return std::ranges::count_if(flags, [](unsigned char flag) { return (flag & 1) != 0; }) * pageBytes;
}

Index Slab::countUncommittedBytes(Range range) const {
    Index byteCount = 0;
    for (auto [page, end] = findOverlappedPages(range, hugePageBytes); page < end; ++page)
        if (!masks_[page].all())
            byteCount += static_cast<Index>((getMaskAfterCommit(range, page) ^ masks_[page]).count()) * smallPageBytes;
    return byteCount;
}

void Slab::commit(Range range) {
    for (auto [page, end] = findOverlappedPages(range, hugePageBytes); page < end; ++page) {
        if (masks_[page].none()) choosePageSize(getAddress(page));
        setMask(page, getMaskAfterCommit(range, page));
    }
}

bool Slab::remapHugePages(Slab& source, Range idle, Range target) {
    auto [sourcePage, sourceEnd] = source.findContainedPages(idle, hugePageBytes);
    for (auto [page, end] = findOverlappedPages(target, hugePageBytes); page < end; ++page) {
        if (masks_[page].any()) continue;
        while (sourcePage < sourceEnd && !source.masks_[sourcePage].all()) ++sourcePage;
        if (sourcePage >= sourceEnd) return true;
        if (!remapHugePage(source.getAddress(sourcePage), getAddress(page))) return false;
        madvise(source.getAddress(sourcePage), hugePageBytes, MADV_HUGEPAGE);
        source.setMask(sourcePage, {});
        setMask(page, ~PageMask());
    }
    return false;
}

void Slab::releaseHugePages(Range idle, Index byteCount) {
    const Index targetBytes = committedBytes_ - byteCount;
    // From the end, since the pool allocates from the start of a free range.
    for (auto [begin, page] = findContainedPages(idle, hugePageBytes);
         --page >= begin && committedBytes_ > targetBytes;) {
        if (masks_[page].none()) continue;
        madvise(getAddress(page), hugePageBytes, MADV_DONTNEED);
        madvise(getAddress(page), hugePageBytes, MADV_HUGEPAGE);
        setMask(page, {});
    }
}

void Slab::releaseSmallPages(Range idle) {
    const Index pageBytes = sysconf(_SC_PAGESIZE);
    const auto [first, last] = findContainedPages(idle, pageBytes);
    if (first >= last) return;
    const Range aligned(start_ + first * pageBytes, (last - first) * pageBytes);
    bool hasCommittedPages = false;
    for (auto [page, end] = findOverlappedPages(aligned, hugePageBytes); page < end; ++page) {
        const PageMask remaining = masks_[page] & ~makeMask(findContainedPages(aligned, smallPageBytes), page);
        if (remaining == masks_[page]) continue;
        // Otherwise khugepaged would fill the holes again.
        if (masks_[page].all()) madvise(getAddress(page), hugePageBytes, MADV_NOHUGEPAGE);
        setMask(page, remaining);
        hasCommittedPages = true;
    }
    if (hasCommittedPages) madvise(aligned.data(), aligned.size(), MADV_DONTNEED);
}

Slab::PageRange Slab::findOverlappedPages(Range range, Index pageBytes) const {
    const Index offset = range.data() - start_;
    return {offset / pageBytes, ceilDiv(offset + std::ssize(range), pageBytes)};
}

Slab::PageRange Slab::findContainedPages(Range range, Index pageBytes) const {
    const Index offset = range.data() - start_;
    return {ceilDiv(offset, pageBytes), (offset + std::ssize(range)) / pageBytes};
}

Slab::PageMask Slab::makeMask(PageRange smallPages, Index hugePage) {
    constexpr Index bitCount = hugePageBytes / smallPageBytes;
    const Index begin = std::clamp<Index>(smallPages.begin - hugePage * bitCount, 0, bitCount);
    const Index end = std::clamp<Index>(smallPages.end - hugePage * bitCount, begin, bitCount);
    return ~PageMask() >> (bitCount - (end - begin)) << begin;
}

Slab::PageMask Slab::getMaskAfterCommit(Range range, Index hugePage) const {
    // One touch makes all of an empty huge page resident.
    if (masks_[hugePage].none()) return ~PageMask();
    return masks_[hugePage] | makeMask(findOverlappedPages(range, smallPageBytes), hugePage);
}

void Slab::setMask(Index hugePage, const PageMask& mask) {
    committedBytes_ +=
        (static_cast<Index>(mask.count()) - static_cast<Index>(masks_[hugePage].count())) * smallPageBytes;
    masks_[hugePage] = mask;
}

}  // namespace opscope
