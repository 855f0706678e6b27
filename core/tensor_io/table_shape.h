#pragma once

#include <optional>

#include "kernels/tensor/shape.h"

namespace opscope {

/// Sets the dynamic dimensions (-1) so that the shape has `elementCount` elements: the last takes the remainder, and
/// the others are 1. Returns nullopt if that is impossible.
std::optional<Shape> resolveDynamicDimensions(Shape shape, Index elementCount);

/// Returns the shape of a table for an input of `inputShape`, such that no row is split or merged with another, or
/// nullopt if there is no such shape.
std::optional<Shape> fitTableShape(const Shape& inputShape, Index rowCount, Index columnCount, bool hasHeader);

}  // namespace opscope
