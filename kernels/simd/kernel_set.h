#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "kernels/tensor/index.h"

/// The hot loops, nearly all on float32. One source is built into a module per instruction set, and is called only
/// through a KernelSet. The loops run on the calling thread, never allocate, and do not validate their arguments.
namespace opscope::simd {

/// Rows of elements that a pointwise loop reads or writes. Strides are in elements.
struct Operand {
    void* data = nullptr;
    Index rowStride = 0;
    Index columnStride = 1;
};

/// The loops in this file require a column stride of 1 for the output, and of 1 or 0 for each input.
struct Block {
    Operand output;
    std::array<Operand, 4> inputs;
    Index rowCount = 0;
    Index columnCount = 0;
};

enum class Unary : std::uint8_t {
    Abs,
    Neg,
    Relu,
    LeakyRelu,
    Clip,
    Reciprocal,
    Square,
    Cube,
    HardSigmoid,
    HardSwish,
    /// Rounds half to even.
    Round,
    /// Returns 1 or 0.
    IsNaN,
    /// Like Clip, but NaN becomes 0.
    Saturate,
    Sqrt,
    Floor,
    Ceil,
    Sin,
    Cos,
    Asin,
    Acos,
    Atan,
    Exp,
    Log,
    Erf,
    Tanh,
    Sigmoid,
    /// x * sigmoid(alpha * x).
    Swish,
    Softplus,
    Softsign,
    Mish,
    /// Below zero, alpha * (exp(beta * x) - 1).
    Elu,
    Gelu,
    GeluTanh,
};

/// Returns whether `function` needs few enough registers to be a pipeline stage.
constexpr bool isPipelineStage(Unary function) {
    return function <= Unary::Saturate;
}

/// The operator's constants: a slope, or the bounds of a range.
struct UnaryParameters {
    float alpha = 0;
    float beta = 0;
};

enum class Binary : std::uint8_t { Add, Sub, Mul, Div, Max, Min, PRelu };

/// A function of the previous stage's result and, if binary, of a float operand.
struct Stage {
    bool isBinary = false;
    Unary unary{};
    Binary binary{};
    UnaryParameters parameters;
    Operand operand;
};

enum class PipelineType : std::uint8_t { Float, Int32, UInt8, Int8 };

/// Applies several float32 stages to a block, with one load and one store per element.
struct Pipeline {
    Operand input;
    PipelineType inputType = PipelineType::Float;
    std::span<const Stage> stages;
    Operand output;
    /// Requires integer values that fit in int8 or uint8.
    bool storesBytes = false;
    Index rowCount = 0;
    Index columnCount = 0;
};

enum class Reduction : std::uint8_t { Sum, Max, Min, Product };

/// result[r][c] = bias[c] + the sum over k of a[rowOffsets[r] + kOffsets[k]] * panel[k][c].
/// The two offset tables let A be a convolution input or a strided matrix without a copy.
template <typename T>
struct PanelGemmArgs {
    const T* a;
    const Index* rowOffsets;
    const Index* kOffsets;
    /// `kSize` rows, each of `columnCount` elements rounded up to a multiple of the vector width.
    const T* panel;
    /// May be null.
    const T* bias;
    T* result;
    Index resultStride;
    Index rowCount;
    Index kSize;
    /// At most `KernelSet::panelWidth`.
    Index columnCount;
    /// Whether to add the sums to `result` instead of to `bias`.
    bool accumulates = false;
    /// The data to prefetch. If null, the memory after the panel is prefetched.
    const T* prefetchData = nullptr;
    Index prefetchCount = 0;
};
using FloatPanelGemmArgs = PanelGemmArgs<float>;

enum class WindowKind : std::uint8_t { Weighted, Sum, Max };

/// result[p][c] combines input[positionOffsets[p] + tapOffsets[t] + c] over the taps t.
template <typename T>
struct WindowArgs {
    WindowKind kind;
    const T* input;
    const Index* positionOffsets;
    /// For each position, a bit mask of which of the first 64 taps to skip.
    const std::uint64_t* paddingTapMasks;
    const Index* tapOffsets;
    /// [taps][channels], for `Weighted`.
    const T* weights;
    /// May be null.
    const T* bias;
    T* result;
    Index positionCount;
    Index tapCount;
    Index channelCount;
};
using FloatWindowArgs = WindowArgs<float>;

/// One output row of a depthwise convolution whose taps along the row are adjacent, so that each input is loaded once
/// for all the positions that read it.
struct DepthwiseRowArgs {
    /// The input rows that the kernel overlaps, and the weights for each row, [tapCount][channelCount].
    const float* const* inputRows;
    const float* const* weights;
    Index inputRowCount;
    Index tapCount;
    Index stride;
    Index inputWidth;
    /// The distance in elements between adjacent positions of an input row.
    Index inputStride;
    /// The input column of the first output's first tap; negative in the padding.
    Index firstInput;
    /// May be null.
    const float* bias;
    float* result;
    Index positionCount;
    Index channelCount;
};

constexpr Index depthwiseBlockWidth = 7;

constexpr bool hasDepthwiseRowKernel(Index tapCount, Index stride) {
    return ((tapCount == 3 || tapCount == 5) && stride <= 2) || (tapCount == 7 && stride == 1);
}

constexpr int winogradInputTileSize = 6;
constexpr int winogradOutputTileSize = 4;

/// Transforms one square tile of points into another, both row-major. A point is `length` floats.
struct WinogradTransformArgs {
    const float* const* sources;
    float* const* targets;
    Index length;
    /// Each repetition advances all points by `sourceStride` and `targetStride`.
    Index repeatCount = 1;
    Index sourceStride = 0;
    Index targetStride = 0;
};

struct RowMoments {
    float mean;
    float inverseStdDev;
};

struct KernelSet {
    const char* name;
    /// The number of floats in one vector.
    Index laneCount;
    Index panelWidth;
    /// Row counts that are multiples of this fill every register tile.
    Index tileRows;

