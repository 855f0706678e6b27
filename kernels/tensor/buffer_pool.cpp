#include "kernels/tensor/buffer_pool.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include <malloc.h>

#include "kernels/tensor/error.h"
#include "kernels/tensor/memory_limit.h"
#include "kernels/tensor/slab.h"

namespace opscope {
namespace {

constexpr Index cacheLineBytes = 64;

#ifdef __SANITIZE_ADDRESS__
constexpr bool isSanitized = true;
#else
constexpr bool isSanitized = false;
#endif

Index getMaxHeapBufferBytes() {
    // AddressSanitizer checks the bounds of heap allocations only.
    return isSanitized ? std::min(Index{1} << 26, getMemoryLimitBytes() / 16) : 1024;
}

/// Returns the part of the memory limit that is reserved for heap growth between two checks.
Index getHeadroomBytes() {
    const Index limit = getMemoryLimitBytes();
    return std::clamp(limit / 64, std::min(limit / 8, Index{8} << 20), Index{64} << 20);
}

[[noreturn]] void throwMemoryLimitError(Index size, Index availableBytes) {
    throw MemoryError(formatText("a tensor needs {} bytes, but only {} bytes of memory are available", size,
                                 std::max<Index>(availableBytes, 0)));
}

/// Whether this thread holds the pool's mutex. The pool's own heap allocations must not reenter it.
thread_local bool isInsidePool = false;

class PoolLock {
public:
    explicit PoolLock(std::mutex& mutex) : lock_(mutex) { isInsidePool = true; }
    ~PoolLock() { isInsidePool = false; }

private:
    std::scoped_lock<std::mutex> lock_;
};

/// A best-fit allocator over slabs that coalesces adjacent free ranges. Free memory stays resident for reuse, within a
/// budget derived from the peak usage and the memory limit.
class BufferPool {
public:
    std::byte* allocate(Index size) {
        const PoolLock lock(mutex_);
        if (const Index remainingBytes = getMemoryLimitBytes() - usedBytes_; size > remainingBytes)
            throwMemoryLimitError(size, remainingBytes);
        auto bestFit = freeBySize_.lower_bound({size, nullptr});
        if (bestFit == freeBySize_.end()) {
            addSlab(size);
            bestFit = freeBySize_.lower_bound({size, nullptr});
        }
        const auto [freeSize, start] = *bestFit;
        removeFreeRange(start, freeSize);
        if (freeSize > size) addFreeRange(start + size, freeSize - size);
        try {
            commit(Slab::Range(start, size));
        } catch (...) {
            coalesceFreeRange(start, size);
            throw;
        }
        usedBytes_ += size;
        return start;
    }

    void deallocate(std::byte* start, Index size) {
        const PoolLock lock(mutex_);
        usedBytes_ -= size;
        coalesceFreeRange(start, size);
    }

    void reserveHeapBytes(Index size) {
        const PoolLock lock(mutex_);
        // Half of the headroom, so that small tensors still fit after a large one has failed.
        enforceLimit(size, getHeadroomBytes() / 2, size);
    }

    void releaseIdleSlabs() {
        const PoolLock lock(mutex_);
        unmapIdleSlabs(true);
        releaseIdlePages(0);
        peakBytes_ = usedBytes_;
    }

    PoolUsage getUsage() {
        const PoolLock lock(mutex_);
        PoolUsage usage{.usedBytes = usedBytes_};
        for (const auto& [start, slab] : slabs_) usage.reservedBytes += slab->size();
        return usage;
    }

private:
    void commit(Slab::Range range) {
        peakBytes_ = std::max(peakBytes_, usedBytes_ + std::ssize(range));
        Slab& slab = findSlab(range.data());
        Index addedBytes = slab.countUncommittedBytes(range);
        if (addedBytes == 0) return;

        // The slack absorbs ordinary fragmentation, so that a repeated run makes no system calls.
        const Index budgetBytes = peakBytes_ + peakBytes_ / 8 + (Index{32} << 20);
        if (countCommittedBytes() + addedBytes > std::min(budgetBytes, measureCapacity() - getHeadroomBytes())) {
            for (const auto& [size, start] : freeBySize_ | std::views::reverse)
                if (size < Slab::hugePageBytes ||
                    !slab.remapHugePages(findSlab(start), Slab::Range(start, size), range))
                    break;
            addedBytes = slab.countUncommittedBytes(range);
            releaseIdlePages(budgetBytes - addedBytes);
            // The remaining free memory shares pages with live buffers, so raise the budget to avoid scanning it again
            // soon.
            if (countCommittedBytes() + addedBytes > budgetBytes) peakBytes_ = countCommittedBytes() + addedBytes;
            enforceLimit(addedBytes, getHeadroomBytes(), std::ssize(range));
        }
        slab.commit(range);
    }

    /// Throws unless `addedBytes` more can be committed. `size` is used in the error message.
    void enforceLimit(Index addedBytes, Index headroomBytes, Index size) {
        releaseIdlePages(measureCapacity() - headroomBytes - addedBytes);
        const auto computeExcess = [&] {
            return countCommittedBytes() + addedBytes + headroomBytes - measureCapacity();
        };
        if (computeExcess() <= 0) return;
        // The heap may have shrunk since its peak.
        malloc_trim(0);
        nonPoolBytes_ = measureProcessResidentBytes();
        for (const auto& [start, slab] : slabs_) nonPoolBytes_ -= slab->measureResidentBytes();
        if (const Index excessBytes = computeExcess(); excessBytes > 0) throwMemoryLimitError(size, size - excessBytes);
    }

