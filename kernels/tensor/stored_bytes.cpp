#include "kernels/tensor/stored_bytes.h"

#include "kernels/tensor/error.h"

namespace opscope {

Index countStoredBytes(ElementType type, Index elementCount) {
    const int bitWidth = getBitWidth(type);
    if (bitWidth == 0) throwUnsupportedType(type);
    return elementCount / 8 * bitWidth + ceilDiv(elementCount % 8 * bitWidth, 8);
}

Tensor fromStoredBytes(ElementType type, const Shape& shape, std::span<const std::byte> bytes) {
    const Index expectedByteCount = countStoredBytes(type, shape.getElementCount());
    if (std::ssize(bytes) != expectedByteCount)
        fail("{} needs {} bytes of data, but there are {}", describe(type, shape), expectedByteCount, bytes.size());
    Tensor tensor(type, shape);
    const int bitWidth = getBitWidth(type);
    if (bitWidth >= 8) {
        std::ranges::copy(bytes, tensor.data());
    } else {
        std::byte* const elements = tensor.data();
        for (Index index = 0, count = tensor.size(); index < count; ++index) {
            const Index byteIndex = index * bitWidth / 8;
            const Index shift = index * bitWidth % 8;
            elements[index] = bytes[byteIndex] >> shift;
            // A 6-bit element may span two bytes.
            if (shift + bitWidth > 8) elements[index] |= bytes[byteIndex + 1] << (8 - shift);
        }
    }
    tensor.canonicalize();
    return tensor;
}

std::string toStoredBytes(const Tensor& contiguousTensor) {
    const Tensor& tensor = contiguousTensor;
    const int bitWidth = getBitWidth(tensor.type());
    const Index count = countStoredBytes(tensor.type(), tensor.size());
    if (bitWidth >= 8) return {tensor.data<char>(), static_cast<std::size_t>(count)};
    std::string bytes(count, '\0');
    for (Index index = 0; index < tensor.size(); ++index) {
        const int shifted = (tensor.data<std::uint8_t>()[index] & ((1 << bitWidth) - 1)) << (index * bitWidth % 8);
        bytes[index * bitWidth / 8] |= static_cast<char>(shifted);
        if (shifted > 0xFF) bytes[index * bitWidth / 8 + 1] |= static_cast<char>(shifted >> 8);
    }
    return bytes;
}

}  // namespace opscope
