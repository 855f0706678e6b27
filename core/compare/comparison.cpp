#include "core/compare/comparison.h"

#include <set>

#include "core/compare/binding.h"
#include "core/compare/culprit_search.h"
#include "core/compare/precision_study.h"
#include "core/runtime/fused_plan.h"
#include "core/runtime/precision.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/logic.h"

namespace opscope {
namespace {

/// The float32 rounding error of a few nodes is below 1e-6. A dump's runtime also uses different approximations.
constexpr double defaultMaxError = 3e-6;
constexpr double dumpMaxError = 1e-5;
/// Used in a second search if the outputs differ although every pair matched.
constexpr double strictMaxError = 1e-7;
/// Used to count mismatches in the accumulated error.
constexpr ElementTolerance defaultTolerance{.scaleRelative = 2e-4};
constexpr double maxUnexplainedError = 1e-3;
/// The maximum output error for each `PrecisionClass` after `Full`.
constexpr auto maxOutputErrors = std::to_array({1e-2, 5e-2, 1e-2});
constexpr std::size_t maxReportedNodes = 5;

/// Returns the region's nodes and the nodes that compute a differing constant. A large region is narrowed to
/// `location`.
std::vector<NodeId> selectReportedNodes(const Divergence::RegionResult& regionResult, const Cause::Location& location) {
    const Model& model = regionResult.run->getModel();
    std::vector<NodeId> nodes = regionResult.region.nodes;
    const auto causeNode =
        std::ranges::find_if(nodes, [&](NodeId node) { return model.getNodeName(node) == location.node; });
    if (nodes.size() > maxReportedNodes && causeNode != nodes.end()) return {*causeNode};
    const auto constant = location.constant.empty() ? model.values.end()
                                                    : std::ranges::find(model.values, location.constant, &Value::name);
    if (constant == model.values.end()) return nodes;
    const auto id = static_cast<ValueId>(constant - model.values.begin());
    const auto isConstantConsumer = [&](NodeId node) {
        return std::ranges::count(model.nodes[node].getDependencies(), id) > 0;
    };
    if (nodes.size() > maxReportedNodes && std::ranges::any_of(nodes, isConstantConsumer))
        std::erase_if(nodes, std::not_fn(isConstantConsumer));
    for (std::vector pending{id}; !pending.empty() && nodes.size() < maxReportedNodes;) {
        const NodeId producer = model.values[pending.front()].producer;
        pending.erase(pending.begin());
        if (producer == noId || model.nodes[producer].graph != mainGraph || std::ranges::count(nodes, producer) > 0 ||
            model.nodes[producer].op == "Shape")
            continue;
        nodes.insert(nodes.begin(), producer);
        std::ranges::copy(model.nodes[producer].getDependencies(), std::back_inserter(pending));
    }
    return nodes;
}

class RunComparator {
public:
    RunComparator(Comparison comparison, const ExecutionContext& context)
        : result_(std::move(comparison)), request_(result_.request), context_(context) {
        const ToleranceOverride& provided = request_.tolerance;
        if (provided.absolute || provided.relative)
            tolerance_ = {provided.absolute.value_or(defaultUserTolerance),
                          provided.relative.value_or(defaultUserTolerance)};
    }

    Comparison compare() && {
        findPaddingMask();
        const Bindings bindings = computeBindings(getReference(), getCandidate(), result_.notes);
        if (result_.isPairedByName) {
            pairByNames(bindings);
        } else {
            searchCulprits(bindings, getReference().isDump ? dumpMaxError : defaultMaxError);
            if (result_.culprits.empty() && !tolerance_ && !isLowPrecision() &&
                getWorstOutputError() > maxUnexplainedError)
                explainOutputs(bindings);
        }
        if (request_.isFused) useFusedOutputs();
        if (!result_.isEqual && getReference().isDump &&
            std::ranges::any_of(result_.inputs.sources, &InputSource::isGenerated))
            fail(
                "the dump lacks the input \"{}\", and does not match a run with generated values; provide the dump's "
                "original inputs with --inputs",
                getCandidate()
                    .getModel()
                    .values[std::ranges::find_if(result_.inputs.sources, &InputSource::isGenerated)->input]
                    .name);
        return std::move(result_);
    }

private:
    const ComparedRun& getReference() const { return result_.runs[result_.referenceIndex]; }
    const ComparedRun& getCandidate() const { return result_.runs[1 - result_.referenceIndex]; }
    PrecisionClass getPrecisionClass() const {
        return getReference().isDump ? getReference().precisionClass
               : getCandidate().precisionClass == PrecisionClass::Quantized &&
                       getReference().precisionClass == PrecisionClass::Quantized
                   ? PrecisionClass::Full
                   : getCandidate().precisionClass;
    }
    bool isLowPrecision() const { return getPrecisionClass() != PrecisionClass::Full; }

