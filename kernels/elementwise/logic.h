#pragma once

#include "kernels/tensor/tensor.h"

/// Comparisons, bit operations and selection, all broadcasting.
namespace opscope::kernels {

enum class Comparison : std::uint8_t { Equal, Less, LessOrEqual, Greater, GreaterOrEqual };
Tensor compare(Comparison comparison, const Tensor& left, const Tensor& right);

enum class Bitwise : std::uint8_t { And, Or, Xor, ShiftLeft, ShiftRight };
/// Accepts integers, and booleans as single bits.
Tensor bitwise(Bitwise function, const Tensor& left, const Tensor& right);
Tensor invert(const Tensor& x);

Tensor where(const Tensor& condition, const Tensor& ifTrue, const Tensor& ifFalse);

}  // namespace opscope::kernels
