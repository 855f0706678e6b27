#include "kernels/sequence/recurrent.h"

#include "kernels/base/cast.h"
#include "kernels/base/copy.h"
#include "kernels/elementwise/binary.h"
#include "kernels/elementwise/logic.h"
#include "kernels/elementwise/unary.h"
#include "kernels/movement/data_movement.h"

namespace opscope::kernels {
namespace {

RecurrentState computeNextState(const RecurrentCell& cell, const Tensor& input, const RecurrentState& state) {
    const Index hiddenSize = state.hidden.shape()[1];
    const auto sliceGates = [&](const Tensor& gates, Index first, Index count = 1) {
        return gates.slice(gates.rank() - 1, first * hiddenSize, count * hiddenSize);
    };
    const auto activate = [&](int activationIndex, const Tensor& gate) {
        return cell.activations[activationIndex](
            cell.clip > 0 ? clip(gate, makeScalar(gate.type(), -cell.clip), makeScalar(gate.type(), cell.clip)) : gate);
    };
    const Tensor hiddenProjection = cell.projectHidden(state.hidden);
    if (cell.kind == CellKind::Rnn) return {activate(0, input + hiddenProjection)};

    if (cell.kind == CellKind::Gru) {
        const Tensor gates = activate(0, sliceGates(input, 0, 2) + hiddenProjection);
        const Tensor resetGate = sliceGates(gates, 1);
        const Tensor candidateProjection = cell.isLinearBeforeReset ? resetGate * cell.projectCandidate(state.hidden)
                                                                    : cell.projectCandidate(resetGate * state.hidden);
        const Tensor candidate = activate(1, sliceGates(input, 2) + candidateProjection);
        return {candidate + sliceGates(gates, 0) * (state.hidden - candidate)};
    }

    const Tensor gates = input + hiddenProjection;
    const Tensor activatedGates = cell.peepholes ? Tensor() : activate(0, sliceGates(gates, 0, 3));
    const auto computeGate = [&](Index gateIndex, const Tensor& cellState) {
        return activatedGates
                   ? sliceGates(activatedGates, gateIndex)
                   : activate(0, sliceGates(gates, gateIndex) + sliceGates(cell.peepholes, gateIndex) * cellState);
    };
    const Tensor inputGate = computeGate(0, state.cellState);
    const Tensor forgetGate =
        cell.couplesInputAndForget ? makeScalar(gates.type(), 1) - inputGate : computeGate(2, state.cellState);
    const Tensor cellState = forgetGate * state.cellState + inputGate * activate(1, sliceGates(gates, 3));
    return {computeGate(1, cellState) * cell.activations[2](cellState), cellState};
}

}  // namespace

RecurrentState runRecurrent(const RecurrentCell& cell, const Tensor& projected, RecurrentState state,
                            const Tensor& lengths, bool isReversed, const Tensor& outputs) {
    const Index stepCount = projected.shape()[0];
    const Tensor sequenceEnds = lengths ? reshape(cast(lengths, ElementType::Int64), {lengths.size(), 1}) : lengths;
    // Sequences that have ended keep their state and output zeros.
    const auto selectByLength = [&](Index timeStep, const Tensor& ifActive, const Tensor& ifFinished) {
        return sequenceEnds && ifActive
                   ? where(compare(Comparison::Less, Tensor::scalar(timeStep), sequenceEnds), ifActive, ifFinished)
                   : ifActive;
    };
    const Tensor zero = makeZeroScalar(outputs.type());
    for (Index step = 0; step < stepCount; ++step) {
        const Index timeStep = isReversed ? stepCount - 1 - step : step;
        const RecurrentState next = computeNextState(cell, selectIndex(projected, 0, timeStep), state);
        copyInto(selectIndex(outputs, 0, timeStep), selectByLength(timeStep, next.hidden, zero));
        state = {selectByLength(timeStep, next.hidden, state.hidden),
                 selectByLength(timeStep, next.cellState, state.cellState)};
    }
    return {selectByLength(0, state.hidden, zero), selectByLength(0, state.cellState, zero)};
}

}  // namespace opscope::kernels
