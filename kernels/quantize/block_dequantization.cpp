#include "kernels/quantize/block_dequantization.h"

#include "kernels/base/copy.h"
#include "kernels/movement/data_movement.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {

Tensor dequantizeBlocks(const Tensor& x, const QuantizationParameters& parameters, Index axis, Index blockSize) {
    const Shape& shape = x.shape();
    const Index blockCount = ceilDiv(shape[axis], blockSize);
    // With no partial block, the parameters broadcast and need no copy.
    const bool splitsAxis = shape[axis] > 0 && shape[axis] % blockSize == 0;
    const auto expand = [&](const Tensor& parameter) {
        if (!parameter) return parameter;
        const Tensor perBlock = parameter.broadcastTo(shape.withValue(axis, blockCount));
        return splitsAxis ? unsqueeze(perBlock, Shape{axis + 1}) : broadcastParameter(perBlock, shape, axis, blockSize);
    };
    const Tensor blocks =
        splitsAxis ? reshape(x, shape.takeFront(axis) + Shape{blockCount, blockSize} + shape.dropFront(axis + 1)) : x;
    return reshape(dequantize(blocks, {expand(parameters.scale), expand(parameters.zeroPoint)}), shape);
}

Tensor unpackBitFields(const Tensor& bytes, Index bitWidth, Index count) {
    if (bytes.type() != ElementType::UInt8 || bytes.rank() == 0 || bytes.shape().back() != ceilDiv(count * bitWidth, 8))
        fail("{} values of {} bits must be packed into uint8 rows of length {}, but the data is {}", count, bitWidth,
             ceilDiv(count * bitWidth, 8), describe(bytes));
    const Index lastAxis = bytes.rank() - 1;
    if (bitWidth == 8) return bytes;
    if (bitWidth == 2 || bitWidth == 4) return unpackBits(bytes, bitWidth).slice(lastAxis, 0, count);

    const Tensor packed = toContiguous(bytes);
    Tensor result(ElementType::UInt8, bytes.shape().withValue(lastAxis, count));
    for (Index index = 0; index < result.size(); ++index) {
        const Index firstBit = index % count * bitWidth;
        const std::uint8_t* source = packed.data<std::uint8_t>() + index / count * bytes.shape().back() + firstBit / 8;
        const int window = firstBit % 8 + bitWidth > 8 ? source[0] | source[1] << 8 : source[0];
        result.data<std::uint8_t>()[index] = window >> firstBit % 8 & ((1 << bitWidth) - 1);
    }
    return result;
}

Tensor decodeNibbles(const Tensor& bytes, std::span<const float, 16> codebook, const Tensor& scales, Index blockSize,
                     Index first, Index count) {
    Tensor result(ElementType::Float32, {count});
    const auto* source = bytes.data<std::uint8_t>();
    auto* target = result.data<float>();
    for (Index index = first; index < first + count;) {
        const float scale = scales.data<float>()[index / blockSize];
        const Index end = index + std::min(blockSize - index % blockSize, first + count - index);
        for (; index < end; ++index) *target++ = codebook[source[index / 2] >> (index % 2 == 0 ? 4 : 0) & 15] * scale;
    }
    return result;
}

}  // namespace opscope::kernels
