#include "app/controllers/run_controller.h"

#include "core/inputs/run_failure.h"
#include "core/report/time_table.h"
#include "core/runtime/ort_profile.h"
#include "views/common/text.h"

namespace opscope::app {

using namespace views;
using State = RunResult::State;

namespace {

constexpr int progressMilliseconds = 100;
constexpr double profilingMilliseconds = 1000;

}  // namespace

struct RunController::DebugState {
    Session session;
    /// `requested` is the configuration for the next job; `applied` is the debugger's current one.
    RunConfiguration requested;
    RunConfiguration applied;
    Index budgetBytes = 0;
    bool skipsStaticNodes = false;
    PreparedRun preparedRun;
    std::unique_ptr<Debugger> debugger;
    std::atomic<double> progress = 0;

    void applyConfiguration(const ExecutionContext& context) {
        PreparedRun newRun =
            session.prepare(requested, requested.inputs == applied.inputs ? preparedRun.inputs : nullptr);
        newRun.options.budgetBytes = budgetBytes;
        if (debugger)
            debugger->updateInputs(newRun.inputs->feeds, newRun.options, context);
        else
            debugger = std::make_unique<Debugger>(session.debug(newRun));
        preparedRun = std::move(newRun);
        applied = requested;
    }

    void advance(Debugger::StepCommand command, NodeId target, const ExecutionContext& context) {
        applyConfiguration(context);
        debugger->breakpoints = requested.breakpoints;
        debugger->skipsStaticNodes = skipsStaticNodes;
        debugger->executeCommand(command, context, target);
    }

