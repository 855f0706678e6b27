#include "core/compare/precision_study.h"

#include <cmath>

#include "core/tensor_io/tensor_queries.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/unary.h"
#include "kernels/reduce/reduction.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

/// Measuring a layer costs up to one run of the model.
constexpr std::size_t maxLayers = 96;
constexpr double outlierFactor = 12;

bool hasWeights(const ComparedRun& run, NodeId node) {
    const std::string& op = run.getModel().nodes[node].op;
    return std::ranges::any_of(
        std::array{"Conv", "conv", "MatMul", "matmul", "Gemm", "Gather", "LSTM", "GRU", "Attention"},
        [&](const char* substring) { return op.find(substring) != std::string::npos; });
}

std::string describeOutlier(const RuntimeValue& value) {
    if (!value.isTensor() || !isFloat(value.tensor().type()) || value.tensor().rank() < 2 || value.tensor().size() == 0)
        return "";
    const Tensor tensor = kernels::widenToFloat32(value.tensor());
    const Index axis = tensor.rank() == 4 ? 1 : tensor.rank() - 1;
    const std::vector<double> peaks =
        kernels::toDoubles(kernels::reduce(kernels::Reduction::Max, kernels::unary(kernels::Unary::Abs, tensor),
                                           getComplementAxes({axis}, tensor.rank())));
    std::vector<double> sorted = peaks;
    std::erase_if(sorted, [](double peak) { return !(peak > 0); });
    std::ranges::sort(sorted);
    const double standardDeviation = computeStatistics(tensor).standardDeviation;
    if (sorted.empty() || sorted.back() < outlierFactor * standardDeviation ||
        sorted.back() < outlierFactor / 2 * sorted[sorted.size() / 2])
        return "";
    return formatText("input channel {} reaches {:.3g}; the standard deviation is {:.3g}",
                      std::ranges::find(peaks, sorted.back()) - peaks.begin(), sorted.back(), standardDeviation);
}

double measureOutputEffect(const ComparedRun& reference, Executor& executor, ValueId changed, const Tensor& replacement,
                           OutputErrorFunction computeError) {
    const Model& model = reference.getModel();
    std::vector<RuntimeValue> values = reference.trace.computed;
    std::vector<bool> isChanged(values.size());
    values[changed] =
        kernels::cast(kernels::reshape(replacement, values[changed].tensor().shape()), values[changed].tensor().type());
    isChanged[changed] = true;
    for (std::size_t position = 0; position < model.getMainGraph().nodes.size(); ++position) {
        const Node& node = model.nodes[model.getMainGraph().nodes[position]];
        if (std::ranges::none_of(node.getDependencies(), [&](ValueId input) { return isChanged[input]; })) continue;
        try {
            const std::vector<RuntimeValue> outputs = executor.evaluateNode(
                position, values,
                position == 0 ? 0 : reference.trace.times[model.getMainGraph().nodes[position - 1]].rngCallCountAfter);
            for (std::size_t index = 0; index < outputs.size(); ++index) {
                if (node.outputs[index] == noId) continue;
                values[node.outputs[index]] = outputs[index];
                isChanged[node.outputs[index]] = true;
            }
        } catch (const MemoryError&) {
            throw;
        } catch (const Error&) {
            return INFINITY;
        }
    }
    double effect = 0;
    for (const ValueId output : model.getMainGraph().outputs)
        effect = std::max(effect, computeError(reference.trace.computed[output], values[output]));
    return effect;
}

}  // namespace

