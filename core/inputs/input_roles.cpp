#include "core/inputs/input_roles.h"

#include <set>

#include <absl/strings/match.h>

#include "core/ops/node_traits.h"

namespace opscope {
namespace {

/// An operator's input that indexes one axis of another input.
struct IndexOperand {
    std::string_view op;
    std::size_t indicesInput;
    std::size_t tableInput;
    /// The default of `axisAttribute`.
    Index axis = 0;
    std::string_view axisAttribute;
    /// Whether the indices' last axis holds coordinates along the axes from `axis` on.
    bool hasIndexTuples = false;
};

constexpr auto indexOperands = std::to_array<IndexOperand>({
    {"Gather", 1, 0, 0, "axis"},
    {"GatherElements", 1, 0, 0, "axis"},
    {"GatherND", 1, 0, 0, "batch_dims", true},
    {"NegativeLogLikelihoodLoss", 1, 0, 1},
    {"RoiAlign", 2, 0},
    {"RotaryEmbedding", 3, 1},
    {"Scatter", 1, 0, 0, "axis"},
    {"ScatterElements", 1, 0, 0, "axis"},
    {"ScatterND", 1, 0, 0, "", true},
    {"SoftmaxCrossEntropyLoss", 1, 0, 1},
    {"ai.onnx.ml.ArrayFeatureExtractor", 1, 0, -1},
    {"com.microsoft.EmbedLayerNormalization", 0, 2},
    {"com.microsoft.EmbedLayerNormalization", 1, 4},
    {"com.microsoft.EmbedLayerNormalization", 8, 3},
    {"com.microsoft.GatherBlockQuantized", 1, 0, 0, "gather_axis"},
    {"com.microsoft.GroupQueryAttention", 9, 7},
    {"com.microsoft.RotaryEmbedding", 1, 2},
});

void addIndexUse(InputUses& uses, const Node& node, const IndexOperand& operand,
                 const std::vector<SymbolicInfo>& infos) {
    uses.isIndex = true;
    if (infos.empty()) return;
    const ValueId table = node.inputs[operand.tableInput];
    const SymbolicShape tableShape = infos[table].shape.value_or(SymbolicShape{});
    const auto attribute = std::ranges::find(node.attributes, operand.axisAttribute, &Attribute::name);
    const Index* axis = attribute == node.attributes.end() ? nullptr : std::get_if<Index>(&attribute->value);
    Index firstAxis = axis ? *axis : operand.axis;
    if (firstAxis < 0) firstAxis += std::ssize(tableShape);
    const SymbolicShape indicesShape = infos[node.inputs[operand.indicesInput]].shape.value_or(SymbolicShape{});
    const Index axisCount = operand.hasIndexTuples && !indicesShape.empty() ? indicesShape.back().getValueOr(1) : 1;
    for (Index index = firstAxis; index >= 0 && index < std::ssize(tableShape) && index - firstAxis < axisCount;
         ++index) {
        const Index size = tableShape[index].getValueOr(0);
        if (size <= 0 || (uses.tableSize > 0 && uses.tableSize <= size)) continue;
        uses.table = table;
        uses.tableSize = size;
    }
}

}  // namespace

std::vector<std::string_view> listIndexingOperators() {
    std::vector<std::string_view> names;
    std::ranges::transform(indexOperands, std::back_inserter(names), &IndexOperand::op);
    return names;
}

bool containsAny(const std::string& name, std::initializer_list<std::string_view> substrings) {
    return std::ranges::any_of(
        substrings, [&](std::string_view substring) { return absl::StrContainsIgnoreCase(name, substring); });
}

bool isKeyValueCache(const Value& input) {
    return containsAny(input.name, {"past", "cache"}) && input.type.dimensions && input.type.dimensions->size() > 2;
}

bool isImageInput(const Value& input, std::size_t rank) {
    return rank == 4 && (isFloat(input.type.elementType) || input.type.elementType == ElementType::UInt8) &&
           !isKeyValueCache(input) && !containsAny(input.name, {"mask"});
}

InputUses findInputUses(const Model& model, ValueId input, const std::vector<SymbolicInfo>& infos) {
    InputUses uses;
    std::set<ValueId> visited{input};
    for (std::vector<ValueId> pending{input}; !pending.empty();) {
        const ValueId valueId = pending.back();
        pending.pop_back();
        const auto visit = [&](ValueId next) {
            if (next != noId && visited.insert(next).second) pending.push_back(next);
        };
        // The outputs of a Paddle operator's lowering are that operator's outputs.
        const Graph& graph = model.graphs[model.values[valueId].graph];
        for (std::size_t index = 0; graph.isInternal && graph.owner != noId && index < graph.outputs.size(); ++index)
            if (const Node& owner = model.nodes[graph.owner];
                graph.outputs[index] == valueId && owner.loweredFrom == noId)
                visit(owner.outputs[index]);
        for (const NodeId consumer : model.values[valueId].consumers) {
            const Node& node = model.nodes[consumer];
            if (node.inputs[0] == valueId && ops::hasTrait(model, node, ops::PreservesElements | ops::SelectsElements))
                std::ranges::for_each(node.outputs, visit);
            uses.isDivisor = uses.isDivisor || (node.op == "Div" && node.inputs.back() == valueId);
            const std::string op = getQualifiedOp(node);
            for (const IndexOperand& operand : indexOperands)
                if (operand.op == op && std::max(operand.indicesInput, operand.tableInput) < node.inputs.size() &&
                    node.inputs[operand.indicesInput] == valueId && node.inputs[operand.tableInput] != noId)
                    addIndexUse(uses, node, operand, infos);
        }
    }
    return uses;
}

}  // namespace opscope
