#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// A grow-only buffer for use as a thread-local in a task. A task that spawns other tasks must not use it.
class ScratchBuffer {
public:
    /// Returns `count` uninitialized floats, which are valid until the next call.
    float* getFloats(Index count) {
        if (storage_.size() < count) storage_ = Tensor(ElementType::Float32, {std::max(count, minFloatCount)});
        return storage_.data<float>();
    }

    /// Rounds `count` floats up to a multiple of the cache line size.
    static Index alignToCacheLine(Index count) { return roundUp(count, 16); }

private:
    // Smaller tensors are not aligned to a cache line.
    static constexpr Index minFloatCount = 4096;

    Tensor storage_;
};

}  // namespace opscope::kernels
