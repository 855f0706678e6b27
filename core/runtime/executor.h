#pragma once

#include <deque>

#include "core/runtime/trace.h"
#include "kernels/base/execution_context.h"

namespace opscope {

/// Values for the main graph's inputs.
using Feeds = std::map<ValueId, RuntimeValue>;

/// Runs a plan one node at a time. All of its state is in a stack of frames, so it can pause between any two steps,
/// also inside subgraphs, and resume later. A failure ends the run and is recorded in the trace.
class Executor {
public:
    /// One execution of a graph.
    struct Frame {
        GraphId graph = mainGraph;
        /// The index of the next node in the graph's order.
        std::size_t position = 0;
        /// The number of subgraph runs that the owner has completed in its current execution.
        Index iteration = 0;
        std::unique_ptr<ops::ControlFlow> control;
    };

    Executor(PlanPtr plan, const Feeds& feeds, RunOptions options = {});

    /// Whether the run has completed or failed.
    bool isFinished() const;
    /// Returns the node that is about to start, or the owner of a subgraph that has just ended.
    NodeId getNextNode() const;
    /// The main graph's frame comes first. After a failure, the frames locate the failed node.
    const std::vector<Frame>& getFrames() const { return frames_; }
    IterationPath getIterationPath() const;

    /// Runs the next node, or enters, repeats or leaves a subgraph. After Cancelled, the step can be repeated.
    void step();
    /// Steps to the end, calling `shouldPause` before each step.
    void runUntil(FunctionRef<bool()> shouldPause);

    /// Skips the main graph's next node, and moves its results here from `previousTrace`.
    void reuseResults(Trace& previousTrace);
    /// Restores an evicted value.
    void restoreValue(ValueId valueId, RuntimeValue value);
    /// Runs one node of the main graph out of order, on `values`, which is indexed by ValueId. Throws if it fails.
    std::vector<RuntimeValue> evaluateNode(std::size_t position, const std::vector<RuntimeValue>& values,
                                           std::uint64_t rngCallCountBefore);
    /// Returns the node that the last step completed, or `noId`.
    NodeId getLastFinishedNode() const { return lastFinishedNode_; }

    const Trace& getTrace() const { return trace_; }
    Trace takeTrace() && { return std::move(trace_); }

private:
    const Model& getModel() const { return trace_.plan->getModel(); }
    bool isAtEndOfGraph() const;
    void startNode(NodeId id, ops::StepMetrics& metrics);
    /// Tries to run the next node and some of its successors as one kernel.
    bool tryRunFused(ops::StepMetrics& metrics);
    void endSubgraph(NodeId owner);
    void advanceControlFlow(NodeId owner, Frame frame, ops::ControlFlow::Continuation next);
    void finishNode(NodeId id);
    void advancePastNode(NodeId id);
    void applyOverrides(std::span<const ValueId> valueIds);
    void enforceBudget();
    bool shouldRetain(ValueId valueId) const;
    void recordIteration(std::span<const ValueId> valueIds);
    Diagnostic makeFailure(NodeId id, const std::string& cause) const;

    ops::RngState rngState_;
    Trace trace_;
    Index iterationBytes_ = 0;
    std::vector<Frame> frames_;
    NodeId lastFinishedNode_ = noId;
    /// The total size of the main graph's retained values.
    Index retainedBytes_ = 0;
    Index maxOutputBytes_ = 0;
    /// The values that no later node needs, oldest first.
    std::deque<ValueId> evictableValues_;
};

/// Runs a plan to its end or its first failure. Throws Cancelled if `context` is cancelled first.
Trace runPlan(PlanPtr plan, const Feeds& feeds, RunOptions options = {}, const ExecutionContext& context = {});

/// The runtime's ops::GraphCompiler.
ops::GraphFunction compileGraph(Model model);

}  // namespace opscope
