#include "kernels/sequence/recurrent.h"

#include "core/ops/prepacked_weights.h"
#include "core/ops/registry.h"
#include "core/ops/standalone_op.h"
#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/data_movement.h"
#include "kernels/movement/gather.h"
#include "kernels/quantize/quantization.h"

namespace opscope::ops {
namespace {

using kernels::CellKind;
using kernels::TensorFunction;

enum RecurrentInput : std::uint8_t { X, W, R, Bias, SequenceLengths, InitialHidden, InitialCell, Peepholes, WScale };

/// Returns a function that multiplies by `rowCount` gate rows of the weight `input` (W or R) for `direction`.
using ProjectionFactory = TensorFunction (*)(const OpContext& context, RecurrentInput input, Index direction,
                                             Index firstRow, Index rowCount);

TensorFunction makeFloatProjection(const OpContext& context, RecurrentInput input, Index direction, Index firstRow,
                                   Index rowCount) {
    const auto packed =
        getPrepackedInput(context, input, {direction, firstRow, rowCount}, {}, [&](const Weight& weight) {
            const Tensor gates = kernels::selectIndex(weight.readRows(direction, 1), 0, 0).slice(0, firstRow, rowCount);
            return kernels::PackedMatrices(kernels::transposeMatrices(kernels::widenToFloat32(gates)));
        });
    return [packed](const Tensor& x) { return kernels::matMul(x, *packed); };
}

/// The weights are 8-bit and stored transposed. The other operand is quantized dynamically on each call.
TensorFunction makeQuantizedProjection(const OpContext& context, RecurrentInput input, Index direction,
                                       Index /*firstRow*/, Index /*rowCount*/) {
    const Index scaleInput = WScale + 2 * (input - W);
    const auto selectDirection = [&](Index parameterInput) {
        return kernels::gather(context.getInput(parameterInput), Tensor::scalar(direction), 0);
    };
    const auto packed = getPrepackedInput(context, input, {direction}, {scaleInput + 1}, [&](const Weight& weight) {
        return kernels::PackedMatrices(kernels::subtractZeroPoint(
            kernels::selectIndex(weight.readRows(direction, 1), 0, 0), selectDirection(scaleInput + 1)));
    });
    return [packed, scale = selectDirection(scaleInput)](const Tensor& x) {
        const kernels::ScaledQuantizedTensor quantizedInput = kernels::quantizeDynamically(x);
        return kernels::dequantize(kernels::matMul(quantizedInput.quantized.toGemmInput(packed->getType()), *packed),
                                   {quantizedInput.scale * scale});
    };
}

class RecurrentLayer {
public:
    RecurrentLayer(Attributes& attributes, CellKind kind, bool isQuantized)
        : isQuantized_(isQuantized),
          isBatchFirst_(attributes.getBool("layout")),
          direction_(attributes.getEnum<Direction>("direction", {"forward", "reverse", "bidirectional"})) {
        // The hidden size follows from the weight shapes, and every named output is always computed.
        attributes.ignore("hidden_size");
        attributes.ignore("output_sequence");
        std::vector<std::string> defaultActivations{"Sigmoid", "Tanh", "Tanh"};
        if (kind == CellKind::Gru) defaultActivations.pop_back();
        if (kind == CellKind::Rnn) defaultActivations = {"Tanh"};
        const std::vector<std::string> activationNames = attributes.getStrings("activations");
        std::vector<float> alphas = attributes.getFloats("activation_alpha");
        std::vector<float> betas = attributes.getFloats("activation_beta");
        cells_.assign(direction_ == Direction::Bidirectional ? 2 : 1,
                      {.kind = kind,
                       .clip = attributes.getFloat("clip", 0),
                       .isLinearBeforeReset = kind == CellKind::Gru && attributes.getBool("linear_before_reset"),
                       .couplesInputAndForget = kind == CellKind::Lstm && attributes.getBool("input_forget")});
        if (!activationNames.empty() && activationNames.size() < cells_.size() * defaultActivations.size())
            fail("activations has {} entries, but must have {}", activationNames.size(),
                 cells_.size() * defaultActivations.size());
        for (std::size_t index = 0; index < cells_.size() * defaultActivations.size(); ++index)
            cells_[index / defaultActivations.size()].activations.push_back(
                makeActivation(activationNames.empty() ? defaultActivations[index % defaultActivations.size()]
                                                       : activationNames[index],
                               alphas, betas));
    }

