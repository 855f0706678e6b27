#pragma once

#include "core/graph/value_type.h"
#include "kernels/movement/data_movement.h"

namespace opscope::ops {

/// Stacks the per-iteration `slices` of a Loop or Scan output along `axis`. After zero iterations, the element type and
/// the slice shape come from `declaredType`.
inline Tensor stackScanOutput(const std::vector<Tensor>& slices, const ValueType& declaredType, Index axis) {
    if (!slices.empty()) return kernels::stack(slices, axis);
    Shape shape;
    for (const Dimension& dimension : declaredType.dimensions.value_or(std::vector<Dimension>{}))
        shape.append(std::max<Index>(dimension.size, 0));
    axis = declaredType.dimensions ? resolveAxis(axis, shape.rank() + 1) : 0;
    return {declaredType.elementType == ElementType::Undefined ? ElementType::Float32 : declaredType.elementType,
            shape.takeFront(axis) + Shape{0} + shape.dropFront(axis)};
}

}  // namespace opscope::ops