    /// Returns the memory limit minus the process's usage outside the pool. That usage is a running maximum, since
    /// committed but untouched buffers make a single measurement too low.
    Index measureCapacity() {
        // The sanitizer's own memory does not count.
        if (isSanitized) return getMemoryLimitBytes();
        nonPoolBytes_ = std::max(nonPoolBytes_, measureProcessResidentBytes() - countCommittedBytes());
        return getMemoryLimitBytes() - nonPoolBytes_;
    }

    /// Returns free memory to the system until at most `targetBytes` are committed, or none is left.
    void releaseIdlePages(Index targetBytes) {
        Index excessBytes = countCommittedBytes() - targetBytes;
        for (const auto& [size, start] : freeBySize_ | std::views::reverse) {
            if (excessBytes <= 0 || size < Slab::hugePageBytes) break;
            Slab& slab = findSlab(start);
            const Index committedBefore = slab.getCommittedBytes();
            slab.releaseHugePages(Slab::Range(start, size), excessBytes);
            excessBytes -= committedBefore - slab.getCommittedBytes();
        }
        if (excessBytes <= 0) return;
        for (const auto& [start, size] : freeByStart_) findSlab(start).releaseSmallPages(Slab::Range(start, size));
    }

    void addSlab(Index size) {
        unmapIdleSlabs(false);
        std::unique_ptr<Slab> slab;
        try {
            slab = std::make_unique<Slab>(size);
        } catch (const MemoryError&) {
            // Idle slabs count against an address space limit.
            unmapIdleSlabs(true);
            slab = std::make_unique<Slab>(size);
        }
        std::byte* start = slab->getStart();
        addFreeRange(start, slab->size());
        slabs_[start] = std::move(slab);
    }

    void unmapIdleSlabs(bool includesCommitted) {
        std::erase_if(slabs_, [&](const auto& entry) {
            const auto& [start, slab] = entry;
            if (!includesCommitted && slab->getCommittedBytes() > 0) return false;
            if (!freeBySize_.contains({slab->size(), start})) return false;
            removeFreeRange(start, slab->size());
            return true;
        });
    }

    Slab& findSlab(std::byte* address) const { return *std::prev(slabs_.upper_bound(address))->second; }

    Index countCommittedBytes() const {
        Index byteCount = 0;
        for (const auto& [start, slab] : slabs_) byteCount += slab->getCommittedBytes();
        return byteCount;
    }

    void coalesceFreeRange(std::byte* start, Index size) {
        if (const auto next = freeByStart_.find(start + size); next != freeByStart_.end()) {
            size += next->second;
            removeFreeRange(next->first, next->second);
        }
        if (const auto next = freeByStart_.lower_bound(start); next != freeByStart_.begin()) {
            const auto [previousStart, previousSize] = *std::prev(next);
            if (previousStart + previousSize == start) {
                removeFreeRange(previousStart, previousSize);
                start = previousStart;
                size += previousSize;
            }
        }
        addFreeRange(start, size);
    }

    void addFreeRange(std::byte* start, Index size) {
        freeByStart_[start] = size;
        freeBySize_.emplace(size, start);
    }

    void removeFreeRange(std::byte* start, Index size) {
        freeByStart_.erase(start);
        freeBySize_.erase({size, start});
    }

    std::mutex mutex_;
    std::map<std::byte*, std::unique_ptr<Slab>> slabs_;
    std::map<std::byte*, Index> freeByStart_;
    std::set<std::pair<Index, std::byte*>> freeBySize_;
    Index usedBytes_ = 0;
    Index peakBytes_ = 0;
    /// The resident bytes of the process outside the slabs.
    Index nonPoolBytes_ = 0;
};

BufferPool& getPool() {
    // Never destroyed, since a static tensor may outlive any static pool.
    static BufferPool* const instance = new BufferPool;
    return *instance;
}

/// Many small tensors add up, so the limit is checked after each megabyte of them.
void countHeapAllocation(Index byteCount) {
    // Covers the handle and the allocator's metadata.
    constexpr Index overheadBytes = 320;
    thread_local Index uncheckedBytes = 0;
    uncheckedBytes += byteCount + overheadBytes;
    if (uncheckedBytes < Index{1} << 20) return;
    uncheckedBytes = 0;
    reserveHeapBytes(byteCount);
}

}  // namespace

std::shared_ptr<std::byte> allocateBuffer(Index byteCount) {
    if (byteCount <= getMaxHeapBufferBytes()) {
        countHeapAllocation(byteCount);
        using Word = std::uint64_t;
        auto words = std::make_shared_for_overwrite<Word[]>(std::max<Index>(ceilDiv(byteCount, sizeof(Word)), 1));
        auto* bytes = reinterpret_cast<std::byte*>(words.get());
        return {std::move(words), bytes};
    }
    const Index size = roundUp(byteCount, cacheLineBytes);
    return {getPool().allocate(size), [size](std::byte* start) { getPool().deallocate(start, size); }};
}

void reserveHeapBytes(Index byteCount) {
    if (!isInsidePool) getPool().reserveHeapBytes(byteCount);
}

void releaseIdleBuffers() {
    getPool().releaseIdleSlabs();
}

PoolUsage getPoolUsage() {
    return getPool().getUsage();
}

}  // namespace opscope
