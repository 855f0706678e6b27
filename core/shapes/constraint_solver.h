#pragma once

#include "core/shapes/constraints.h"

namespace opscope::shapes {

struct SolverVariable {
    /// The preferred value before solving, and the solution afterwards.
    Index value = 1;
    Index minimum = 1;
    /// If a constraint can be satisfied in several ways, the variables with the lowest priority change.
    int priority = 0;
};

/// Returns the symbolic dimension that represents the variable at `index`.
SymbolicDim makeVariable(std::size_t index);
/// Returns the indices of the variables that `dim` depends on, or nullopt if `dim` also depends on anything else.
std::optional<std::vector<std::size_t>> findVariables(const SymbolicDim& dim, std::size_t variableCount);

/// Changes `variables` as little as possible to satisfy `constraints`. The search is local and has a fixed budget, so
/// some constraints may stay violated. Constraints that depend on other symbols are ignored.
void solveConstraints(const std::vector<Constraint>& constraints, std::vector<SolverVariable>& variables);

}  // namespace opscope::shapes
