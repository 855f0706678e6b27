#pragma once

#include "core/rewrite/data_movement.h"

namespace opscope::rewrite {

/// Emits an If node with the branches `ifTrue` and `ifFalse`. If `condition` is constant, emits only the selected
/// branch, inline.
Terms emitIf(Term condition, FunctionRef<Terms()> ifTrue, FunctionRef<Terms()> ifFalse);

/// Emits a switch that returns the outputs of `emitCase` for the value of `selector`, from 0 to `caseCount` - 1.
Terms emitSwitch(Term selector, Index caseCount, FunctionRef<Terms(Index)> emitCase);

/// The outputs of one loop iteration.
struct IterationResult {
    /// The state for the next iteration, with unchanged shapes.
    Terms state;
    /// Each scan output is stacked over the iterations.
    Terms scanOutputs;
    /// If null, the loop runs for the full trip count.
    Term condition;
};

/// Emits a Loop node. Returns the final state, followed by the stacked scan outputs.
Terms emitLoop(Term tripCount, const Terms& state,
               FunctionRef<IterationResult(Term iteration, const Terms& state)> emitIteration);

}  // namespace opscope::rewrite
