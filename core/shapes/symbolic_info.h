#pragma once

#include <optional>

#include "core/graph/value_type.h"
#include "core/graph/weight.h"
#include "core/shapes/symbolic_dim.h"

namespace opscope {

/// Static information on a value. For a sequence, `elementType` and `shape` describe its items.
struct SymbolicInfo {
    ValueType::Kind kind = ValueType::Kind::Unknown;
    ElementType elementType = ElementType::Undefined;
    /// Nullopt if the rank is unknown.
    std::optional<SymbolicShape> shape;
    /// The elements of a small tensor of integers that is not constant, such as a shape.
    std::optional<SymbolicShape> symbolicElements;
    WeightPtr weight;
    /// The contained type of an optional, a map or a sequence of non-tensors.
    std::shared_ptr<const ValueType> containedType;

    static SymbolicInfo makeTensor(ElementType elementType, std::optional<SymbolicShape> dims = {});
    static SymbolicInfo fromWeight(const WeightPtr& weight);
    static SymbolicInfo fromType(const ValueType& type);

    ValueType toValueType() const;
    std::optional<Shape> getStaticShape() const;
    /// Returns true if the shape is static and has so few elements that the tensor is an operator parameter rather than
    /// data.
    bool isSmall() const;
    /// Returns the tensor if the value is small and constant, and otherwise a null tensor.
    Tensor getConstant() const;
    /// Returns the elements of a small integer tensor, as far as they are known.
    std::optional<SymbolicShape> getElements() const;
    /// Returns a copy without `symbolicElements` and `weight`.
    SymbolicInfo withoutElements() const;
    /// Like `withoutElements`, but also makes every dimension unknown.
    SymbolicInfo withRankOnly() const;
};

/// Returns the information that holds for a value that may be either `first` or `second`.
SymbolicInfo joinInfos(const SymbolicInfo& first, const SymbolicInfo& second);

}  // namespace opscope
