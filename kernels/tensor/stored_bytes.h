#pragma once

#include "kernels/tensor/tensor.h"

/// Conversion to and from the element storage of model files: row-major, little-endian, with sub-byte elements packed
/// from the least significant bit. In a Tensor, each sub-byte element takes one byte.
namespace opscope {

/// Throws for strings, which have no fixed size.
Index countStoredBytes(ElementType type, Index elementCount);

/// Throws unless the size of `bytes` matches `type` and `shape` exactly.
Tensor fromStoredBytes(ElementType type, const Shape& shape, std::span<const std::byte> bytes);
std::string toStoredBytes(const Tensor& contiguousTensor);

}  // namespace opscope
