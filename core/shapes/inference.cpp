#include "core/shapes/inference.h"

#include <set>

#include "core/ops/loop_inputs.h"
#include "core/shapes/inference_context.h"
#include "core/support/scoped_value.h"

namespace opscope {
namespace {

/// A loop body is inferred again if a loop-carried dimension changes. To bound that cost, loops nested deeper than this
/// start from ranks only.
constexpr int maxFixpointLoopDepth = 4;

/// Returns true if `inferred` confirms the rank and every known dimension of `assumed`.
bool isAssumptionValid(const SymbolicInfo& assumed, const SymbolicInfo& inferred) {
    if (!assumed.shape) return true;
    const auto isConsistent = [](const SymbolicDim& assumedDim, const SymbolicDim& inferredDim) {
        return !assumedDim.isKnown() || assumedDim.equals(inferredDim);
    };
    return inferred.shape && std::ranges::equal(*assumed.shape, *inferred.shape, isConsistent);
}

class ShapeInference {
public:
    explicit ShapeInference(const Model& model) : model_(model), state_{.allowsAssumptions = true} {
        for (const Value& value : model.values)
            state_.infos.push_back(value.weight ? SymbolicInfo::fromWeight(value.weight)
                                                : SymbolicInfo::fromType(value.type));
    }

    std::vector<SymbolicInfo> run(const std::map<ValueId, ValueType>& inputTypes) && {
        inputTypes_ = &inputTypes;
        for (const auto& [input, type] : inputTypes)
            if (!model_.values[input].weight || model_.values[input].producer == noId)
                state_.infos[input] = SymbolicInfo::fromType(type);
        nameDynamicDims();
        inferGraph(mainGraph, 0);
        return std::move(state_.infos);
    }

    std::vector<SymbolicInfo> run(const std::map<ValueId, SymbolicInfo>& inputs, const NodeVisitor& visitor) && {
        for (const auto& [input, info] : inputs) state_.infos[input] = info;
        visitor_ = &visitor;
        inferGraph(mainGraph, 0);
        return std::move(state_.infos);
    }

private:
    void nameDynamicDims() {
        std::set<std::string> usedNames;
        for (const ValueId input : model_.getMainGraph().inputs)
            for (const SymbolicDim& dim : state_.infos[input].shape.value_or(SymbolicShape{}))
                usedNames.insert(dim.toString());
        std::map<char, int> useCounts;
        for (const ValueId input : model_.getMainGraph().inputs) {
            std::optional<SymbolicShape>& dims = state_.infos[input].shape;
            for (std::size_t axis = 0; dims && axis < dims->size(); ++axis) {
                if ((*dims)[axis].isKnown()) continue;
                const bool isImage = dims->size() == 4;
                const std::string_view layout = !isImage ? "NL" : (*dims)[3].getValueOr(5) <= 4 ? "NHWC" : "NCHW";
                const char axisLabel = layout[std::min(axis, layout.size() - 1)];
                std::string name;
                do {
                    name = axisLabel + (++useCounts[axisLabel] > 1 ? std::to_string(useCounts[axisLabel]) : "");
                } while (usedNames.contains(name));
                (*dims)[axis] = SymbolicDim::fromName(name);
            }
        }
    }

    /// Stores `info`. The declared type may be stale, so it only supplies what `info` leaves unknown.
    void storeInfo(ValueId id, SymbolicInfo info) {
        if (id == noId || model_.values[id].weight) return;
        if (inputTypes_ && inputTypes_->contains(id) && !info.getStaticShape())
            info = SymbolicInfo::fromType(inputTypes_->at(id));
        if (!info.shape || !std::ranges::all_of(*info.shape, &SymbolicDim::isKnown)) {
            SymbolicInfo declared = SymbolicInfo::fromType(model_.values[id].type);
            if (visitor_) declared = declared.withRankOnly();
            if (info.kind == ValueType::Kind::Unknown) info = declared;
            if (info.elementType == ElementType::Undefined) info.elementType = declared.elementType;
            if (!info.shape) info.shape = declared.shape;
            for (std::size_t axis = 0; info.shape && axis < info.shape->size(); ++axis) {
                SymbolicDim& dim = (*info.shape)[axis];
                if (!dim.isKnown() && declared.shape && declared.shape->size() == info.shape->size())
                    dim = (*declared.shape)[axis];
                if (!dim.isKnown() && info.kind == ValueType::Kind::Tensor) dim = state_.makeAnonymousDim();
            }
        }
        state_.infos[id] = std::move(info);
    }

