#pragma once

#include "kernels/tensor/tensor.h"

namespace opscope {

/// Decodes an image file's bytes to RGB, as uint8 [height, width, 3]. Throws on failure.
using ImageDecoder = Tensor (*)(std::span<const std::byte> encoded, bool appliesExifOrientation);

/// Registers `decoder`, since the core links no image library. Call once, before any run.
void setImageDecoder(ImageDecoder decoder);

enum class PixelFormat : std::uint8_t { Rgb, Bgr, Gray };

/// Returns uint8 [height, width, channels].
Tensor decodeImage(std::span<const std::byte> encoded, PixelFormat format, bool appliesExifOrientation = false);

}  // namespace opscope
