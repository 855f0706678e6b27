#include "core/ops/packing.h"

#include "kernels/base/cast.h"
#include "kernels/quantize/gguf_formats.h"

namespace opscope::ops {

kernels::PackingFormat readPackingFormat(Attributes& attributes) {
    const std::optional<Index> bitWidth = attributes.find<Index>("bits");
    const std::optional<Index> radix = attributes.find<Index>("radix");
    const std::optional<Index> groupSize = attributes.find<Index>("group_size");
    if (!bitWidth && radix && groupSize) return {*radix, *groupSize};
    if (!bitWidth || radix || groupSize) fail("either the attribute bits, or both radix and group_size, must be set");
    if (*bitWidth < 1 || *bitWidth > 8) fail("bits is {}, but must be from 1 to 8", *bitWidth);
    return {Index{1} << *bitWidth, 1};
}

OpKernel preparePack(Attributes& attributes) {
    const ElementType wordType = attributes.getElementType("output_type", ElementType::UInt8);
    return [wordType, format = readPackingFormat(attributes), axis = attributes.getInt("axis", -1)](
               OpContext& context) { return format.pack(context.getInput(0), axis, wordType); };
}

OpKernel prepareUnpack(Attributes& attributes) {
    return [format = readPackingFormat(attributes), axis = attributes.getInt("axis", -1)](OpContext& context) {
        return format.unpack(context.getInput(0), axis, context.getInt(1));
    };
}

OpKernel prepareDequantizePacked(Attributes& attributes) {
    const kernels::GgufFormat format = kernels::requireGgufFormat(attributes.require<std::string>("format"));
    const Shape shape(attributes.require<std::vector<Index>>("shape"));
    const ElementType type = attributes.getElementType("output_dtype", ElementType::Float32);
    if (!isFloat(type) || getBitWidth(type) < 16)
        fail("output_dtype is {}, but must be float16, bfloat16, float32 or float64", getTypeName(type));
    return [=](OpContext& context) {
        return kernels::cast(kernels::decodeGgufBlocks(format, context.getInput(0), shape), type);
    };
}

}  // namespace opscope::ops
