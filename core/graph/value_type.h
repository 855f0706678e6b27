#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/tensor/element_type.h"
#include "kernels/tensor/shape.h"

namespace opscope {

/// A static size, a symbolic name such as "batch", or unknown.
struct Dimension {
    Index size = -1;
    std::string name;
    /// Whether the input also accepts other sizes, as in Paddle's image models.
    bool isNominal = false;

    Dimension() = default;
    Dimension(Index staticSize) : size(staticSize) {}
    Dimension(int staticSize) : size(staticSize) {}
    Dimension(const char* symbol) : name(symbol) {}

    bool isStatic() const { return size >= 0; }
    /// Returns the size, else the name, else "?".
    std::string toString() const;
};

/// The statically known type and shape of a value.
struct ValueType {
    enum class Kind : std::uint8_t { Unknown, Tensor, Sequence, Optional, Map };

    Kind kind = Kind::Unknown;
    /// The type of a tensor's elements, or of a map's keys.
    ElementType elementType = ElementType::Undefined;
    /// nullopt if the rank is unknown.
    std::optional<std::vector<Dimension>> dimensions;
    /// The element type of a sequence or optional, or the value type of a map.
    std::shared_ptr<const ValueType> containedType;

    static ValueType makeTensorType(ElementType elementType, const Shape& shape);
    /// Returns the shape if every dimension is static and the shape is valid for a tensor.
    std::optional<Shape> getStaticShape() const;
};

/// Example: "[batch,3,?,?]".
std::string toString(const std::vector<Dimension>& dimensions);
/// Examples: "float32[batch,3,?,?]", "sequence<int64>".
std::string toString(const ValueType& type);

}  // namespace opscope
