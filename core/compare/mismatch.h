#pragma once

#include <optional>

#include "core/graph/runtime_value.h"

namespace opscope {

/// Floats match if |actual - expected| <= absolute + relative * |expected|. The defaults are those of ONNX's own tests.
struct Tolerance {
    double relative = 1e-3;
    double absolute = 1e-7;
};

/// The tolerances that the user has set, which replace the defaults.
struct ToleranceOverride {
    std::optional<double> relative;
    std::optional<double> absolute;
};

/// Returns a description of the mismatch, or nullopt if the values match. Types, shapes, integers and booleans must be
/// exactly equal, and NaN and Inf must be at the same indices.
std::optional<std::string> findMismatch(const RuntimeValue& actual, const RuntimeValue& expected, Tolerance tolerance);

}  // namespace opscope
