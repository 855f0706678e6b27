#pragma once

#include <mutex>

#include "core/ops/operator_def.h"

namespace opscope {

/// Caches the outputs of a node whose inputs are all constant, as constants for later runs. A weight that is
/// dequantized or transposed before a GEMM is thus still packed only once. Thread-safe.
class ConstantFoldingCache {
public:
    static bool hasOnlyConstantInputs(const ops::OpContext& context);

    /// Sets the outputs and returns true if they were stored for the same input weights.
    bool lookup(ops::OpContext& context) const;
    /// Stores the outputs of an executed node, unless the cache already has an entry.
    void store(ops::OpContext& context);

private:
    static std::vector<Index> getInputWeightIds(const ops::OpContext& context);

    mutable std::mutex mutex_;
    std::vector<Index> inputWeightIds_;
    std::vector<RuntimeValue> outputs_;
};

}  // namespace opscope