    void inferGraph(GraphId graph, int loopDepth) {
        for (const NodeId id : model_.graphs[graph].nodes) {
            const Node& node = model_.nodes[id];
            if (node.outputs.size() == 1 && node.outputs[0] != noId && model_.values[node.outputs[0]].weight) continue;
            if (visitor_ && isReached_) (*visitor_)(id, state_);
            for (const GraphId subgraph : node.getSubgraphs()) {
                const ScopedValue reachedScope(isReached_, visitor_ && isReached_ && isSubgraphReached(node, subgraph));
                inferSubgraph(node, subgraph, loopDepth);
            }
            std::vector<SymbolicInfo> outputs = shapes::inferNodeOutputs(model_, node, state_);
            for (std::size_t index = 0; index < outputs.size(); ++index)
                storeInfo(node.outputs[index], std::move(outputs[index]));
        }
    }

    bool isSubgraphReached(const Node& node, GraphId subgraph) const {
        if (node.op != "If" || node.inputs.empty() || node.inputs[0] == noId) return true;
        const SymbolicShape condition = state_.infos[node.inputs[0]].getElements().value_or(SymbolicShape{});
        return condition.size() == 1 && condition[0].isStatic() &&
               std::ranges::any_of(node.attributes, [&](const Attribute& attribute) {
                   const auto* branch = std::get_if<Subgraph>(&attribute.value);
                   return branch && branch->graph == subgraph &&
                          attribute.name == (condition[0].is(0) ? "else_branch" : "then_branch");
               });
    }

    void inferSubgraph(const Node& node, GraphId subgraph, int loopDepth) {
        const std::vector<ValueId>& parameters = model_.graphs[subgraph].inputs;
        if (subgraph == node.function) {
            auto parameter = parameters.begin();
            for (const ValueId input : node.inputs)
                if (input != noId && parameter != parameters.end()) storeInfo(*parameter++, state_.infos[input]);
        } else if (node.op == "Loop" && node.inputs.size() == parameters.size() && parameters.size() >= 2 &&
                   model_.graphs[subgraph].outputs.size() + 1 >= parameters.size()) {
            inferLoop(node, subgraph, loopDepth);
            return;
        }
        inferGraph(subgraph, loopDepth);
    }

    void inferLoop(const Node& node, GraphId subgraph, int loopDepth) {
        const Graph& graph = model_.graphs[subgraph];
        std::vector<SymbolicInfo> assumed;
        for (const ElementType elementType : {ElementType::Int64, ElementType::Bool}) {
            const Shape shape = ops::getLoopScalarShape(model_.values[graph.inputs[assumed.size()]].type);
            assumed.push_back(SymbolicInfo::makeTensor(elementType, SymbolicShape(shape.begin(), shape.end())));
        }
        for (std::size_t index = 2; index < node.inputs.size(); ++index) {
            const SymbolicInfo initial = node.inputs[index] == noId ? SymbolicInfo{} : state_.infos[node.inputs[index]];
            assumed.push_back(loopDepth < maxFixpointLoopDepth ? initial.withoutElements() : initial.withRankOnly());
        }
        for (int pass = 0; pass < (loopDepth < maxFixpointLoopDepth ? 3 : 1); ++pass) {
            for (std::size_t index = 0; index < assumed.size(); ++index) storeInfo(graph.inputs[index], assumed[index]);
            inferGraph(subgraph, loopDepth + 1);
            bool hasConverged = true;
            for (std::size_t index = 2; index < assumed.size(); ++index) {
                const SymbolicInfo& inferred = state_.infos[graph.outputs[index - 1]];
                if (isAssumptionValid(assumed[index], inferred)) continue;
                hasConverged = false;
                assumed[index] = pass == 0 ? joinInfos(assumed[index], inferred)
                                           : joinInfos(assumed[index], inferred).withRankOnly();
            }
            if (hasConverged) return;
        }
    }

    const Model& model_;
    shapes::InferenceState state_;
    const std::map<ValueId, ValueType>* inputTypes_ = nullptr;
    const NodeVisitor* visitor_ = nullptr;
    bool isReached_ = true;
};

}  // namespace

std::vector<SymbolicInfo> inferSymbolicInfos(const Model& model, const std::map<ValueId, ValueType>& inputTypes) {
    return ShapeInference(model).run(inputTypes);
}

std::vector<SymbolicInfo> inferReachedNodes(const Model& model, const std::map<ValueId, SymbolicInfo>& inputs,
                                            NodeVisitor visitor) {
    return ShapeInference(model).run(inputs, visitor);
}

std::vector<ValueType> inferTypes(const Model& model, const std::map<ValueId, ValueType>& inputTypes) {
    std::vector<ValueType> types;
    types.reserve(model.values.size());
    for (const SymbolicInfo& info : inferSymbolicInfos(model, inputTypes)) types.push_back(info.toValueType());
    return types;
}

}  // namespace opscope
