#include "core/shapes/inference_context.h"

namespace opscope::shapes {
namespace {

using Kind = ValueType::Kind;

const SymbolicInfo& getSubgraphOutput(InferenceContext& context, GraphId subgraph, std::size_t output) {
    return context.getInfo(context.attributes.getModel().graphs[subgraph].outputs.at(output));
}

GraphId getSubgraphId(InferenceContext& context, std::string_view attribute) {
    return context.attributes.require<Subgraph>(attribute).graph;
}

SymbolicInfo withKind(Kind kind, const SymbolicInfo& info) {
    SymbolicInfo result = info.withoutElements();
    result.kind = kind;
    return result;
}

SymbolicInfo insertAxis(const SymbolicInfo& item, Index axis, const SymbolicDim& count) {
    SymbolicInfo result = item.withoutElements();
    if (result.shape)
        result.shape->insert(result.shape->begin() + resolveAxis(axis, std::ssize(*result.shape) + 1), count);
    return result;
}

void inferFunctionCall(InferenceContext& context) {
    for (std::size_t index = 0; index < context.outputs.size(); ++index)
        context.outputs[index] = getSubgraphOutput(context, context.getNode().function, index);
}

void inferIf(InferenceContext& context) {
    const SymbolicDim condition = context.getInput(0).getElements().value_or(SymbolicShape(1)).at(0);
    const GraphId firstBranch = getSubgraphId(context, condition.is(0) ? "else_branch" : "then_branch");
    const GraphId secondBranch = condition.isStatic() ? firstBranch : getSubgraphId(context, "else_branch");
    for (std::size_t index = 0; index < context.outputs.size(); ++index)
        context.outputs[index] =
            joinInfos(getSubgraphOutput(context, firstBranch, index), getSubgraphOutput(context, secondBranch, index));
}

void inferLoop(InferenceContext& context) {
    for (Index index = 0; index < std::ssize(context.outputs); ++index) {
        const SymbolicInfo& bodyOutput = getSubgraphOutput(context, getSubgraphId(context, "body"), index + 1);
        context.outputs[index] = index + 2 < context.getInputCount()
                                     ? joinInfos(bodyOutput, context.getInput(index + 2))
                                     : insertAxis(bodyOutput, 0, {});
    }
}

void inferScan(InferenceContext& context) {
    std::ranges::fill(context.outputs, SymbolicInfo{});
    if (context.attributes.getOpset() < 9) return;
    const Index stateCount = context.getScanStateCount();
    const std::vector<Index> inputAxes = context.attributes.getInts("scan_input_axes");
    const std::vector<Index> outputAxes = context.attributes.getInts("scan_output_axes");
    for (Index index = 0; index < std::ssize(context.outputs); ++index) {
        const SymbolicInfo& bodyOutput = getSubgraphOutput(context, getSubgraphId(context, "body"), index);
        context.outputs[index] =
            index < stateCount ? bodyOutput.withoutElements()
                               : insertAxis(bodyOutput, outputAxes.empty() ? 0 : outputAxes.at(index - stateCount),
                                            context.getDim(stateCount, inputAxes.empty() ? 0 : inputAxes[0]));
    }
}

void inferSequenceEmpty(InferenceContext& context) {
    context.outputs[0] = {Kind::Sequence, context.attributes.getElementType("dtype", ElementType::Float32)};
}

void inferSequenceConstruct(InferenceContext& context) {
    SymbolicInfo item = context.getInput(0);
    for (Index input = 1; input < context.getInputCount(); ++input) item = joinInfos(item, context.getInput(input));
    context.outputs[0] = withKind(Kind::Sequence, item);
}

void inferSequenceInsert(InferenceContext& context) {
    context.outputs[0] = withKind(Kind::Sequence, joinInfos(context.getInput(1), context.getInput(0)));
}

void inferSequenceErase(InferenceContext& context) {
    context.outputs[0] = context.getInput(0);
}

void inferSequenceAt(InferenceContext& context) {
    context.outputs[0] = context.getInput(0).containedType ? SymbolicInfo::fromType(*context.getInput(0).containedType)
                                                           : withKind(Kind::Tensor, context.getInput(0));
}

void inferSequenceLength(InferenceContext& context) {
    context.setShape({});
}

void inferConcatFromSequence(InferenceContext& context) {
    const SymbolicInfo item = withKind(Kind::Tensor, context.getInput(0));
    if (context.attributes.getBool("new_axis")) {
        context.outputs[0] = insertAxis(item, context.attributes.getInt("axis", 0), {});
        return;
    }
    SymbolicShape dims = context.getShape(0);
    dims[context.getAxis(0, context.getRank(0))] = {};
    context.setShape(std::move(dims));
}

}  // namespace

ShapeRules getContainerRules() {
    return {
        {"function", inferFunctionCall},
        {"If", inferIf},
        {"Loop", inferLoop},
        {"Scan", inferScan},
        {"SequenceEmpty", inferSequenceEmpty},
        {"SequenceConstruct", inferSequenceConstruct},
        {"SequenceInsert", inferSequenceInsert},
        {"SequenceErase", inferSequenceErase},
        {"SequenceAt", inferSequenceAt},
        {"SequenceLength", inferSequenceLength, ElementType::Int64},
        {"ConcatFromSequence", inferConcatFromSequence},
    };
}

}  // namespace opscope::shapes
