#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "kernels/tensor/index.h"
#include "kernels/tensor/interned_string.h"

namespace opscope {

/// Numbered as in ONNX's TensorProto.DataType.
enum class ElementType : std::uint8_t {
    Undefined,
    Float32,
    UInt8,
    Int8,
    UInt16,
    Int16,
    Int32,
    Int64,
    String,
    Bool,
    Float16,
    Float64,
    UInt32,
    UInt64,
    Complex64,
    Complex128,
    BFloat16,
    Float8E4M3FN,
    Float8E4M3FNUZ,
    Float8E5M2,
    Float8E5M2FNUZ,
    UInt4,
    Int4,
    Float4E2M1,
    Float8E8M0,
    UInt2,
    Int2,
    Float6E2M3,
    Float6E3M2,
};

/// Returns `Undefined` for an unknown `code`.
ElementType toElementType(Index code);
std::string_view getTypeName(ElementType type);
/// The inverse of `getTypeName`. Returns `Undefined` for an unknown `name`.
ElementType parseElementType(std::string_view name);
/// Returns the width in a model file, or 0 if `type` has no fixed width.
int getBitWidth(ElementType type);
/// Returns the width in a Tensor, where every element takes at least one byte.
Index getByteWidth(ElementType type);
bool isFloat(ElementType type);
bool isInteger(ElementType type);
bool isSignedInteger(ElementType type);
bool isComplex(ElementType type);
/// Returns whether `type` is a float, an integer or a boolean.
bool isNumberOrBool(ElementType type);
/// Returns whether `type` is a float that is computed in float32 and rounded after each node.
bool isNarrowFloat(ElementType type);

[[noreturn]] void throwUnsupportedType(ElementType type);

template <typename T>
constexpr ElementType getElementType() {
    using enum ElementType;
    if constexpr (std::is_same_v<T, bool>)
        return Bool;
    else if constexpr (std::is_same_v<T, InternedString>)
        return String;
    else if constexpr (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? Float32 : Float64;
    else if constexpr (sizeof(T) == 1)
        return std::is_signed_v<T> ? Int8 : UInt8;
    else if constexpr (sizeof(T) == 2)
        return std::is_signed_v<T> ? Int16 : UInt16;
    else if constexpr (sizeof(T) == 4)
        return std::is_signed_v<T> ? Int32 : UInt32;
    else
        return std::is_signed_v<T> ? Int64 : UInt64;
}

/// Calls `visit(T{})` with the C++ type of a float32 or float64 element.
template <typename Visitor>
decltype(auto) visitFloat(ElementType type, Visitor visit) {
    if (type == ElementType::Float32) return visit(float{});
    if (type == ElementType::Float64) return visit(double{});
    throwUnsupportedType(type);
}

template <typename Visitor>
decltype(auto) visitInteger(ElementType type, Visitor visit) {
    switch (type) {
        case ElementType::Int2:
        case ElementType::Int4:
        case ElementType::Int8: return visit(std::int8_t{});
        case ElementType::Int16: return visit(std::int16_t{});
        case ElementType::Int32: return visit(std::int32_t{});
        case ElementType::Int64: return visit(std::int64_t{});
        case ElementType::UInt2:
        case ElementType::UInt4:
        case ElementType::UInt8: return visit(std::uint8_t{});
        case ElementType::UInt16: return visit(std::uint16_t{});
        case ElementType::UInt32: return visit(std::uint32_t{});
        case ElementType::UInt64: return visit(std::uint64_t{});
        default: throwUnsupportedType(type);
    }
}

template <typename Visitor>
decltype(auto) visitNumber(ElementType type, Visitor visit) {
    return isFloat(type) ? visitFloat(type, visit) : visitInteger(type, visit);
}

/// Like `visitNumber`, but treats booleans as the uint8 values 0 and 1.
template <typename Visitor>
decltype(auto) visitNumberOrBool(ElementType type, Visitor visit) {
    return visitNumber(type == ElementType::Bool ? ElementType::UInt8 : type, visit);
}

/// Calls `visit` with a trivial type as wide as the element, for code that only moves data.
template <typename Visitor>
decltype(auto) visitByWidth(ElementType type, Visitor visit) {
    switch (getByteWidth(type)) {
        case 1: return visit(std::uint8_t{});
        case 2: return visit(std::uint16_t{});
        case 4: return visit(std::uint32_t{});
        case 8: return visit(std::uint64_t{});
        default: return visit(std::array<std::uint64_t, 2>{});
    }
}

}  // namespace opscope
