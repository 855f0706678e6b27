#include "kernels/base/cast.h"

#include "core/ops/packing.h"
#include "core/ops/registry.h"

namespace opscope::ops {
namespace {

kernels::CastOptions readCastOptions(Attributes& attributes) {
    return {attributes.getBool("saturate", true),
            attributes.getEnum<kernels::CastOptions::Rounding>("round_mode", {"up", "down", "nearest"})};
}

ElementType readTargetType(Attributes& attributes) {
    // Before opset 6, `to` is a type name. The names are listed in the order of their type codes.
    const ElementType type = attributes.getOpset() < 6
                                 ? attributes.getEnum<ElementType>(
                                       "to", {"UNDEFINED", "FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32",
                                              "INT64", "STRING", "BOOL", "FLOAT16", "DOUBLE", "UINT32", "UINT64"})
                                 : attributes.getElementType("to", ElementType::Undefined);
    if (type == ElementType::Undefined) fail("the attribute \"to\" is missing");
    return type;
}

OpKernel prepareCast(Attributes& attributes) {
    const ElementType type = readTargetType(attributes);
    return {[type, castOptions = readCastOptions(attributes)](OpContext& context) {
                return kernels::cast(context.getInput(0), type, castOptions);
            },
            type == ElementType::Float32
                ? [](FusedElementwise& fusion, const InputSlots& inputs) { return fusion.castToFloat(inputs[0]); }
                : FusionAppender()};
}

OpKernel prepareCastLike(Attributes& attributes) {
    return [castOptions = readCastOptions(attributes)](OpContext& context) {
        return kernels::cast(context.getInput(0), context.getInput(1).type(), castOptions);
    };
}

OpKernel prepareBitCast(Attributes& attributes) {
    return
        [type = readTargetType(attributes)](OpContext& context) { return kernels::bitCast(context.getInput(0), type); };
}

}  // namespace

OperatorDefs getCastOperators() {
    return {
        {"BitCast", 26, 1, Category::Cast, AcceptsStrides, prepareBitCast},
        {"Cast", 1, 1, Category::Cast, AcceptsStrides | IsElementwise | IsDataMovement | PreservesElements,
         prepareCast},
        {"CastLike", 15, 2, Category::Cast, AcceptsStrides | IsElementwise, prepareCastLike},
        {"DequantizePacked", 29, 1, Category::Quantization, AcceptsStrides | IsQuantized, prepareDequantizePacked},
        {"Pack", 29, 1, Category::Quantization, AcceptsStrides, preparePack},
        {"Unpack", 29, 2, Category::Quantization, AcceptsStrides, prepareUnpack},
    };
}

}  // namespace opscope::ops
