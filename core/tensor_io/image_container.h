#pragma once

#include "kernels/tensor/tensor.h"

/// Container checks and metadata that image decoders omit.
namespace opscope {

/// Throws if the image file in `bytes` is truncated. For several formats, decoders would fill in the missing pixels.
void requireCompleteImage(std::string_view bytes);

/// Returns the EXIF data of a PNG or WebP file; empty if it has none.
std::string_view findExifChunk(std::string_view bytes);

/// Rotates and flips `pixels`, [height, width, channels], according to the Orientation tag in `exif`.
Tensor applyExifOrientation(const Tensor& pixels, std::string_view exif);

}  // namespace opscope
