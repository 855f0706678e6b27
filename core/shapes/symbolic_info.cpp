#include "core/shapes/symbolic_info.h"

#include "kernels/base/cast.h"

namespace opscope {
namespace {

using Kind = ValueType::Kind;
constexpr Index maxSmallElementCount = 256;

}  // namespace

SymbolicInfo SymbolicInfo::makeTensor(ElementType elementType, std::optional<SymbolicShape> dims) {
    return {Kind::Tensor, elementType, std::move(dims)};
}

SymbolicInfo SymbolicInfo::fromWeight(const WeightPtr& weight) {
    SymbolicInfo info =
        makeTensor(weight->getType(), SymbolicShape(weight->getShape().begin(), weight->getShape().end()));
    if (weight->getError().empty()) info.weight = weight;
    return info;
}

SymbolicInfo SymbolicInfo::fromType(const ValueType& type) {
    const bool isTensorSequence =
        type.kind == Kind::Sequence && type.containedType && type.containedType->kind == Kind::Tensor;
    const ValueType& tensorType = isTensorSequence ? *type.containedType : type;
    SymbolicInfo info{
        .kind = type.kind, .elementType = tensorType.elementType, .containedType = tensorType.containedType};
    if (!tensorType.dimensions) return info;
    info.shape.emplace();
    for (const Dimension& dimension : *tensorType.dimensions)
        info.shape->push_back(dimension.isStatic()     ? dimension.size
                              : dimension.name.empty() ? SymbolicDim()
                                                       : SymbolicDim::fromName(dimension.name));
    return info;
}

ValueType SymbolicInfo::toValueType() const {
    ValueType type{.kind = kind, .elementType = elementType, .containedType = containedType};
    if (shape) {
        type.dimensions.emplace(shape->size());
        for (std::size_t axis = 0; axis < shape->size(); ++axis) {
            const SymbolicDim& dim = (*shape)[axis];
            if (dim.isStatic())
                (*type.dimensions)[axis] = dim.getValueOr(-1);
            else
                (*type.dimensions)[axis].name = dim.toString();
        }
    }
    if (kind != Kind::Sequence || containedType) return type;
    type.kind = Kind::Tensor;
    return {.kind = Kind::Sequence, .containedType = std::make_shared<const ValueType>(std::move(type))};
}

std::optional<Shape> SymbolicInfo::getStaticShape() const {
    if (kind != Kind::Tensor || !shape || std::ssize(*shape) > Shape::maxRank) return std::nullopt;
    Shape staticShape;
    for (const SymbolicDim& dim : *shape) staticShape.append(dim.getValueOr(-1));
    return staticShape.isValid() ? std::optional(staticShape) : std::nullopt;
}

bool SymbolicInfo::isSmall() const {
    const std::optional<Shape> staticShape = getStaticShape();
    return staticShape && staticShape->getElementCount() <= maxSmallElementCount;
}

Tensor SymbolicInfo::getConstant() const {
    return weight && isSmall() ? weight->getTensor() : Tensor();
}

std::optional<SymbolicShape> SymbolicInfo::getElements() const {
    if (symbolicElements) return symbolicElements;
    if ((!isInteger(elementType) && elementType != ElementType::Bool) || !isSmall()) return std::nullopt;
    if (!weight) return SymbolicShape(getStaticShape().value_or(Shape{}).getElementCount());
    const std::vector<Index> values = kernels::toIntegers(weight->getTensor());
    return SymbolicShape(values.begin(), values.end());
}

SymbolicInfo SymbolicInfo::withoutElements() const {
    return {.kind = kind, .elementType = elementType, .shape = shape, .containedType = containedType};
}

SymbolicInfo SymbolicInfo::withRankOnly() const {
    SymbolicInfo info = withoutElements();
    if (shape) info.shape = SymbolicShape(shape->size());
    return info;
}

SymbolicInfo joinInfos(const SymbolicInfo& first, const SymbolicInfo& second) {
    SymbolicInfo merged = first.withoutElements();
    if (merged.kind == Kind::Unknown) merged.kind = second.kind;
    if (merged.elementType == ElementType::Undefined) merged.elementType = second.elementType;
    if (!merged.shape || !second.shape || merged.shape->size() != second.shape->size()) {
        merged.shape.reset();
        return merged;
    }
    for (std::size_t axis = 0; axis < merged.shape->size(); ++axis)
        if (!(*merged.shape)[axis].equals((*second.shape)[axis])) (*merged.shape)[axis] = {};
    return merged;
}

}  // namespace opscope
