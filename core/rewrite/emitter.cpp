#include "core/rewrite/emitter.h"

#include "core/ops/node_traits.h"
#include "core/ops/standalone_op.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"

namespace opscope::rewrite {
namespace {

/// A folded constant may have at most this many more elements than its inputs combined. A larger result is computed at
/// run time, which keeps a saved model small.
constexpr Index maxFoldedElementGrowth = 4096;

}  // namespace

const SymbolicInfo& Term::getInfo() const {
    if (id == noId) fail("a required input is missing");
    return emitter->getInfo(id);
}

Index Term::getRank() const {
    const std::optional<SymbolicShape>& dims = getInfo().shape;
    if (!dims) fail("the rank of an input is dynamic, but must be static");
    return std::ssize(*dims);
}

Index Term::getStaticDim(Index axis) const {
    const std::optional<SymbolicShape>& dims = getInfo().shape;
    return dims ? (*dims)[resolveAxis(axis, std::ssize(*dims))].getValueOr(-1) : -1;
}

std::optional<std::vector<Index>> Term::getConstantInts() const {
    const Tensor constant = getInfo().getConstant();
    return constant ? std::optional(kernels::toIntegers(kernels::cast(constant, ElementType::Int64))) : std::nullopt;
}

std::optional<std::vector<double>> Term::getConstantDoubles() const {
    const Tensor constant = getInfo().getConstant();
    return constant ? std::optional(kernels::toDoubles(constant)) : std::nullopt;
}

Term Emitter::makeTerm(ValueId id, SymbolicInfo info) {
    inferenceState_.infos.resize(model_.values.size());
    inferenceState_.infos[id] = std::move(info);
    return {this, id};
}

Term Emitter::addConstant(WeightPtr weight) {
    const ValueId id = addValue(formatText("constant_{}", model_.values.size())).id;
    model_.graphs[graph_].initializers.push_back(id);
    model_.values[id].weight = std::move(weight);
    return makeTerm(id, SymbolicInfo::fromWeight(model_.values[id].weight));
}

Term Emitter::addParameter(SymbolicInfo info, std::string name) {
    if (name.empty()) name = formatText("parameter_{}", model_.values.size());
    const ValueId id = input(std::move(name), info.toValueType()).id;
    return makeTerm(id, std::move(info));
}

Subgraph Emitter::buildSubgraph(FunctionRef<Terms()> build, bool isInternal) {
    return Builder::body([&] {
        model_.graphs[graph_].isInternal = isInternal;
        for (const Term result : build()) {
            const ValueId output = toGraphOutput(result).id;
            model_.graphs[graph_].outputs.push_back(output);
        }
    });
}

/// Returns a weight that computes the output of `node` from its constant inputs on first use, so that opening a model
/// reads no weights. Returns null if `node` cannot be folded.
WeightPtr Emitter::makeLazyConstant(const Node& node, const SymbolicInfo& resultInfo) const {
    const std::optional<Shape> shape = resultInfo.getStaticShape();
    if (!shape || node.inputs.empty() || node.outputs.size() != 1 || !node.getSubgraphs().empty() ||
        ops::hasTrait(model_, node, ops::IsRandom | ops::RunsFunctionBody))
        return nullptr;
    std::vector<WeightPtr> operands;
    Index excessElementCount = shape->getElementCount() - maxFoldedElementGrowth;
    for (const ValueId input : node.inputs) {
        operands.push_back(input == noId ? nullptr : getInfo(input).weight);
        if (input != noId && !operands.back()) return nullptr;
        if (input != noId && excessElementCount > 0)
            excessElementCount -= operands.back()->getShape().getElementCount();
    }
    if (excessElementCount > 0) return nullptr;
    return std::make_shared<const Weight>(resultInfo.elementType, *shape,
                                          [operands, compute = ops::StandaloneOp(node)] {
                                              std::vector<Tensor> tensors;
                                              tensors.reserve(operands.size());
                                              for (const WeightPtr& operand : operands)
                                                  tensors.push_back(operand ? operand->getTensor() : Tensor());
                                              return kernels::toContiguous(compute(tensors));
                                          });
}

Terms Emitter::emit(std::string_view op, const Terms& inputs, const AttributeArguments& attributes, Index outputCount) {
    Node node{.op = std::string(op),
              .opset = rewriteOpset,
              .outputs = std::vector<ValueId>(outputCount),
              .attributes = {attributes.begin(), attributes.end()},
              .loweredFrom = sourceNode_};
    for (const Term input : inputs) node.inputs.push_back(input.id);
    while (!node.inputs.empty() && node.inputs.back() == noId) node.inputs.pop_back();
    std::vector<SymbolicInfo> outputInfos = shapes::inferNodeOutputs(model_, node, inferenceState_);
    if (outputCount == 1 && !outputInfos[0].weight) outputInfos[0].weight = makeLazyConstant(node, outputInfos[0]);
    if (outputInfos.empty() ||
        !std::ranges::all_of(outputInfos, [](const SymbolicInfo& info) { return info.weight != nullptr; }))
        return insertNode(std::move(node), std::move(outputInfos));
    Terms constants;
    for (const SymbolicInfo& info : outputInfos) constants.push_back(addConstant(info.weight));
    return constants;
}

Terms Emitter::insertNode(Node node, std::vector<SymbolicInfo> outputInfos) {
    const NodeId id = addNode(std::move(node));
    Terms outputs;
    for (std::size_t index = 0; index < outputInfos.size(); ++index) {
        const ValueId output = model_.nodes[id].outputs[index];
        outputs.push_back(output == noId ? Term() : makeTerm(output, std::move(outputInfos[index])));
    }
    return outputs;
}

}  // namespace opscope::rewrite
