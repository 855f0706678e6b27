#include "core/runtime/qdq_fusion.h"

#include <algorithm>

namespace opscope {
namespace {

// The first opset with per-channel scales.
constexpr int emittedOpset = 13;
// With a larger K, the sum of 8-bit products could overflow int32.
constexpr Index maxKSize = 33000;

bool isStandardOp(const Node& node, std::string_view op) {
    return node.op == op && node.domain.empty() && node.function == noId && node.outputs.size() == 1 &&
           node.outputs[0] != noId && node.inputs.size() >= 2 && node.inputs[0] != noId && node.inputs[1] != noId;
}

struct DequantizeInputs {
    NodeId node;
    ValueId quantized;
    ValueId scale;
    ValueId zeroPoint;
};

class QdqRewriter {
public:
    explicit QdqRewriter(Model& model) : model_(model) {}

    void rewriteModel() {
        for (Graph& graph : model_.graphs) {
            order_.clear();
            for (const NodeId id : graph.nodes) {
                order_.push_back(id);
                rewriteNode(id);
            }
            graph.nodes = order_;
        }
        std::vector<bool> isUsed(model_.values.size());
        for (const Node& node : model_.nodes)
            for (const ValueId input : node.inputs)
                if (input != noId) isUsed[input] = true;
        for (const Graph& graph : model_.graphs)
            for (const ValueId output : graph.outputs) isUsed[output] = true;
        for (Graph& graph : model_.graphs)
            std::erase_if(graph.nodes, [&](NodeId id) {
                return isStandardOp(model_.nodes[id], "DequantizeLinear") && !isUsed[model_.nodes[id].outputs[0]];
            });
    }

private:
    const Weight* findWeight(ValueId valueId) const {
        return valueId == noId ? nullptr : model_.values[valueId].weight.get();
    }

    static bool is8BitWeight(const Weight* weight) {
        return weight && (weight->getType() == ElementType::Int8 || weight->getType() == ElementType::UInt8);
    }

    /// Returns the inputs of the 8-bit DequantizeLinear that produces `valueId`, if its scale is constant and either
    /// per-tensor or, if `rank` > 0, per-channel along `axis`.
    std::optional<DequantizeInputs> findDequantizeInputs(ValueId valueId, Index rank = 0, Index axis = 0) const {
        const NodeId id = model_.values[valueId].producer;
        if (id == noId || !isStandardOp(model_.nodes[id], "DequantizeLinear")) return std::nullopt;
        const Node& node = model_.nodes[id];
        const DequantizeInputs inputs{id, node.inputs[0], node.inputs[1],
                                      node.inputs.size() > 2 ? node.inputs[2] : noId};
        const Weight* scale = findWeight(inputs.scale);
        const Weight* typeSource = findWeight(inputs.zeroPoint == noId ? inputs.quantized : inputs.zeroPoint);
        if (!scale || scale->getType() != ElementType::Float32 || scale->getShape().rank() > 1 ||
            !is8BitWeight(typeSource))
            return std::nullopt;
        Index quantizationAxis = 1;
        for (const Attribute& attribute : node.attributes) {
            const Index* integer = std::get_if<Index>(&attribute.value);
            if (!integer || (attribute.name != "axis" && *integer != 0)) return std::nullopt;
            if (attribute.name == "axis") quantizationAxis = *integer;
        }
        const bool isSupported = scale->getShape().getElementCount() == 1 ||
                                 (rank > 0 && (quantizationAxis == axis || quantizationAxis == axis - rank));
        return isSupported ? std::optional(inputs) : std::nullopt;
    }

    void rewriteNode(NodeId id) {
        const Node original = isStandardOp(model_.nodes[id], "Conv") || isStandardOp(model_.nodes[id], "MatMul")
                                  ? model_.nodes[id]
                                  : Node{};
        const NodeId producer = original.inputs.empty() ? noId : model_.values[original.inputs[1]].producer;
        const Weight* weight = producer != noId && isStandardOp(model_.nodes[producer], "DequantizeLinear")
                                   ? findWeight(model_.nodes[producer].inputs[0])
                                   : nullptr;
        if (!is8BitWeight(weight)) return;
        const bool isConv = original.op == "Conv";
        const Shape shape = weight->getShape();
        if ((isConv ? shape.rank() < 3 : shape.rank() != 2) ||
            (isConv ? shape.dropFront(1).getElementCount() : shape[0]) > maxKSize)
            return;
        const auto aInputs = findDequantizeInputs(original.inputs[0]);
        const auto bInputs = findDequantizeInputs(original.inputs[1], shape.rank(), isConv ? 0 : 1);
        if (!aInputs || !bInputs) return;

        // Emit the scale and bias first, so that the dequantization directly follows the GEMM and can be its epilogue.
        order_.pop_back();
        const ValueId scale = emitNode(id, "Mul", {aInputs->scale, bInputs->scale});
        ValueId bias = original.inputs.size() > 2 ? original.inputs[2] : noId;
        if (bias != noId)
            bias = emitNode(id, "Reshape",
                            {bias, addShapeConstant(Shape::makeFilled(shape.rank() - 1, 1).withValue(0, -1))});
        const ValueId accumulator = addValue(original.graph, id);
        Node& integerNode = model_.nodes[id];
        integerNode.op = isConv ? "ConvInteger" : "MatMulInteger";
        integerNode.inputs = {aInputs->quantized, bInputs->quantized, aInputs->zeroPoint, bInputs->zeroPoint};
        integerNode.outputs = {accumulator};
        order_.push_back(id);
        const ValueId dequantized =
            emitNode(id, "DequantizeLinear", {accumulator, scale}, {{"axis", Index{isConv ? 1 : -1}}});
        if (bias != noId) emitNode(id, "Add", {dequantized, bias});
        model_.nodes.back().outputs = original.outputs;
        model_.values[original.outputs[0]].producer = order_.back();
    }

    ValueId addValue(GraphId graph, NodeId producer) {
        model_.values.push_back({.graph = graph, .producer = producer});
        return static_cast<ValueId>(model_.values.size() - 1);
    }

    ValueId addShapeConstant(const Shape& sizes) {
        const ValueId valueId = addValue(mainGraph, noId);
        model_.values[valueId].weight =
            std::make_shared<Weight>(Tensor::vector(std::vector<Index>(sizes.begin(), sizes.end())));
        return valueId;
    }

    ValueId emitNode(NodeId loweredFrom, std::string op, std::vector<ValueId> inputs,
                     std::vector<Attribute> attributes = {}) {
        const GraphId graph = model_.nodes[loweredFrom].graph;
        order_.push_back(static_cast<NodeId>(model_.nodes.size()));
        const ValueId output = addValue(graph, order_.back());
        model_.nodes.push_back({.op = std::move(op),
                                .opset = emittedOpset,
                                .graph = graph,
                                .inputs = std::move(inputs),
                                .outputs = {output},
                                .attributes = std::move(attributes),
                                .loweredFrom = model_.getVisibleNode(loweredFrom)});
        return output;
    }

    Model& model_;
    std::vector<NodeId> order_;
};

}  // namespace

void fuseQdqNodes(Model& model) {
    QdqRewriter(model).rewriteModel();
}

}  // namespace opscope
