#include "core/runtime/executor.h"

#include "core/runtime/fusion.h"
#include "core/runtime/kernel_names.h"
#include "core/runtime/precision.h"
#include "core/support/stopwatch.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

Index getTensorByteCount(const RuntimeValue& value) {
    return value.isTensor() ? value.tensor().getByteCount() : 0;
}

}  // namespace

Executor::Executor(PlanPtr plan, const Feeds& feeds, RunOptions options) : rngState_{options.seed} {
    trace_.options = std::move(options);
    trace_.plan = std::move(plan);
    if (trace_.plan->isFused() && (trace_.options.keepsAllValues || !trace_.options.overrides.empty()))
        fail("a fused run computes only the model's outputs, so intermediate tensors cannot be kept or overridden");
    trace_.computed.resize(getModel().values.size());
    trace_.times.resize(getModel().nodes.size());
    for (const auto& [input, value] : feeds) trace_.computed[input] = applyPrecision(getModel(), input, value);
    frames_.emplace_back();
    for (const auto& [id, overrides] : trace_.options.overrides) {
        const Value& modelValue = getModel().values[id];
        if (modelValue.weight || (modelValue.producer == noId && modelValue.graph == mainGraph))
            trace_.computed[id] = withOverrides(trace_.getValue(id), overrides, {});
    }
    for (const Diagnostic& diagnostic : trace_.plan->getDiagnostics())
        if (diagnostic.node == noId && diagnostic.severity == Diagnostic::Severity::Error) trace_.failure = diagnostic;
}

bool Executor::isAtEndOfGraph() const {
    return frames_.back().position == getModel().graphs[frames_.back().graph].nodes.size();
}

bool Executor::isFinished() const {
    return trace_.failure || (frames_.size() == 1 && isAtEndOfGraph());
}

NodeId Executor::getNextNode() const {
    const Graph& graph = getModel().graphs[frames_.back().graph];
    return isAtEndOfGraph() ? graph.owner : graph.nodes[frames_.back().position];
}

IterationPath Executor::getIterationPath() const {
    IterationPath path;
    for (std::size_t depth = 1; depth < frames_.size(); ++depth)
        if (!getModel().graphs[frames_[depth].graph].isInternal) path.push_back(frames_[depth].iteration);
    return path;
}

void Executor::step() {
    if (isFinished()) return;
    const NodeId id = getNextNode();
    lastFinishedNode_ = noId;
    if (frames_.size() == 1) enforceBudget();
    ops::StepMetrics metrics;
    Stopwatch stopwatch;
    try {
        // Work that changes the frames or the RNG state could not be repeated after a cancellation.
        if (isAtEndOfGraph())
            executeUncancellable([&] { endSubgraph(id); });
        else
            startNode(id, metrics);
    } catch (const std::exception& error) {
        trace_.failure = makeFailure(id, getErrorMessage(error));
        trace_.failure->isOutOfMemory = isOutOfMemory(error);
    }
    const double loadingMilliseconds = metrics.loadTimer.getMilliseconds();
    trace_.loadingMilliseconds += loadingMilliseconds;
    const double elapsedMilliseconds = stopwatch.takeLapMilliseconds() - loadingMilliseconds;
    trace_.times[id].milliseconds += elapsedMilliseconds;
    const char*& kernelName = trace_.times[getModel().getVisibleNode(id)].kernelName;
    if (const ops::OperatorDef* definition = trace_.plan->getStep(id).operatorDef; definition && !metrics.kernelName)
        metrics.kernelName = getDefaultKernelName(*definition);
    kernelName = selectKernelName(kernelName, metrics.kernelName);
    if (const NodeId loweredFrom = getModel().nodes[id].loweredFrom; loweredFrom != noId)
        trace_.times[loweredFrom].milliseconds += elapsedMilliseconds;
}

void Executor::runUntil(FunctionRef<bool()> shouldPause) {
    while (!isFinished() && !shouldPause()) step();
}

Diagnostic Executor::makeFailure(NodeId id, const std::string& cause) const {
    const NodeId visibleNode = getModel().getVisibleNode(id);
    Diagnostic failure{visibleNode,
                       visibleNode == id ? cause : formatText("in the lowered {}, {}", getModel().nodes[id].op, cause)};
    if (const NodeId owner = getModel().graphs[getModel().nodes[visibleNode].graph].owner; owner != noId)
        failure.message +=
            formatText(" (in {}, at iteration {})", getModel().formatNodeLabel(getModel().getVisibleNode(owner)),
                       toString(getIterationPath()));
    return failure;
}

