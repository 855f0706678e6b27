#include "core/compare/tensor_matcher.h"

#include <cmath>
#include <set>

#include "core/compare/samples.h"
#include "core/runtime/precision.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

/// The maximum rounding error of a few nodes, for each `PrecisionClass` after `Full`.
constexpr auto lowPrecisionMaxErrors = std::to_array({1e-2, 6e-2, 0.35});
/// The multiple of the error limit that a single element's error may reach, relative to the tensor's scale.
constexpr double peakFactor = 20;
constexpr std::size_t maxPossibleMatches = 4;
constexpr std::size_t maxNodesBetweenPairs = 64;
constexpr int maxProbedNodes = 64;
/// Smaller low-precision tensors may match by coincidence.
constexpr Index minLowPrecisionElements = 8;

}  // namespace

TensorMatcher::TensorMatcher(const ComparedRun& reference, const ComparedRun& candidate, Bindings bindings,
                             double fullPrecisionMaxError, std::optional<ElementTolerance> tolerance,
                             const ExecutionContext& context)
    : reference_(reference),
      candidate_(candidate),
      bindings_(std::move(bindings)),
      fullPrecisionMaxError_(fullPrecisionMaxError),
      tolerance_(tolerance),
      context_(context),
      executor_(candidate.trace.plan, {}, {.iterationBudgetBytes = 0, .seed = candidate.trace.options.seed}) {
    for (const ValueId id : reference.getDataValues())
        if (const RuntimeValue& value = reference.trace.computed[id];
            value.isTensor() && isNumberOrBool(value.tensor().type()))
            pool_[value.tensor().size()].push_back({id, sampleElements(value.tensor())});
    for (const auto& [size, sameSize] : pool_)
        for (const PoolEntry& entry : sameSize)
            poolByName_[reference.getModel().values[entry.valueId].name] = entry.valueId;
    const std::size_t valueCount = candidate.getModel().values.size();
    state_ = {candidate.trace.computed, std::vector<RuntimeValue>(valueCount),
              std::vector<Pairing>(valueCount, {.isUnmodified = true}),
              std::vector<int>(reference.getModel().values.size())};
    for (const ValueId id : candidate.getDataValues())
        if (candidate.getModel().values[id].producer == noId) findMatch(id);
    runDependents(noId, [](NodeId /*node*/) { return true; });
}

ValueId TensorMatcher::getBoundMatch(ValueId valueId) const {
    if (bindings_.required.contains(valueId)) return bindings_.required.at(valueId);
    for (const std::map<ValueId, ValueId>* likelyMatches : {&bindings_.byName, &state_.maskedMatches})
        if (const auto match = likelyMatches->find(valueId);
            match != likelyMatches->end() && !isMatchedReference(match->second))
            return match->second;
    return noId;
}

double TensorMatcher::getMaxError(PrecisionClass precisionClass) const {
    return precisionClass == PrecisionClass::Full ? fullPrecisionMaxError_
                                                  : lowPrecisionMaxErrors[static_cast<int>(precisionClass) - 1];
}

ElementTolerance TensorMatcher::getTolerance(PrecisionClass precisionClass) const {
    return tolerance_.value_or(ElementTolerance{.scaleRelative = precisionClass == PrecisionClass::Full
                                                                     ? peakFactor * fullPrecisionMaxError_
                                                                     : getMaxError(precisionClass)});
}

RuntimeValue TensorMatcher::toComparable(ValueId valueId, const RuntimeValue& value) const {
    const bool mayBeQuantized = candidate_.precisionClass == PrecisionClass::Quantized &&
                                reference_.precisionClass != PrecisionClass::Quantized && !reference_.isDump &&
                                value.isTensor() && isInteger(value.tensor().type());
    const auto quantization = mayBeQuantized ? candidate_.findQuantization(valueId) : std::nullopt;
    return quantization ? kernels::dequantize(value.tensor(), *quantization) : value;
}

void TensorMatcher::runDependents(ValueId changed, FunctionRef<bool(NodeId)> shouldContinue) {
    const Model& model = candidate_.getModel();
    std::vector<bool> isChanged(model.values.size());
    if (changed != noId) isChanged[changed] = true;
    for (std::size_t position = 0; position < model.getMainGraph().nodes.size(); ++position) {
        const NodeId id = model.getMainGraph().nodes[position];
        const auto isChangedInput = [&](ValueId input) { return input != noId && isChanged[input]; };
        if (changed != noId && std::ranges::none_of(model.nodes[id].inputs, isChangedInput) &&
            std::ranges::none_of(model.nodes[id].captures, isChangedInput))
            continue;
        context_.throwIfCancelled();
        runNode(position);
        for (const ValueId output : model.nodes[id].outputs)
            if (output != noId) isChanged[output] = !state_.pairings[output].isSubstituted;
        if (!shouldContinue(id)) return;
    }
}