    double getMaxOutputError() const { return maxOutputErrors[static_cast<int>(getPrecisionClass()) - 1]; }

    ElementTolerance getAccumulatedTolerance() const {
        return tolerance_.value_or(isLowPrecision() ? ElementTolerance{.scaleRelative = getMaxOutputError()}
                                                    : defaultTolerance);
    }

    void findPaddingMask() {
        for (const auto& [input, value] : request_.skipsPadding ? result_.inputs.feeds : Feeds())
            if (result_.runs[0].getModel().values[input].name.find("mask") != std::string::npos && value.isTensor() &&
                value.tensor().rank() == 2)
                mask_ = kernels::cast(value.tensor(), ElementType::Bool);
        if (request_.skipsPadding && !mask_) fail("cannot skip padding: no input of rank 2 has \"mask\" in its name");
    }

    Difference measureMasked(const RuntimeValue& expected, const RuntimeValue& actual,
                             ElementTolerance tolerance = {}) const {
        const auto applyMask = [&](const RuntimeValue& value) -> RuntimeValue {
            if (!mask_ || !value.isTensor() || value.tensor().rank() != 3 ||
                value.tensor().shape().takeFront(2) != mask_.shape())
                return value;
            return kernels::where(kernels::reshape(mask_, mask_.shape() + Shape{1}), value.tensor(),
                                  kernels::makeZeroScalar(value.tensor().type()));
        };
        return measureDifference(applyMask(expected), applyMask(actual), tolerance);
    }

    TensorPair& addPair(ValueId valueId, ValueId matchId, const Bindings& bindings) {
        TensorPair& pair = result_.pairs.emplace_back();
        pair.values[result_.referenceIndex] = matchId;
        pair.values[1 - result_.referenceIndex] = valueId;
        pair.isOutput = bindings.required.contains(valueId) &&
                        std::ranges::count(getCandidate().getModel().getMainGraph().outputs, valueId) > 0;
        return pair;
    }

    double getWorstOutputError() const {
        double worst = 0;
        for (const TensorPair& pair : result_.pairs)
            if (pair.isOutput) worst = std::max(worst, pair.accumulated.getError());
        return worst;
    }

    bool hasOutputMismatch() const {
        return std::ranges::any_of(result_.pairs, [](const TensorPair& pair) {
            return pair.isOutput && (!pair.accumulated.isComparable || pair.accumulated.mismatchCount > 0);
        });
    }

    void pairByNames(const Bindings& bindings) {
        std::map<std::string_view, ValueId> idsByName;
        for (const ValueId id : getReference().getDataValues())
            idsByName[getReference().getModel().values[id].name] = id;
        for (const ValueId id : getCandidate().getDataValues()) {
            const auto sameNameValue = idsByName.find(getCandidate().getModel().values[id].name);
            const ValueId matchId = bindings.required.contains(id)     ? bindings.required.at(id)
                                    : bindings.byName.contains(id)     ? bindings.byName.at(id)
                                    : sameNameValue == idsByName.end() ? noId
                                                                       : sameNameValue->second;
            if (matchId != noId)
                addPair(id, matchId, bindings).accumulated = measureMasked(
                    getReference().trace.computed[matchId], getCandidate().trace.computed[id],
                    request_.secondInputs ? tolerance_.value_or(defaultTolerance) : getAccumulatedTolerance());
        }
        if (std::ranges::none_of(result_.pairs, &TensorPair::isOutput))
            fail(
                "no output of A has a counterpart in B, which a comparison with tensor overrides or different inputs "
                "requires");
        result_.isEqual = !hasOutputMismatch();
    }

