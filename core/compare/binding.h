#pragma once

#include "core/compare/tensor_matcher.h"
#include "core/inputs/inputs.h"

/// Matches the inputs and outputs of two compared runs.
namespace opscope {

/// Returns `request` with the dimensions that are static only in `second` added.
InputRequest adaptRequestToBoth(const Model& first, const Model& second, InputRequest request);

/// Converts the `feeds` of `first` to the types and layout of `second`. Inputs are matched by name, then by position.
Feeds adaptFeeds(const Model& second, const Model& first, const Feeds& feeds, std::uint64_t seed,
                 std::vector<std::string>& notes);

/// Returns the inputs that `request` provides, and takes the remaining ones from `dump`.
Inputs makeInputsFromDump(const Model& model, const InputRequest& request, const TensorDump& dump);

/// Matches outputs by name, then by value, then by position.
Bindings computeBindings(const ComparedRun& reference, const ComparedRun& candidate, std::vector<std::string>& notes);

}  // namespace opscope
