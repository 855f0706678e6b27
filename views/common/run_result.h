#pragma once

#include "core/api/prepared_run.h"
#include "core/runtime/profile.h"

namespace opscope::views {

/// A snapshot of a run. Immutable.
struct RunResult {
    /// `NotRun` has only imported times. A paused run can resume, and a stopped one cannot.
    enum class State : std::uint8_t { NotRun, Paused, Stopped, Failed, Finished };

    Trace trace;
    std::vector<InputSource> sources;
    State state = State::Finished;
    /// The position of a paused run.
    NodeId nextNode = noId;
    IterationPath iteration;
    /// The breakpoint that paused the run.
    std::optional<Diagnostic> breakpointHit;
    std::string failure;
    /// The number of nodes that were rerun after a configuration change.
    std::optional<Index> rerunCount;
    /// The times of `trace`, the medians of several runs, or imported times.
    Profile profile;
    std::string profileSource;
    /// Indexed by NodeId.
    std::vector<Cost> costs;
};

using RunResultPtr = std::shared_ptr<const RunResult>;

}  // namespace opscope::views
