#include "core/compare/culprit_search.h"

#include <cmath>
#include <ranges>
#include <set>

#include "core/compare/node_differences.h"
#include "core/compare/samples.h"
#include "core/runtime/precision.h"
#include "kernels/base/cast.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

constexpr std::size_t maxFindings = 64;
constexpr std::size_t maxRegionEnds = 80;
constexpr std::size_t maxNearbyRegionNodes = 80;
constexpr std::size_t maxProbedMatches = 4;
constexpr std::size_t maxFusedNodeMatches = 16;
/// The maximum number of nodes that one model may have where the other has none.
constexpr std::size_t maxExtraNodes = 4;
constexpr int sufficientMatchCount = 3;
/// A larger error is not attributed to rounding without further checks.
constexpr double maxNoiseError = 0.05;
/// Folding an identity batch normalization changes weights by 5e-6.
constexpr double counterpartTolerance = 1e-4;
constexpr Index maxUnusedWeightElements = 4096;

/// Returns the unpaired data values that reach an output but no conclusive match, in execution order.
std::vector<ValueId> findUnmatchedValues(const ComparedRun& run, const std::vector<bool>& isPaired,
                                         std::vector<bool> isVerified) {
    const Model& model = run.getModel();
    std::vector<bool> reachesOutput(model.values.size());
    for (const ValueId output : model.getMainGraph().outputs) reachesOutput[output] = true;
    for (const NodeId id : model.getMainGraph().nodes | std::views::reverse) {
        const auto hasFlaggedOutput = [&](const std::vector<bool>& flags) {
            return std::ranges::any_of(model.nodes[id].outputs, [&](ValueId output) {
                return output != noId && run.isData[output] && flags[output];
            });
        };
        for (const ValueId input : run.getDataInputs(id)) {
            reachesOutput[input] = reachesOutput[input] || hasFlaggedOutput(reachesOutput);
            // The consumers of a paired value ran on the reference's value, so they do not verify its producers.
            if (!isPaired[input]) isVerified[input] = isVerified[input] || hasFlaggedOutput(isVerified);
        }
    }
    std::vector<ValueId> unmatched = run.getDataValues();
    std::erase_if(unmatched, [&](ValueId id) {
        return isPaired[id] || !reachesOutput[id] ||
               (isVerified[id] && std::ranges::count(model.getMainGraph().outputs, id) == 0);
    });
    return unmatched;
}

/// Returns the epsilon of the first normalization among `nodes`, and the node that has it.
std::optional<std::pair<double, NodeId>> findEpsilon(const ComparedRun& run, const std::vector<NodeId>& nodes) {
    const Model& model = run.getModel();
    for (const NodeId id : nodes) {
        const Node& node = model.nodes[id];
        const auto attribute = std::ranges::find(node.attributes, "epsilon", &Attribute::name);
        if (const float* epsilon = attribute == node.attributes.end() ? nullptr : std::get_if<float>(&attribute->value))
            return std::pair(*epsilon, id);
        const bool feedsSqrt = (node.op == "Add" || node.op == "Sub") &&
                               std::ranges::any_of(model.values[node.outputs[0]].consumers,
                                                   [&](NodeId consumer) { return model.nodes[consumer].op == "Sqrt"; });
        for (const ValueId input : node.inputs)
            if (feedsSqrt && model.values[input].weight &&
                model.values[input].weight->getShape().getElementCount() == 1)
                return std::pair(
                    kernels::toDoubles(model.values[input].weight->getTensor())[0] * (node.op == "Add" ? 1 : -1), id);
    }
    return std::nullopt;
}

class CulpritSearch {
public:
    CulpritSearch(TensorMatcher& matcher, bool hasUserTolerance)
        : matcher_(matcher),
          reference_(matcher.getReference()),
          candidate_(matcher.getCandidate()),
          hasUserTolerance_(hasUserTolerance) {}

