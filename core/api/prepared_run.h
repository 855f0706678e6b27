#pragma once

#include "core/api/document.h"
#include "core/api/session.h"
#include "core/inputs/run_configuration.h"

namespace opscope {

using InputsPtr = std::shared_ptr<const Inputs>;

/// A RunConfiguration that Session::prepare has resolved for one model.
struct PreparedRun {
    InputsPtr inputs;
    /// Has the configuration's seed and tensor overrides. The caller may change what the run retains.
    RunOptions options;
    bool isFused = false;
};

}  // namespace opscope
