#pragma once

#include <functional>
#include <optional>

#include "kernels/simd/kernel_set.h"
#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// A graph of elementwise and row-wise ops that a FusedKernel runs in float32, on blocks that stay in L1. Adding an op
/// returns `noSlot` if the op cannot be fused or if one of its inputs is `noSlot`.
class FusedElementwise {
public:
    using Slot = int;
    static constexpr Slot noSlot = -1;

    /// A tensor operand, an op, or the input that a producer kernel such as a GEMM supplies.
    struct Node {
        ElementType type = ElementType::Float32;
        Tensor tensor;
        /// An op runs `loop` if that is set, otherwise `stage`. With neither, the op only converts its input.
        std::optional<simd::Stage> stage;
        std::function<void(const simd::Block&)> loop;
        std::array<Slot, 4> inputs{noSlot, noSlot, noSlot, noSlot};
        /// For an op, the axis that it must process in full. For an operand, the axis of `referenceSlot` that it lies
        /// along.
        std::optional<Index> axis;
        Slot referenceSlot = noSlot;
        /// Whether the op reduces `axis` to one value.
        bool isReduction = false;
        bool needsLastAxis = false;

        bool isOp() const { return inputs[0] != noSlot; }
    };

    /// A slot at which the fusion may end.
    struct OutputCandidate {
        Slot slot;
        /// An operand with no consumer after `slot`, whose buffer may be reused for the result.
        Tensor reusableBuffer;
    };

    FusedElementwise() { nodes_.reserve(initialCapacity); }

    Slot addInput(ElementType type = ElementType::Float32) { return addNode({.type = type}); }
    Slot addOperand(const Tensor& tensor) {
        return tensor ? addNode({.type = tensor.type(), .tensor = tensor}) : noSlot;
    }
    /// Adds `values`, which is a scalar or has one element per index along `axis` of `referenceSlot`.
    Slot addPerAxisOperand(const Tensor& values, Slot referenceSlot, Index axis);

    Slot unary(simd::Unary function, Slot x, simd::UnaryParameters parameters = {});
    Slot binary(simd::Binary function, Slot left, Slot right);
    Slot isNaN(Slot x);
    Slot select(Slot condition, Slot ifTrue, Slot ifFalse);
    /// `x` may be bool, int8, uint8 or int32.
    Slot castToFloat(Slot x);
    /// Rounds half to even, adds `zeroPoint` unless it is `noSlot`, and saturates to `type`, which is int8 or uint8.
    Slot castToQuantized(Slot x, Slot zeroPoint, ElementType type);

    Slot reduce(simd::Reduction reduction, Slot x, Index axis, bool isMean = false);
    Slot softmax(Slot x, Index axis, bool isLogSoftmax, bool needsLastAxis = false);
    /// Adds a layer normalization. `axis` must be the last axis. `scale` and `bias` are vectors; `bias` may be null.
    Slot layerNorm(Slot x, Index axis, const Tensor& scale, const Tensor& bias, float epsilon);

    /// Returns a null tensor unless `slot` is an operand.
    Tensor getTensor(Slot slot) const { return slot == noSlot ? Tensor() : nodes_[slot].tensor; }
    /// Returns the value of `slot` if it is a float32 operand with one element.
    std::optional<float> findScalar(Slot slot) const;
    /// Returns the pipeline's load type for `type`, or nullopt if `type` is unsupported.
    static std::optional<simd::PipelineType> toPipelineType(ElementType type);
    const std::vector<Node>& getNodes() const { return nodes_; }

    /// Ordered by increasing op count. FusedKernel uses the last candidate that is compatible with its tensors, and
    /// stores its index in `selectedCandidate`.
    std::vector<OutputCandidate> outputCandidates;
    std::optional<std::size_t> selectedCandidate;

private:
    static constexpr std::size_t initialCapacity = 16;

    Slot addNode(Node node);
    /// Returns `noSlot` unless all `inputs` are float32.
    Slot addOp(std::initializer_list<Slot> inputs, std::function<void(const simd::Block&)> loop,
               std::optional<simd::Stage> stage = {});
    Slot setRowAxis(Slot slot, Index axis, bool needsLastAxis);
    bool hasType(Slot slot, ElementType type) const { return slot != noSlot && nodes_[slot].type == type; }

    std::vector<Node> nodes_;
};

}  // namespace opscope::kernels