std::vector<Layer> rankLayers(const Comparison& comparison, const TensorMatcher& matcher,
                              OutputErrorFunction computeError) {
    const ComparedRun& reference = matcher.getReference();
    struct LayerEntry {
        Layer layer;
        bool isWeighted;
        double localError;
        ValueId input;
    };
    std::vector<LayerEntry> entries;
    for (std::size_t pairIndex = 0; pairIndex < comparison.pairs.size(); ++pairIndex) {
        const TensorPair& pair = comparison.pairs[pairIndex];
        const ValueId matchId = pair.values[comparison.referenceIndex];
        if (!matcher.getState().localValues[pair.values[1 - comparison.referenceIndex]].isTensor() || !pair.local ||
            !pair.local->isComparable || pair.local->getError() == 0)
            continue;
        const Region region =
            findRegion(reference, matchId, [&](ValueId id) { return id != matchId && matcher.isMatchedReference(id); });
        const auto weightedNode =
            std::ranges::find_if(region.nodes, [&](NodeId id) { return hasWeights(reference, id); });
        const NodeId node = weightedNode != region.nodes.end() ? *weightedNode
                            : region.nodes.empty()             ? noId
                                                               : region.nodes.back();
        const std::string name =
            node == noId ? reference.getModel().values[matchId].name : reference.getModel().getNodeName(node);
        // A second pair with the same reference value only rounds that value.
        const bool isRounding = std::ranges::any_of(
            std::span(comparison.pairs).first(pairIndex),
            [&](const TensorPair& earlier) { return earlier.values[comparison.referenceIndex] == matchId; });
        entries.push_back({{isRounding ? name + " (output rounding)" : name, node, pairIndex},
                           weightedNode != region.nodes.end(),
                           pair.local->getError(),
                           isRounding || region.inputs.empty() ? matchId : region.inputs.front()});
    }
    std::ranges::stable_sort(entries, std::greater{},
                             [](const LayerEntry& entry) { return std::pair(entry.isWeighted, entry.localError); });
    Executor executor(reference.trace.plan, {}, {.iterationBudgetBytes = 0, .seed = reference.trace.options.seed});
    std::vector<Layer> layers;
    for (LayerEntry& entry : std::span(entries).first(std::min(entries.size(), maxLayers))) {
        const PerRun<ValueId>& values = comparison.pairs[entry.layer.pairIndex].values;
        const ValueId candidateId = values[1 - comparison.referenceIndex];
        entry.layer.effect = measureOutputEffect(
            reference, executor, values[comparison.referenceIndex],
            matcher.toComparable(candidateId, matcher.getState().localValues[candidateId]).tensor(), computeError);
        entry.layer.outlier = describeOutlier(reference.trace.computed[entry.input]);
        layers.push_back(std::move(entry.layer));
    }
    std::ranges::stable_sort(layers, std::greater{}, &Layer::effect);
    return layers;
}

std::vector<RangeFinding> findFloat16RangeIssues(const ComparedRun& run) {
    // Half of the smallest positive fp16 value.
    constexpr double underflowThreshold = 2.98e-8;
    const Model& model = run.getModel();
    std::vector<RangeFinding> findings;
    for (ValueId id = 0; id < std::ssize(model.values); ++id) {
        const Value& value = model.values[id];
        const NodeId node = value.weight || value.producer == noId
                                ? value.consumers.empty() ? noId : value.consumers.front()
                                : value.producer;
        const RuntimeValue runtimeValue = node == noId ? RuntimeValue() : run.trace.getValue(id);
        if (!runtimeValue.isTensor() || !isFloat(runtimeValue.tensor().type())) continue;
        const Statistics statistics = computeStatistics(runtimeValue.tensor());
        RangeFinding finding{value.name, value.weight != nullptr, model.getVisibleNode(node),
                             std::max(-statistics.minimum, statistics.maximum)};
        if (finding.peak > maxFloat16)
            finding.text = "overflows";
        else if (finding.peak > maxFloat16 / 2)
            finding.text = formatText("uses {:.0f}% of the range", 100 * finding.peak / maxFloat16);
        else if (finding.peak > 0 && finding.peak < underflowThreshold)
            finding.text = "underflows to 0";
        if (!finding.text.empty()) findings.push_back(std::move(finding));
    }
    std::ranges::stable_sort(findings, std::greater{}, &RangeFinding::peak);
    return findings;
}

}  // namespace opscope
