#include "kernels/gemm/int32_packing.h"

#include "kernels/base/blocks.h"
#include "kernels/base/copy.h"
#include "kernels/movement/pad.h"

namespace opscope::kernels {

Tensor packToInt32(const Tensor& x, Index axis) {
    const Index packFactor = Index{sizeof(std::int32_t)} / getByteWidth(x.type());
    const Index count = ceilDiv(x.shape()[axis], packFactor);
    const Shape zeroPads = Shape::makeFilled(x.rank(), 0);
    const Tensor padded = padWithValue(x, zeroPads, zeroPads.withValue(axis, count * packFactor - x.shape()[axis]),
                                       makeZeroScalar(x.type()), x.getMemoryOrder());
    const bool isAligned = reinterpret_cast<std::uintptr_t>(padded.data()) % sizeof(std::int32_t) == 0;
    if (padded.strides()[axis] == 1 && isAligned) {
        Shape strides = padded.strides();
        for (Index& stride : strides) stride /= packFactor;
        return padded.makeView(x.shape().withValue(axis, count), strides.withValue(axis, 1))
            .reinterpretAs(ElementType::Int32);
    }
    std::array<Tensor, 4> parts;
    for (Index index = 0; index < packFactor; ++index) parts[index] = padded.slice(axis, index, count, packFactor);
    const auto& [first, second, third, fourth] = parts;
    using UInt32 = std::uint32_t;
    if (packFactor == 2)
        return mapElements<std::uint16_t, std::uint16_t>(ElementType::Int32, {&first, &second},
                                                         [](UInt32 low, UInt32 high) { return low | high << 16; });
    return mapElements<std::uint8_t, std::uint8_t, std::uint8_t, std::uint8_t>(
        ElementType::Int32, {&first, &second, &third, &fourth},
        [](UInt32 a, UInt32 b, UInt32 c, UInt32 d) { return a | b << 8 | c << 16 | d << 24; });
}

Index getPackFactor(ElementType bType) {
    return bType == ElementType::Int8 ? 4 : bType == ElementType::Int16 ? 2 : 1;
}

ElementType getGemmInputType(ElementType bType) {
    return bType == ElementType::Int8 ? ElementType::UInt8 : bType;
}

ElementType getAccumulatorType(ElementType bType) {
    return getPackFactor(bType) > 1 ? ElementType::Int32 : bType;
}

}  // namespace opscope::kernels
