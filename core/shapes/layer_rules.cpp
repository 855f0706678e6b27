#include <cmath>
#include <map>

#include "core/ops/node_traits.h"
#include "core/ops/resize_attributes.h"
#include "core/shapes/inference_context.h"
#include "kernels/base/cast.h"
#include "kernels/gemm/einsum.h"
#include "kernels/vision/resize.h"

namespace opscope::shapes {
namespace {

using enum ElementType;

/// The attributes that convolution and pooling share.
class WindowAttributes {
public:
    explicit WindowAttributes(InferenceContext& context)
        : strides_(context.attributes.getInts("strides")),
          dilations_(context.attributes.getInts("dilations")),
          pads_(context.attributes.getInts("pads")),
          isSamePadding_(context.attributes.getString("auto_pad", "").starts_with("SAME")),
          isCeilMode_(context.attributes.getBool("ceil_mode")) {}

    SymbolicDim computeOutputSize(const InferenceContext& context, const SymbolicDim& input, const SymbolicDim& kernel,
                                  Index axis) const {
        if (isSamePadding_) return (input - 1) / getStride(axis) + 1;
        const SymbolicDim slidingRange = input + getTotalPadding(axis) - getDilatedKernelSize(kernel, axis);
        if (!isCeilMode_) return slidingRange.getValueOr(0) < 0 ? 1 : slidingRange / getStride(axis) + 1;
        // A last window that would start in the padding is dropped.
        const SymbolicDim count = (slidingRange - 1) / getStride(axis) + 2;
        const SymbolicDim maxCount = (input + (pads_.empty() ? 0 : pads_.at(axis)) - 1) / getStride(axis) + 1;
        if (count.isStatic() && maxCount.isStatic()) return std::min(count.getValueOr(0), maxCount.getValueOr(0));
        return context.assumeDim(count);
    }

    SymbolicDim computeTransposedOutputSize(const SymbolicDim& input, const SymbolicDim& kernel,
                                            const SymbolicDim& outputPadding, Index axis) const {
        return isSamePadding_ ? input * getStride(axis)
                              : (input - 1) * getStride(axis) + getDilatedKernelSize(kernel, axis) -
                                    getTotalPadding(axis) + outputPadding;
    }

private:
    SymbolicDim getStride(Index axis) const { return strides_.empty() ? 1 : strides_.at(axis); }
    SymbolicDim getTotalPadding(Index axis) const {
        return pads_.empty() ? 0 : SymbolicDim(pads_.at(axis)) + pads_.at(pads_.size() / 2 + axis);
    }
    SymbolicDim getDilatedKernelSize(const SymbolicDim& kernel, Index axis) const {
        return (kernel - 1) * (dilations_.empty() ? 1 : dilations_.at(axis)) + 1;
    }