    void searchCulprits(const Bindings& bindings, double maxError) {
        TensorMatcher matcher(getReference(), getCandidate(), bindings, maxError, tolerance_, context_);
        const CulpritSearchResult searchResult = findCulprits(matcher, tolerance_.has_value());
        result_.pairs.clear();
        std::map<ValueId, std::size_t> pairIndices;
        for (const ValueId id : getCandidate().getDataValues()) {
            const TensorMatcher::Pairing& pairing = matcher.getState().pairings[id];
            const ValueId matchId = pairing.matchId != noId          ? pairing.matchId
                                    : bindings.required.contains(id) ? bindings.required.at(id)
                                                                     : noId;
            if (matchId == noId) continue;
            pairIndices[id] = result_.pairs.size();
            TensorPair& pair = addPair(id, matchId, bindings);
            if (pairing.local) pair.local = *pairing.local;
            pair.accumulated = pairing.local && pairing.hadUnmodifiedInputs && pairing.local->getError() == 0
                                   ? *pairing.local
                                   : measureMasked(getReference().trace.computed[matchId],
                                                   matcher.toComparable(id, getCandidate().trace.computed[id]),
                                                   getAccumulatedTolerance());
        }
        const bool hasComputedPair = std::ranges::any_of(pairIndices, [&](const auto& entry) {
            return getCandidate().getModel().values[entry.first].producer != noId ||
                   result_.pairs[entry.second].isOutput;
        });
        if (!hasComputedPair) fail("no tensor that A computes has a counterpart in B, by name or by value");
        for (const DivergenceFinding& finding : searchResult.findings)
            addCulprit(finding, pairIndices.at(finding.divergence.candidate.region.end));
        if (!searchResult.isComplete)
            result_.notes.push_back(formatText("the search stopped after {} culprits", searchResult.findings.size()));
        if (getReference().isDump && std::ranges::none_of(result_.pairs, &TensorPair::isOutput))
            result_.notes.emplace_back("the dump has none of the model's outputs");
        if (!getReference().isDump && getCandidate().precisionClass != getReference().precisionClass) {
            result_.layers =
                rankLayers(result_, matcher, [&](const RuntimeValue& expected, const RuntimeValue& actual) {
                    return measureMasked(expected, actual).getError();
                });
            if (getCandidate().precisionClass == PrecisionClass::Float16)
                result_.ranges = findFloat16RangeIssues(getReference());
        }
        const bool outputsDiffer =
            tolerance_ ? hasOutputMismatch() : isLowPrecision() && getWorstOutputError() > getMaxOutputError();
        result_.isEqual = result_.culprits.empty() && !outputsDiffer && !getCandidate().trace.failure;
    }

    void addCulprit(const DivergenceFinding& finding, std::size_t pairIndex) {
        Culprit culprit{.pairIndex = pairIndex,
                        .cause = finding.cause.text,
                        .isConfirmed = finding.isConfirmed,
                        .extractedModel = finding.divergence.candidate.extracted,
                        .expected = finding.divergence.reference.result,
                        .maxError = finding.divergence.maxError};
        culprit.nodes[result_.referenceIndex] =
            selectReportedNodes(finding.divergence.reference, finding.cause.inReference);
        culprit.nodes[1 - result_.referenceIndex] =
            selectReportedNodes(finding.divergence.candidate, finding.cause.inCandidate);
        result_.pairs[pairIndex].isCulprit = true;
        result_.pairs[pairIndex].local = finding.local;
        result_.culprits.push_back(std::move(culprit));
    }

    /// Substituting a value that nearly matches can hide a divergence that later nodes amplify.
    void explainOutputs(const Bindings& bindings) {
        const bool isFloat64 = getCandidate().getModel().precision == ElementType::Float64;
        const Trace float64Trace =
            getCandidate().runWithPlan(withPrecision(getCandidate().trace.plan, ElementType::Float64), context_);
        if (float64Trace.failure && float64Trace.failure->isOutOfMemory) float64Trace.requireSuccess();
        double noise = 0;
        for (const ValueId output : getCandidate().getModel().getMainGraph().outputs)
            noise = std::max(
                noise,
                float64Trace.failure
                    ? 0
                    : measureMasked(float64Trace.getValue(output), getCandidate().trace.computed[output]).getError());
        if (isFloat64 || getWorstOutputError() <= noiseFactor * noise) {
            result_.notes.emplace_back(
                "the difference between the outputs is within this model's float32 rounding noise");
            return;
        }
        searchCulprits(bindings, strictMaxError);
        result_.isEqual = false;
    }

