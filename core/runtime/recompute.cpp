#include "core/runtime/recompute.h"

namespace opscope {
namespace {

/// Replays the main graph with little memory. Executes the requested nodes, and reuses the trace's results for the
/// others.
class TraceReplayer {
public:
    explicit TraceReplayer(const Trace& trace)
        : trace_(trace),
          executor_(trace.plan, extractFeeds(trace), makeReplayOptions(trace)),
          borrowedResults_(Executor(trace.plan, {}).takeTrace()) {}

    const Trace& replayNode(NodeId node, bool shouldExecute) {
        if (shouldExecute) {
            executor_.step();
            executor_.runUntil([&] { return executor_.getFrames().size() == 1; });
            executor_.getTrace().requireSuccess();
        } else {
            copyResults(trace_, borrowedResults_, node);
            executor_.reuseResults(borrowedResults_);
        }
        return executor_.getTrace();
    }

private:
    static Feeds extractFeeds(const Trace& trace) {
        Feeds feeds;
        for (const ValueId input : trace.plan->getModel().getMainGraph().inputs)
            if (trace.computed[input]) feeds[input] = trace.computed[input];
        return feeds;
    }

    static RunOptions makeReplayOptions(const Trace& trace) {
        RunOptions options = trace.options;
        options.budgetBytes = options.iterationBudgetBytes = 0;
        return options;
    }

    const Trace& trace_;
    Executor executor_;
    Trace borrowedResults_;
};

}  // namespace

RuntimeValue recomputeValue(const Trace& trace, ValueId valueId) {
    if (!trace.evictedValues.contains(valueId)) return trace.getValue(valueId);
    const Model& model = trace.plan->getModel();
    std::vector<bool> isNeeded(model.nodes.size());
    for (std::vector pending{valueId}; !pending.empty();) {
        const NodeId producer = model.values[pending.back()].producer;
        pending.pop_back();
        if (isNeeded[producer]) continue;
        isNeeded[producer] = true;
        std::ranges::copy_if(model.nodes[producer].getDependencies(), std::back_inserter(pending),
                             [&](ValueId input) { return trace.evictedValues.contains(input); });
    }
    TraceReplayer replayer(trace);
    for (const NodeId node : model.getMainGraph().nodes)
        if (const Trace& replayed = replayer.replayNode(node, isNeeded[node]); node == model.values[valueId].producer)
            return replayed.computed[valueId];
    return {};
}

void visitNodeOutputs(const Trace& trace, FunctionRef<void(ValueId, const RuntimeValue&)> visit) {
    const Model& model = trace.plan->getModel();
    std::optional<TraceReplayer> replayer;
    if (!trace.evictedValues.empty()) replayer.emplace(trace);
    for (const NodeId node : model.getMainGraph().nodes) {
        if (trace.times[node].executionCount == 0) return;
        const std::vector<ValueId>& outputs = model.nodes[node].outputs;
        const Trace& sourceTrace =
            replayer
                ? replayer->replayNode(
                      node, std::ranges::any_of(outputs, [&](ValueId id) { return trace.evictedValues.contains(id); }))
                : trace;
        for (const ValueId output : outputs)
            if (output != noId) visit(output, sourceTrace.getValue(output));
    }
}

}  // namespace opscope
