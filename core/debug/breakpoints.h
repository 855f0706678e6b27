#pragma once

#include <set>

#include "core/runtime/trace.h"

namespace opscope {

struct Breakpoints {
    /// A run stops before the nodes with these names or operators.
    std::set<std::string> nodes;
    std::set<std::string> operators;
    /// A run stops after a node whose output satisfies one of these conditions, such as "max > 100".
    std::set<std::string> conditions;
    /// Whether a run stops after a node that introduces NaN or Inf.
    bool breaksOnNonFinite = false;

    bool operator==(const Breakpoints&) const = default;

    // Both functions return the reason to stop, or an empty string.
    std::string checkBeforeNode(const Model& model, NodeId node) const;
    std::string checkAfterNode(const Trace& trace, NodeId node) const;
};

/// Throws unless `condition` compares one of min, max, absmax, mean, std, nan, inf and zeros with a number.
void validateCondition(const std::string& condition);

}  // namespace opscope