void TensorMatcher::runNode(std::size_t position) {
    const Model& model = candidate_.getModel();
    const NodeId id = model.getMainGraph().nodes[position];
    const Node& node = model.nodes[id];
    // Rounding causes a difference only if the other run has a higher precision or rounds at other nodes.
    const bool hasSamePrecisionClass = candidate_.precisionClass == reference_.precisionClass || reference_.isDump;
    PrecisionClass precisionClass = std::max(candidate_.getPrecisionClass(id),
                                             reference_.isDump ? reference_.precisionClass : PrecisionClass::Full);
    if (hasSamePrecisionClass && precisionClass == PrecisionClass::Quantized) precisionClass = PrecisionClass::Full;
    bool isUnmodified = candidate_.trace.times[id].executionCount > 0;
    bool hasAllInputs = true;
    for (const ValueId input : node.getDependencies()) {
        isUnmodified = isUnmodified && state_.pairings[input].isUnmodified;
        hasAllInputs = hasAllInputs && (state_.values[input] || model.values[input].weight);
        if (!isPaired(input)) precisionClass = std::max(precisionClass, state_.pairings[input].precisionClass);
    }
    std::vector<RuntimeValue> outputs(node.outputs.size());
    state_.failures.erase(id);
    try {
        if (!isUnmodified && hasAllInputs)
            outputs = executor_.evaluateNode(
                position, state_.values,
                position == 0 ? 0 : candidate_.trace.times[model.getMainGraph().nodes[position - 1]].rngCallCountAfter);
    } catch (const MemoryError&) {
        throw;
    } catch (const Error& error) {
        state_.failures[id] = error.what();
    }
    for (std::size_t index = 0; index < outputs.size(); ++index) {
        const ValueId output = node.outputs[index];
        if (output == noId || state_.pairings[output].isSubstituted) continue;
        unpairValue(output);
        state_.values[output] =
            isUnmodified || model.values[output].weight ? candidate_.trace.computed[output] : outputs[index];
        state_.pairings[output] = {
            .isUnmodified = isUnmodified, .hadUnmodifiedInputs = isUnmodified, .precisionClass = precisionClass};
        if (candidate_.isData[output] && state_.values[output]) findMatch(output);
    }
}

bool TensorMatcher::isTopologicallyNear(ValueId valueId, ValueId referenceId) const {
    if (reference_.isDump) return false;
    const Region candidateRegion =
        findRegion(candidate_, valueId, [&](ValueId id) { return isPaired(id); }, maxNodesBetweenPairs);
    const Region referenceRegion =
        findRegion(reference_, referenceId, [&](ValueId id) { return isMatchedReference(id); }, maxNodesBetweenPairs);
    return referenceRegion.nodes.size() <= maxNodesBetweenPairs &&
           std::ranges::any_of(candidateRegion.inputs, [&](ValueId input) {
               return std::ranges::count(referenceRegion.inputs, state_.pairings[input].matchId) > 0;
           });
}

ValueId TensorMatcher::findIdenticalCounterpart(ValueId valueId, const Tensor& comparable) const {
    const auto sameNameValue = poolByName_.find(candidate_.getModel().values[valueId].name);
    if (sameNameValue == poolByName_.end()) return noId;
    const Tensor& referenceTensor = reference_.trace.computed[sameNameValue->second].tensor();
    const bool hasSameType =
        referenceTensor.type() == comparable.type() && referenceTensor.shape() == comparable.shape();
    return hasSameType && computeSampleDistance(sampleElements(referenceTensor), sampleElements(comparable)) == 0
               ? sameNameValue->second
               : noId;
}

