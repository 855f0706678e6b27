#pragma once

#include "kernels/conv/window.h"

/// Reference convolution and pooling that follow the ONNX specification, with explicit strides, dilations and pads.
namespace opscope::test {

Tensor computeReferenceConv(const Tensor& x, const Tensor& weight, const Tensor& bias, Index groupCount,
                            const kernels::WindowOptions& window);

enum class ReferencePoolKind : std::uint8_t { Max, Average, AverageWithPadding };
Tensor computeReferencePool(ReferencePoolKind kind, const Tensor& x, const kernels::WindowOptions& window);

}  // namespace opscope::test