    CulpritSearchResult search() && {
        std::set<ValueId> triedValues;
        for (const ValueId valueId : candidate_.getDataValues())
            if (!matcher_.isPaired(valueId) && result_.findings.size() < maxFindings) checkCounterpart(valueId);
        result_.isComplete = result_.findings.size() < maxFindings;
        while (result_.isComplete) {
            updateUnmatchedValues();
            const auto first = std::ranges::find_if(unmatched_, [&](ValueId id) { return !triedValues.contains(id); });
            if (first == unmatched_.end()) break;
            resolveUnmatchedValue(*first, triedValues);
            result_.isComplete = result_.findings.size() < maxFindings;
        }
        for (const ValueId valueId : candidate_.getDataValues())
            if (matcher_.isPaired(valueId) && !getPairing(valueId).isSubstituted &&
                candidate_.getModel().values[valueId].producer != noId && result_.findings.size() < maxFindings)
                checkMatch(valueId);
        std::vector<std::size_t> order(candidate_.getModel().values.size());
        for (std::size_t position = 0; const ValueId valueId : candidate_.getDataValues()) order[valueId] = position++;
        std::ranges::stable_sort(result_.findings, {}, [&](const DivergenceFinding& finding) {
            return order[finding.divergence.candidate.region.end];
        });
        return std::move(result_);
    }

private:
    const TensorMatcher::Pairing& getPairing(ValueId valueId) const { return matcher_.getState().pairings[valueId]; }

    Region findCandidateRegion(ValueId end) const {
        return findRegion(candidate_, end, [&](ValueId id) { return id != end && matcher_.isPaired(id); });
    }

    Region findReferenceRegion(ValueId end, std::size_t maxNodes = std::numeric_limits<std::size_t>::max()) const {
        return findRegion(reference_, end, [&](ValueId id) { return matcher_.isMatchedReference(id); }, maxNodes);
    }

    void updateUnmatchedValues() {
        const std::size_t valueCount = candidate_.getModel().values.size();
        std::vector<bool> isPaired(valueCount);
        std::vector<bool> isConclusive(valueCount);
        std::vector<bool> isMatched(reference_.getModel().values.size());
        std::vector<bool> isMatchConclusive(isMatched.size());
        for (ValueId id = 0; id < static_cast<ValueId>(valueCount); ++id) {
            if (!matcher_.isPaired(id)) continue;
            isPaired[id] = isMatched[getPairing(id).matchId] = true;
            if (getPairing(id).isConclusive) isConclusive[id] = isMatchConclusive[getPairing(id).matchId] = true;
        }
        unmatched_ = findUnmatchedValues(candidate_, isPaired, isConclusive);
        referenceUnmatched_ = findUnmatchedValues(reference_, isMatched, isMatchConclusive);
    }

