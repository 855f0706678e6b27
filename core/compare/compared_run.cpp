#include "core/compare/compared_run.h"

#include <ranges>
#include <set>

#include "core/analysis/static_nodes.h"
#include "core/export/to_onnx.h"
#include "core/graph/builder.h"
#include "core/graph/graph_queries.h"
#include "core/ops/node_traits.h"
#include "kernels/tensor/memory_limit.h"

namespace opscope {
namespace {

PrecisionClass toPrecisionClass(ElementType type) {
    if (!isNarrowFloat(type)) return PrecisionClass::Full;
    return type == ElementType::Float16    ? PrecisionClass::Float16
           : type == ElementType::BFloat16 ? PrecisionClass::BFloat16
                                           : PrecisionClass::Quantized;
}

ValueType getRuntimeType(const RuntimeValue& value, const ValueType& declared) {
    if (value.isTensor()) return ValueType::makeTensorType(value.tensor().type(), value.tensor().shape());
    if (!value.isSequence() || value.sequence().empty() || declared.containedType) return declared;
    return {.kind = ValueType::Kind::Sequence,
            .containedType = std::make_shared<const ValueType>(
                ValueType::Kind::Tensor, getRuntimeType(value.sequence().front(), {}).elementType)};
}

}  // namespace

ComparedRun::ComparedRun(Trace runTrace, std::string name)
    : trace(std::move(runTrace)), label(std::move(name)), isData(getModel().values.size()) {
    const std::vector<bool> isStatic = findStaticNodes(getModel(), mainGraph);
    const std::vector<ValueId> inputs = getModel().getRequiredInputs();
    for (const NodeId id : getModel().getMainGraph().nodes) {
        for (const ValueId output : getModel().nodes[id].outputs)
            if (output != noId) isData[output] = (!isStatic[id] || inputs.empty()) && !getModel().values[output].weight;
        precisionClass = std::max(precisionClass, getPrecisionClass(id));
    }
    for (const ValueId id : inputs) isData[id] = true;
    for (const ValueId id : getModel().getMainGraph().outputs) {
        isData[id] = true;
        trace.computed[id] = trace.getValue(id);
    }
}

ComparedRun::ComparedRun(const TensorDump& dump, std::string name)
    : label(std::move(name)), isDump(true), isData(dump.tensors.size(), true) {
    Builder builder;
    Feeds feeds;
    for (const NamedRuntimeValue& tensor : dump.tensors) {
        feeds[builder.input(tensor.name, getRuntimeType(tensor.value, {})).id] = tensor.value;
        if (tensor.value.isTensor())
            precisionClass = std::max(precisionClass, toPrecisionClass(tensor.value.tensor().type()));
    }
    Model dumpModel = builder.finish();
    dumpModel.files = dump.files;
    trace = Executor(std::make_shared<const Plan>(std::move(dumpModel)), feeds).takeTrace();
    trace.failure.reset();
}

Trace ComparedRun::runWithPlan(const PlanPtr& plan, const ExecutionContext& context) const {
    Feeds feeds;
    for (const ValueId input : getModel().getMainGraph().inputs)
        if (trace.computed[input]) feeds[input] = trace.computed[input];
    return runPlan(plan, feeds,
                   {.keepsAllValues = false, .seed = trace.options.seed, .overrides = trace.options.overrides},
                   context);
}

std::vector<ValueId> ComparedRun::getDataValues() const {
    std::vector<ValueId> values = getModel().getRequiredInputs();
    for (const NodeId id : getModel().getMainGraph().nodes)
        std::ranges::copy_if(getModel().nodes[id].outputs, std::back_inserter(values),
                             [&](ValueId output) { return output != noId && isData[output]; });
    std::ranges::copy_if(getModel().getMainGraph().outputs, std::back_inserter(values), [&](ValueId id) {
        return getModel().values[id].producer == noId && getModel().values[id].weight;
    });
    return values;
}

std::vector<ValueId> ComparedRun::getDataInputs(NodeId node) const {
    std::vector<ValueId> inputs = getModel().nodes[node].getDependencies();
    std::erase_if(inputs, [&](ValueId id) { return !isData[id]; });
    return inputs;
}

const std::string& ComparedRun::getEffectiveOp(NodeId node) const {
    return ops::getEffectiveNode(getModel(), getModel().nodes[node]).op;
}

bool ComparedRun::hasTrait(NodeId node, ops::Traits trait) const {
    return ops::hasTrait(getModel(), getModel().nodes[node], trait);
}

PrecisionClass ComparedRun::getPrecisionClass(NodeId node) const {
    const Node& modelNode = getModel().nodes[node];
    PrecisionClass result =
        hasTrait(node, ops::IsQuantized) ? PrecisionClass::Quantized : toPrecisionClass(getModel().precision);
    for (const std::vector<ValueId>* values : {&modelNode.inputs, &modelNode.outputs}) {
        for (const ValueId id : *values) {
            if (id != noId && getModel().values[id].weight)
                result = std::max(result, toPrecisionClass(getModel().values[id].weight->getType()));
            if (id != noId && trace.computed[id].isTensor())
                result = std::max(result, toPrecisionClass(trace.computed[id].tensor().type()));
        }
    }
    return result;
}

std::optional<kernels::QuantizationParameters> ComparedRun::findQuantization(ValueId valueId) const {
    for (const NodeId id : getModel().values[valueId].consumers) {
        const Node& consumer = getModel().nodes[id];
        if (!hasTrait(id, ops::TakesScaleAndZeroPoint)) continue;
        const auto getScalarInput = [&, inputIndex =
                                            static_cast<std::size_t>(std::ranges::find(consumer.inputs, valueId) -
                                                                     consumer.inputs.begin())](std::size_t offset) {
            const WeightPtr weight =
                inputIndex + offset < consumer.inputs.size() && consumer.inputs[inputIndex + offset] != noId
                    ? getModel().values[consumer.inputs[inputIndex + offset]].weight
                    : nullptr;
            return weight && weight->getShape().getElementCount() == 1 ? weight->getTensor().makeView({}, {})
                                                                       : Tensor();
        };
        if (const Tensor scale = getScalarInput(1); scale && scale.type() == ElementType::Float32)
            return kernels::QuantizationParameters{scale, getScalarInput(2)};
    }
    return std::nullopt;
}

Region findRegion(const ComparedRun& run, ValueId end, FunctionRef<bool(ValueId)> isBoundary, std::size_t maxNodes) {
    const Model& model = run.getModel();
    Region region{end};
    std::set<ValueId> visitedValues;
    std::set<NodeId> visitedNodes;
    // Post-order depth-first traversal: a node is listed after its producers.
    for (std::vector<std::pair<ValueId, bool>> pending{{end, false}};
         !pending.empty() && visitedNodes.size() <= maxNodes;) {
        const auto [valueId, isDone] = pending.back();
        pending.pop_back();
        const NodeId producer = model.values[valueId].producer;
        if (isDone) {
            region.nodes.push_back(producer);
        } else if (producer == noId || isBoundary(valueId)) {
            if (visitedValues.insert(valueId).second) region.inputs.push_back(valueId);
        } else if (visitedNodes.insert(producer).second) {
            pending.emplace_back(valueId, true);
            const std::vector<ValueId> inputs = run.getDataInputs(producer);
            for (const ValueId input : inputs | std::views::reverse) pending.emplace_back(input, false);
        }
    }
    if (visitedNodes.size() > maxNodes) region.nodes.assign(visitedNodes.begin(), visitedNodes.end());
    return region;
}

RuntimeValue ExtractedModel::computeOutput() const {
    const Trace trace = runPlan(plan, feeds, {.keepsAllValues = false});
    if (trace.failure && trace.failure->isOutOfMemory)
        throw MemoryError(plan->getModel().formatDiagnostic(*trace.failure));
    return trace.failure ? RuntimeValue() : trace.getValue(plan->getModel().getMainGraph().outputs.front());
}

ExtractedModel extractRegion(const ComparedRun& run, const Region& region, const std::vector<RuntimeValue>& values) {
    const Model& model = run.getModel();
    const std::set<NodeId> regionNodes(region.nodes.begin(), region.nodes.end());
    SubgraphSpec spec{.nodes = region.nodes,
                      .outputs = {{region.end, getRuntimeType(values[region.end], model.values[region.end].type)}}};
    std::vector<ValueId> usedValues{region.end};
    for (const NodeId id : region.nodes)
        std::ranges::copy(model.nodes[id].getDependencies(), std::back_inserter(usedValues));
    for (const ValueId id : usedValues) {
        // One output of a node may be an input of the region while another is computed inside it.
        const bool isComputed =
            regionNodes.contains(model.values[id].producer) && std::ranges::count(region.inputs, id) == 0;
        if (isComputed || (model.values[id].weight && !values[id])) continue;
        if (run.isData[id] || !values[id].isTensor())
            spec.inputs[id] = getRuntimeType(values[id], model.values[id].type);
        else
            spec.constants[id] = values[id].tensor();
    }
    ExtractedModel extracted{std::make_shared<const Plan>(toOnnx(model, spec))};
    auto input = extracted.plan->getModel().getMainGraph().inputs.begin();
    for (const auto& [id, type] : spec.inputs) extracted.feeds[*input++] = values[id];
    return extracted;
}

}  // namespace opscope
