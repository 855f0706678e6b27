#include "kernels/tensor/element_type.h"

#include <algorithm>
#include <array>

#include "kernels/tensor/error.h"

namespace opscope {
namespace {

enum class Kind : std::uint8_t { Float, Signed, Unsigned, Bool, Complex, Other };

struct TypeInfo {
    std::string_view name;
    int bitWidth;
    Kind kind = Kind::Other;
};

constexpr auto typeInfos = std::to_array<TypeInfo>({
    {"unknown", 0},
    {"float32", 32, Kind::Float},
    {"uint8", 8, Kind::Unsigned},
    {"int8", 8, Kind::Signed},
    {"uint16", 16, Kind::Unsigned},
    {"int16", 16, Kind::Signed},
    {"int32", 32, Kind::Signed},
    {"int64", 64, Kind::Signed},
    {"string", 0},
    {"bool", 8, Kind::Bool},
    {"float16", 16, Kind::Float},
    {"float64", 64, Kind::Float},
    {"uint32", 32, Kind::Unsigned},
    {"uint64", 64, Kind::Unsigned},
    {"complex64", 64, Kind::Complex},
    {"complex128", 128, Kind::Complex},
    {"bfloat16", 16, Kind::Float},
    {"float8e4m3fn", 8, Kind::Float},
    {"float8e4m3fnuz", 8, Kind::Float},
    {"float8e5m2", 8, Kind::Float},
    {"float8e5m2fnuz", 8, Kind::Float},
    {"uint4", 4, Kind::Unsigned},
    {"int4", 4, Kind::Signed},
    {"float4e2m1", 4, Kind::Float},
    {"float8e8m0", 8, Kind::Float},
    {"uint2", 2, Kind::Unsigned},
    {"int2", 2, Kind::Signed},
    {"float6e2m3", 6, Kind::Float},
    {"float6e3m2", 6, Kind::Float},
});
static_assert(typeInfos.size() == static_cast<std::size_t>(ElementType::Float6E3M2) + 1);

const TypeInfo& getTypeInfo(ElementType type) {
    return typeInfos[static_cast<std::size_t>(type)];
}

}  // namespace

ElementType toElementType(Index code) {
    return code > 0 && code < std::ssize(typeInfos) ? static_cast<ElementType>(code) : ElementType::Undefined;
}

ElementType parseElementType(std::string_view name) {
    return toElementType(std::ranges::find(typeInfos, name, &TypeInfo::name) - typeInfos.begin());
}

std::string_view getTypeName(ElementType type) {
    return getTypeInfo(type).name;
}

int getBitWidth(ElementType type) {
    return getTypeInfo(type).bitWidth;
}

Index getByteWidth(ElementType type) {
    if (type == ElementType::Undefined) throwUnsupportedType(type);
    return type == ElementType::String ? Index{sizeof(InternedString)} : ceilDiv(getBitWidth(type), 8);
}

bool isFloat(ElementType type) {
    return getTypeInfo(type).kind == Kind::Float;
}

bool isInteger(ElementType type) {
    return isSignedInteger(type) || getTypeInfo(type).kind == Kind::Unsigned;
}

bool isSignedInteger(ElementType type) {
    return getTypeInfo(type).kind == Kind::Signed;
}

bool isComplex(ElementType type) {
    return getTypeInfo(type).kind == Kind::Complex;
}

bool isNumberOrBool(ElementType type) {
    return isFloat(type) || isInteger(type) || type == ElementType::Bool;
}

bool isNarrowFloat(ElementType type) {
    return isFloat(type) && getBitWidth(type) < 32;
}

void throwUnsupportedType(ElementType type) {
    fail("the element type {} is not supported here", getTypeName(type));
}

}  // namespace opscope
