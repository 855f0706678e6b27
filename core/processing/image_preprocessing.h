#pragma once

#include "core/graph/inference_config.h"
#include "core/graph/value_type.h"
#include "kernels/tensor/tensor.h"

/// Preprocessing and generation of image inputs.
namespace opscope {

/// Returns whether a tensor with dimensions `sizes` is channels-last. Dynamic dimensions are -1.
bool hasChannelsLast(const Shape& sizes, ImagePreprocessing::Layout layout = ImagePreprocessing::Layout::Auto);

/// Converts `pixels`, RGB as uint8 [height, width, 3], to a model input. The static dimensions of `inputShape` (those
/// other than -1) override the size in `preprocessing`. `inputShape` may lack the batch axis. For an integer `type`,
/// the pixel values are not normalized.
Tensor preprocessImage(const Tensor& pixels, const ImagePreprocessing& preprocessing, ElementType type,
                       const Shape& inputShape);

/// Returns a float32 image in [-1, 1] with rectangles and rows of glyphs. On pure noise, a detector outputs only zeros.
Tensor generateSyntheticImage(const Shape& shape, std::uint64_t seed);

}  // namespace opscope
