#pragma once

#include <cstdint>

namespace opscope::ops {

/// The family of an operator. A Paddle operator takes the first of these that occurs in its lowering.
enum class Category : std::uint8_t {
    ControlFlow,
    Convolution,
    Recurrent,
    Attention,
    MatMul,
    Normalization,
    Pooling,
    Resampling,
    Quantization,
    Activation,
    Reduction,
    Random,
    Math,
    Gather,
    DataMovement,
    Sequence,
    Constant,
    Cast,
    Other,
};

/// Flags that combine with `|`.
enum Traits : std::uint16_t {
    // How the kernel is called. By default, tensors arrive contiguous and in their own element types.
    NoTraits = 0,
    /// Accepts tensors in any memory order.
    AcceptsStrides = 1 << 0,
    /// Narrow floats arrive as float32, and float32 outputs are rounded back to the first float input's type.
    ComputesInFloat32 = 1 << 1,
    /// The calling convention of most operators that compute.
    Arithmetic = AcceptsStrides | ComputesInFloat32,
    /// Can apply OpContext::epilogue to its result.
    AcceptsEpilogue = 1 << 2,
    /// Runs the function body that ONNX defines, and so needs a GraphCompiler.
    RunsFunctionBody = 1 << 3,

    // What the operator computes.
    /// Never reads its input's elements.
    ReadsOnlyShape = 1 << 4,
    /// Each output element depends only on the input elements at the same broadcast position.
    IsElementwise = 1 << 5,
    /// Copies, rearranges or casts elements, without arithmetic or data-dependent indexing.
    IsDataMovement = 1 << 6,
    /// The output has exactly the values of input 0, possibly repeated or cast.
    PreservesElements = 1 << 7,
    /// Each output has a subset of the values of input 0.
    SelectsElements = 1 << 8,
    /// Always uses the random number generator.
    IsRandom = 1 << 9,
    /// Maps ranges of its input to one value, so equal outputs do not imply equal inputs.
    IsSaturating = 1 << 10,
    /// Quantizes, dequantizes, or computes on quantized values.
    IsQuantized = 1 << 11,
    /// Each quantized input is followed by its scale and zero point.
    TakesScaleAndZeroPoint = 1 << 12,
    /// Its logical layout is NHWC.
    IsChannelsLast = 1 << 13,
};

constexpr Traits operator|(Traits left, Traits right) {
    return static_cast<Traits>(static_cast<unsigned>(left) | static_cast<unsigned>(right));
}

/// How an operator's multiply-adds follow from its shapes.
enum class FlopFormula : std::uint8_t {
    /// Counted as 0 in the default domain, and as unknown in any other.
    None,
    MatMul,
    Convolution,
    TransposedConvolution,
    Attention,
    Recurrent,
    Unknown,
};

struct FlopRule {
    FlopFormula formula = FlopFormula::None;
    /// The input whose shape gives the reduction length.
    std::uint8_t operandIndex = 0;
};

}  // namespace opscope::ops
