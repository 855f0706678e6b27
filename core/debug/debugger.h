#pragma once

#include "core/debug/breakpoints.h"
#include "core/runtime/executor.h"

namespace opscope {

/// A run that can step forward and backward, and whose inputs and tensors can be changed between steps. Runs are
/// bitwise reproducible, so stepping back reruns the model, reusing the cached results of main graph nodes that are
/// still valid.
class Debugger {
public:
    enum class StepCommand : std::uint8_t { Continue, StepOver, StepInto, StepOut, StepBack };

    Debugger(PlanPtr plan, Feeds feeds, RunOptions options = {});

    Breakpoints breakpoints;
    /// Whether stepping skips the nodes that depend only on weights and shapes.
    bool skipsStaticNodes = false;

    /// Stops early at a breakpoint, on failure, on cancellation, and before `target` unless that is `noId`.
    void executeCommand(StepCommand command, const ExecutionContext& context = {}, NodeId target = noId);
    /// Returns to the current position, rerunning only the nodes that the changes affect.
    void updateInputs(Feeds feeds, RunOptions options, const ExecutionContext& context = {});

    const Trace& getTrace() const { return executor_.getTrace(); }
    Trace takeTrace() && { return std::move(executor_).takeTrace(); }
    bool isFinished() const { return executor_.isFinished(); }
    /// Returns `noId` if the run is finished.
    NodeId getNextNode() const { return isFinished() ? noId : executor_.getNextNode(); }
    IterationPath getIterationPath() const { return executor_.getIterationPath(); }
    /// Returns the breakpoint that ended the last command, and its node.
    const std::optional<Diagnostic>& getBreakpointHit() const { return breakpointHit_; }
    /// Returns the number of main graph nodes that the last command or update executed.
    Index getExecutedCount() const { return executedCount_; }

private:
    struct Position {
        /// An index into the main graph's node list.
        std::size_t nodeIndex = 0;
        /// The number of executor steps inside that node.
        Index stepCount = 0;
        auto operator<=>(const Position&) const = default;
    };

    const Model& getModel() const { return getTrace().plan->getModel(); }
    Position getPosition() const { return {executor_.getFrames().front().position, stepsInNode_}; }
    bool isStopPoint(NodeId node) const;
    bool isAtStopPoint(bool entersLowerings) const;
    void advance(bool mayReuseResults, const ExecutionContext& context);
    void runForward(StepCommand command, const ExecutionContext& context, NodeId target);
    void stepBack(const ExecutionContext& context);
    void restart();
    void runToPosition(Position target, const ExecutionContext& context);
    void invalidateDependents(const std::vector<ValueId>& changed);

    Feeds feeds_;
    RunOptions options_;
    Executor executor_;
    Index stepsInNode_ = 0;
    /// The results of the nodes after the current position for which `isCached_` is true.
    Trace cachedResults_;
    std::vector<bool> isCached_;
    std::vector<bool> isStatic_;
    std::optional<Diagnostic> breakpointHit_;
    Index executedCount_ = 0;
    bool hasStarted_ = false;
};

}  // namespace opscope
