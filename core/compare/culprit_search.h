#pragma once

#include "core/compare/causes.h"
#include "core/compare/tensor_matcher.h"

namespace opscope {

struct DivergenceFinding {
    Divergence divergence;
    Difference local;
    Cause cause;
    /// Whether substituting the reference's value restored downstream matches.
    bool isConfirmed = false;
};

struct CulpritSearchResult {
    /// In execution order.
    std::vector<DivergenceFinding> findings;
    /// False if the search stopped at the maximum number of findings.
    bool isComplete = true;
};

/// Pairs as many values as possible by substituting the end of each divergent region. If `hasUserTolerance`, only a
/// region with mismatching elements is reported.
CulpritSearchResult findCulprits(TensorMatcher& matcher, bool hasUserTolerance);

/// Returns the relative L2 error of `result` against a float64 run of `extracted`, or 0 if that error is unavailable.
double estimateRoundingNoise(const ExtractedModel& extracted, const RuntimeValue& result);

/// An error of up to this multiple of the rounding noise is not a divergence.
constexpr double noiseFactor = 10;

}  // namespace opscope
