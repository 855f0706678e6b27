#pragma once

#include <map>
#include <optional>

#include "core/runtime/plan.h"
#include "core/runtime/tensor_override.h"

namespace opscope {

struct RunOptions {
    /// If false, a value is released after its last use, and only the graph's outputs remain.
    bool keepsAllValues = true;
    /// Above this size, the oldest main graph values that no later node needs are evicted; see `recomputeValue`.
    Index budgetBytes = std::numeric_limits<Index>::max();
    /// Once the values recorded from subgraph iterations reach this size, only the latest iteration of each value is
    /// retained. Otherwise a long loop would exhaust memory.
    Index iterationBudgetBytes = Index{256} << 20;
    /// The seed of the random operators that have no seed attribute.
    std::uint64_t seed = 0;
    /// Caches the results that depend only on constants, outside the budget. Useful for a plan that runs many times.
    bool cachesConstants = false;
    OverridesByValue overrides;
};

/// Returns a quarter of the memory limit.
Index getDefaultBudgetBytes();

struct NodeTime {
    /// The total over all executions. Includes the node's lowering, and excludes subgraph nodes and weight loading.
    double milliseconds = 0;
    Index executionCount = 0;
    /// Null if no kernel recorded its name.
    const char* kernelName = nullptr;
    /// The run's number of RNG calls after the node finished.
    std::uint64_t rngCallCountAfter = 0;
};

/// Returns the executed nodes of the main graph in execution order, followed by those of the subgraphs.
std::vector<NodeId> getExecutedNodes(const Model& model, const std::vector<NodeTime>& times);

/// The results of a run. They remain valid after a failure or a pause.
struct Trace {
    PlanPtr plan;
    RunOptions options;
    /// Each value as last computed, indexed by ValueId. Weights have no entry.
    std::vector<RuntimeValue> computed;
    /// The subgraph values of each iteration that fit within `iterationBudgetBytes`.
    std::map<std::pair<ValueId, IterationPath>, RuntimeValue> iterations;
    /// The types of the values that were evicted to stay within `budgetBytes`.
    std::map<ValueId, ValueType> evictedValues;
    /// Indexed by NodeId.
    std::vector<NodeTime> times;
    /// The time spent reading and packing weights.
    double loadingMilliseconds = 0;
    std::optional<Diagnostic> failure;

    /// Returns the last computed value or else the weight, which may be loaded on demand; empty if there is neither.
    RuntimeValue getValue(ValueId id) const;
    RuntimeValue getIterationValue(ValueId id, const IterationPath& path) const;
    /// Returns the iterations at which the subgraph value `id` was recorded, in order.
    std::vector<IterationPath> getRecordedIterations(ValueId id) const;
    /// Returns the type of a computed tensor, or an unknown type for any other value.
    ValueType getValueType(ValueId id) const;
    /// Returns the sum of the node times.
    double getTotalMilliseconds() const;
    /// Returns text such as "49 nodes in 9.12 ms, plus 4.03 ms to load weights".
    std::string formatTiming() const;
    /// Throws the failure, if there was one.
    void requireSuccess() const;
};

/// Moves the values and times of `node`, a main graph node, and of its subgraphs.
void moveResults(Trace& from, Trace& to, NodeId node);
void copyResults(const Trace& from, Trace& to, NodeId node);
void eraseResults(Trace& trace, NodeId node);

}  // namespace opscope
