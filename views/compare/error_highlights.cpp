#include "views/compare/error_highlights.h"

#include <QObject>

#include "views/common/text.h"

namespace opscope::views {
namespace {

double getPairError(const TensorPair& pair, ErrorKind kind) {
    return kind == ErrorKind::Local && pair.local ? pair.local->getError() : pair.accumulated.getError();
}

QString getErrorTitle(const Comparison& comparison, ErrorKind kind) {
    return kind == ErrorKind::Local && !comparison.request.secondInputs ? QObject::tr("Local error")
                                                                        : QObject::tr("Accumulated error");
}

}  // namespace

ColorOverlayPtr makeErrorOverlay(const Comparison& comparison, int runIndex, ErrorKind kind) {
    const Model& model = comparison.runs[runIndex].getModel();
    const bool expectsLargeErrors = !comparison.layers.empty() || comparison.request.secondInputs;
    ColorOverlay overlay{.title = getErrorTitle(comparison, kind),
                         .values = std::vector(model.nodes.size(), std::nan("")),
                         .minValue = expectsLargeErrors ? 1e-4 : 1e-6,
                         .maxValue = expectsLargeErrors ? 0.3 : 1e-2,
                         .formatValue = [](double error) { return formatDouble(error, 2); }};
    for (const TensorPair& pair : comparison.pairs)
        if (const NodeId node = model.values[pair.values[runIndex]].producer; node != noId)
            overlay.values[node] = std::fmax(overlay.values[node], getPairError(pair, kind));
    for (const Culprit& culprit : comparison.culprits)
        for (const NodeId node : culprit.nodes[runIndex])
            overlay.values[node] = getPairError(comparison.pairs[culprit.pairIndex], kind);
    return std::make_shared<const ColorOverlay>(std::move(overlay));
}

Series makeErrorSeries(const std::shared_ptr<const Comparison>& comparison, ErrorKind kind) {
    Series series{.kind = Series::Kind::Bars,
                  .firstLabel = QObject::tr("inputs"),
                  .lastLabel = QObject::tr("outputs"),
                  .isLogarithmic = true,
                  .title = getErrorTitle(*comparison, kind)};
    for (const TensorPair& pair : comparison->pairs) {
        if (pair.isCulprit) series.flaggedPoints.push_back(static_cast<int>(series.highs.size()));
        series.highs.push_back(std::isinf(getPairError(pair, kind)) ? std::nan("") : getPairError(pair, kind));
    }
    series.lows = series.highs;
    series.describePoint = [comparison, kind](int pairIndex) {
        const TensorPair& pair = comparison->pairs[pairIndex];
        return toDisplayText(comparison->runs[0].getModel().values[pair.values[0]].name) + ": " +
               formatDouble(getPairError(pair, kind), 3);
    };
    return series;
}

Hits makeCulpritHits(std::span<const Culprit> culprits, int runIndex) {
    auto hits = std::make_shared<std::vector<SearchHit>>();
    for (const Culprit& culprit : culprits)
        for (const NodeId node : culprit.nodes[runIndex]) hits->push_back({node});
    return hits;
}

}  // namespace opscope::views
