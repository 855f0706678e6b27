#pragma once

#include <bitset>
#include <cstddef>
#include <span>
#include <vector>

#include "kernels/tensor/index.h"

namespace opscope {

/// A mapping of aligned huge pages that tracks which pages may be resident ("committed"). Two slabs are never adjacent,
/// so their free ranges cannot coalesce. Not thread-safe, even across different slabs.
class Slab {
public:
    using Range = std::span<std::byte>;
    static constexpr Index hugePageBytes = Index{2} << 20;

    /// Throws MemoryError if mmap fails.
    explicit Slab(Index minSize);
    Slab(const Slab&) = delete;
    Slab& operator=(const Slab&) = delete;
    ~Slab();

    std::byte* getStart() const { return start_; }
    Index size() const { return size_; }
    Index getCommittedBytes() const { return committedBytes_; }
    /// Queries the operating system. The result is less than `getCommittedBytes()` if committed pages were never
    /// touched.
    Index measureResidentBytes() const;

    /// Returns the number of bytes that `commit(range)` would add.
    Index countUncommittedBytes(Range range) const;
    /// Must be called before `range` is used. Chooses the page size for the huge pages that were empty.
    void commit(Range range);

    /// Remaps the huge pages of the unused range `idle` of `source` to the empty huge pages that `target` overlaps,
    /// which avoids their page faults. Returns false if `target` has no empty page left, or if the system cannot remap.
    bool remapHugePages(Slab& source, Range idle, Range target);
    /// Releases the huge pages contained in the unused range `idle` to the system, until `byteCount` bytes are
    /// released.
    void releaseHugePages(Range idle, Index byteCount);
    /// Releases every small page of the unused range `idle`, which splits the huge pages at its ends.
    void releaseSmallPages(Range idle);

private:
    static constexpr Index smallPageBytes = 4096;
    using PageMask = std::bitset<hugePageBytes / smallPageBytes>;

    /// A half-open range of page indices.
    struct PageRange {
        Index begin;
        Index end;
    };

    PageRange findOverlappedPages(Range range, Index pageBytes) const;
    PageRange findContainedPages(Range range, Index pageBytes) const;
    /// Returns the mask of the `smallPages` that lie in `hugePage`.
    static PageMask makeMask(PageRange smallPages, Index hugePage);
    PageMask getMaskAfterCommit(Range range, Index hugePage) const;
    void setMask(Index hugePage, const PageMask& mask);
    std::byte* getAddress(Index hugePage) const { return start_ + hugePage * hugePageBytes; }

    Index size_;
    /// The committed small pages of each huge page.
    std::vector<PageMask> masks_;
    void* mapping_;
    std::byte* start_;
    Index committedBytes_ = 0;
};

}  // namespace opscope