    std::vector<Index> strides_;
    std::vector<Index> dilations_;
    std::vector<Index> pads_;
    bool isSamePadding_;
    bool isCeilMode_;
};

/// Applies `transform` to the first input's dimensions in the order [N, C, ...], regardless of the input's layout.
void setSpatialShape(InferenceContext& context, FunctionRef<void(SymbolicShape&)> transform) {
    SymbolicShape dims = context.getShape(0);
    if (dims.size() < 2) return;
    const bool isChannelsLast = context.attributes.getBool("channels_last") ||
                                ops::hasTrait(context.attributes.getModel(), context.getNode(), ops::IsChannelsLast);
    if (isChannelsLast) std::rotate(dims.begin() + 1, dims.end() - 1, dims.end());
    transform(dims);
    if (isChannelsLast) std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
    for (const std::size_t output : {0, 1}) context.setShape(dims, output);
}

/// `FirstKernelAxis` is 1 for a channels-last weight.
template <Index WeightInput, Index FirstKernelAxis = 2>
void inferConv(InferenceContext& context) {
    if (WeightInput == 3) context.setElementType(context.getInput(7).elementType);
    const WindowAttributes window(context);
    setSpatialShape(context, [&](SymbolicShape& dims) {
        dims[1] = context.getDim(WeightInput, 0);
        for (Index axis = 2; axis < std::ssize(dims); ++axis)
            dims[axis] = window.computeOutputSize(context, dims[axis],
                                                  context.getDim(WeightInput, FirstKernelAxis + axis - 2), axis - 2);
    });
}

void inferConvTranspose(InferenceContext& context) {
    const WindowAttributes window(context);
    const std::vector<Index> outputPadding = context.attributes.getInts("output_padding");
    const std::vector<Index> outputShape = context.attributes.getInts("output_shape");
    setSpatialShape(context, [&](SymbolicShape& dims) {
        dims[1] = context.getDim(1, 1) * context.attributes.getInt("group", 1);
        for (Index axis = 2; axis < std::ssize(dims); ++axis)
            dims[axis] = !outputShape.empty() ? outputShape.at(outputShape.size() - dims.size() + axis)
                                              : window.computeTransposedOutputSize(
                                                    dims[axis], context.getDim(1, axis),
                                                    outputPadding.empty() ? 0 : outputPadding.at(axis - 2), axis - 2);
    });
}

void inferPool(InferenceContext& context) {
    context.setElementType(Int64, 1);
    const WindowAttributes window(context);
    const std::vector<Index> kernel = context.attributes.getInts("kernel_shape");
    setSpatialShape(context, [&](SymbolicShape& dims) {
        for (Index axis = 2; axis < std::ssize(dims); ++axis)
            dims[axis] = window.computeOutputSize(context, dims[axis], kernel.at(axis - 2), axis - 2);
    });
}

void inferGlobalPool(InferenceContext& context) {
    setSpatialShape(context, [](SymbolicShape& dims) { std::fill(dims.begin() + 2, dims.end(), 1); });
}

SymbolicDim scaleDim(const SymbolicDim& dim, double scale) {
    if (!(scale > 0 && scale < 0x1p31)) return {};
    if (scale == std::floor(scale)) return dim * static_cast<Index>(scale);
    // The product is rounded to float32, as in the operator.
    if (const double length = scale * static_cast<double>(dim.getValueOr(0)); dim.isStatic() && length < 0x1p24)
        return static_cast<Index>(static_cast<float>(length));
    const double inverseScale = 1 / scale;
    return inverseScale == std::floor(inverseScale) && inverseScale < 0x1p31 ? dim / static_cast<Index>(inverseScale)
                                                                             : SymbolicDim();
}

/// Returns the output dimensions of `axes` for a keep_aspect_ratio_policy other than "stretch". They are unknown unless
/// all input and requested dimensions are static.
SymbolicShape applyAspectPolicy(const SymbolicShape& inputDims, const Shape& axes, const SymbolicShape& requested,
                                kernels::AspectPolicy policy) {
    const auto toShape = [](const SymbolicShape& dims) {
        Shape shape;
        for (const SymbolicDim& dim : dims) shape.append(dim.getValueOr(-1));
        return shape;
    };
    const Shape inputShape = toShape(inputDims);
    const Shape requestedShape = toShape(requested);
    if (inputShape.gather(axes).contains(-1) || requestedShape.contains(-1)) return SymbolicShape(axes.rank());
    SymbolicShape dims;
    for (const kernels::AxisResize& axis : kernels::computeAxisResizes(inputShape, axes, requestedShape, policy))
        dims.emplace_back(axis.size);
    return dims;
}

void inferResize(InferenceContext& context) {
    SymbolicShape dims = context.getShape(0);
    context.setShape(SymbolicShape(dims.size()));
    const std::vector<Index> axesAttribute = context.attributes.getInts("axes");
    const Shape axes =
        axesAttribute.empty() ? Shape::makeAxes(context.getRank(0)) : resolveAxes(axesAttribute, context.getRank(0));
    SymbolicShape requestedDims = context.hasInput(3) ? context.getElements(3) : SymbolicShape{};
    if (const kernels::AspectPolicy policy = ops::readAspectPolicy(context.attributes);
        policy != kernels::AspectPolicy::Stretch && !requestedDims.empty())
        requestedDims = applyAspectPolicy(dims, axes, requestedDims, policy);
    const std::vector<float> scaleAttributes = ops::readScaleAttributes(context.attributes);
    std::vector<double> scales(scaleAttributes.begin(), scaleAttributes.end());
    if (requestedDims.empty() && scales.empty()) {
        const Tensor scaleTensor = context.getInput(context.getInputCount() == 2 ? 1 : 2).getConstant();
        if (!scaleTensor) return;
        scales = kernels::toDoubles(scaleTensor);
    }
    for (Index index = 0; index < axes.rank(); ++index)
        dims[axes[index]] =
            requestedDims.empty() ? scaleDim(dims[axes[index]], scales.at(index)) : requestedDims.at(index);
    context.setShape(std::move(dims));
}

/// libonnx's rule reads out of bounds when the operands' ellipses cover different ranks.
void inferEinsum(InferenceContext& context) {
    std::vector<Index> ranks(context.getInputCount());
    for (Index input = 0; input < context.getInputCount(); ++input) ranks[input] = context.getRank(input);
    const kernels::EinsumLabels labels =
        kernels::parseEinsumEquation(context.attributes.require<std::string>("equation"), ranks);
    std::map<char, SymbolicDim> dimsByLabel;
    for (Index input = 0; input < context.getInputCount(); ++input) {
        for (Index axis = 0; axis < ranks[input]; ++axis) {
            SymbolicDim& dim = dimsByLabel.try_emplace(labels.inputs[input][axis], 1).first->second;
            dim = context.broadcast({dim}, {context.getDim(input, axis)}).front();
        }
    }
    SymbolicShape dims;
    for (const char label : labels.output) dims.push_back(dimsByLabel.at(label));
    context.setShape(std::move(dims));
}

void inferAttention(InferenceContext& context) {
    context.setElementType(context.getInput(2).elementType, 2);
    const auto getHeadShape = [&](Index input, std::string_view headCountName) {
        if (context.getRank(input) == 4) return context.getShape(input);
        const auto headCount = context.attributes.require<Index>(headCountName);
        return SymbolicShape{context.getDim(input, 0), headCount, context.getDim(input, 1),
                             context.getDim(input, 2) / headCount};
    };
    const SymbolicShape query = getHeadShape(0, "q_num_heads");
    const SymbolicShape key = getHeadShape(1, "kv_num_heads");
    const SymbolicShape value = getHeadShape(2, "kv_num_heads");
    context.setShape(context.getRank(0) == 4 ? SymbolicShape{query[0], query[1], query[2], value[3]}
                                             : SymbolicShape{query[0], query[2], query[1] * value[3]});
    const SymbolicDim keyCount = key[2] + (context.hasInput(4) ? context.getDim(4, 2) : 0);
    context.setShape({key[0], key[1], keyCount, key[3]}, 1);
    context.setShape({value[0], value[1], keyCount, value[3]}, 2);
    context.setShape({query[0], query[1], query[2], keyCount}, 3);
}

void inferGroupedMatMul(InferenceContext& context) {
    context.setShape(SymbolicShape(3));
    context.setShape(
        {context.getDim(0, 0), context.getDim(2, 1), context.getDim(1, context.attributes.getBool("transB") ? 1 : 2)});
}

void inferCausalConvWithState(InferenceContext& context) {
    context.setShape(context.getShape(0));
    context.setShape({context.getDim(0, 0), context.getDim(0, 1),
                      (context.getDim(1, 2) - 1) * context.attributes.getInt("dilation", 1)},
                     1);
}

void inferLinearAttention(InferenceContext& context) {
    for (const std::size_t output : {1, 2})
        context.setElementType(context.getInput(context.hasInput(3) ? 3 : 0).elementType, output);
    const auto queryHeadCount = context.attributes.require<Index>("q_num_heads");
    const Index valueHeadCount =
        std::max(context.attributes.getInt("v_num_heads", 0), context.attributes.require<Index>("kv_num_heads"));
    const SymbolicDim batch = context.getDim(0, 0);
    const SymbolicDim length = context.getDim(0, 1);
    const SymbolicDim keySize = context.getDim(0, 2) / queryHeadCount;
    const SymbolicDim valueSize = context.getDim(2, 2) / valueHeadCount;
    context.setShape({batch, length, valueSize * std::max(queryHeadCount, valueHeadCount)});
    context.setShape({batch, valueHeadCount, keySize, valueSize}, 1);
    context.setShape({batch, length, valueHeadCount, keySize, valueSize}, 2);
}

template <Index BInput>
void inferMatMul(InferenceContext& context) {
    if (BInput == 3) context.setElementType(context.getInput(7).elementType);
    SymbolicShape aDims = context.getShape(0);
    SymbolicShape bDims = context.getShape(BInput);
    if (aDims.empty() || bDims.empty()) return;
    for (const auto& [dims, name] : {std::pair{&aDims, "transBatchA"}, std::pair{&bDims, "transBatchB"}})
        if (dims->size() > 2 && context.attributes.getBool(name))
            std::rotate(dims->begin(), dims->begin() + 1, dims->end() - 1);
    SymbolicShape matrixDims;
    if (aDims.size() > 1) matrixDims.push_back(aDims.end()[context.attributes.getBool("transA") ? -1 : -2]);
    if (bDims.size() > 1) matrixDims.push_back(bDims.end()[context.attributes.getBool("transB") ? -2 : -1]);
    for (SymbolicShape* operandDims : {&aDims, &bDims})
        operandDims->resize(std::max<Index>(std::ssize(*operandDims) - 2, 0));
    SymbolicShape dims = context.broadcast(aDims, bDims);
    dims.insert(dims.end(), matrixDims.begin(), matrixDims.end());
    context.setShape(std::move(dims));
}

void inferQGemm(InferenceContext& context) {
    context.setElementType(context.hasInput(8) ? context.getInput(8).elementType : Float32);
    context.setShape({context.getDim(0, context.attributes.getBool("transA") ? 1 : 0),
                      context.getDim(3, context.attributes.getBool("transB") ? 0 : 1)});
}

void setHiddenSize(InferenceContext& context, const SymbolicDim& hiddenSize) {
    SymbolicShape dims = context.getShape(0);
    dims.at(dims.size() - 1) = hiddenSize;
    context.setShape(std::move(dims));
}

void inferMatMulNBits(InferenceContext& context) {
    setHiddenSize(context, context.attributes.getInt("N", -1));
}

void inferSelfAttention(InferenceContext& context) {
    const std::vector<Index> hiddenSizes = context.attributes.getInts("qkv_hidden_sizes");
    if (!isFloat(context.getInput(0).elementType)) context.setElementType(context.getInput(3).elementType);
    setHiddenSize(context, hiddenSizes.empty() ? context.getDim(1, 1) / 3 : hiddenSizes.at(2));
}

void inferMultiHeadAttention(InferenceContext& context) {
    if (context.getRank(0) != 3) return;
    setHiddenSize(context, !context.hasInput(2)
                               ? context.getDim(0, 2)
                               : context.getDim(2, -1) * (context.getRank(2) == 4 ? context.getDim(2, 1) : 1));
}

void inferDecoderMaskedAttention(InferenceContext& context) {
    if (context.hasInput(1))
        inferMultiHeadAttention(context);
    else
        setHiddenSize(context, context.getDim(0, 2) / 3);
}

void inferGroupQueryAttention(InferenceContext& context) {
    const SymbolicDim headCount = context.attributes.getInt("num_heads", 1);
    const SymbolicDim kvHeadCount = context.attributes.getInt("kv_num_heads", 1);
    const SymbolicDim headSize =
        context.getDim(0, -1) / (context.hasInput(1) ? headCount : headCount + kvHeadCount * 2);
    setHiddenSize(context, headSize * headCount);
    const SymbolicDim length = context.assumeDim(context.getDim(context.hasInput(1) ? 1 : 0, 1) +
                                                 (context.hasInput(3) ? context.getDim(3, 2) : 0));
    for (const std::size_t output : {1, 2})
        context.setShape({context.getDim(0, 0), kvHeadCount, length, headSize}, output);
}

void inferEmbedLayerNorm(InferenceContext& context) {
    for (const std::size_t output : {0, 2}) {
        context.setElementType(context.getInput(2).elementType, output);
        context.setShape({context.getDim(0, 0), context.getDim(0, 1), context.getDim(2, 1)}, output);
    }
    context.setShape({context.getDim(0, 0)}, 1);
}

void inferBatchNorm(InferenceContext& context) {
    context.setShape(context.getShape(0));
    for (std::size_t output = 1; output < context.outputs.size(); ++output)
        context.outputs[output] = context.getInput(3).withoutElements();
}

void inferLayerNorm(InferenceContext& context) {
    SymbolicShape dims = context.getShape(0);
    for (const std::size_t output : {0, 3}) context.setShape(dims, output);
    std::fill(dims.begin() + context.getAxis(-1, context.getRank(0)), dims.end(), 1);
    for (const std::size_t output : {1, 2}) {
        context.setElementType(Float32, output);
        context.setShape(dims, output);
    }
}

void inferRecurrent(InferenceContext& context) {
    const SymbolicDim directionCount = context.getDim(1, 0);
    const SymbolicDim hiddenSize = context.attributes.findValue("hidden_size")
                                       ? context.attributes.getInt("hidden_size", 0)
                                       : context.getDim(2, 2);
    const SymbolicDim dim0 = context.getDim(0, 0);
    const SymbolicDim dim1 = context.getDim(0, 1);
    const bool isBatchFirst = context.attributes.getBool("layout");
    context.setShape(isBatchFirst ? SymbolicShape{dim0, dim1, directionCount, hiddenSize}
                                  : SymbolicShape{dim0, directionCount, dim1, hiddenSize});
    for (const std::size_t output : {1, 2})
        context.setShape(isBatchFirst ? SymbolicShape{dim0, directionCount, hiddenSize}
                                      : SymbolicShape{directionCount, dim1, hiddenSize},
                         output);
}

/// libonnx's rule uses the wrong default for `onesided`.
void inferStft(InferenceContext& context) {
    const SymbolicDim frameLength = context.hasInput(3)   ? context.getElements(3).at(0)
                                    : context.hasInput(2) ? context.getDim(2, 0)
                                                          : context.getDim(0, 1);
    context.setShape({context.getDim(0, 0), (context.getDim(0, 1) - frameLength) / context.getElements(1).at(0) + 1,
                      context.attributes.getBool("onesided", true) ? frameLength / 2 + 1 : frameLength, 2});
}

}  // namespace

ShapeRules getLayerRules() {
    return {
        {"Conv DeformConv com.microsoft.FusedConv", inferConv<1>},
        {"com.microsoft.NhwcFusedConv com.microsoft.nchwc.Conv", inferConv<1>},
        {"com.microsoft.NhwcConv", inferConv<1, 1>},
        {"com.microsoft.NhwcMaxPool com.microsoft.nchwc.AveragePool com.microsoft.nchwc.MaxPool", inferPool},
        {"com.microsoft.nchwc.GlobalAveragePool com.microsoft.nchwc.GlobalMaxPool", inferGlobalPool},
        {"ConvInteger", inferConv<1>, Int32},
        {"QLinearConv com.microsoft.QLinearConv", inferConv<3>},
        {"ConvTranspose", inferConvTranspose},
        {"AveragePool LpPool MaxPool com.microsoft.QLinearAveragePool", inferPool},
        {"GlobalAveragePool GlobalLpPool GlobalMaxPool com.microsoft.QLinearGlobalAveragePool", inferGlobalPool},
        {"Resize Upsample", inferResize},
        {"Attention", inferAttention},
        {"Einsum", inferEinsum},
        {"GroupedMatMul", inferGroupedMatMul},
        {"CausalConvWithState", inferCausalConvWithState},
        {"LinearAttention", inferLinearAttention},
        {"Gemm MatMul com.microsoft.FusedGemm com.microsoft.FusedMatMul com.microsoft.DynamicQuantizeMatMul",
         inferMatMul<1>},
        {"MatMulInteger", inferMatMul<1>, Int32},
        {"com.microsoft.MatMulIntegerToFloat", inferMatMul<1>, Float32},
        {"QLinearMatMul", inferMatMul<3>},
        {"com.microsoft.QGemm", inferQGemm},
        {"com.microsoft.MatMulNBits", inferMatMulNBits},
        {"com.microsoft.Attention com.microsoft.QAttention", inferSelfAttention},
        {"com.microsoft.MultiHeadAttention", inferMultiHeadAttention},
        {"com.microsoft.DecoderMaskedMultiHeadAttention", inferDecoderMaskedAttention},
        {"com.microsoft.GroupQueryAttention", inferGroupQueryAttention},
        {"com.microsoft.EmbedLayerNormalization", inferEmbedLayerNorm},
        {"STFT", inferStft},
        {"BatchNormalization", inferBatchNorm},
        {"LayerNormalization com.microsoft.SkipLayerNormalization com.microsoft.SkipSimplifiedLayerNormalization",
         inferLayerNorm},
        {"GRU LSTM RNN com.microsoft.DynamicQuantizeLSTM", inferRecurrent},
    };
}

}  // namespace opscope::shapes