    RunResult makeResult() const {
        const Trace& trace = debugger->getTrace();
        const State state = trace.failure ? State::Failed : debugger->isFinished() ? State::Finished : State::Paused;
        return {.trace = trace,
                .sources = preparedRun.inputs->sources,
                .state = state,
                .nextNode = debugger->getNextNode(),
                .iteration = debugger->getIterationPath(),
                .breakpointHit = debugger->getBreakpointHit(),
                .failure = describeRunFailure(trace, *preparedRun.inputs),
                .profile = {.times = trace.times},
                .profileSource = "one run",
                .costs = computeTraceCosts(trace)};
    }
};

RunController::RunController(QObject* parent) : QObject(parent) {
    progressTimer_.setInterval(progressMilliseconds);
    connect(&progressTimer_, &QTimer::timeout, this,
            [this] { emit progressChanged(state_ ? state_->progress.load() : 0); });
    connect(&runJob_, &JobTracker::busyChanged, this, [this] {
        isBusy() ? progressTimer_.start() : progressTimer_.stop();
        emit busyChanged();
    });
    connect(&runJob_, &JobTracker::failed, this, [this](const QString& message) {
        if (!run_ || !state_ || !state_->debugger) state_.reset();
        deferredAction_ = nullptr;
        emit failed(message);
        syncConfiguration();
    });
    connect(&inputsJob_, &JobTracker::failed, this,
            [this](const QString& error) { emit inputsChanged(nullptr, error); });
}

void RunController::setDocument(DocumentPtr document) {
    inputsJob_.discard();
    runJob_.discard();
    document_ = std::move(document);
    state_.reset();
    run_.reset();
    inputs_.reset();
    configuration_ = {};
    deferredAction_ = nullptr;
    areInputsRequested_ = isStale_ = false;
}

void RunController::setConfiguration(const RunConfiguration& configuration) {
    const RunConfiguration previous = std::exchange(configuration_, configuration);
    if (previous.inputs != configuration.inputs) {
        inputsJob_.discard();
        inputs_.reset();
        areInputsRequested_ = false;
    }
    if (areInputsWatched_) requestInputs();
    isStale_ = isStale_ || previous.inputs != configuration.inputs || previous.overrides != configuration.overrides;
    syncConfiguration();
}

void RunController::setInputsWatched(bool areWatched) {
    areInputsWatched_ = areWatched;
    if (areWatched) requestInputs();
}

void RunController::requestInputs() {
    if (!document_ || inputs_ || std::exchange(areInputsRequested_, true)) return;
    inputsJob_.start(
        [this, session = Session(document_), request = configuration_.inputs](const ExecutionContext& /*context*/) {
            return [this, newInputs = session.prepare({.inputs = request}).inputs] {
                emit inputsChanged(inputs_ = newInputs, {});
            };
        });
}

void RunController::syncConfiguration() {
    if (!isStale_ || isBusy() || !state_) return;
    startJob(
        [](DebugState& state, const ExecutionContext& context) {
            state.applyConfiguration(context);
            RunResult result = state.makeResult();
            result.rerunCount = state.debugger->getExecutedCount();
            return result;
        },
        false);
}

void RunController::startJob(std::function<RunResult(DebugState&, const ExecutionContext&)> job, bool hasMoved) {
    if (!state_) state_ = std::make_shared<DebugState>(Session(document_));
    if (!state_->debugger) state_->budgetBytes = budgetBytes_;
    state_->requested = configuration_;
    state_->skipsStaticNodes = skipsStaticNodes_;
    state_->progress = 0;
    isStale_ = isStopping_ = false;
    // Release the previous result, or its tensors would count against the memory budget twice.
    if (run_ && !run_->trace.evictedValues.empty()) emit runChanged(run_ = nullptr, false);
    runJob_.start([this, state = state_, task = std::move(job), hasMoved](const ExecutionContext& context) {
        auto result = std::make_shared<const RunResult>(
            task(*state, context.withProgress([&](double fraction) { state->progress = fraction; })));
        return [=, this, inputs = state->preparedRun.inputs] { finishJob(result, inputs, hasMoved); };
    });
}

void RunController::finishJob(const RunResultPtr& run, const InputsPtr& inputs, bool hasMoved) {
    if (!isStale_ && inputs && inputs != inputs_) {
        inputsJob_.discard();
        emit inputsChanged(inputs_ = inputs, {});
    }
    run_ = run;
    if (isStopping_ && isPaused()) return stop();
    emit runChanged(run_, hasMoved);
    syncConfiguration();
    if (deferredAction_) callWhenIdle(std::exchange(deferredAction_, nullptr));
}

void RunController::callWhenIdle(std::function<void()> action) {
    if (isBusy())
        deferredAction_ = std::move(action);
    else
        action();
}

void RunController::advance(Debugger::StepCommand command, NodeId target) {
    if (!document_ || isBusy()) return;
    if (!isPaused() && command != Debugger::StepCommand::StepBack) state_.reset();
    startJob(
        [=](DebugState& state, const ExecutionContext& context) {
            state.advance(command, target, context);
            return state.makeResult();
        },
        true);
}

void RunController::restart() {
    runJob_.discard();
    deferredAction_ = nullptr;
    state_.reset();
    advance(Debugger::StepCommand::Continue);
}

void RunController::stop() {
    isStopping_ = true;
    deferredAction_ = nullptr;
    runJob_.requestStop();
    if (isBusy() || !isPaused()) return;
    auto stopped = std::make_shared<RunResult>(*run_);
    stopped->state = State::Stopped;
    stopped->nextNode = noId;
    stopped->breakpointHit.reset();
    state_.reset();
    emit runChanged(run_ = stopped, true);
}

void RunController::profileRun(bool isFused) {
    if (!document_ || isBusy()) return;
    state_.reset();
    startJob(
        [isFused](DebugState& state, const ExecutionContext& context) {
            state.requested.breakpoints = {};
            state.advance(Debugger::StepCommand::Continue, noId, context);
            RunResult result = state.makeResult();
            if (result.state != State::Finished) return result;
            const int repeatCount =
                static_cast<int>(std::clamp(profilingMilliseconds / result.trace.getTotalMilliseconds(), 5.0, 100.0));
            PreparedRun profiledRun = state.preparedRun;
            profiledRun.isFused = isFused;
            if (!result.trace.evictedValues.empty()) profiledRun.options.budgetBytes = 0;
            result.profile = state.session.profile(profiledRun, repeatCount, context);
            result.profileSource = formatText("median of {} {}runs", repeatCount, isFused ? "fused " : "");
            return result;
        },
        false);
}

void RunController::importProfile(const std::filesystem::path& path) {
    if (!document_ || isBusy()) return;
    runJob_.start([this, path, document = document_, previous = run_](const ExecutionContext& /*context*/) {
        auto result =
            std::make_shared<RunResult>(previous ? *previous
                                                 : RunResult{.trace = Executor(document->getPlan(), {}).takeTrace(),
                                                             .state = State::NotRun,
                                                             .costs = document->getAnalysis().summary.nodeCosts});
        result->profile = readOrtProfile(document->getModel(), path);
        result->profileSource = "ONNX Runtime, " + path.filename().string();
        return [this, result] { finishJob(result, nullptr, false); };
    });
}

}  // namespace opscope::app
