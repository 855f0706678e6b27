#pragma once

#include "core/compare/comparison.h"
#include "views/graph/highlights.h"
#include "views/painting/series.h"

/// Selects which comparison error the graph overlays and plots show.
namespace opscope::views {

enum class ErrorKind : std::uint8_t { Local, Accumulated };

ColorOverlayPtr makeErrorOverlay(const Comparison& comparison, int runIndex, ErrorKind kind);
/// Returns a series with one point per tensor pair.
Series makeErrorSeries(const std::shared_ptr<const Comparison>& comparison, ErrorKind kind);
Hits makeCulpritHits(std::span<const Culprit> culprits, int runIndex);

}  // namespace opscope::views