std::vector<ValueId> TensorMatcher::rankPossibleMatches(ValueId valueId, const Tensor& comparable) const {
    const auto sameSize = pool_.find(comparable.size());
    if (sameSize == pool_.end() || !isNumberOrBool(comparable.type())) return {};
    const PrecisionClass precisionClass = state_.pairings[valueId].precisionClass;
    const Value& candidateValue = candidate_.getModel().values[valueId];
    const Fingerprint fingerprint = sampleElements(comparable);
    std::vector<std::tuple<double, int, ValueId>> ranked;
    for (const auto& [id, referenceFingerprint] : sameSize->second) {
        const Tensor& tensor = reference_.trace.computed[id].tensor();
        const double distance = computeSampleDistance(referenceFingerprint, fingerprint);
        if (distance > std::max(3 * getMaxError(precisionClass), 1e-2) ||
            isFloat(tensor.type()) != isFloat(comparable.type()))
            continue;
        const Value& referenceValue = reference_.getModel().values[id];
        const bool hasSameName = referenceValue.name == candidateValue.name;
        if (precisionClass != PrecisionClass::Full && !hasSameName &&
            (comparable.size() < minLowPrecisionElements || !isTopologicallyNear(valueId, id)))
            continue;
        const bool hasSameOp =
            referenceValue.producer != noId && candidateValue.producer != noId &&
            reference_.getEffectiveOp(referenceValue.producer) == candidate_.getEffectiveOp(candidateValue.producer);
        ranked.emplace_back(distance,
                            -((tensor.shape() == comparable.shape() ? 8 : 0) + (hasSameName ? 4 : 0) +
                              (isMatchedReference(id) ? 0 : 2) + (hasSameOp ? 1 : 0)),
                            id);
    }
    if (ranked.empty()) return {};
    // Distinguish copies of one tensor by shape, name and operator.
    const double nearest = std::get<0>(std::ranges::min(ranked));
    for (auto& entry : ranked) std::get<0>(entry) = std::max(std::get<0>(entry), 1.3 * nearest + 1e-9);
    std::ranges::sort(ranked);
    std::vector<ValueId> possibleMatches;
    for (const auto& entry : std::span(ranked).first(std::min(ranked.size(), maxPossibleMatches)))
        possibleMatches.push_back(std::get<2>(entry));
    return possibleMatches;
}

bool TensorMatcher::isWithinTolerance(const RuntimeValue& comparable, const Difference& difference,
                                      PrecisionClass precisionClass) const {
    if (difference.getError() == 0) return true;
    if (comparable.isTensor() && !isFloat(comparable.tensor().type())) {
        // Two correct quantizations can differ by 1 where a value is at a rounding tie.
        constexpr double tieFraction = 1e-3;
        return isInteger(comparable.tensor().type()) && getByteWidth(comparable.tensor().type()) == 1 &&
               difference.isComparable && difference.maxAbsolute <= 1 &&
               difference.relativeL2Error * difference.scale <= 10 * std::sqrt(tieFraction) &&
               difference.relativeL2Error < 1e-2;
    }
    return difference.getError() <= getMaxError(precisionClass) &&
           difference.maxAbsolute <= peakFactor * getMaxError(precisionClass) * difference.scale;
}

void TensorMatcher::findMatch(ValueId valueId) {
    const RuntimeValue comparable = toComparable(valueId, state_.values[valueId]);
    const PrecisionClass precisionClass = state_.pairings[valueId].precisionClass;
    const bool isRequired = bindings_.required.contains(valueId);
    const bool isInput =
        candidate_.getModel().values[valueId].producer == noId && !candidate_.getModel().values[valueId].weight;
    std::optional<std::pair<ValueId, Difference>> best;
    const auto isDecided = [&] { return best && precisionClass == PrecisionClass::Full; };
    const auto tryMatch = [&](ValueId referenceId) {
        if (referenceId == noId || isDecided()) return;
        const RuntimeValue& expected = reference_.trace.computed[referenceId];
        Difference difference = measureDifference(expected, comparable, getTolerance(precisionClass));
        if (isRequired && !isInput && !reference_.isDump && comparable.isTensor() && expected.isTensor() &&
            !haveSameSqueezedShape(expected.tensor().shape(), comparable.tensor().shape()))
            difference.isComparable = false;
        const bool isBetter = !best || difference.getError() < 0.9 * best->second.getError();
        if (isBetter && (isWithinTolerance(comparable, difference, precisionClass) || (isRequired && isInput)))
            best = {referenceId, difference};
    };
    tryMatch(getBoundMatch(valueId));
    const bool isUnbound = !isRequired && comparable.isTensor();
    if (isUnbound) tryMatch(findIdenticalCounterpart(valueId, comparable.tensor()));
    // Tried last, since this scans every tensor with the same element count.
    if (isUnbound && !isDecided()) std::ranges::for_each(rankPossibleMatches(valueId, comparable.tensor()), tryMatch);
    if (!best) return;
    pairValues(valueId, best->first, best->second);
    updateConclusiveness(valueId);
}

