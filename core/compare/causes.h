#pragma once

#include "core/compare/compared_run.h"

namespace opscope {

/// A region whose result differs from the reference's although its inputs match.
struct Divergence {
    /// `extracted` is empty if the run has no graph or the region could not be extracted.
    struct RegionResult {
        const ComparedRun* run = nullptr;
        Region region;
        ExtractedModel extracted;
        /// Empty if the region failed to run.
        RuntimeValue result;
    };

    RegionResult reference;
    RegionResult candidate;
    /// The error message if the candidate region failed to run; otherwise empty.
    std::string failure;
    /// The maximum error that still counts as a match.
    double maxError = 0;
};

struct Cause {
    /// The names of the constant and the node that cause the divergence; empty if unknown.
    struct Location {
        std::string constant;
        std::string node;
    };

    /// Empty if no cause was found.
    std::string text;
    Location inReference;
    Location inCandidate;
};

Cause findCause(const Divergence& divergence);

}  // namespace opscope