void Executor::startNode(NodeId id, ops::StepMetrics& metrics) {
    const Plan::Step& planStep = trace_.plan->getStep(id);
    if (!planStep.error.empty()) throw Error(planStep.error);
    ops::OpContext context(getModel(), getModel().nodes[id], planStep.operatorDef->traits, trace_.computed, &metrics,
                           &rngState_);
    const bool isConstant = trace_.options.cachesConstants && ConstantFoldingCache::hasOnlyConstantInputs(context);
    if (isConstant && planStep.constantCache.lookup(context)) {
        if (getModel().nodes[id].loweredFrom == noId) metrics.kernelName = "kept constant";
        finishNode(id);
        return;
    }
    if (!isConstant && trace_.plan->isFused() && tryRunFused(metrics)) return;
    if (getModel().precision == ElementType::Float64)
        runInFloat64(planStep.kernel, context, getModel(), id, trace_.computed);
    else
        planStep.kernel(context);
    executeUncancellable([&] {
        context.commitRngCall();
        if (std::unique_ptr<ops::ControlFlow> control = context.takeControlFlow()) {
            ops::ControlFlow::Continuation next = control->start();
            advanceControlFlow(id, {.control = std::move(control)}, std::move(next));
        } else {
            if (isConstant && !context.hasUsedRng()) planStep.constantCache.store(context);
            finishNode(id);
        }
    });
}

bool Executor::tryRunFused(ops::StepMetrics& metrics) {
    const std::span remainingNodes =
        std::span(getModel().graphs[frames_.back().graph].nodes).subspan(frames_.back().position);
    const std::size_t fusedCount = runFusedNodes(*trace_.plan, remainingNodes, trace_.computed, metrics);
    for (const NodeId id : remainingNodes.first(fusedCount)) {
        const NodeId visibleNode = getModel().getVisibleNode(id);
        if (visibleNode != getModel().getVisibleNode(remainingNodes[0]) && !trace_.times[visibleNode].kernelName)
            trace_.times[visibleNode].kernelName = "fused";
        ++trace_.times[id].executionCount;
        advancePastNode(id);
    }
    return fusedCount > 0;
}

void Executor::endSubgraph(NodeId owner) {
    std::vector<RuntimeValue> outputs;
    const GraphId subgraph = frames_.back().graph;
    for (const ValueId output : getModel().graphs[subgraph].outputs)
        outputs.push_back(ops::readValue(getModel(), trace_.computed, output));
    for (const ValueId output : getModel().graphs[subgraph].outputs)
        if (getModel().values[output].graph == subgraph && !shouldRetain(output)) trace_.computed[output] = {};
    Frame frame = std::move(frames_.back());
    frames_.pop_back();
    ++frame.iteration;
    ops::ControlFlow::Continuation next = frame.control->resume(std::move(outputs));
    advanceControlFlow(owner, std::move(frame), std::move(next));
}

void Executor::advanceControlFlow(NodeId owner, Frame frame, ops::ControlFlow::Continuation next) {
    const bool isDone = next.graph == noId;
    const std::vector<ValueId>& targets =
        isDone ? getModel().nodes[owner].outputs : getModel().graphs[next.graph].inputs;
    // A node may omit its last outputs, and a subgraph's last inputs may have defaults.
    const bool hasMatchingArity =
        isDone ? targets.size() <= next.values.size()
               : targets.size() == next.values.size() ||
                     (targets.size() > next.values.size() && getModel().values[targets[next.values.size()]].weight);
    if (!hasMatchingArity)
        fail("the {} has {} {}, but {} values are provided", isDone ? "node" : "subgraph", targets.size(),
             isDone ? "outputs" : "inputs", next.values.size());
    for (std::size_t index = 0; index < std::min(targets.size(), next.values.size()); ++index)
        if (targets[index] != noId) trace_.computed[targets[index]] = std::move(next.values[index]);
    if (isDone) {
        finishNode(owner);
        return;
    }
    frame.graph = next.graph;
    frame.position = 0;
    frames_.push_back(std::move(frame));
    applyOverrides(targets);
    recordIteration(targets);
}

void Executor::finishNode(NodeId id) {
    const std::vector<ValueId>& outputs = getModel().nodes[id].outputs;
    for (const ValueId output : outputs)
        if (output != noId && !trace_.computed[output] && !getModel().values[output].weight)
            fail("the operator does not produce the output \"{}\"", getModel().values[output].name);
    for (const ValueId output : outputs)
        if (output != noId && getModel().precision != ElementType::Float32)
            trace_.computed[output] = applyPrecision(getModel(), output, trace_.computed[output]);
    applyOverrides(outputs);
    recordIteration(outputs);
    ++trace_.times[id].executionCount;
    trace_.times[id].rngCallCountAfter = rngState_.rngCallCount;
    advancePastNode(id);
}

void Executor::advancePastNode(NodeId id) {
    const bool isBudgeted = frames_.size() == 1 && trace_.options.budgetBytes != RunOptions{}.budgetBytes;
    for (const ValueId output : getModel().nodes[id].outputs) {
        if (!isBudgeted || output == noId) continue;
        retainedBytes_ += getTensorByteCount(trace_.computed[output]);
        maxOutputBytes_ = std::max(maxOutputBytes_, getTensorByteCount(trace_.computed[output]));
    }
    for (const ValueId valueId : trace_.plan->getStep(id).lastUses) {
        // An overridden constant of a subgraph is needed in every iteration.
        if (getModel().values[valueId].weight) continue;
        if (!shouldRetain(valueId))
            trace_.computed[valueId] = {};
        else if (isBudgeted && getModel().values[valueId].producer != noId)
            evictableValues_.push_back(valueId);
    }
    lastFinishedNode_ = id;
    ++frames_.back().position;
}

