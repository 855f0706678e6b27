#pragma once

#include "core/runtime/executor.h"

namespace opscope {

struct Profile {
    /// Includes reading and packing the weights.
    double firstRunMilliseconds = 0;
    /// The median of the repeats.
    double runMilliseconds = 0;
    /// Each node's median over the repeats, indexed by NodeId.
    std::vector<NodeTime> times;
    /// Half the interquartile range of each node's times; empty for a single run.
    std::vector<double> spreads;
};

/// Times the first run, warms up with a second, then times `repeatCount` more. Throws if a run fails. `lastTrace`, if
/// not null, receives the last run.
Profile profilePlan(const PlanPtr& plan, const Feeds& feeds, int repeatCount, RunOptions options,
                    const ExecutionContext& context, Trace* lastTrace = nullptr);

/// Profiles the fused run of the unfused `plan`. The times are indexed by the nodes of `plan`.
Profile profileFusedPlan(const PlanPtr& plan, const Feeds& feeds, int repeatCount, RunOptions options,
                         const ExecutionContext& context);

/// `runs` must not be empty.
Profile computeMedianProfile(const std::vector<std::vector<NodeTime>>& runs, std::vector<double> wallTimes);

}  // namespace opscope
