#include "core/debug/debugger.h"

#include "core/analysis/static_nodes.h"
#include "core/graph/graph_queries.h"
#include "core/runtime/recompute.h"

namespace opscope {
namespace {

bool areIdentical(const RuntimeValue& first, const RuntimeValue& second) {
    if (!first.isTensor() || !second.isTensor()) return false;
    const Tensor& lhs = first.tensor();
    const Tensor& rhs = second.tensor();
    if (lhs.type() != rhs.type() || lhs.shape() != rhs.shape() || lhs.strides() != rhs.strides()) return false;
    return lhs.data() == rhs.data() || (lhs.isContiguous() && std::ranges::equal(lhs.getBytes(), rhs.getBytes()));
}

}  // namespace

Debugger::Debugger(PlanPtr plan, Feeds feeds, RunOptions options)
    : feeds_(std::move(feeds)),
      options_(std::move(options)),
      executor_(std::move(plan), feeds_, options_),
      isCached_(getModel().nodes.size()) {}

bool Debugger::isStopPoint(NodeId node) const {
    return !isConstantNode(getModel(), getModel().nodes[node]) && !(skipsStaticNodes && isStatic_[node]);
}

bool Debugger::isAtStopPoint(bool entersLowerings) const {
    if (isFinished()) return true;
    const NodeId next = executor_.getNextNode();
    const bool startsNode = getModel().nodes[next].graph == executor_.getFrames().back().graph;
    return startsNode && isStopPoint(next) && (entersLowerings || getModel().nodes[next].loweredFrom == noId);
}

void Debugger::advance(bool mayReuseResults, const ExecutionContext& context) {
    if (executor_.getFrames().size() == 1) {
        const NodeId next = executor_.getNextNode();
        context.reportProgress(static_cast<double>(getPosition().nodeIndex) /
                               static_cast<double>(getModel().getMainGraph().nodes.size()));
        const bool wasCached = isCached_[next];
        isCached_[next] = false;
        if (wasCached && mayReuseResults) {
            executor_.reuseResults(cachedResults_);
            return;
        }
        if (wasCached) eraseResults(cachedResults_, next);
        for (const ValueId input :
             getTrace().evictedValues.empty() ? std::vector<ValueId>() : getModel().nodes[next].getDependencies())
            if (getTrace().evictedValues.contains(input))
                executor_.restoreValue(input, recomputeValue(getTrace(), input));
        ++executedCount_;
    }
    executor_.step();
    stepsInNode_ = executor_.getFrames().size() == 1 ? 0 : stepsInNode_ + 1;
}

void Debugger::executeCommand(StepCommand command, const ExecutionContext& context, NodeId target) {
    breakpointHit_.reset();
    executedCount_ = 0;
    if (skipsStaticNodes && isStatic_.empty()) isStatic_ = findStaticNodes(getModel(), mainGraph);
    try {
        context.execute([&] {
            if (command == StepCommand::StepBack)
                stepBack(context);
            else
                runForward(command, context, target);
        });
    } catch (const Cancelled&) {
        return;  // The cancelled node remains the next node.
    }
}

void Debugger::runForward(StepCommand command, const ExecutionContext& context, NodeId target) {
    const std::size_t depth = executor_.getFrames().size();
    const NodeId startNode = getNextNode();
    const bool isInLowering =
        startNode != noId && (getModel().nodes[startNode].loweredFrom != noId ||
                              (command == StepCommand::StepInto && getVisibleSubgraphs(getModel(), startNode).empty()));
    const auto isStepComplete = [&] {
        if (command == StepCommand::Continue || !isAtStopPoint(isInLowering && command != StepCommand::StepOut))
            return false;
        return command == StepCommand::StepInto ||
               executor_.getFrames().size() < depth + (command == StepCommand::StepOver ? 1 : 0);
    };
    // The first command only advances to the first node. Later commands do not stop at the node where they start.
    for (bool isLeaving = std::exchange(hasStarted_, true); !isFinished() && !context.isCancelled();
         isLeaving = false) {
        const NodeId next = executor_.getNextNode();
        if (!isLeaving && getModel().nodes[next].graph == executor_.getFrames().back().graph) {
            if (std::string reason = breakpoints.checkBeforeNode(getModel(), next); !reason.empty())
                breakpointHit_ = {next, std::move(reason)};
            if (breakpointHit_ || next == target || isStepComplete()) return;
        }
        const bool entersSubgraphs = command == StepCommand::StepInto || target != noId || breakpoints != Breakpoints{};
        advance(!entersSubgraphs || getModel().nodes[next].getSubgraphs().empty(), context);
        if (const NodeId finishedNode = executor_.getLastFinishedNode();
            finishedNode != noId && getModel().nodes[finishedNode].loweredFrom == noId) {
            if (std::string reason = breakpoints.checkAfterNode(getTrace(), finishedNode); !reason.empty())
                breakpointHit_ = {finishedNode, std::move(reason)};
            if (breakpointHit_) return;
        }
    }
}

void Debugger::stepBack(const ExecutionContext& context) {
    const Position start = getPosition();
    Position target{start.nodeIndex, 0};
    if (start.stepCount > 0) {
        // Inside a node, the previous stop point can be found only by executing the node again.
        const bool isInLowering = !isFinished() && getModel().nodes[executor_.getNextNode()].loweredFrom != noId;
        restart();
        runToPosition(target, context);
        for (; getPosition() < start && !isFinished() && !context.isCancelled(); advance(false, context))
            if (isAtStopPoint(isInLowering)) target = getPosition();
    } else if (!getTrace().failure) {
        for (std::size_t index = start.nodeIndex; index-- > 0 && target == start;)
            if (isStopPoint(getModel().getMainGraph().nodes[index])) target.nodeIndex = index;
    }
    restart();
    runToPosition(target, context);
}

void Debugger::restart() {
    const std::size_t finishedCount = getPosition().nodeIndex;
    const PlanPtr plan = getTrace().plan;
    Trace previousTrace = std::move(executor_).takeTrace();
    if (!cachedResults_.plan) cachedResults_ = Executor(plan, {}).takeTrace();
    for (const NodeId node : std::span(plan->getModel().getMainGraph().nodes).first(finishedCount)) {
        moveResults(previousTrace, cachedResults_, node);
        isCached_[node] = true;
    }
    executor_ = Executor(plan, feeds_, options_);
    stepsInNode_ = 0;
}

void Debugger::runToPosition(Position target, const ExecutionContext& context) {
    while (getPosition() < target && !isFinished() && !context.isCancelled())
        advance(getPosition().nodeIndex < target.nodeIndex, context);
}

void Debugger::invalidateDependents(const std::vector<ValueId>& changed) {
    std::vector<bool> isStale(getModel().values.size());
    std::vector<bool> containsChange(getModel().nodes.size());
    for (const ValueId id : changed) {
        isStale[id] = true;
        const Value& value = getModel().values[id];
        const NodeId enclosingNode = findEnclosingNode(
            getModel(), value.producer == noId ? getModel().graphs[value.graph].owner : value.producer, mainGraph);
        if (enclosingNode != noId) containsChange[enclosingNode] = true;
    }
    for (const NodeId id : getModel().getMainGraph().nodes) {
        const Node& node = getModel().nodes[id];
        if (!containsChange[id] &&
            std::ranges::none_of(node.getDependencies(), [&](ValueId input) { return isStale[input]; }))
            continue;
        for (const ValueId output : node.outputs)
            if (output != noId) isStale[output] = true;
        isCached_[id] = false;
        eraseResults(cachedResults_, id);
    }
}

void Debugger::updateInputs(Feeds feeds, RunOptions options, const ExecutionContext& context) {
    std::vector<ValueId> changed;
    for (const ValueId input : getModel().getMainGraph().inputs)
        if (feeds.contains(input) != feeds_.contains(input) ||
            (feeds.contains(input) && !areIdentical(feeds[input], feeds_[input])))
            changed.push_back(input);
    for (const auto& [lhs, rhs] :
         {std::tie(options.overrides, options_.overrides), std::tie(options_.overrides, options.overrides)})
        for (const auto& [valueId, valueOverrides] : lhs)
            if (!rhs.contains(valueId) || rhs.at(valueId) != valueOverrides) changed.push_back(valueId);
    for (NodeId id = 0; options.seed != options_.seed && id < std::ssize(getModel().nodes); ++id)
        if (getTrace().times[id].rngCallCountAfter > 0 ||
            (cachedResults_.plan && cachedResults_.times[id].rngCallCountAfter > 0))
            std::ranges::remove_copy(getModel().nodes[id].outputs, std::back_inserter(changed), noId);
    executedCount_ = 0;
    if (changed.empty() && options.seed == options_.seed) return;
    const Position target = isFinished() ? Position{getModel().getMainGraph().nodes.size()} : getPosition();
    feeds_ = std::move(feeds);
    options_ = std::move(options);
    breakpointHit_.reset();
    restart();
    invalidateDependents(changed);
    try {
        context.execute([&] { runToPosition(target, context); });
    } catch (const Cancelled&) {
        return;  // The debugger stays at the position that it reached.
    }
}

}  // namespace opscope