    void (*multiplyPanel)(const FloatPanelGemmArgs&);
    /// The panel's rows are not padded.
    void (*multiplyDoublePanel)(const PanelGemmArgs<double>&);
    /// Each element of A and B packs two int16, and each term is the sum of the two products.
    void (*multiplyInt16Panel)(const PanelGemmArgs<std::int32_t>&);
    /// Each element packs four uint8 in A and four int8 in B. Null if the instruction set has no such dot product.
    void (*multiplyInt8Panel)(const PanelGemmArgs<std::int32_t>&);
    void (*transformInputs)(const WinogradTransformArgs&);
    void (*transformWeights)(const WinogradTransformArgs&);
    /// Returns the sum of the absolute values of the outputs before `bias` is added.
    float (*transformOutputs)(const WinogradTransformArgs&, const float* bias);
    void (*reduceWindows)(const FloatWindowArgs&);
    /// Requires a `positionCount` of at least `depthwiseBlockWidth`.
    void (*convolveDepthwiseRow)(const DepthwiseRowArgs&);
    /// target[c][r] = source[r][c]. Copies bits only, so it supports every 4-byte type.
    void (*transpose)(const float* source, Index sourceStride, float* target, Index targetStride, Index rowCount,
                      Index columnCount);
    void (*unary)(Unary, UnaryParameters, const Block&);
    void (*binary)(Binary, const Block&);
    void (*power)(const Block&);
    /// (inputs[0] - inputs[1]) * inputs[2] + inputs[3].
    void (*shiftAndScale)(const Block&);
    /// inputs[1] where inputs[0] is not 0, else inputs[2].
    void (*select)(const Block&);
    /// Convert between float32 and float16. The input's column stride must be 1 or 0.
    void (*convertHalfToFloat)(const Block&);
    void (*convertFloatToHalf)(const Block&);
    void (*runPipeline)(const Pipeline&);
    float (*reduceRow)(Reduction, const float* row, Index length);
    void (*reduceColumns)(Reduction, const float* source, Index stride, Index rowCount, Index columnCount,
                          float* result);
    void (*softmaxRow)(const float* row, float* result, Index length, bool isLogSoftmax);
    /// Normalizes `row` to mean 0 and variance 1, then applies `scale` and `bias`, either of which may be null.
    RowMoments (*normalizeRow)(const float* row, const float* scale, const float* bias, float* result, Index length,
                               float epsilon);
};

}  // namespace opscope::simd
