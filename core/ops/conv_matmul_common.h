#pragma once

#include "core/ops/operator_def.h"
#include "kernels/conv/window.h"
#include "kernels/quantize/quantization.h"

/// Code that Conv, MatMul and Gemm share with their fused and quantized variants.
namespace opscope::ops {

using TensorKernel = std::function<Tensor(OpContext&)>;

/// Reads the attributes that convolution and pooling share.
kernels::WindowOptions readWindowOptions(Attributes& attributes);

TensorKernel makeConvKernel(Attributes& attributes);
TensorKernel makeGemmKernel(Attributes& attributes);

/// Multiplies `a` by the node's input at index `input`.
Tensor multiplyByInput(const Tensor& a, const OpContext& context, Index input, bool isTransposed = false,
                       const kernels::GemmOptions& gemmOptions = {});

/// Returns the exact int32 matrix product of `a` and the quantized input at index `input`.
Tensor multiplyByQuantizedInput(const kernels::QuantizedTensor& a, const OpContext& context, Index input,
                                Index zeroPointInput, bool isTransposed = false);

/// Returns the quantized A operand of a matmul. `zeroPoint` is per-tensor or per-row.
kernels::QuantizedTensor makeQuantizedMatrix(const Tensor& a, const Tensor& zeroPoint);
/// Reshapes a per-tensor or per-row scale or zero point to broadcast over the rows of a matrix.
Tensor reshapePerRow(const Tensor& parameter);

/// Returns, for each axis of `x`, the index of that axis in the order [N, C, ...]. `isChannelsLast` is the attribute
/// `channels_last`.
Shape getStoredAxisOrder(const Tensor& x, bool isChannelsLast);

OpKernel prepareQuantizeLinear(Attributes& attributes);
OpKernel prepareDequantizeLinear(Attributes& attributes);
OpKernel prepareQLinearConv(Attributes& attributes);

}  // namespace opscope::ops