void Executor::applyOverrides(std::span<const ValueId> valueIds) {
    if (trace_.options.overrides.empty()) return;
    for (const ValueId valueId : valueIds)
        if (const auto match = trace_.options.overrides.find(valueId);
            match != trace_.options.overrides.end() && !getModel().values[valueId].weight)
            trace_.computed[valueId] = withOverrides(trace_.computed[valueId], match->second, getIterationPath());
}

void Executor::enforceBudget() {
    // Reserves capacity for the next output, assuming that it is no larger than any so far.
    for (; !evictableValues_.empty() && retainedBytes_ + maxOutputBytes_ > trace_.options.budgetBytes;
         evictableValues_.pop_front()) {
        RuntimeValue& value = trace_.computed[evictableValues_.front()];
        if (!value.isTensor()) continue;
        retainedBytes_ -= getTensorByteCount(value);
        trace_.evictedValues[evictableValues_.front()] = trace_.getValueType(evictableValues_.front());
        value = {};
    }
}

void Executor::reuseResults(Trace& previousTrace) {
    const NodeId id = getNextNode();
    enforceBudget();
    moveResults(previousTrace, trace_, id);
    rngState_.rngCallCount = trace_.times[id].rngCallCountAfter;
    advancePastNode(id);
}

void Executor::restoreValue(ValueId valueId, RuntimeValue value) {
    retainedBytes_ += getTensorByteCount(value);
    trace_.computed[valueId] = std::move(value);
    trace_.evictedValues.erase(valueId);
}

std::vector<RuntimeValue> Executor::evaluateNode(std::size_t position, const std::vector<RuntimeValue>& values,
                                                 std::uint64_t rngCallCountBefore) {
    const Node& node = getModel().nodes[getModel().getMainGraph().nodes[position]];
    frames_.resize(1);
    frames_.back().position = position;
    trace_.failure.reset();
    rngState_ = {trace_.options.seed, rngCallCountBefore};
    for (const ValueId input : node.getDependencies()) trace_.computed[input] = values[input];
    step();
    runUntil([&] { return frames_.size() == 1; });
    if (trace_.failure && trace_.failure->isOutOfMemory)
        throw MemoryError(getModel().formatDiagnostic(*trace_.failure));
    if (trace_.failure) throw Error(trace_.failure->message);
    std::vector<RuntimeValue> outputs;
    outputs.reserve(node.outputs.size());
    for (const ValueId output : node.outputs)
        outputs.push_back(output == noId ? RuntimeValue() : std::exchange(trace_.computed[output], {}));
    return outputs;
}

bool Executor::shouldRetain(ValueId valueId) const {
    return trace_.options.keepsAllValues && !getModel().isInternal(valueId);
}

void Executor::recordIteration(std::span<const ValueId> valueIds) {
    if (frames_.size() == 1 || !trace_.options.keepsAllValues || iterationBytes_ >= trace_.options.iterationBudgetBytes)
        return;
    const IterationPath path = getIterationPath();
    for (const ValueId valueId : valueIds) {
        if (valueId == noId || !trace_.computed[valueId] || !shouldRetain(valueId)) continue;
        trace_.iterations[{valueId, path}] = trace_.computed[valueId];
        iterationBytes_ += sizeof(RuntimeValue);
        for (const auto& [name, tensor] : flattenTensors(trace_.computed[valueId]))
            iterationBytes_ += Index{sizeof(Tensor)} + tensor.getByteCount();
    }
}

Trace runPlan(PlanPtr plan, const Feeds& feeds, RunOptions options, const ExecutionContext& context) {
    const auto nodeCount = static_cast<double>(plan->getModel().getMainGraph().nodes.size());
    Trace trace;
    context.execute([&] {
        Executor executor(std::move(plan), feeds, std::move(options));
        executor.runUntil([&] {
            context.reportProgress(static_cast<double>(executor.getFrames().front().position) / nodeCount);
            context.throwIfCancelled();
            return false;
        });
        trace = std::move(executor).takeTrace();
    });
    return trace;
}

ops::GraphFunction compileGraph(Model model) {
    return [plan = std::make_shared<const Plan>(std::move(model))](std::span<const Tensor> inputs) {
        const Graph& graph = plan->getModel().getMainGraph();
        Feeds feeds;
        for (std::size_t index = 0; index < inputs.size(); ++index) feeds[graph.inputs[index]] = inputs[index];
        const Trace trace = runPlan(plan, feeds, {.keepsAllValues = false});
        trace.requireSuccess();
        std::vector<RuntimeValue> outputs;
        outputs.reserve(graph.outputs.size());
        for (const ValueId output : graph.outputs) outputs.push_back(trace.getValue(output));
        return outputs;
    };
}

}  // namespace opscope