    /// Returns the reference values that may correspond to `end`, most likely first.
    std::vector<ValueId> rankPossibleMatches(ValueId end, const std::vector<Region>& nearbyRegions) const {
        const RuntimeValue actual = matcher_.toComparable(end, matcher_.getState().values[end]);
        const Region region = findCandidateRegion(end);
        const NodeId producer = candidate_.getModel().values[end].producer;
        std::set<ValueId> referenceInputs;
        for (const ValueId input : region.inputs) referenceInputs.insert(getPairing(input).matchId);
        std::vector<Region> regions = nearbyRegions;
        for (const ValueId start : referenceInputs)
            if (start != noId && region.nodes.size() <= maxExtraNodes) regions.push_back({start, {}, {start}});
        std::vector<std::tuple<bool, bool, bool, std::size_t, ValueId>> ranked;
        for (const Region& referenceRegion : regions) {
            const RuntimeValue& expected = reference_.trace.computed[referenceRegion.end];
            if (actual && (actual.isTensor() != expected.isTensor() ||
                           (actual.isTensor() && isFloat(actual.tensor().type()) != isFloat(expected.tensor().type()))))
                continue;
            const bool hasSameSize = !actual.isTensor() || actual.tensor().size() == expected.tensor().size();
            const auto sharedCount = static_cast<std::size_t>(std::ranges::count_if(
                referenceRegion.inputs, [&](ValueId input) { return referenceInputs.contains(input); }));
            if (sharedCount == 0 && std::ranges::count(referenceUnmatched_, referenceRegion.end) == 0) continue;
            const bool hasSameOp =
                !referenceRegion.nodes.empty() && producer != noId &&
                reference_.getEffectiveOp(referenceRegion.nodes.back()) == candidate_.getEffectiveOp(producer);
            // A divergence may change a shape, as a pooling operator's ceil_mode does.
            if (hasSameSize || (sharedCount > 0 && actual.tensor().rank() == expected.tensor().rank() &&
                                (hasSameOp || referenceRegion.nodes.size() <= 3)))
                ranked.emplace_back(
                    !hasSameSize && !hasSameOp, sharedCount == 0,
                    sharedCount != referenceInputs.size() || sharedCount != referenceRegion.inputs.size(),
                    referenceRegion.nodes.empty() ? 3 : 2 * referenceRegion.nodes.size(), referenceRegion.end);
        }
        std::ranges::sort(ranked);
        std::vector<ValueId> possibleMatches;
        const auto addMatch = [&](ValueId id) {
            if (std::ranges::count(possibleMatches, id) == 0) possibleMatches.push_back(id);
        };
        for (const auto& entry : std::span(ranked).first(std::min(ranked.size(), maxProbedMatches)))
            addMatch(std::get<4>(entry));
        // The end of a long fused region may rank below many tensors of the same size, so also rank by value
        // similarity.
        std::ranges::sort(ranked, {}, [&](const auto& entry) {
            return ranked.size() <= maxProbedMatches
                       ? 0
                       : estimateError(actual, reference_.trace.computed[std::get<4>(entry)]);
        });
        for (const auto& entry : std::span(ranked).first(std::min<std::size_t>(ranked.size(), 2)))
            addMatch(std::get<4>(entry));
        // A fused node may correspond to any region that has exactly the same inputs.
        const bool isFused = region.nodes.size() == 1 && !candidate_.getModel().nodes[producer].domain.empty() &&
                             candidate_.getModel().nodes[producer].domain != paddleDomain;
        for (const Region& referenceRegion : nearbyRegions)
            if (isFused && possibleMatches.size() < maxFusedNodeMatches &&
                std::set(referenceRegion.inputs.begin(), referenceRegion.inputs.end()) == referenceInputs &&
                describe(actual) == describe(reference_.trace.computed[referenceRegion.end]))
                addMatch(referenceRegion.end);
        return possibleMatches;
    }

    static double estimateError(const RuntimeValue& actual, const RuntimeValue& expected) {
        const bool hasSameSize = actual.isTensor() && expected.isTensor() &&
                                 actual.tensor().size() == expected.tensor().size() &&
                                 isNumberOrBool(actual.tensor().type()) && isNumberOrBool(expected.tensor().type());
        return hasSameSize ? computeSampleDistance(sampleElements(expected.tensor()), sampleElements(actual.tensor()))
                           : INFINITY;
    }

    /// Returns the unpaired ancestors of `end`. A distant downstream match may have verified them only because the
    /// error has decayed there.
    std::vector<ValueId> findUnpairedAncestors(ValueId end) const {
        std::vector<ValueId> values;
        for (const NodeId node : findCandidateRegion(end).nodes)
            std::ranges::copy_if(
                candidate_.getModel().nodes[node].outputs, std::back_inserter(values),
                [&](ValueId id) { return id != noId && id != end && candidate_.isData[id] && !matcher_.isPaired(id); });
        return values;
    }

    /// Returns the regions of the unpaired reference values that are closely downstream of paired values.
    std::vector<Region> findNearbyRegions() const {
        std::vector<Region> nearbyRegions;
        for (const ValueId id : reference_.getDataValues())
            if (Region region = findReferenceRegion(id, maxNearbyRegionNodes);
                !region.nodes.empty() && region.nodes.size() <= maxNearbyRegionNodes)
                nearbyRegions.push_back(std::move(region));
        return nearbyRegions;
    }

