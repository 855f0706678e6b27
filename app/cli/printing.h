#pragma once

#include <nlohmann/json.hpp>

#include "app/cli/options.h"

namespace opscope::app {

using Json = nlohmann::ordered_json;
using Rows = std::vector<std::vector<std::string>>;

void printJson(const Json& document);
void printLine(std::string_view text);
/// Prints nothing if there are no rows.
void printSection(std::string_view title, const Rows& rows, std::string_view alignment);

/// Returns an object with the value's name, type and shape.
Json toValueJson(const std::string& name, const RuntimeValue& value);
Json toInputsJson(const Model& model, const Inputs& inputs);
/// Prints the model's notes, the origin of each input, and `overrides`.
void printRunHeader(const Plan& plan, const Inputs& inputs, const std::vector<TensorOverride>& overrides);
Json toOverridesJson(const std::vector<TensorOverride>& overrides);
Json toNotesJson(const Plan& plan);

/// Throws if an output path in `options` is one of the files that the command reads.
void requireOutputsNotInputs(const Options& options, const Model& model, const Inputs& inputs);

}  // namespace opscope::app
