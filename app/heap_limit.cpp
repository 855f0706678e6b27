// Applies the memory limit to large heap allocations, such as a growing vector of a Loop's scan outputs. Only the
// executable does this, since a library must not replace its host's allocator. AddressSanitizer has its own
// replacement.

#include <cstdlib>
#include <new>
#include <utility>

#include "kernels/tensor/buffer_pool.h"
#include "kernels/tensor/memory_limit.h"

#ifndef __SANITIZE_ADDRESS__

// Inlining these operators would make GCC report mismatched allocation functions in the rest of the unity build.
[[gnu::noinline]] void* operator new(std::size_t byteCount) {
    constexpr std::size_t minCheckedBytes = 1 << 20;
    if (byteCount >= minCheckedBytes) {
        try {
            if (std::cmp_greater(byteCount, opscope::getMemoryLimitBytes())) throw std::bad_alloc();
            opscope::reserveHeapBytes(static_cast<opscope::Index>(byteCount));
        } catch (const opscope::Error&) {
            throw std::bad_alloc();
        }
    }
    if (void* memory = std::malloc(byteCount > 0 ? byteCount : 1)) return memory;
    throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}

[[gnu::noinline]] void operator delete(void* memory, std::size_t /*byteCount*/) noexcept {
    std::free(memory);
}

#endif
