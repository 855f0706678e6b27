#pragma once

#include "core/graph/runtime_value.h"

namespace opscope {

constexpr double maxFloat16 = 65504;

/// An element mismatches if its error exceeds absolute + relative * |reference| + scaleRelative * `Difference::scale`.
struct ElementTolerance {
    double absolute = 0;
    double relative = 0;
    double scaleRelative = 0;
};

/// The difference between a value and a reference. The metrics cover the elements that are finite in both. They exclude
/// elements whose magnitude exceeds 1e30 with the same sign in both, as in an attention mask.
struct Difference {
    /// False if the values differ in element count or kind.
    bool isComparable = true;
    Index elementCount = 0;
    Index mismatchCount = 0;
    /// The number of elements that are NaN in only one value, and of the other elements that are Inf in only one value
    /// or with opposite signs.
    Index nanMismatchCount = 0;
    Index infinityMismatchCount = 0;
    /// The reference's largest magnitude; 0 if the values are bitwise equal.
    double scale = 0;
    double maxAbsolute = 0;
    Shape maxAbsoluteCoordinates;
    /// Relative to the reference element's magnitude or to `scale` / 1000, whichever is larger.
    double maxRelative = 0;
    Shape maxRelativeCoordinates;
    /// The L2 norm of the error divided by the L2 norm of the reference.
    double relativeL2Error = 0;
    double cosine = 1;

    /// Returns `relativeL2Error`, or infinity if the values are not comparable or differ in NaN or Inf.
    double getError() const;
    double getSnrDecibels() const;
};

/// Pairs elements in row-major order, regardless of shape. For a sequence or a map, returns the difference of the
/// tensor with the largest error.
Difference measureDifference(const RuntimeValue& reference, const RuntimeValue& actual,
                             ElementTolerance tolerance = {});

}  // namespace opscope
