#include "core/tensor_io/image_decoder.h"

#include "kernels/base/cast.h"
#include "kernels/elementwise/binary.h"
#include "kernels/gemm/matmul.h"
#include "kernels/movement/data_movement.h"
#include "kernels/tensor/error.h"

namespace opscope {
namespace {

ImageDecoder registeredDecoder = nullptr;

}  // namespace

void setImageDecoder(ImageDecoder decoder) {
    registeredDecoder = decoder;
}

Tensor decodeImage(std::span<const std::byte> encoded, PixelFormat format, bool appliesExifOrientation) {
    if (!registeredDecoder) fail("no image decoder is registered; the program must call setImageDecoder");
    Tensor rgb = registeredDecoder(encoded, appliesExifOrientation);
    if (format == PixelFormat::Rgb) return rgb;
    if (format == PixelFormat::Bgr) return kernels::flip(rgb, 2);
    // ITU-R BT.601 luma in 16-bit fixed point, as in Pillow and libjpeg.
    constexpr int half = 1 << 15;
    const Tensor luma =
        kernels::matMul(kernels::cast(rgb, ElementType::Int32), Tensor::of<int>({3, 1}, {19595, 38470, 7471}));
    return kernels::cast((luma + half) / (2 * half), ElementType::UInt8);
}

}  // namespace opscope
