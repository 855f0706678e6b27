#pragma once

#include <vector>

#include "kernels/simd/kernel_set.h"

namespace opscope::simd {

/// Returns the best kernel set that this CPU supports, or the lower one that OPSCOPE_ISA names.
const KernelSet& getActiveKernels();

/// Returns every kernel set that this CPU supports, lowest first.
std::vector<const KernelSet*> getSupportedKernelSets();

/// Activates a kernel set for its lifetime, for tests and benchmarks. No kernel may run during the switch.
class ScopedKernelSet {
public:
    explicit ScopedKernelSet(const KernelSet& kernels);
    ScopedKernelSet(const ScopedKernelSet&) = delete;
    ScopedKernelSet& operator=(const ScopedKernelSet&) = delete;
    ~ScopedKernelSet();

private:
    const KernelSet*& active_;
    const KernelSet* previous_;
};

}  // namespace opscope::simd
