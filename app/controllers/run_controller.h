#pragma once

#include <QTimer>

#include "core/debug/debugger.h"
#include "core/inputs/run_configuration.h"
#include "views/common/job_tracker.h"
#include "views/common/run_result.h"

namespace opscope::app {

/// Owns the open model's inputs and run. Executes in the background and keeps the run in sync with the run
/// configuration.
class RunController : public QObject {
    Q_OBJECT

public:
    explicit RunController(QObject* parent = nullptr);

    /// Null before the first run.
    const views::RunResultPtr& lastRun() const { return run_; }
    /// Null until the inputs have been created, or if creating them failed.
    const InputsPtr& inputs() const { return inputs_; }
    const RunConfiguration& configuration() const { return configuration_; }
    bool isBusy() const { return runJob_.isBusy(); }
    bool isMakingInputs() const { return inputsJob_.isBusy(); }
    bool isPaused() const { return run_ && run_->state == views::RunResult::State::Paused; }
    bool canStepBack() const { return state_ && !isBusy(); }

    void setDocument(DocumentPtr document);
    /// Applies `configuration` immediately to a paused or finished run.
    void setConfiguration(const RunConfiguration& configuration);
    /// Sets the memory budget for subsequent runs.
    void setBudget(Index bytes) { budgetBytes_ = bytes; }
    void setSkipsStaticNodes(bool shouldSkip) { skipsStaticNodes_ = shouldSkip; }
    /// While `areWatched` is true, inputs are created eagerly instead of at the start of a run.
    void setInputsWatched(bool areWatched);
    void requestInputs();

    /// Calls `action` now, or once the current job has succeeded. Stopping the job drops the action.
    void callWhenIdle(std::function<void()> action);
    /// Executes the step command `kind`. Starts a new run unless one is paused or `kind` is StepBack.
    void advance(Debugger::StepCommand command, NodeId target = noId);
    void restart();
    void pause() {
        deferredAction_ = nullptr;
        runJob_.requestStop();
    }
    void stop();
    /// Starts a new run and attaches the median times of several more runs, fused if `isFused`, otherwise traced.
    void profileRun(bool isFused);
    void importProfile(const std::filesystem::path& path);

signals:
    /// `hasMoved` is false if only values or times have changed.
    void runChanged(const opscope::views::RunResultPtr& run, bool hasMoved);
    void inputsChanged(const opscope::InputsPtr& inputs, const QString& error);
    void busyChanged();
    void progressChanged(double fraction);
    void failed(const QString& message);

private:
    struct DebugState;

    void startJob(std::function<views::RunResult(DebugState&, const ExecutionContext&)> job, bool hasMoved);
    void finishJob(const views::RunResultPtr& run, const InputsPtr& inputs, bool hasMoved);
    void syncConfiguration();

    DocumentPtr document_;
    RunConfiguration configuration_;
    Index budgetBytes_ = getDefaultBudgetBytes();
    bool skipsStaticNodes_ = false;
    bool areInputsWatched_ = false;
    /// Whether input creation has been started for the current configuration, regardless of its outcome.
    bool areInputsRequested_ = false;
    /// Whether the configuration has changed since the last job started.
    bool isStale_ = false;
    bool isStopping_ = false;
    /// While a job is running, only that job accesses the session.
    std::shared_ptr<DebugState> state_;
    views::RunResultPtr run_;
    InputsPtr inputs_;
    std::function<void()> deferredAction_;
    QTimer progressTimer_;
    views::JobTracker inputsJob_;
    views::JobTracker runJob_;
};

}  // namespace opscope::app
