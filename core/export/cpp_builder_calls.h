#pragma once

#include "core/graph/model.h"

namespace opscope::cpp {

struct BuilderCalls {
    /// Statements that fill a Builder named `model`, from a WeightRecord named `weights`.
    std::string text;
    /// The tensors that `text` loads from `weights` instead of containing as literals.
    std::vector<NamedWeight> weights;
};

/// `model` must have no functions, and its value names must be unique.
BuilderCalls generateBuilderCalls(const Model& model, bool convertsToFloat16);

}  // namespace opscope::cpp
