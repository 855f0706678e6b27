#pragma once

#include "core/compare/compared_run.h"

namespace opscope {

/// Applies common converter errors to `extracted`, and the attributes of `reference` unless that is null. Returns the
/// change whose result satisfies `isMatch`, such as "ceil_mode = 1 instead of 0 in MaxPool"; empty if there is none.
std::string findMatchingVariant(const ExtractedModel& extracted, const Model* reference,
                                FunctionRef<bool(const RuntimeValue&)> isMatch);

}  // namespace opscope
