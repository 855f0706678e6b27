#pragma once

#include <map>

#include "core/graph/weight.h"
#include "core/io/bundle.h"
#include "core/paddle/program.h"

/// These functions neither throw nor read a weight's elements: an error is stored in the affected weight.
namespace opscope::paddle {

using Weights = std::map<VariableId, WeightPtr>;

/// Returns true if `header` is the start of a Paddle weights file.
bool hasWeightsHeader(std::string_view header);

/// Reads all weights from one combined file.
Weights readCombinedWeights(const Program& program, FunctionRef<FileRange()> openFile, const std::string& fileName);
/// Reads each weight from a file named after its variable.
Weights readSeparateWeights(const Program& program, FunctionRef<FileRange(const std::string&)> openFile);
Weights makeMissingWeights(const Program& program, const std::string& reason);

}  // namespace opscope::paddle
