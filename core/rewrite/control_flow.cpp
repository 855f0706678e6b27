#include "core/rewrite/control_flow.h"

namespace opscope::rewrite {

Terms emitIf(Term condition, FunctionRef<Terms()> ifTrue, FunctionRef<Terms()> ifFalse) {
    if (const auto constantValues = condition.getConstantInts())
        return constantValues->at(0) != 0 ? ifTrue() : ifFalse();
    Emitter& emitter = *condition.emitter;
    Terms results;
    const Subgraph thenBranch = emitter.buildSubgraph([&] { return results = ifTrue(); });
    const Subgraph elseBranch = emitter.buildSubgraph(ifFalse);
    return emitter.emit("If", {condition}, {{"then_branch", thenBranch}, {"else_branch", elseBranch}},
                        std::ssize(results));
}

namespace {

Terms emitCaseRange(Term selector, Index first, Index end, FunctionRef<Terms(Index)> emitCase) {
    if (end - first <= 1) return emitCase(first);
    const Index middle = (first + end) / 2;
    return emitIf(
        selector < middle, [&] { return emitCaseRange(selector, first, middle, emitCase); },
        [&] { return emitCaseRange(selector, middle, end, emitCase); });
}

}  // namespace

Terms emitSwitch(Term selector, Index caseCount, FunctionRef<Terms(Index)> emitCase) {
    // The Gather makes an out-of-range `selector` an error.
    return emitCaseRange(gather(range(*selector.emitter, caseCount), toScalar(castToInt64(selector))), 0, caseCount,
                         emitCase);
}

Terms emitLoop(Term tripCount, const Terms& state,
               FunctionRef<IterationResult(Term iteration, const Terms& state)> emitIteration) {
    Emitter& emitter = *tripCount.emitter;
    Index outputCount = 0;
    const Subgraph body = emitter.buildSubgraph([&] {
        const Term iteration = emitter.addParameter(SymbolicInfo::makeTensor(ElementType::Int64, SymbolicShape{}));
        const Term inputCondition = emitter.addParameter(SymbolicInfo::makeTensor(ElementType::Bool, SymbolicShape{}));
        Terms stateInputs;
        for (const Term initialValue : state)
            stateInputs.push_back(emitter.addParameter(initialValue.getInfo().withoutElements()));
        const IterationResult result = emitIteration(iteration, stateInputs);
        Terms results{result.condition ? result.condition : inputCondition};
        for (const Terms& terms : {result.state, result.scanOutputs})
            results.insert(results.end(), terms.begin(), terms.end());
        outputCount = std::ssize(results) - 1;
        return results;
    });
    Terms inputs{toScalar(castToInt64(tripCount)), emitter.addConstant(Tensor::scalar(true))};
    inputs.insert(inputs.end(), state.begin(), state.end());
    return emitter.emit("Loop", inputs, {{"body", body}}, outputCount);
}

}  // namespace opscope::rewrite
