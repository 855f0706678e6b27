#pragma once

#include "core/inputs/inputs.h"

namespace opscope {

/// Returns `describeFailure(trace)`, followed by the generated dimensions that reach the failed node and the options
/// that set them.
std::string describeRunFailure(const Trace& trace, const Inputs& inputs);

}  // namespace opscope