    /// Returns whether `end` is the end of a divergent region, and if so substitutes the reference's value for it.
    bool tryRegionEnd(ValueId end, const std::vector<Region>& nearbyRegions, bool mayProbeMatches) {
        const ValueId boundMatch = matcher_.getBoundMatch(end);
        const bool isBindingFinal =
            boundMatch != noId &&
            (reference_.isDump || std::ranges::count(candidate_.getModel().getMainGraph().outputs, end) > 0);
        std::pair<int, ValueId> best{0, noId};
        for (const ValueId referenceId : isBindingFinal || !mayProbeMatches || reference_.isDump
                                             ? std::vector<ValueId>()
                                             : rankPossibleMatches(end, nearbyRegions)) {
            if (const int restoredCount = matcher_.probeSubstitution(end, referenceId, sufficientMatchCount);
                restoredCount > best.first)
                best = {restoredCount, referenceId};
            if (best.first >= sufficientMatchCount) break;
        }
        if (best.first == 0 && boundMatch == noId) return false;
        reportCulprit(end, best.first > 0 ? best.second : boundMatch, best.first > 0);
        return true;
    }

    /// Substitutes the first of `ends` that nearly matches a reference value, if rounding explains the difference.
    /// Otherwise a different summation order would look like a divergence that a substitution fixes.
    bool acceptAsRoundingNoise(const std::vector<ValueId>& ends, const std::vector<Region>& nearbyRegions) {
        for (const ValueId end : std::span(ends).first(hasUserTolerance_ ? 0 : std::min(ends.size(), maxRegionEnds))) {
            const RuntimeValue& actual = matcher_.getState().values[end];
            std::pair<double, ValueId> nearest{maxNoiseError / noiseFactor, noId};
            for (const Region& region : nearbyRegions)
                nearest = std::min(nearest, {estimateError(actual, reference_.trace.computed[region.end]), region.end});
            if (nearest.second == noId || matcher_.getBoundMatch(end) != noId) continue;
            const Divergence divergence = makeDivergence(end, nearest.second, findReferenceRegion(nearest.second));
            if (!isRoundingNoise(divergence, actual, measureDifference(divergence.reference.result, actual)))
                return false;
            matcher_.substitute(end, nearest.second);
            return true;
        }
        return false;
    }

    /// Searches for the end of the divergent region: among the ancestors of `first`, then among its unmatched
    /// descendants, nearest first.
    void resolveUnmatchedValue(ValueId first, std::set<ValueId>& triedValues) {
        std::vector<ValueId> ends{first};
        std::set<ValueId> descendants{first};
        for (const ValueId end : unmatched_) {
            const NodeId producer = candidate_.getModel().values[end].producer;
            const bool isDescendant =
                producer != noId && std::ranges::any_of(candidate_.getDataInputs(producer),
                                                        [&](ValueId input) { return descendants.contains(input); });
            if (isDescendant && descendants.insert(end).second) ends.push_back(end);
        }
        const std::vector<Region> nearbyRegions = findNearbyRegions();
        if (acceptAsRoundingNoise(ends, nearbyRegions)) return;
        const std::vector<ValueId> ancestors = findUnpairedAncestors(first);
        for (const ValueId end :
             std::span(ancestors).first(reference_.isDump ? 0 : std::min(ancestors.size(), maxRegionEnds)))
            if (tryRegionEnd(end, nearbyRegions, true)) return;
        for (std::size_t index = 0; index < ends.size(); ++index)
            if (tryRegionEnd(ends[index], nearbyRegions, index < maxRegionEnds)) return;
        triedValues.merge(descendants);
    }

    /// Checks a node whose counterpart has the same inputs. This runs first, and even if a downstream match is
    /// conclusive, since a small error may have decayed by then.
    void checkCounterpart(ValueId valueId) {
        const NodeId node = candidate_.getModel().values[valueId].producer;
        std::vector<ValueId> inputs = node == noId || candidate_.hasTrait(node, ops::IsDataMovement)
                                          ? std::vector<ValueId>()
                                          : candidate_.getDataInputs(node);
        std::ranges::transform(inputs, inputs.begin(), [&](ValueId input) { return getPairing(input).matchId; });
        if (inputs.empty() || std::ranges::count(inputs, noId) > 0 || !matcher_.getState().values[valueId]) return;
        for (const NodeId counterpart : reference_.getModel().values[inputs.front()].consumers) {
            const std::vector<ValueId>& outputs = reference_.getModel().nodes[counterpart].outputs;
            const ValueId referenceId = outputs.empty() ? noId : outputs.front();
            if (referenceId == noId || !reference_.isData[referenceId] || matcher_.isMatchedReference(referenceId) ||
                reference_.getDataInputs(counterpart) != inputs ||
                describe(reference_.trace.computed[referenceId]) != describe(matcher_.getState().values[valueId]) ||
                matcher_.probeSubstitution(valueId, referenceId, std::numeric_limits<int>::max()) == 0)
                continue;
            reportCulprit(valueId, referenceId, true);
            return;
        }
    }

