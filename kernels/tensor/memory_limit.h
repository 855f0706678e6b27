#pragma once

#include "kernels/tensor/error.h"
#include "kernels/tensor/index.h"

namespace opscope {

/// Thrown if an allocation would exceed the memory limit.
class MemoryError : public Error {
public:
    using Error::Error;
};

inline bool isOutOfMemory(const std::exception& error) {
    return dynamic_cast<const MemoryError*>(&error) || dynamic_cast<const std::bad_alloc*>(&error);
}

/// Returns the minimum of the physical memory, the process and container limits, and OPSCOPE_MEMORY_MB.
Index getMemoryLimitBytes();

/// Returns the resident set size of this process, or 0 if it is unavailable.
Index measureProcessResidentBytes();

/// Throws MemoryError if `count` * `bytesPerItem` exceeds the memory limit. Guards tables that are built before the
/// tensor whose allocation would reject the size.
void requireMemory(Index count, Index bytesPerItem);

}  // namespace opscope
