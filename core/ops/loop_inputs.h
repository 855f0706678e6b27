#pragma once

#include "core/graph/value_type.h"

namespace opscope::ops {

/// Returns the shape of a Loop body's iteration number or condition. As in ONNX Runtime, the shape is [1] if
/// `declaredType` has any dimension, and scalar otherwise.
inline Shape getLoopScalarShape(const ValueType& declaredType) {
    return declaredType.dimensions && !declaredType.dimensions->empty() ? Shape{1} : Shape{};
}

}  // namespace opscope::ops
