#pragma once

#include "core/runtime/trace.h"

/// Explains run failures and non-finite values. The descriptions are empty if there is nothing to report.
namespace opscope {

/// Describes where `node`, which has just run, introduced NaN or Inf, and from which input elements. Ignores values
/// propagated from another node, and Inf in a constant such as a mask.
std::string describeNonFiniteOrigin(const Trace& trace, NodeId node);

/// Returns false if the run succeeded, or failed for a reason that other input shapes would not fix.
bool canBeShapeError(const Trace& trace);

/// Describes the run's failure. If a constant caused it by hard-coding a dynamic input dimension, names that constant.
std::string describeFailure(const Trace& trace);

}  // namespace opscope
