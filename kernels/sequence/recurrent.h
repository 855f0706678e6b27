#pragma once

#include <functional>

#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

using TensorFunction = std::function<Tensor(const Tensor&)>;

enum class CellKind : std::uint8_t { Rnn, Gru, Lstm };

/// One direction of a recurrent layer. Gates are in ONNX's order: z, r, h for a GRU, and i, o, f, c for an LSTM.
struct RecurrentCell {
    CellKind kind = CellKind::Rnn;
    /// Multiplies a state [batch, hidden] by the recurrent weights. For a GRU, returns only the gates z and r.
    TensorFunction projectHidden;
    /// GRU only: the recurrent projection of the gate h, including its bias.
    TensorFunction projectCandidate;
    /// The activations f, g and h, as many as `kind` uses.
    std::vector<TensorFunction> activations;
    /// [3 * hidden], or null.
    Tensor peepholes;
    /// Clips the gates before their activation; 0 disables clipping.
    double clip = 0;
    bool isLinearBeforeReset = false;
    bool couplesInputAndForget = false;
};

struct RecurrentState {
    Tensor hidden;
    /// LSTM only.
    Tensor cellState;
};

/// Runs `cell` over `projected`, [steps, batch, gates * hidden], which is the input times its weights plus the biases.
/// Writes each step's hidden state to `outputs`, [steps, batch, hidden], and returns the final state. `lengths` is
/// [batch], or null.
RecurrentState runRecurrent(const RecurrentCell& cell, const Tensor& projected, RecurrentState state,
                            const Tensor& lengths, bool isReversed, const Tensor& outputs);

}  // namespace opscope::kernels
