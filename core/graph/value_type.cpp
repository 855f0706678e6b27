#include "core/graph/value_type.h"

#include "kernels/tensor/error.h"

namespace opscope {

ValueType ValueType::makeTensorType(ElementType elementType, const Shape& shape) {
    return {Kind::Tensor, elementType, std::vector<Dimension>(shape.begin(), shape.end())};
}

std::optional<Shape> ValueType::getStaticShape() const {
    if (!dimensions || std::ssize(*dimensions) > Shape::maxRank) return std::nullopt;
    Shape shape;
    for (const Dimension& dimension : *dimensions) shape.append(dimension.size);
    return shape.isValid() ? std::optional(shape) : std::nullopt;
}

std::string Dimension::toString() const {
    if (isStatic()) return std::to_string(size);
    return name.empty() ? "?" : name;
}

std::string toString(const std::vector<Dimension>& dimensions) {
    return "[" + joinText(dimensions, ",", [](const Dimension& dimension) { return dimension.toString(); }) + "]";
}

std::string toString(const ValueType& type) {
    const std::string containedName = type.containedType ? toString(*type.containedType) : "unknown";
    switch (type.kind) {
        case ValueType::Kind::Tensor:
            return std::string(getTypeName(type.elementType)) + (type.dimensions ? toString(*type.dimensions) : "");
        case ValueType::Kind::Sequence: return "sequence<" + containedName + ">";
        case ValueType::Kind::Optional: return "optional<" + containedName + ">";
        case ValueType::Kind::Map: return formatText("map<{},{}>", getTypeName(type.elementType), containedName);
        case ValueType::Kind::Unknown: break;
    }
    return "unknown";
}

}  // namespace opscope
