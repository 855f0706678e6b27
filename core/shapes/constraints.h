#pragma once

#include "core/shapes/inference_context.h"

namespace opscope::shapes {

/// A relation between two dimensions that must hold for a node to run.
struct Constraint {
    enum class Relation : std::uint8_t { Equal, AtMost, MultipleOf };

    Relation relation = Relation::Equal;
    SymbolicDim left;
    SymbolicDim right;

    /// Returns nullopt if a dimension is unknown or depends on a symbol that `lookup` cannot resolve.
    std::optional<bool> evaluate(SymbolicDim::Lookup lookup) const;
    /// Returns nullopt unless both dimensions are static.
    std::optional<bool> evaluate() const;
};

/// Returns the constraints of `node`, as far as its inputs are known. On symbolic dimensions they may be stricter than
/// the operator: two dynamic dimensions that broadcast must be equal, and a slice must lie within its axis.
std::vector<Constraint> findConstraints(const Model& model, const Node& node, InferenceState& state);

}  // namespace opscope::shapes
