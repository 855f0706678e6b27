#pragma once

#include <optional>

#include "core/graph/value_type.h"
#include "kernels/tensor/tensor.h"

/// Formats a model's names and values as C++ source. Any byte string yields a valid identifier or literal.
namespace opscope::cpp {

/// Returns the last words of `name` in camelCase. The result is never a keyword, but may be empty.
std::string toIdentifier(std::string_view name);
/// Returns `name` in PascalCase.
std::string toTypeName(std::string_view name);

std::string toLiteral(std::string_view text);
std::string toLiteral(Index value);
std::string toLiteral(double value, bool isFloat32);
std::string toLiteral(ElementType type);
/// Returns a braced list such as "{1, 3}".
std::string toLiteral(std::span<const Index> values);
/// Returns the arguments that pass `type` to Builder.
std::string formatTypeArguments(const ValueType& type);
std::string toLiteral(const ValueType& type);
/// Returns nullopt unless the element type of `tensor` is a native C++ type.
std::optional<std::string> toLiteral(const Tensor& tensor);

}  // namespace opscope::cpp