    Divergence makeDivergence(ValueId end, ValueId matchId, Region referenceRegion) const {
        Divergence divergence{
            .reference = {&reference_, std::move(referenceRegion), {}, reference_.trace.computed[matchId]},
            .candidate = {&candidate_, findCandidateRegion(end)},
            .maxError = matcher_.getMaxError(getPairing(end).precisionClass)};
        for (const NodeId node : divergence.candidate.region.nodes)
            if (matcher_.getState().failures.contains(node) && divergence.failure.empty())
                divergence.failure = matcher_.getState().failures.at(node);
        try {
            if (!reference_.isDump)
                divergence.reference.extracted =
                    extractRegion(reference_, divergence.reference.region, reference_.trace.computed);
            divergence.candidate.extracted =
                extractRegion(candidate_, divergence.candidate.region, matcher_.getState().values);
        } catch (const MemoryError&) {
            throw;
        } catch (const Error&) {
            divergence.candidate.extracted = {};  // Still a divergence, but without a cause or reproducer.
        }
        return divergence;
    }

    bool isRoundingNoise(const Divergence& divergence, const RuntimeValue& result, const Difference& difference) const {
        // If the expected result is 0, the relative error consists entirely of noise.
        constexpr double nearZeroScale = 1e-4;
        const double error = difference.getError();
        return (error <= maxNoiseError || (std::isfinite(error) && difference.scale < nearZeroScale)) &&
               getPairing(divergence.candidate.region.end).precisionClass == PrecisionClass::Full &&
               (error <= noiseFactor * estimateRoundingNoise(divergence.candidate.extracted, result) ||
                error <=
                    noiseFactor * estimateRoundingNoise(divergence.reference.extracted, divergence.reference.result));
    }

    void reportCulprit(ValueId end, ValueId matchId, bool isConfirmed) {
        DivergenceFinding finding{.divergence = makeDivergence(end, matchId, findReferenceRegion(matchId)),
                                  .isConfirmed = isConfirmed};
        Divergence& divergence = finding.divergence;
        const RuntimeValue rawValue = matcher_.getState().values[end];
        divergence.candidate.result = matcher_.toComparable(end, rawValue);
        matcher_.substitute(end, matchId);
        finding.local = *getPairing(end).local;
        if (divergence.candidate.result.isTensor() && divergence.reference.result.isTensor() &&
            finding.local.getError() == 0)
            finding.local.isComparable = false;
        if (hasUserTolerance_ ? finding.local.isComparable && finding.local.mismatchCount == 0
                              : isRoundingNoise(divergence, rawValue, finding.local))
            return;
        finding.cause = findCause(divergence);
        result_.findings.push_back(std::move(finding));
    }

