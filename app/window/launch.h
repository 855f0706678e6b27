#pragma once

#include "app/cli/options.h"

namespace opscope::app {

/// Shows the main window, or the comparison window if `options` names two models. Returns when the window closes.
ExitStatus runWindowCommand(const Options& options, const ExecutionContext& context);

}  // namespace opscope::app
