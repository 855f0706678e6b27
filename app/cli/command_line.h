#pragma once

#include <functional>

#include "app/cli/options.h"

namespace opscope::app {

using Command = std::function<ExitStatus(const Options&, const ExecutionContext&)>;

/// Fills `options` and returns the command to run, which is `defaultCommand` if the arguments name none. Returns null
/// after printing the help or the version. Throws on invalid arguments.
Command parseCommandLine(int argumentCount, char** arguments, Options& options, Command defaultCommand);

}  // namespace opscope::app