    /// Returns a difference between two regions whose results match on this input; empty if there is none.
    Cause findLatentCause(ValueId valueId, const Region& candidateRegion, const Region& referenceRegion) const {
        const Model& model = candidate_.getModel();
        const auto actual = findEpsilon(candidate_, candidateRegion.nodes);
        const auto expected = findEpsilon(reference_, referenceRegion.nodes);
        if (actual && expected &&
            std::abs(actual->first - expected->first) > counterpartTolerance * std::abs(expected->first))
            return {formatText("epsilon is {:g} in {} and {:g} in {}", expected->first, reference_.label, actual->first,
                               candidate_.label),
                    {.node = reference_.getModel().getNodeName(expected->second)},
                    {.node = model.getNodeName(actual->second)}};
        if (candidateRegion.nodes.size() != 1 || referenceRegion.nodes.size() != 1 ||
            !getPairing(valueId).isConclusive || candidate_.hasTrait(candidateRegion.nodes[0], ops::IsDataMovement))
            return {};
        const Node& node = model.nodes[candidateRegion.nodes[0]];
        const Node& counterpart = reference_.getModel().nodes[referenceRegion.nodes[0]];
        const auto isLarge = [&](ValueId input) {
            return input != noId && model.values[input].weight &&
                   model.values[input].weight->getShape().getElementCount() > maxUnusedWeightElements;
        };
        const auto areMatched = [&](ValueId input, ValueId referenceInput) {
            return getPairing(input).matchId == referenceInput;
        };
        if (node.op != counterpart.op || node.inputs.size() != counterpart.inputs.size() ||
            !std::ranges::equal(candidateRegion.inputs, referenceRegion.inputs, areMatched) ||
            (getPairing(valueId).local->getError() == 0 && std::ranges::any_of(node.inputs, isLarge)))
            return {};
        for (const NodeDifference& difference :
             findNodeDifferences({reference_.getModel(), referenceRegion.nodes[0], reference_.label},
                                 {model, candidateRegion.nodes[0], candidate_.label}, counterpartTolerance)) {
            const auto getWeight = [&](const Model& weightModel, const Node& consumer) {
                return weightModel.values[consumer.inputs[difference.inputIndex]].weight;
            };
            const bool isFloatWeight =
                difference.kind == NodeDifference::Kind::Weight && isFloat(getWeight(model, node)->getType()) &&
                getWeight(model, node)->getShape() == getWeight(reference_.getModel(), counterpart)->getShape();
            if (isFloatWeight || difference.kind == NodeDifference::Kind::FloatAttribute)
                return {formatText("in {}, {}", node.op, difference.text)};
        }
        return {};
    }

    void checkMatch(ValueId valueId) {
        const TensorMatcher::Pairing& pairing = getPairing(valueId);
        if (hasUserTolerance_ ? pairing.local->mismatchCount == 0
                              : reference_.isDump || candidate_.precisionClass != reference_.precisionClass)
            return;
        Region referenceRegion = findRegion(reference_, pairing.matchId, [&](ValueId id) {
            return id != pairing.matchId && matcher_.isMatchedReference(id);
        });
        Cause cause =
            hasUserTolerance_ ? Cause{} : findLatentCause(valueId, findCandidateRegion(valueId), referenceRegion);
        const auto isAlreadyReported = [&](const DivergenceFinding& finding) {
            return !cause.inCandidate.node.empty() && finding.cause.inCandidate.node == cause.inCandidate.node;
        };
        if ((cause.text.empty() && !hasUserTolerance_) || std::ranges::any_of(result_.findings, isAlreadyReported))
            return;
        if (!cause.text.empty()) cause.text += ", although the effect on this input is negligible";
        result_.findings.push_back(
            {makeDivergence(valueId, pairing.matchId, std::move(referenceRegion)), *pairing.local, std::move(cause)});
    }

    TensorMatcher& matcher_;
    const ComparedRun& reference_;
    const ComparedRun& candidate_;
    bool hasUserTolerance_;
    std::vector<ValueId> unmatched_;
    std::vector<ValueId> referenceUnmatched_;
    CulpritSearchResult result_;
};

}  // namespace

double estimateRoundingNoise(const ExtractedModel& extracted, const RuntimeValue& result) {
    const RuntimeValue float64Result =
        extracted.plan
            ? ExtractedModel{withPrecision(extracted.plan, ElementType::Float64), extracted.feeds}.computeOutput()
            : RuntimeValue();
    const Difference noise = measureDifference(float64Result, result);
    return noise.isComparable && noise.nanMismatchCount + noise.infinityMismatchCount == 0 ? noise.relativeL2Error : 0;
}

CulpritSearchResult findCulprits(TensorMatcher& matcher, bool hasUserTolerance) {
    return CulpritSearch(matcher, hasUserTolerance).search();
}

}  // namespace opscope
