#pragma once

#include <vector>

#include "kernels/base/minifloat.h"
#include "kernels/tensor/tensor.h"

namespace opscope::kernels {

/// Returns `tensor` without a copy if it already has `type`.
Tensor cast(const Tensor& tensor, ElementType type, CastOptions options = {});
/// Returns the bits of `tensor` reinterpreted as `type`, which must have the same width.
Tensor bitCast(const Tensor& tensor, ElementType type);

/// Returns a complex tensor as floats, with a new last axis for the real and imaginary parts.
Tensor splitComplex(const Tensor& tensor);

/// Converts narrow floats to float32, and returns other tensors unchanged.
Tensor widenToFloat32(const Tensor& tensor);
ElementType getWidenedType(ElementType type);

Tensor makeScalar(ElementType type, double value);
Tensor fromDoubles(ElementType type, const Shape& shape, const std::vector<double>& values);

/// Returns the elements in row-major order. Throws unless they are integers or booleans.
std::vector<Index> toIntegers(const Tensor& tensor);
std::vector<double> toDoubles(const Tensor& tensor);
std::vector<InternedString> toStrings(const Tensor& tensor);

}  // namespace opscope::kernels
