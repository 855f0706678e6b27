#include "kernels/base/cast.h"

#include <bit>
#include <charconv>

#include <Eigen/Core>

#include "kernels/base/blocks.h"
#include "kernels/base/copy.h"
#include "kernels/base/scalar.h"
#include "kernels/simd/dispatch.h"
#include "kernels/tensor/error.h"

namespace opscope::kernels {
namespace {

/// Rounds toward zero and sets the last bit if the result is inexact, which avoids double-rounding errors in a later
/// conversion to a narrower float.
float roundToOdd(double value) {
    const auto nearest = static_cast<float>(value);
    if (nearest == value || std::isnan(value)) return nearest;
    const std::uint32_t truncated =
        std::bit_cast<std::uint32_t>(nearest) - (std::abs(nearest) > std::abs(value) ? 1 : 0);
    return std::bit_cast<float>(truncated | 1);
}

Tensor toNarrowFloat(const Tensor& tensor, ElementType type, CastOptions options) {
    const bool isFloat32 = tensor.type() == ElementType::Float32;
    if (getBitWidth(type) == 16) {
        const Tensor doubles = isFloat32 ? tensor : cast(tensor, ElementType::Float64);
        const Tensor floats = isFloat32 ? doubles : mapElements<double>(ElementType::Float32, {&doubles}, roundToOdd);
        if (type == ElementType::Float16)
            return mapBlocks(type, {&floats}, simd::getActiveKernels().convertFloatToHalf);
        return mapElements<float>(type, {&floats}, [](float value) { return Eigen::bfloat16(value); });
    }
    const Minifloat format(type);
    const Tensor doubles = cast(tensor, ElementType::Float64);
    return mapElements<double>(type, {&doubles}, [&](double value) { return format.encode(value, options); });
}

template <typename T>
InternedString formatElement(T value) {
    if (scalar::isNaN(value)) return InternedString("NaN");
    if (std::isinf(static_cast<double>(value))) return InternedString(value > 0 ? "INF" : "-INF");
    return InternedString(formatText("{}", +value));
}

template <typename T>
bool tryParse(std::string_view text, T& value) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && end == text.data() + text.size();
}

template <typename T>
T parseElement(InternedString element) {
    std::string_view text = element.getView();
    text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (T parsedValue{}; tryParse(text, parsedValue)) return parsedValue;
    if (double floatValue{}; tryParse(text, floatValue)) return scalar::convert<T>(floatValue);
    fail("the string \"{}\" is not a number", element.getView());
}

template <typename T>
std::vector<T> toVector(const Tensor& tensor) {
    const Tensor converted = toContiguous(cast(tensor, getElementType<T>()));
    return {converted.data<T>(), converted.data<T>() + converted.size()};
}

}  // namespace

Tensor cast(const Tensor& tensor, ElementType type, CastOptions options) {
    if (tensor.type() == type) return tensor;
    if (isNarrowFloat(tensor.type())) return cast(widenToFloat32(tensor), type, options);
    if (isNarrowFloat(type)) return toNarrowFloat(tensor, type, options);
    if (type == ElementType::String)
        return visitNumberOrBool(tensor.type(), [&]<typename From>(From) {
            return mapElements<From>(type, {&tensor}, formatElement<From>);
        });
    if (tensor.type() == ElementType::String) {
        const ElementType parsedType =
            isInteger(type) ? (type == ElementType::UInt64 ? type : ElementType::Int64) : ElementType::Float64;
        const auto parse = [&]<typename To>(To) {
            return cast(mapElements<InternedString>(parsedType, {&tensor}, parseElement<To>), type);
        };
        if (parsedType == ElementType::UInt64) return parse(std::uint64_t{});
        return parsedType == ElementType::Int64 ? parse(Index{}) : parse(double{});
    }
    Tensor result = visitNumberOrBool(tensor.type(), [&]<typename From>(From) {
        const auto convertTo = [&]<typename To>(To) {
            return mapElements<From>(type, {&tensor}, [](From value) { return scalar::convert<To>(value); });
        };
        return type == ElementType::Bool ? convertTo(bool{}) : visitNumber(type, convertTo);
    });
    if (getBitWidth(type) < 8) result.canonicalize();
    return result;
}

Tensor widenToFloat32(const Tensor& tensor) {
    if (!isNarrowFloat(tensor.type())) return tensor;
    if (tensor.type() == ElementType::Float16)
        return mapBlocks(ElementType::Float32, {&tensor}, simd::getActiveKernels().convertHalfToFloat);
    if (tensor.type() == ElementType::BFloat16)
        return mapElements<Eigen::bfloat16>(ElementType::Float32, {&tensor},
                                            [](Eigen::bfloat16 value) -> float { return value; });
    const Minifloat format(tensor.type());
    return mapElements<std::uint8_t>(ElementType::Float32, {&tensor},
                                     [&](std::uint8_t code) { return format.decode(code); });
}

ElementType getWidenedType(ElementType type) {
    return isNarrowFloat(type) ? ElementType::Float32 : type;
}

Tensor bitCast(const Tensor& tensor, ElementType type) {
    if (getBitWidth(type) != getBitWidth(tensor.type()) || getBitWidth(type) == 0)
        fail("cannot reinterpret {} as {}: the element types must have the same fixed bit width", describe(tensor),
             getTypeName(type));
    Tensor result(type, tensor.shape());
    std::ranges::copy(toContiguous(tensor).getBytes(), result.data());
    result.canonicalize();
    return result;
}

Tensor splitComplex(const Tensor& tensor) {
    Tensor parts(tensor.type() == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64,
                 tensor.shape() + Shape{2});
    std::ranges::copy(toContiguous(tensor).getBytes(), parts.data());
    return parts;
}

Tensor makeScalar(ElementType type, double value) {
    return cast(Tensor::scalar(value), type);
}

Tensor fromDoubles(ElementType type, const Shape& shape, const std::vector<double>& values) {
    return cast(Tensor::of(shape, values), type);
}

std::vector<Index> toIntegers(const Tensor& tensor) {
    if (!isInteger(tensor.type()) && tensor.type() != ElementType::Bool)
        fail("expected an integer tensor, but got {}", describe(tensor));
    return toVector<Index>(tensor);
}

std::vector<double> toDoubles(const Tensor& tensor) {
    return toVector<double>(tensor);
}

std::vector<InternedString> toStrings(const Tensor& tensor) {
    if (tensor.type() != ElementType::String) fail("expected a string tensor, but got {}", describe(tensor));
    return toVector<InternedString>(tensor);
}

}  // namespace opscope::kernels