    void useFusedOutputs() {
        const int runIndex = getReference().isDump ? 0 : 1;
        ComparedRun& run = result_.runs[runIndex];
        if (run.trace.failure) return;
        const Trace fusedTrace = run.runWithPlan(makeFusedPlan(run.trace.plan), context_);
        fusedTrace.requireSuccess();
        for (const ValueId output : run.getModel().getMainGraph().outputs)
            run.trace.computed[output] = fusedTrace.getValue(output);
        for (TensorPair& pair : result_.pairs)
            if (pair.isOutput)
                pair.accumulated =
                    measureMasked(result_.getPairValue(pair, result_.referenceIndex),
                                  result_.getPairValue(pair, 1 - result_.referenceIndex), getAccumulatedTolerance());
        // A fused integer GEMM rounds once where the unfused nodes round twice, so a result may differ by one
        // quantization step.
        const double maxError = isLowPrecision()                                  ? getMaxOutputError()
                                : run.precisionClass == PrecisionClass::Quantized ? maxOutputErrors.back()
                                                                                  : maxUnexplainedError;
        const bool isDifferent = tolerance_ ? hasOutputMismatch() : getWorstOutputError() > maxError;
        result_.notes.push_back(formatText("{}'s outputs are from a fused run{}", run.label,
                                           isDifferent && result_.isEqual ? "; the unfused run matches" : ""));
        result_.isEqual = result_.isEqual && !isDifferent;
    }

    Comparison result_;
    const CompareRequest& request_;
    const ExecutionContext& context_;
    std::optional<ElementTolerance> tolerance_;
    Tensor mask_;
};

}  // namespace

RuntimeValue Comparison::getPairValue(const TensorPair& pair, int runIndex) const {
    const RuntimeValue& value = runs[runIndex].trace.computed[pair.values[runIndex]];
    const RuntimeValue& counterpart = runs[1 - runIndex].trace.computed[pair.values[1 - runIndex]];
    const bool isQuantized = value.isTensor() && counterpart.isTensor() && isInteger(value.tensor().type()) &&
                             isFloat(counterpart.tensor().type());
    const auto quantization = isQuantized ? runs[runIndex].findQuantization(pair.values[runIndex]) : std::nullopt;
    return quantization ? kernels::dequantize(value.tensor(), *quantization) : value;
}

std::vector<std::filesystem::path> Comparison::getInputFiles() const {
    std::vector<std::filesystem::path> files = inputs.files;
    for (const ComparedRun& run : runs) std::ranges::copy(run.getModel().files, std::back_inserter(files));
    return files;
}

std::vector<NodeId> Comparison::getNodesToKeepInFloat32() const {
    std::vector<NodeId> nodes;
    const auto addNode = [&](NodeId node) {
        if (node != noId && std::ranges::count(nodes, node) == 0) nodes.push_back(node);
    };
    for (const RangeFinding& finding : ranges) addNode(finding.node);
    if (layers.empty()) return nodes;
    for (const Culprit& culprit : culprits) std::ranges::for_each(culprit.nodes[referenceIndex], addNode);
    // Effects add in quadrature. Select the layers that account for half of the sum of squares.
    double remaining = 0;
    for (const Layer& layer : layers) remaining += layer.effect * layer.effect / 2;
    for (auto layer = layers.begin(); !isEqual && culprits.empty() && layer != layers.end() && remaining > 0; ++layer) {
        addNode(layer->node);
        remaining -= layer->effect * layer->effect;
    }
    return nodes;
}

Comparison compareRuns(Comparison comparison, const ExecutionContext& context) {
    return RunComparator(std::move(comparison), context).compare();
}

}  // namespace opscope
