#include "core/paddle/lowering_context.h"
#include "kernels/tensor/checked_math.h"

namespace opscope::paddle {
namespace {

struct RnnCell {
    std::string_view op;
    /// The Paddle gate index of each ONNX gate.
    std::vector<Index> gateOrder;
    const char* activation = nullptr;
};

Term reorderGates(Term weight, const RnnCell& cell) {
    const Term gates = reshape(weight, {std::ssize(cell.gateOrder), -1});
    return reshape(gather(gates, weight.emitter->addConstant(Tensor::vector(cell.gateOrder))), emitShape(weight));
}

Term lowerRnn(LoweringContext& context) {
    const std::array<RnnCell, 4> cells{
        {{"LSTM", {0, 3, 1, 2}}, {"GRU", {1, 0, 2}}, {"RNN", {0}, "Tanh"}, {"RNN", {0}, "Relu"}}};
    const RnnCell& cell = cells[context.getEnumIndex("mode", {"LSTM", "GRU", "RNN_TANH", "RNN_RELU"})];
    const Index directionCount = context.getBool("is_bidirec") ? 2 : 1;
    const Index layerCount = context.getInt("num_layers", 1);
    const Terms weights = context.getInputs("weight_list");
    const Terms initialStates = context.getInputs("pre_state");
    // The list has two matrices per layer and direction, followed by their biases in the same order.
    if (layerCount < 1 || std::ssize(weights) / 4 / directionCount != layerCount)
        fail("weight_list has {} tensors for num_layers = {}, but must have {} per layer and at least one layer",
             weights.size(), layerCount, 4 * directionCount);
    const Term lengths =
        context.hasInput("sequence_length") ? cast(context.getInput("sequence_length"), ElementType::Int32) : Term();

    const Index hiddenSize = context.getInt("hidden_size", 0);
    const Index outputSize = checkedMultiply(directionCount, hiddenSize, "the total hidden_size of both directions");
    AttributeArguments attributes{{"hidden_size", hiddenSize},
                                  {"direction", directionCount == 2 ? "bidirectional" : "forward"}};
    if (cell.op == "GRU") attributes.emplace_back("linear_before_reset", 1);
    if (cell.activation)
        attributes.emplace_back("activations", std::vector<std::string>(directionCount, cell.activation));
    Term x = context.getInput();
    std::vector<Terms> finalStates(cell.op == "LSTM" ? 2 : 1);
    for (Index layer = 0; layer < layerCount; ++layer) {
        const auto stackDirections = [&](Index offset) {
            Terms directionWeights;
            for (Index direction = 0; direction < directionCount; ++direction)
                directionWeights.push_back(
                    reorderGates(weights[offset + 2 * (layer * directionCount + direction)], cell));
            return stack(directionWeights, 0);
        };
        const Index biasOffset = 2 * layerCount * directionCount;
        Terms inputs{x, stackDirections(0), stackDirections(1),
                     concat({stackDirections(biasOffset), stackDirections(biasOffset + 1)}, 1), lengths};
        for (std::size_t index = 0; index < finalStates.size(); ++index)
            inputs.push_back(layerCount == 1 ? initialStates.at(index)
                                             : slice(initialStates.at(index), 0, layer * directionCount,
                                                     (layer + 1) * directionCount));
        const Terms outputs = context.getEmitter().emit(cell.op, inputs, attributes, 1 + std::ssize(finalStates));
        x = reshape(transpose(outputs[0], {0, 2, 1, 3}), {0, 0, outputSize});
        for (std::size_t index = 0; index < finalStates.size(); ++index)
            finalStates[index].push_back(outputs[index + 1]);
    }
    Terms states;
    for (const Terms& layerStates : finalStates) states.push_back(concat(layerStates, 0));
    context.setOutputs("state", states);
    return x;
}

/// Finds the highest-scoring tag path of each sequence. With boundary tags, the last row of `transitions` is for the
/// start of a sequence, and the row before it for the end.
Term lowerViterbiDecode(LoweringContext& context) {
    const Term emissions = context.getInput();
    const Term transitions = context.getInput("transitions");
    const Term lengths = unsqueeze(flatten(castToInt64(context.getInput("lengths"))), {1});
    const bool hasBoundaries = context.getBool("include_bos_eos_tag", true);
    const Term maxLength = maximum(reduce("ReduceMax", lengths), 1);
    const Term identityTags = range(emitDim(transitions, 0));
    const Term firstEmission = selectIndex(emissions, 1, 0);

    const Terms forward = emitLoop(
        maxLength, {hasBoundaries ? firstEmission + selectIndex(transitions, 0, -1) : firstEmission},
        [&](Term step, const Terms& state) {
            const Term candidates = unsqueeze(state[0], {2}) + transitions;
            const Term isActive = (step > 0) & (step < lengths);
            Term scores = where(isActive, reduce("ReduceMax", candidates, {1}) + gather(emissions, step, 1), state[0]);
            if (hasBoundaries)
                scores = where(equal(lengths, step + 1), scores + selectIndex(transitions, 0, -2), scores);
            return IterationResult{
                {scores},
                {where(isActive, emit("ArgMax", {candidates}, {{"axis", 1}, {"keepdims", 0}}), identityTags)}};
        });
    const Terms backward =
        emitLoop(maxLength, {emit("ArgMax", {forward[0]}, {{"axis", 1}})}, [&](Term iteration, const Terms& state) {
            return IterationResult{{gatherElements(gather(forward[1], maxLength - 1 - iteration), state[0], 1)},
                                   {squeeze(state[0], {1})}};
        });
    const Term path = transpose(slice(backward[1], 0, -1, axisStart, -1), {1, 0});
    context.setOutput("path", where(range(maxLength) < lengths, path, 0));
    return reduce("ReduceMax", forward[0], {1});
}

}  // namespace

LoweringDefs getRecurrentLowerings() {
    return {
        {"rnn", "=", "x|Input pre_state weight_list sequence_length -dropout_state > out dropout_state state",
         lowerRnn},
        {"viterbi_decode", "=", "x|Input transitions|Transition lengths|Length > scores path", lowerViterbiDecode},
    };
}

}  // namespace opscope::paddle
