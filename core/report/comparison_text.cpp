#include "core/report/comparison_text.h"

#include <cmath>

#include "core/runtime/precision.h"

namespace opscope {
namespace {

constexpr std::size_t maxListedNodes = 8;

Cell makeNumberCell(double value) {
    return {std::isnan(value) ? "" : formatText("{:.3g}", value), value};
}

Cell makeCountCell(Index value) {
    return {std::to_string(value), static_cast<double>(value)};
}

std::string formatNodeList(const Model& model, const std::vector<NodeId>& nodes) {
    const std::span listedNodes = std::span(nodes).first(std::min(nodes.size(), maxListedNodes));
    return joinText(listedNodes, ", ", [&](NodeId id) { return model.formatNodeLabel(id); }) +
           (listedNodes.size() < nodes.size() ? formatText(" and {} more", nodes.size() - listedNodes.size()) : "");
}

const Value& getPairModelValue(const Comparison& comparison, const TensorPair& pair, int runIndex) {
    return comparison.runs[runIndex].getModel().values[pair.values[runIndex]];
}

double getWorstOutputError(const Comparison& comparison) {
    double worst = 0;
    for (const TensorPair& pair : comparison.pairs)
        if (pair.isOutput) worst = std::max(worst, pair.accumulated.getError());
    return worst;
}

}  // namespace

std::string formatVerdict(const Comparison& comparison) {
    const double worst = getWorstOutputError(comparison);
    const bool hasOutputs = std::ranges::any_of(comparison.pairs, &TensorPair::isOutput);
    const std::string outputsText = !hasOutputs  ? ""
                                    : worst == 0 ? " The outputs are identical."
                                    : std::isinf(worst)
                                        ? " The outputs differ in shape, NaN or Inf."
                                        : formatText(" Largest relative L2 error of the outputs: {:.2g}.", worst);
    const std::size_t culpritCount = comparison.culprits.size();
    if (comparison.isEqual)
        return formatText("Equal: {} pairs of tensors match.{}", comparison.pairs.size(), outputsText);
    if (culpritCount > 0)
        return formatText("Different: {} {}.{}", culpritCount, culpritCount == 1 ? "culprit" : "culprits", outputsText);
    return (comparison.request.secondInputs ? "Different, on different inputs."
            : comparison.isPairedByName
                ? "Different, with tensor overrides; the culprit search was skipped."
                : "Different, due to accumulated small errors; no single node is the culprit.") +
           outputsText;
}

std::string formatVerdict(const StructureComparison& comparison) {
    if (comparison.changes.empty()) return formatText("Equal: both have the same {} nodes.", comparison.unchangedCount);
    const auto countChanges = [&](StructureChange::Kind kind) {
        return std::ranges::count(comparison.changes, kind, &StructureChange::kind);
    };
    return formatText("Different: {} added, {} removed, {} changed, {} unchanged.",
                      countChanges(StructureChange::Kind::Added), countChanges(StructureChange::Kind::Removed),
                      countChanges(StructureChange::Kind::Changed), comparison.unchangedCount);
}

std::string describeRun(const Comparison& comparison, int runIndex) {
    const Model& model = comparison.runs[runIndex].getModel();
    if (comparison.runs[runIndex].isDump)
        return formatText("{}, a dump of {} tensors", comparison.request.second.string(), model.values.size());
    std::string text = model.files.empty() ? "a model" : model.files.front().string();
    if (model.precision != ElementType::Float32) text += formatText(" at {}", getPrecisionName(model.precision));
    return runIndex == 1 && comparison.request.secondInputs ? text + " on other inputs" : text;
}

std::vector<std::string> describeCulprit(const Comparison& comparison, const Culprit& culprit) {
    const TensorPair& pair = comparison.pairs[culprit.pairIndex];
    std::vector<std::string> lines;
    for (int runIndex = 0; runIndex < 2; ++runIndex) {
        const ComparedRun& run = comparison.runs[runIndex];
        lines.push_back(formatText("In {}: {}", run.label,
                                   culprit.nodes[runIndex].empty()
                                       ? formatText("{}the tensor \"{}\"", run.isDump ? "" : "no node, after ",
                                                    getPairModelValue(comparison, pair, runIndex).name)
                                       : formatNodeList(run.getModel(), culprit.nodes[runIndex])));
    }
    if (!culprit.cause.empty()) lines.push_back("Cause: " + culprit.cause);
    if (pair.local && pair.local->isComparable && pair.local->maxAbsolute > 0 && pair.local->mismatchCount > 0)
        lines.push_back(
            formatText("On the same inputs, {} of {} elements mismatch, by up to {:.3g} at {}, where the largest "
                       "reference magnitude is {:.3g}",
                       pair.local->mismatchCount, pair.local->elementCount, pair.local->maxAbsolute,
                       toString(pair.local->maxAbsoluteCoordinates), pair.local->scale));
    if (culprit.isConfirmed)
        lines.push_back(formatText("With {}'s value substituted, the downstream tensors match again",
                                   comparison.runs[comparison.referenceIndex].label));
    return lines;
}

std::string formatFloat32Advice(const Comparison& comparison) {
    const std::vector<NodeId> nodes = comparison.getNodesToKeepInFloat32();
    return nodes.empty()
               ? ""
               : "Keep in fp32: " + formatNodeList(comparison.runs[comparison.referenceIndex].getModel(), nodes);
}

Table makePairTable(const Comparison& comparison) {
    Table table{{"#", "tensor in A", "tensor in B", "type", "local error", "accumulated", "largest absolute", "at",
                 "largest relative", "at", "cosine", "SNR dB", "mismatches", "NaN", "Inf", "ms in A", "ms in B",
                 "role"}};
    for (const TensorPair& pair : comparison.pairs) {
        const Difference& accumulated = pair.accumulated;
        const auto makeTimeCell = [&](int runIndex) {
            const NodeId producer = getPairModelValue(comparison, pair, runIndex).producer;
            return makeNumberCell(producer == noId ? NAN
                                                   : comparison.runs[runIndex].trace.times[producer].milliseconds);
        };
        const auto makeCoordinatesCell = [&](const Shape& coordinates) {
            return Cell{accumulated.maxAbsolute > 0 ? toString(coordinates) : ""};
        };
        table.rows.push_back(
            {makeCountCell(std::ssize(table.rows) + 1),
             {getPairModelValue(comparison, pair, 0).name},
             {getPairModelValue(comparison, pair, 1).name},
             {describe(comparison.runs[0].trace.computed[pair.values[0]])},
             makeNumberCell(pair.local ? pair.local->getError() : NAN),
             makeNumberCell(accumulated.getError()),
             makeNumberCell(accumulated.maxAbsolute),
             makeCoordinatesCell(accumulated.maxAbsoluteCoordinates),
             makeNumberCell(accumulated.maxRelative),
             makeCoordinatesCell(accumulated.maxRelativeCoordinates),
             {accumulated.isComparable ? formatText("{:.7g}", accumulated.cosine) : "", accumulated.cosine},
             makeNumberCell(accumulated.getSnrDecibels()),
             makeCountCell(accumulated.mismatchCount),
             makeCountCell(accumulated.nanMismatchCount),
             makeCountCell(accumulated.infinityMismatchCount),
             makeTimeCell(0),
             makeTimeCell(1),
             {pair.isCulprit  ? "culprit"
              : pair.isOutput ? "output"
                              : ""}});
    }
    return table;
}

Table makeOutputTable(const Comparison& comparison) {
    Table table{{"output", "relative L2 error", "max absolute error", "cosine", "mismatches"}};
    for (const TensorPair& pair : comparison.pairs) {
        const Difference& accumulated = pair.accumulated;
        if (pair.isOutput && std::isfinite(accumulated.getError()))
            table.rows.push_back({{getPairModelValue(comparison, pair, 0).name},
                                  makeNumberCell(accumulated.getError()),
                                  makeNumberCell(accumulated.maxAbsolute),
                                  {formatText("{:.7g}", accumulated.cosine), accumulated.cosine},
                                  {formatText("{} of {}", accumulated.mismatchCount, accumulated.elementCount),
                                   accumulated.mismatchCount}});
        else if (pair.isOutput)
            table.rows.push_back(
                {{getPairModelValue(comparison, pair, 0).name},
                 makeNumberCell(INFINITY),
                 {},
                 {},
                 {accumulated.isComparable ? formatText("{} of {}", accumulated.mismatchCount, accumulated.elementCount)
                                           : "all",
                  INFINITY}});
    }
    return table;
}

Table makeLayerTable(const Comparison& comparison) {
    Table table{{"effect on the outputs", "local error", "layer", "outlier"}};
    for (const Layer& layer : comparison.layers)
        table.rows.push_back({makeNumberCell(layer.effect),
                              makeNumberCell(comparison.pairs[layer.pairIndex].local.value_or(Difference{}).getError()),
                              {layer.name},
                              {layer.outlier}});
    return table;
}

Table makeRangeTable(const Comparison& comparison) {
    Table table{{"largest magnitude", "fp16 issue", "kind", "name"}};
    for (const RangeFinding& finding : comparison.ranges)
        table.rows.push_back({makeNumberCell(finding.peak),
                              {finding.text},
                              {finding.isConstant ? "constant" : "tensor"},
                              {finding.name}});
    return table;
}

Table makeChangeTable(const StructureComparison& comparison) {
    Table table{{"change", "in A", "in B", "details"}};
    for (const StructureChange& change : comparison.changes)
        table.rows.push_back({{std::array{"added", "removed", "changed"}[static_cast<int>(change.kind)]},
                              {change.firstLabel},
                              {change.secondLabel},
                              {joinText(change.details, "; ", std::identity{})}});
    return table;
}

}  // namespace opscope
