#pragma once

#include "kernels/tensor/tensor.h"

/// The block quantization formats of GGUF files, as ONNX's DequantizePacked defines them.
namespace opscope::kernels {

struct GgufFormat {
    /// For example, "gguf:q4_0".
    std::string_view name;
    Index blockElementCount;
    Index blockByteCount;
    float (*decodeElement)(const std::uint8_t* block, int index);
};

/// Throws if no format is called `name`.
const GgufFormat& requireGgufFormat(std::string_view name);

/// Decodes a uint8 vector of consecutive blocks to float32.
Tensor decodeGgufBlocks(const GgufFormat& format, const Tensor& bytes, const Shape& shape);

}  // namespace opscope::kernels