    void operator()(OpContext& context) const {
        const Tensor x = toTimeMajor(requireRank(context.getInput(X), 3, "the input"));
        const Index hiddenSize = requireHiddenSize(context, x.shape()[2]);
        const Index batchSize = x.shape()[1];
        const Shape stateShape{std::ssize(cells_), batchSize, hiddenSize};
        const auto readInitialState = [&](RecurrentInput input) {
            if (!context.hasInput(input)) return kernels::makeZeroScalar(x.type()).broadcastTo(stateShape);
            return requireShape(toTimeMajor(requireRank(context.getInput(input), 3, "the initial state")), stateShape,
                                "the initial state");
        };
        const Tensor lengths = context.hasInput(SequenceLengths)
                                   ? requireShape(context.getInput(SequenceLengths), {batchSize}, "sequence_lens")
                                   : Tensor();
        const Tensor outputs(x.type(), Shape{x.shape()[0]} + stateShape);
        std::vector<Tensor> hiddenStates;
        std::vector<Tensor> cellStates;
        for (Index direction = 0; direction < std::ssize(cells_); ++direction) {
            kernels::RecurrentCell cell = cells_[direction];
            const Tensor projected = bindWeightsAndProject(context, x, direction, hiddenSize, cell);
            const kernels::RecurrentState initialState{
                kernels::selectIndex(readInitialState(InitialHidden), 0, direction),
                kernels::selectIndex(readInitialState(InitialCell), 0, direction)};
            const kernels::RecurrentState finalState = kernels::runRecurrent(
                cell, projected, initialState, lengths, direction_ == Direction::Reverse || direction == 1,
                kernels::selectIndex(outputs, 1, direction));
            hiddenStates.push_back(finalState.hidden);
            cellStates.push_back(finalState.cellState);
        }
        context.setOutput(0, isBatchFirst_ ? outputs.permute({2, 0, 1, 3}) : outputs);
        context.setOutput(1, toTimeMajor(kernels::stack(hiddenStates, 0)));
        if (cells_[0].kind == CellKind::Lstm) context.setOutput(2, toTimeMajor(kernels::stack(cellStates, 0)));
    }

private:
    enum class Direction : std::uint8_t { Forward, Reverse, Bidirectional };

    Index getGateCount() const { return std::array{1, 3, 4}[static_cast<int>(cells_[0].kind)]; }
    /// Swaps the batch and time axes if the layout is batch-first, so the same call also converts back.
    Tensor toTimeMajor(const Tensor& x) const { return isBatchFirst_ ? x.permute({1, 0, 2}) : x; }

    Index requireHiddenSize(const OpContext& context, Index inputSize) const {
        const Shape recurrentShape = context.getInputShape(R);
        const Index hiddenSize = recurrentShape.rank() == 3 ? recurrentShape[isQuantized_ ? 1 : 2] : 0;
        for (const auto& [input, kSize] : {std::pair(W, inputSize), std::pair(R, hiddenSize)}) {
            const Shape matrixShape =
                isQuantized_ ? Shape{kSize, getGateCount() * hiddenSize} : Shape{getGateCount() * hiddenSize, kSize};
            if (const Shape expectedShape = Shape{std::ssize(cells_)} + matrixShape;
                context.getInputShape(input) != expectedShape)
                fail("the weight {} is {}, but must be {}", input == W ? "W" : "R",
                     toString(context.getInputShape(input)), toString(expectedShape));
        }
        return hiddenSize;
    }

    /// Binds the recurrent weights to `cell`, and returns the input projection of the gates for all time steps.
    Tensor bindWeightsAndProject(const OpContext& context, const Tensor& x, Index direction, Index hiddenSize,
                                 kernels::RecurrentCell& cell) const {
        const ProjectionFactory makeProjection = isQuantized_ ? makeQuantizedProjection : makeFloatProjection;
        const Index rowCount = getGateCount() * hiddenSize;
        const auto readVector = [&](RecurrentInput input, Index length, const char* name) {
            return context.hasInput(input)
                       ? kernels::selectIndex(requireShape(context.getInput(input), {std::ssize(cells_), length}, name),
                                              0, direction)
                       : Tensor();
        };
        cell.peepholes = readVector(Peepholes, 3 * hiddenSize, "the peephole weight P");
        const Tensor biases = context.hasInput(Bias) ? readVector(Bias, 2 * rowCount, "the bias")
                                                     : kernels::makeZeroScalar(x.type()).broadcastTo({2 * rowCount});
        const Tensor recurrentBias = kernels::makeCopy(biases.slice(0, rowCount, rowCount), {rowCount});
        cell.projectHidden =
            makeProjection(context, R, direction, 0, cell.kind == CellKind::Gru ? 2 * hiddenSize : rowCount);
        if (cell.kind == CellKind::Gru) {
            cell.projectCandidate = [project = makeProjection(context, R, direction, 2 * hiddenSize, hiddenSize),
                                     bias = biases.slice(0, rowCount + 2 * hiddenSize, hiddenSize)](
                                        const Tensor& state) { return project(state) + bias; };
            kernels::copyInto(recurrentBias.slice(0, 2 * hiddenSize, hiddenSize),
                              kernels::makeZeroScalar(recurrentBias.type()));
        }
        return makeProjection(context, W, direction, 0, rowCount)(x) + (biases.slice(0, 0, rowCount) + recurrentBias);
    }

    bool isQuantized_;
    bool isBatchFirst_;
    Direction direction_;
    std::vector<kernels::RecurrentCell> cells_;
};

template <CellKind Kind, bool IsQuantized = false>
OpKernel prepareRecurrent(Attributes& attributes) {
    return RecurrentLayer(attributes, Kind, IsQuantized);
}

}  // namespace

OperatorDefs getRecurrentOperators() {
    return {
        {"GRU", 1, 6, Category::Recurrent, Arithmetic, prepareRecurrent<CellKind::Gru>, {FlopFormula::Recurrent, 1}},
        {"LSTM", 1, 8, Category::Recurrent, Arithmetic, prepareRecurrent<CellKind::Lstm>, {FlopFormula::Recurrent, 1}},
        {"RNN", 1, 6, Category::Recurrent, Arithmetic, prepareRecurrent<CellKind::Rnn>, {FlopFormula::Recurrent, 1}},
        {"com.microsoft.DynamicQuantizeLSTM", 1, 12, Category::Recurrent, Arithmetic | IsQuantized,
         prepareRecurrent<CellKind::Lstm, true>},
    };
}

}  // namespace opscope::ops
