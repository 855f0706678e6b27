#pragma once

#include "core/ops/operator_def.h"
#include "kernels/gemm/packed_matrices.h"

namespace opscope::ops {

/// One of the linear layers of MoE or QMoE (fc1, fc2 or fc3), which has a weight matrix for each expert.
class ExpertLayer {
public:
    /// Returns layer `layerIndex` (0, 1 or 2) of MoE.
    static ExpertLayer makeUnquantized(Index layerIndex);
    /// Returns layer `layerIndex` (0, 1 or 2) of QMoE.
    static ExpertLayer makeQuantized(Attributes& attributes, Index layerIndex);

    /// Returns whether the node has the layer's weight input. Throws if the weight is missing but the bias, scales or
    /// zero points are present.
    bool isPresent(const OpContext& context) const;
    /// Returns the number of weights of one expert, after unpacking.
    Index countWeights(const OpContext& context) const;
    /// Returns whether the weights are integers of 2, 4 or 8 bits.
    bool isByteAlignedInteger() const { return format_ == Format::Integer && bitWidth_ != 3; }

    /// Throws unless the layer's inputs match `shape`, which is [experts, output size, input size].
    void validateShapes(const OpContext& context, const Shape& shape) const;
    /// Returns x * W^T + bias for `expert`. Only that expert's weights are read and dequantized.
    Tensor apply(const OpContext& context, const Tensor& x, Index expert, Index outputSize) const;

private:
    enum class Format : std::uint8_t { Integer, Mxfp4, Nvfp4, Fp8, Unquantized };
    /// An input index that no node has.
    static constexpr Index noInput = unlimitedCount;

    ExpertLayer() = default;
    Shape getScaleShape(const Shape& shape) const;
    kernels::PackedMatrices packExpert(const OpContext& context, const Weight& weight, Index expert,
                                       const Shape& matrixShape, ElementType type) const;

    Index layerIndex_ = 0;
    Index weightInput_ = noInput;
    Index biasInput_ = noInput;
    Index scaleInput_ = noInput;
    Index zeroPointInput_ = noInput;
    Index globalScaleInput_ = noInput;
    Format format_ = Format::Unquantized;
    /// 8 for all formats that have one weight in each element.
    Index bitWidth_ = 8;
    /// 0 if the scales are not block-wise.
    Index blockSize_ = 0;
    /// Whether the bytes are [input size, output size / 2] instead of [output size, input size / 2].
    bool isPackedAlongOutputs_ = false;
};

}  // namespace opscope::ops