void TensorMatcher::pairValues(ValueId valueId, ValueId matchId, const Difference& local) {
    Pairing& pairing = state_.pairings[valueId];
    pairing.matchId = matchId;
    pairing.local = std::make_shared<const Difference>(local);
    ++state_.matchCounts[matchId];
    RuntimeValue& current = state_.values[valueId];
    if (pairing.precisionClass != PrecisionClass::Full || pairing.isSubstituted) state_.localValues[valueId] = current;
    // An input may have been transposed for the candidate.
    if (local.getError() == 0 || candidate_.getModel().values[valueId].producer == noId) return;
    pairing.isUnmodified = false;
    const RuntimeValue& replacement = reference_.trace.computed[matchId];
    const ElementType type =
        current.isTensor() ? current.tensor().type() : candidate_.getModel().values[valueId].type.elementType;
    if (!replacement.isTensor() || type == ElementType::Undefined || !isNumberOrBool(type) ||
        !isNumberOrBool(replacement.tensor().type())) {
        current = replacement;
        return;
    }
    const bool keepsShape = current.isTensor() && current.tensor().size() == replacement.tensor().size() &&
                            (!pairing.isSubstituted || current.tensor().rank() != replacement.tensor().rank());
    const Tensor reshaped =
        keepsShape ? kernels::reshape(replacement.tensor(), current.tensor().shape()) : replacement.tensor();
    const auto quantization =
        isInteger(type) && isFloat(reshaped.type()) ? candidate_.findQuantization(valueId) : std::nullopt;
    current = quantization ? kernels::quantize(kernels::cast(reshaped, ElementType::Float32), *quantization, type)
                           : kernels::cast(reshaped, type);
    // A substituted value may not be representable in the model's precision.
    if (!pairing.isSubstituted) current = applyPrecision(candidate_.getModel(), valueId, current);
}

void TensorMatcher::unpairValue(ValueId valueId) {
    if (isPaired(valueId)) --state_.matchCounts[std::exchange(state_.pairings[valueId].matchId, noId)];
    state_.localValues[valueId] = {};
}

void TensorMatcher::updateConclusiveness(ValueId valueId) {
    Pairing& pairing = state_.pairings[valueId];
    const RuntimeValue& matched = reference_.trace.computed[pairing.matchId];
    pairing.isConclusive = !matched.isTensor() || hasDiscriminativeElement(matched.tensor());
    const NodeId candidateNode = candidate_.getModel().values[valueId].producer;
    const NodeId referenceNode = reference_.getModel().values[pairing.matchId].producer;
    if (pairing.isConclusive || candidateNode == noId || referenceNode == noId ||
        !candidate_.hasTrait(candidateNode, ops::IsSaturating) ||
        candidate_.getEffectiveOp(candidateNode) != reference_.getEffectiveOp(referenceNode))
        return;
    const std::vector<ValueId> candidateInputs = candidate_.getDataInputs(candidateNode);
    const std::vector<ValueId> referenceInputs = reference_.getDataInputs(referenceNode);
    if (candidateInputs.size() == 1 && referenceInputs.size() == 1 && !isPaired(candidateInputs[0]))
        state_.maskedMatches[candidateInputs[0]] = referenceInputs[0];
}

void TensorMatcher::substitute(ValueId valueId, ValueId matchId) {
    unpairValue(valueId);
    Pairing& pairing = state_.pairings[valueId];
    pairing.isSubstituted = pairing.isConclusive = true;
    pairValues(valueId, matchId,
               measureDifference(reference_.trace.computed[matchId], toComparable(valueId, state_.values[valueId]),
                                 getTolerance(pairing.precisionClass)));
    runDependents(valueId, [](NodeId /*node*/) { return true; });
}

int TensorMatcher::probeSubstitution(ValueId valueId, ValueId matchId, int maxCount) {
    State savedState = state_;
    state_.pairings[valueId].isSubstituted = true;
    pairValues(valueId, matchId, {.isComparable = false});
    const RuntimeValue& replacement = reference_.trace.computed[matchId];
    int restoredCount = 0;
    int nodeCount = 0;
    bool breaksMatch = false;
    runDependents(valueId, [&](NodeId node) {
        for (const ValueId output : candidate_.getModel().nodes[node].outputs) {
            if (output == noId || !candidate_.isData[output]) continue;
            ++nodeCount;
            const Pairing& pairing = state_.pairings[output];
            breaksMatch = breaksMatch || (pairing.matchId == noId && savedState.pairings[output].isConclusive);
            if (pairing.matchId == noId || savedState.pairings[output].matchId != noId ||
                savedState.matchCounts[pairing.matchId] > 0)
                continue;
            if (bindings_.required.contains(output))
                ++restoredCount;
            else if (pairing.isConclusive && !candidate_.hasTrait(node, ops::IsDataMovement))
                restoredCount +=
                    measureDifference(replacement, reference_.trace.computed[pairing.matchId]).getError() > 0 ? 1 : 0;
        }
        return !breaksMatch && restoredCount < maxCount && nodeCount < maxProbedNodes;
    });
    state_ = std::move(savedState);
    return breaksMatch ? 0 : restoredCount;
}

}  // namespace opscope
