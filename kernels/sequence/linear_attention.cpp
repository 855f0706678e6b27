#include "kernels/sequence/linear_attention.h"

#include "kernels/base/copy.h"
#include "kernels/base/parallel.h"
#include "kernels/elementwise/unary.h"

namespace opscope::kernels {
namespace {

/// sum += factor * row
template <typename T>
void addScaledRow(T* sum, const T* row, T factor, Index length) {
    for (Index index = 0; index < length; ++index) sum[index] += factor * row[index];
}

/// Runs the recurrence of one state head over the sequence. The inputs are contiguous, and `decay` is exponentiated.
template <typename T>
void runRecurrence(const LinearAttentionInputs& inputs, const LinearAttentionOutputs& outputs, Index batch,
                   Index head) {
    const Index headCount = inputs.value.shape()[1];
    const Index sequenceLength = inputs.value.shape()[2];
    const Index keySize = inputs.key.shape()[3];
    const Index valueSize = inputs.value.shape()[3];
    const Index stateSize = keySize * valueSize;
    const Index outputsPerHead = std::max<Index>(inputs.query.shape()[1] / headCount, 1);
    T* const state = outputs.finalState.data<T>() + (batch * headCount + head) * stateSize;
    std::vector<T> update(valueSize);
    for (Index token = 0; token < sequenceLength; ++token) {
        const auto getRow = [&](const Tensor& tensor, Index headOffset = 0) -> const T* {
            const Shape& shape = tensor.shape();
            const Index tensorHead = head * shape[1] / headCount + headOffset;
            return tensor.data<T>() + ((batch * shape[1] + tensorHead) * sequenceLength + token) * shape[3];
        };
        const auto addStateRows = [&](T* sum, const T* factors) {
            for (Index row = 0; row < keySize; ++row)
                addScaledRow(sum, state + row * valueSize, factors[row], valueSize);
        };
        const T* const key = getRow(inputs.key);
        const T* const value = getRow(inputs.value);
        for (Index row = 0; inputs.decay && row < keySize; ++row) {
            const T factor = getRow(inputs.decay)[inputs.decay.shape()[3] == 1 ? 0 : row];
            for (T& element : std::span(state + row * valueSize, valueSize)) element *= factor;
        }
        if (inputs.beta) {
            const T rate = *getRow(inputs.beta);
            std::ranges::fill(update, T{0});
            addStateRows(update.data(), key);
            for (Index index = 0; index < valueSize; ++index) update[index] = rate * (value[index] - update[index]);
        }
        for (Index row = 0; row < keySize; ++row)
            addScaledRow(state + row * valueSize, inputs.beta ? update.data() : value, key[row], valueSize);

        const Index stateIndex = (batch * sequenceLength + token) * headCount + head;
        if (outputs.states) std::copy_n(state, stateSize, outputs.states.data<T>() + stateIndex * stateSize);
        for (Index offset = 0; offset < outputsPerHead; ++offset) {
            const std::span output(outputs.output.data<T>() + (stateIndex * outputsPerHead + offset) * valueSize,
                                   valueSize);
            std::ranges::fill(output, T{0});
            addStateRows(output.data(), getRow(inputs.query, offset));
            for (T& element : output) element *= static_cast<T>(inputs.scale);
        }
    }
}

}  // namespace

LinearAttentionOutputs computeLinearAttention(const LinearAttentionInputs& inputs, bool recordsStates) {
    LinearAttentionInputs contiguousInputs = inputs;
    if (contiguousInputs.decay) contiguousInputs.decay = unary(Unary::Exp, contiguousInputs.decay);
    const ElementType type = inputs.query.type();
    requireSameType(inputs.query, inputs.initialState);
    for (Tensor* tensor : {&contiguousInputs.query, &contiguousInputs.key, &contiguousInputs.value,
                           &contiguousInputs.decay, &contiguousInputs.beta}) {
        if (!*tensor) continue;
        requireSameType(inputs.query, *tensor);
        *tensor = toContiguous(*tensor);
    }
    const Shape& stateShape = inputs.initialState.shape();
    const Index headCount = stateShape[1];
    const Shape tokenShape{stateShape[0], inputs.value.shape()[2]};
    const Index outputSize = Shape{std::max(inputs.query.shape()[1], headCount), stateShape[3]}.getElementCount();
    LinearAttentionOutputs outputs{Tensor(type, tokenShape + Shape{outputSize}),
                                   makeCopy(inputs.initialState, stateShape),
                                   recordsStates ? Tensor(type, tokenShape + stateShape.dropFront(1)) : Tensor()};
    visitFloat(type, [&]<typename T>(T) {
        parallelFor(stateShape[0] * headCount, tokenShape[1] * stateShape[2], [&](Index begin, Index end) {
            for (Index index = begin; index < end; ++index)
                runRecurrence<T>(contiguousInputs, outputs, index / headCount, index % headCount);
        });
    });
    return outputs;
}

}  // namespace opscope::kernels
