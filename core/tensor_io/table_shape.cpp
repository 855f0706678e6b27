#include "core/tensor_io/table_shape.h"

namespace opscope {

std::optional<Shape> resolveDynamicDimensions(Shape shape, Index elementCount) {
    Index lastDynamicAxis = -1;
    for (Index axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] >= 0) continue;
        lastDynamicAxis = axis;
        shape[axis] = 1;
    }
    const Index staticCount = shape.getElementCount();
    if (lastDynamicAxis >= 0 && staticCount > 0) shape[lastDynamicAxis] = elementCount / staticCount;
    return shape.getElementCount() == elementCount ? std::optional(shape) : std::nullopt;
}

std::optional<Shape> fitTableShape(const Shape& inputShape, Index rowCount, Index columnCount, bool hasHeader) {
    const auto isStatic = [](const Shape& shape) { return !shape.contains(-1); };
    const auto hasNoStaticSize = [](const Shape& shape) {
        return std::ranges::all_of(shape, [](Index size) { return size == -1 || size == 1; });
    };
    const Index elementCount = rowCount * columnCount;
    const std::optional<Shape> flat = resolveDynamicDimensions(inputShape, elementCount);
    if (inputShape.rank() <= 1) return rowCount == 1 || columnCount == 1 ? flat : std::nullopt;
    // A column without a name is a vector, as numpy.savetxt writes one.
    if (columnCount == 1 && !hasHeader && hasNoStaticSize(inputShape)) return flat;
    // The axes before `split` index the rows, and the others the columns.
    for (Index split = inputShape.rank() - 1; split > 0; --split) {
        const Shape rowAxes = inputShape.takeFront(split);
        const Shape columnAxes = inputShape.dropFront(split);
        const std::optional<Shape> rowShape = resolveDynamicDimensions(rowAxes, rowCount);
        const std::optional<Shape> columnShape = resolveDynamicDimensions(columnAxes, columnCount);
        if (rowShape && columnShape && (isStatic(columnAxes) || hasNoStaticSize(columnAxes)))
            return *rowShape + *columnShape;
    }
    if (columnCount == 1 && hasNoStaticSize(inputShape)) return flat;
    if (hasHeader || !flat) return std::nullopt;
    // What remains is one flattened sample: a vector, or a matrix for a fixed last axis.
    const auto isUnexpanded = [](Index declared, Index size) { return declared >= 0 || size == 1; };
    const bool isOneSample = rowCount == 1 || columnCount == 1
                                 ? std::ranges::equal(inputShape, *flat, isUnexpanded)
                                 : isStatic(inputShape) && inputShape.back() == elementCount;
    return isOneSample ? flat : std::nullopt;
}

}  // namespace opscope
