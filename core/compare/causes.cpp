#include "core/compare/causes.h"

#include <cmath>
#include <set>

#include "core/compare/difference.h"
#include "core/compare/node_differences.h"
#include "core/compare/samples.h"
#include "core/compare/variants.h"
#include "core/graph/graph_queries.h"
#include "core/tensor_io/tensor_queries.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"

namespace opscope {
namespace {

constexpr std::size_t maxAnalyzedNodes = 64;
constexpr std::size_t maxListedOperators = 4;

/// Returns the nodes of all graphs, except Identity and constant nodes.
std::vector<NodeId> getComputeNodes(const Model& model) {
    std::vector<NodeId> nodes;
    for (const Graph& graph : model.graphs)
        std::ranges::copy_if(graph.nodes, std::back_inserter(nodes), [&](NodeId id) {
            return model.nodes[id].op != "Identity" && !isConstantNode(model, model.nodes[id]);
        });
    return nodes;
}

std::multiset<std::string> collectOperators(const Model& model) {
    std::multiset<std::string> operators;
    for (const NodeId id : getComputeNodes(model)) operators.insert(model.nodes[id].op);
    return operators;
}

double getCauseTolerance(const Divergence& divergence) {
    return std::min(divergence.maxError, 1e-2);
}

/// Compares the regions node by node. Returns no cause unless they have the same operators in the same order.
Cause findCounterpartCause(const Divergence& divergence) {
    const Model& expected = divergence.reference.extracted.plan->getModel();
    const Model& actual = divergence.candidate.extracted.plan->getModel();
    const std::vector<NodeId> first = getComputeNodes(expected);
    const std::vector<NodeId> second = getComputeNodes(actual);
    if (!std::ranges::equal(first, second, [&](NodeId expectedNode, NodeId actualNode) {
            return expected.nodes[expectedNode].op == actual.nodes[actualNode].op;
        }))
        return {};
    Cause missingAttributeCause;
    for (std::size_t index = 0; index < first.size(); ++index) {
        for (const NodeDifference& difference : findNodeDifferences(
                 {expected, first[index], divergence.reference.run->label},
                 {actual, second[index], divergence.candidate.run->label}, getCauseTolerance(divergence))) {
            const std::string text = formatText("in {}, {}", expected.nodes[first[index]].op, difference.text);
            if (difference.kind == NodeDifference::Kind::Weight)
                return {text,
                        {expected.values[expected.nodes[first[index]].inputs[difference.inputIndex]].name},
                        {actual.values[actual.nodes[second[index]].inputs[difference.inputIndex]].name}};
            // An omitted attribute or input may equal its default, so it is only a fallback cause.
            if (difference.text.find("omitted") == std::string::npos)
                return {
                    text, {.node = expected.getNodeName(first[index])}, {.node = actual.getNodeName(second[index])}};
            if (missingAttributeCause.text.empty()) missingAttributeCause.text = text;
        }
    }
    return missingAttributeCause;
}

struct NamedConstant {
    std::string name;
    Tensor tensor;
};

/// Includes float attributes. A weight that may be a packed QKV weight is split into its three slices.
std::vector<NamedConstant> collectConstants(const Model& model) {
    std::vector<NamedConstant> constants;
    for (const NodeId id : getComputeNodes(model)) {
        const Node& node = model.nodes[id];
        for (const Attribute& attribute : node.attributes)
            if (const auto* floatValue = std::get_if<float>(&attribute.value))
                constants.push_back({attribute.name, Tensor::scalar(*floatValue)});
        for (const ValueId input : node.getDependencies()) {
            const Value& value = model.values[input];
            if (!value.weight || !isFloat(value.weight->getType()) || value.weight->getShape().getElementCount() == 0)
                continue;
            const Tensor tensor = value.weight->getTensor();
            const bool isPackedQkv = node.op == "Attention" && tensor.rank() > 0 && tensor.shape().back() % 3 == 0;
            for (Index sliceIndex = 0; sliceIndex < (isPackedQkv ? 3 : 1); ++sliceIndex)
                constants.push_back(
                    {value.name, isPackedQkv ? tensor.slice(tensor.rank() - 1, sliceIndex * tensor.shape().back() / 3,
                                                            tensor.shape().back() / 3)
                                             : tensor});
        }
    }
    return constants;
}

/// Finds the constant of each region that the other region lacks. Used for regions that are fused differently.
Cause findUnmatchedConstantCause(const Divergence& divergence) {
    const std::vector<NamedConstant> expected = collectConstants(divergence.reference.extracted.plan->getModel());
    const std::vector<NamedConstant> actual = collectConstants(divergence.candidate.extracted.plan->getModel());
    const auto findUnmatched = [&](const std::vector<NamedConstant>& constants,
                                   const std::vector<NamedConstant>& counterparts) {
        std::vector<NamedConstant> unmatched;
        std::ranges::copy_if(constants, std::back_inserter(unmatched), [&](const NamedConstant& constant) {
            return std::ranges::none_of(counterparts, [&](const NamedConstant& counterpart) {
                const Tensor& tensor = counterpart.tensor;
                return tensor.size() == constant.tensor.size() &&
                       (measureDifference(constant.tensor, tensor).getError() <= getCauseTolerance(divergence) / 10 ||
                        (tensor.rank() == 2 &&
                         measureDifference(constant.tensor, tensor.permute({1, 0})).getError() == 0 &&
                         tensor.shape()[0] != tensor.shape()[1]));
            });
        });
        return unmatched;
    };
    std::optional<std::pair<double, Cause>> best;
    const std::vector<NamedConstant> unmatchedActual = findUnmatched(actual, expected);
    for (const NamedConstant& reference : findUnmatched(expected, actual)) {
        for (const NamedConstant& candidate : unmatchedActual) {
            if (reference.tensor.size() != candidate.tensor.size()) continue;
            // Most scalars are implicit in a fused operator's definition, so compare two scalars only if both may be
            // epsilons.
            const bool isScalar = reference.tensor.size() == 1;
            if (isScalar && std::max(std::abs(sampleElements(reference.tensor)[0]),
                                     std::abs(sampleElements(candidate.tensor)[0])) > 0.11)
                continue;
            const double distance = isScalar ? INFINITY
                                             : std::min(computeSampleDistance(sampleElements(reference.tensor),
                                                                              sampleElements(candidate.tensor)),
                                                        1e9);
            const std::string text =
                describeConstantDifference(reference.tensor, candidate.tensor, divergence.reference.run->label,
                                           divergence.candidate.run->label, getCauseTolerance(divergence) / 10);
            if (!text.empty() && (!best || distance < best->first))
                best = {
                    distance,
                    {formatText("the constant \"{}\" {}", reference.name, text), {reference.name}, {candidate.name}}};
        }
    }
    return best ? best->second : Cause{};
}

/// Returns whether one model has folded arithmetic into a weight, so that the weights legitimately differ.
bool hasFoldedWeights(const std::multiset<std::string>& first, const std::multiset<std::string>& second) {
    const auto countOperators = [](const std::multiset<std::string>& operators,
                                   std::initializer_list<const char*> names) {
        return std::ranges::count_if(operators,
                                     [&](const std::string& op) { return std::ranges::count(names, op) > 0; });
    };
    return first.count("BatchNormalization") != second.count("BatchNormalization") ||
           (countOperators(first, {"Conv", "FusedConv", "ConvTranspose"}) > 0 &&
            countOperators(first, {"Mul", "Add"}) != countOperators(second, {"Mul", "Add"}));
}

std::string describeOperatorCause(const Divergence& divergence, const std::multiset<std::string>& first,
                                  const std::multiset<std::string>& second) {
    std::array<std::vector<std::string>, 2> exclusive;
    std::ranges::set_difference(first, second, std::back_inserter(exclusive[0]));
    std::ranges::set_difference(second, first, std::back_inserter(exclusive[1]));
    const auto formatExclusive = [&](int runIndex) { return joinText(exclusive[runIndex], ", ", std::identity{}); };
    const std::string& referenceLabel = divergence.reference.run->label;
    const std::string& candidateLabel = divergence.candidate.run->label;
    if (exclusive[0].size() + exclusive[1].size() > maxListedOperators || first == second) return "";
    if (exclusive[0].empty() || exclusive[1].empty())
        return formatText("only {} has {}", exclusive[0].empty() ? candidateLabel : referenceLabel,
                          formatExclusive(exclusive[0].empty() ? 1 : 0));
    return formatText("{} has {} where {} has {}", referenceLabel, formatExclusive(0), candidateLabel,
                      formatExclusive(1));
}

std::string describeOverflowCause(const Divergence& divergence) {
    if (divergence.candidate.run->precisionClass != PrecisionClass::Float16 || !divergence.reference.extracted.plan)
        return "";
    const Trace trace = runPlan(divergence.reference.extracted.plan, divergence.reference.extracted.feeds);
    const Model& model = trace.plan->getModel();
    for (ValueId id = 0; id < std::ssize(model.values); ++id) {
        const RuntimeValue value = trace.getValue(id);
        if (!value.isTensor() || !isFloat(value.tensor().type())) continue;
        const Statistics statistics = computeStatistics(value.tensor());
        const double peak = -statistics.minimum > statistics.maximum ? statistics.minimum : statistics.maximum;
        if (std::abs(peak) > maxFloat16)
            return formatText("\"{}\" reaches {:.3g}, which exceeds the fp16 maximum of 65504", model.values[id].name,
                              peak);
        if (peak != 0 && std::abs(peak) < 3e-8)
            return formatText("\"{}\" is at most {:.3g}, which underflows to 0 in fp16", model.values[id].name, peak);
    }
    return "";
}

/// Describes the pattern of the elementwise error, such as a constant factor or a per-channel offset.
std::string describeErrorPattern(const Divergence& divergence) {
    if (!divergence.reference.result.isTensor() || !divergence.candidate.result.isTensor()) return "";
    const Tensor& expected = divergence.reference.result.tensor();
    const Tensor& actual = divergence.candidate.result.tensor();
    const std::string& candidateLabel = divergence.candidate.run->label;
    const std::string& referenceLabel = divergence.reference.run->label;
    if (!haveSameSqueezedShape(expected.shape(), actual.shape()))
        return formatText("the result is {} in {} and {} in {}", describe(expected), referenceLabel, describe(actual),
                          candidateLabel);
    if (!isFloat(expected.type()) || !isFloat(actual.type()) || expected.size() < 2) return "";
    const Difference difference = measureDifference(expected, actual);
    if (difference.nanMismatchCount + difference.infinityMismatchCount > 0)
        return formatText("{} elements are NaN or Inf in only one run",
                          difference.nanMismatchCount + difference.infinityMismatchCount);
    const Tensor actualFloat64 = kernels::cast(kernels::reshape(actual, expected.shape()), ElementType::Float64);
    const Tensor expectedFloat64 = kernels::cast(expected, ElementType::Float64);
    if (const double ratio = std::copysign(
            computeStatistics(actualFloat64).standardDeviation / computeStatistics(expectedFloat64).standardDeviation,
            difference.cosine);
        measureDifference(expectedFloat64 * ratio, actualFloat64).getError() <= getCauseTolerance(divergence))
        return formatText("the result in {} is {:.5g} times that in {}", candidateLabel, ratio, referenceLabel);
    const Index axis = expected.rank() == 4 ? 1 : expected.rank() - 1;
    std::vector<Index> channels;
    bool isShifted = expected.size() > expected.shape()[axis];
    const std::vector<Statistics> errors = computeAxisStatistics(actualFloat64 - expectedFloat64, axis);
    for (Index channel = 0; channel < std::ssize(errors); ++channel) {
        if (std::max(errors[channel].maximum, -errors[channel].minimum) >
            getCauseTolerance(divergence) * difference.scale)
            channels.push_back(channel);
        isShifted = isShifted && errors[channel].standardDeviation <= getCauseTolerance(divergence) * difference.scale;
    }
    if (channels.size() == 1 && errors.size() > 1)
        return formatText("only channel {} differs{}", channels[0],
                          isShifted ? ", by a constant, which suggests an incorrect bias" : "");
    return isShifted && !channels.empty() ? "each channel differs by a constant, which suggests an incorrect bias" : "";
}

}  // namespace

Cause findCause(const Divergence& divergence) {
    if (!divergence.failure.empty())
        return {formatText("execution fails in {}: {}", divergence.candidate.run->label, divergence.failure)};
    const ExtractedModel& candidate = divergence.candidate.extracted;
    const ExtractedModel& reference = divergence.reference.extracted;
    if (!candidate.plan || candidate.plan->getModel().nodes.size() > maxAnalyzedNodes ||
        (reference.plan && reference.plan->getModel().nodes.size() > maxAnalyzedNodes)) {
        const Cause counterpartCause = candidate.plan && reference.plan ? findCounterpartCause(divergence) : Cause{};
        return counterpartCause.text.empty() ? Cause{describeErrorPattern(divergence)} : counterpartCause;
    }
    if (std::string text = describeOverflowCause(divergence); !text.empty()) return {text};
    Cause counterpartCause = reference.plan ? findCounterpartCause(divergence) : Cause{};
    const std::string variant = findMatchingVariant(
        candidate, reference.plan ? &reference.plan->getModel() : nullptr, [&](const RuntimeValue& result) {
            return measureDifference(divergence.reference.result, result).getError() <= getCauseTolerance(divergence);
        });
    if (!variant.empty())
        counterpartCause.text = formatText("{} would match with {}", divergence.candidate.run->label, variant);
    if (!counterpartCause.text.empty()) return counterpartCause;
    if (!reference.plan) return {describeErrorPattern(divergence)};
    const std::multiset<std::string> first = collectOperators(reference.plan->getModel());
    const std::multiset<std::string> second = collectOperators(candidate.plan->getModel());
    if (hasFoldedWeights(first, second)) return {describeErrorPattern(divergence)};
    if (Cause constantCause = findUnmatchedConstantCause(divergence); !constantCause.text.empty()) return constantCause;
    const std::string operatorCause = describeOperatorCause(divergence, first, second);
    return {operatorCause.empty() ? describeErrorPattern(divergence) : operatorCause};
}

}  // namespace opscope
