#pragma once

#include "core/compare/compared_run.h"
#include "core/compare/difference.h"

namespace opscope {

/// The matches that are known before the culprit search, from candidate values to reference values.
struct Bindings {
    /// Inputs and outputs, which cannot match any other value.
    std::map<ValueId, ValueId> required;
    /// Matches by a dump's tensor names, which may be incorrect where the dump's runtime folded nodes.
    std::map<ValueId, ValueId> byName;
};

/// Runs the candidate node by node against a completed reference run. Each output is paired by value with a reference
/// tensor and then replaced by that tensor. Errors therefore do not accumulate, and each pair's error comes only from
/// the few preceding nodes.
class TensorMatcher {
public:
    struct Pairing {
        ValueId matchId = noId;
        /// Whether the match verifies the upstream nodes. A match of saturated values does not.
        bool isConclusive = false;
        /// Whether the value was paired although it differs from the reference.
        bool isSubstituted = false;
        /// Whether the value equals that of the candidate's run without substitutions.
        bool isUnmodified = false;
        /// Whether the value was computed from unmodified values.
        bool hadUnmodifiedInputs = false;
        PrecisionClass precisionClass = PrecisionClass::Full;
        std::shared_ptr<const Difference> local;
    };

    /// `matchCounts` is indexed by the reference's ValueIds, and the other vectors by the candidate's.
    struct State {
        std::vector<RuntimeValue> values;
        /// The value before replacement, for paired values that are low-precision or substituted.
        std::vector<RuntimeValue> localValues;
        std::vector<Pairing> pairings;
        std::vector<int> matchCounts;
        std::map<NodeId, std::string> failures;
        /// The inputs of saturating nodes whose matching outputs hide that the inputs differ.
        std::map<ValueId, ValueId> maskedMatches;
    };

    /// `fullPrecisionMaxError` is the maximum error of a pair with `PrecisionClass::Full`.
    TensorMatcher(const ComparedRun& reference, const ComparedRun& candidate, Bindings bindings,
                  double fullPrecisionMaxError, std::optional<ElementTolerance> tolerance,
                  const ExecutionContext& context);

    const ComparedRun& getReference() const { return reference_; }
    const ComparedRun& getCandidate() const { return candidate_; }
    const State& getState() const { return state_; }
    bool isPaired(ValueId valueId) const { return state_.pairings[valueId].matchId != noId; }
    bool isMatchedReference(ValueId referenceValue) const { return state_.matchCounts[referenceValue] > 0; }
    /// Returns the reference value that `valueId` is bound to, or `noId`.
    ValueId getBoundMatch(ValueId valueId) const;
    double getMaxError(PrecisionClass precisionClass) const;
    ElementTolerance getTolerance(PrecisionClass precisionClass) const;

    /// Returns `value`, dequantized if needed for comparison with the reference.
    RuntimeValue toComparable(ValueId valueId, const RuntimeValue& value) const;
    /// Pairs `valueId` with `matchId` regardless of their contents, and reruns all dependent nodes.
    void substitute(ValueId valueId, ValueId matchId);
    /// Returns how many nearby downstream matches `substitute` would restore, up to `maxCount`, or 0 if it would break
    /// a match. Leaves the state unchanged.
    int probeSubstitution(ValueId valueId, ValueId matchId, int maxCount);

private:
    using Fingerprint = std::vector<double>;

    struct PoolEntry {
        ValueId valueId;
        Fingerprint fingerprint;
    };

    /// Runs the nodes that depend on `changed`, or all nodes if `changed` is `noId`. Stops after a node for which
    /// `shouldContinue` returns false.
    void runDependents(ValueId changed, FunctionRef<bool(NodeId)> shouldContinue);
    void runNode(std::size_t position);
    void findMatch(ValueId valueId);
    std::vector<ValueId> rankPossibleMatches(ValueId valueId, const Tensor& comparable) const;
    /// Returns the reference value with the same name, shape and samples, which `rankPossibleMatches` would rank first,
    /// or `noId`.
    ValueId findIdenticalCounterpart(ValueId valueId, const Tensor& comparable) const;
    bool isTopologicallyNear(ValueId valueId, ValueId referenceId) const;
    bool isWithinTolerance(const RuntimeValue& comparable, const Difference& difference,
                           PrecisionClass precisionClass) const;
    void pairValues(ValueId valueId, ValueId matchId, const Difference& local);
    void unpairValue(ValueId valueId);
    void updateConclusiveness(ValueId valueId);

    const ComparedRun& reference_;
    const ComparedRun& candidate_;
    Bindings bindings_;
    double fullPrecisionMaxError_;
    std::optional<ElementTolerance> tolerance_;
    const ExecutionContext& context_;
    Executor executor_;
    /// The reference's tensors by element count.
    std::unordered_map<Index, std::vector<PoolEntry>> pool_;
    std::unordered_map<std::string_view, ValueId> poolByName_;
    State state_;
};

}  // namespace opscope
