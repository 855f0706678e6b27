#pragma once

#include <cstddef>
#include <memory>

#include "kernels/tensor/index.h"

namespace opscope {

/// Returns uninitialized memory. Large buffers are allocated from pooled huge-page slabs, so that a first run takes few
/// page faults and later runs none. Throws if the process's resident memory would exceed `getMemoryLimitBytes()`.
std::shared_ptr<std::byte> allocateBuffer(Index byteCount);

/// Must be called before a heap allocation. Releases free pool memory so that `byteCount` fits within the memory limit,
/// and throws MemoryError if that is not enough.
void reserveHeapBytes(Index byteCount);

/// Returns all free memory of the pool to the system.
void releaseIdleBuffers();

struct PoolUsage {
    Index reservedBytes = 0;
    Index usedBytes = 0;
};
PoolUsage getPoolUsage();

}  // namespace opscope
